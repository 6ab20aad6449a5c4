import { Mirror } from "./mirror.ts";
import type { Internals } from "./objects.ts";
import { field, type Row } from "./row.ts";
import type { Tally } from "./tally.ts";

/** Gives those of the rows that someone still has to read. */
export type Pinned = (seqs: number[]) => Set<number>;

/**
 * Removes history as a compacted topic does: when a row's event expires, the version before it goes, and the row stays
 * for as long as it is current or its successor's event is retained. Rows that are pinned wait in `held`.
 */
export class Trimmer {
  readonly #internals: Internals;
  readonly #tally: Tally;
  readonly #heldBytes: Mirror<number>;

  constructor(internals: Internals, tally: Tally) {
    const { db } = internals;
    this.#internals = internals;
    this.#tally = tally;
    this.#heldBytes = new Mirror(db, () => db.number("SELECT sum(size) AS n FROM held") ?? 0);
  }

  get heldBytes(): number {
    return this.#heldBytes.value;
  }

  /** Moves the horizon past `rows`, which must be the oldest retained ones. */
  expire(rows: Row[], pinned: Pinned): void {
    const { db, log, keyWriter } = this.#internals;
    const doomed: number[] = [];
    for (const row of rows) {
      if (row.prev) doomed.push(row.prev);
      if (row.type === "deleted" || row.type === "sync") doomed.push(row.seq);
      if (row.type === "deleted") keyWriter.remove(row.watch, row, row.seq);
    }
    const spared = pinned(doomed);
    if (spared.size > 0) {
      const hold = `INSERT OR REPLACE INTO held SELECT seq, ${field("size")} FROM log WHERE seq IN (SELECT value FROM json_each(?))`;
      db.run(hold, JSON.stringify([...spared]));
      this.#heldBytes.drop();
    }
    log.remove(doomed.filter((seq) => !spared.has(seq)));
    log.moveHorizon(rows.at(-1));
    this.#tally.trim(log.horizon);
  }

  /** Removes the held rows that nothing pins any more. */
  release(pinned: Pinned): void {
    const { db, log } = this.#internals;
    const page = "SELECT seq FROM held WHERE seq > ? ORDER BY seq LIMIT 20000";
    for (let held = db.all<Row>(page, 0); held.length > 0; held = db.all<Row>(page, held.at(-1)?.seq ?? 0)) {
      const seqs = held.map(({ seq }) => seq);
      const spared = pinned(seqs);
      const freed = seqs.filter((seq) => !spared.has(seq));
      db.run("DELETE FROM held WHERE seq IN (SELECT value FROM json_each(?))", JSON.stringify(freed));
      this.#heldBytes.drop();
      log.remove(freed);
    }
  }
}
