import type { WholeLog } from "./log.ts";
import { isVersion, type StoredRow } from "./row.ts";
import type { Sealer } from "./sealer.ts";
import type { Storage } from "./storage.ts";
import type { Tally } from "./tally.ts";

/** Gives those of the rows that someone still has to read. */
export type Pinned = (seqs: number[]) => Set<number>;

const SEGMENTS_PER_TURN = 8;

/** Removes history. The horizon can lie at any row, and a segment goes once the horizon has passed it. */
export class Trimmer {
  readonly #storage: Storage;
  readonly #log: WholeLog;
  readonly #sealer: Sealer;
  readonly #tally: Tally;

  constructor(storage: Storage, log: WholeLog, sealer: Sealer, tally: Tally) {
    this.#storage = storage;
    this.#log = log;
    this.#sealer = sealer;
    this.#tally = tally;
  }

  get bytes(): Record<"tail" | "sealed" | "spared", number> {
    const { tail, segments, spared } = this.#storage;
    return { tail: tail.storedBytes, sealed: segments.bytes, spared: spared.bytes };
  }

  /** Where the horizon must go to free some bytes of the segments, or as many as one turn can. */
  positionToFree(bytes: number): number {
    let [position, freed] = [this.#log.horizon, 0];
    for (const segment of this.#storage.segments.oldest(SEGMENTS_PER_TURN)) {
      if (freed >= bytes) break;
      position = segment.last;
      freed += segment.bytes;
    }
    return position;
  }

  /** Moves the horizon up to a position, which must not be far. Belongs within a transaction. */
  expire(through: number, pinned: Pinned): void {
    const { segments, table, spared, parts } = this.#storage;
    const [last] = this.#log.before(through + 1);
    while (this.#sealer.isBehind(through)) this.#sealer.seal();
    const rows: StoredRow[] = [];
    for (let block = segments.blockAfter(0); block; block = segments.blockAfter(rows.at(-1)?.seq ?? 0)) {
      if (block.some(({ seq }) => seq > through)) break;
      rows.push(...block);
    }
    // Any other version lives on, in the table of objects or in a later segment.
    const ended = new Set(rows.flatMap(({ previous }) => previous ?? []));
    for (const row of rows) {
      if (row.type === "deleted" || (!isVersion(row) && row.type !== "damage")) ended.add(row);
    }
    const kept = pinned([...ended].map(({ seq }) => seq));
    segments.remove(0, through);
    for (const row of ended) {
      if (kept.has(row.seq)) spared.add(row);
      else parts.remove(row);
      if (row.type === "deleted") table.removeDeleted(row, row.seq);
    }
    this.#log.moveHorizon(through, last);
    this.#tally.trim(through);
  }

  /** Removes the spared rows that nothing pins any more. */
  release(pinned: Pinned): void {
    const { spared } = this.#storage;
    for (let seqs = spared.seqsAfter(0, 20_000); seqs.length > 0; seqs = spared.seqsAfter(seqs.at(-1) ?? 0, 20_000)) {
      const kept = pinned(seqs);
      for (const seq of seqs) if (!kept.has(seq)) spared.remove(seq);
    }
  }
}
