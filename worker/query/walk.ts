import { Refusal } from "../base/refusal.ts";
import { type Row, Turn, type Wanted } from "../log/index.ts";
import type { QueryContext } from "./context.ts";

const DAMAGED =
  "some of the stored history after that position is damaged. List the objects again, and go on from there.";

export interface Walk {
  /** The position to read on from, which is itself left out. */
  from: number;
  /** With it, the walk goes back in time, to just after this position. */
  floor?: number | undefined;
  wanted: Wanted;
  /** Called before each turn with the position reached. It throws if that no longer holds. */
  check(position: number): void;
  /** For a reader that keeps no mirror, and is told of gaps. Any other is refused where history is damaged. */
  skipsDamage?: boolean;
  /** For a visit that may be slow: whether to give way after this row. */
  endsTurn?: (() => boolean) | undefined;
}

/**
 * Shows `visit` the wanted rows until it returns true, and gives way to other work in between. Resolves with the position
 * that it has read to, which leaves out the row that it stopped at, and whether it stopped.
 */
export async function walk(
  { log, platform }: QueryContext,
  { from, floor, wanted, check, skipsDamage, endsTurn }: Walk,
  visit: (row: Row) => boolean,
): Promise<{ reached: number; stopped: boolean }> {
  const turn = new Turn(log);
  let reached = from;
  for (check(reached); ; ) {
    const stride = floor === undefined ? log.strideAfter(reached, wanted) : log.strideBefore(reached, wanted, floor);
    if (!stride) return { reached: floor ?? log.head, stopped: false };
    let isCut = false;
    for (const row of stride.rows) {
      if (row.type === "damage" && !skipsDamage) throw new Refusal("expired", DAMAGED);
      if (row.type !== "damage" && visit(row)) return { reached, stopped: true };
      reached = row.seq;
      isCut = endsTurn?.() ?? false;
      if (isCut) break;
    }
    if (!isCut) reached = Math.max(stride.reached, floor ?? 0);
    if (!isCut && !turn.spend(Math.max(stride.rows.length, 25))) continue;
    await platform.yield();
    check(reached);
  }
}
