import { type Block, weightOf } from "./block.ts";
import { identityOf, isVersion, type StoredRow } from "./row.ts";
import type { Storage } from "./storage.ts";

/**
 * A longer segment packs better, and is slower to read one row from. A longer tail takes a longer burst at full speed,
 * and is slower to start from. Both count as plain text. A segment that does not compress must fit the platform's 2 MB row.
 */
const MOST_BYTES = { segment: 1.5 * 2 ** 20, tail: 2 ** 30 };
const QUIET_MS = 20_000;

/** Moves the tail's oldest rows to a segment, and brings the table of objects up to them. */
export class Sealer {
  readonly #storage: Storage;
  readonly #historyBytes: () => number;

  constructor(storage: Storage, historyBytes: () => number) {
    this.#storage = storage;
    this.#historyBytes = historyBytes;
  }

  /** Whether the tail holds a whole segment. */
  get isWhole(): boolean {
    return this.#storage.tail.bytes >= this.#segmentBytes;
  }

  /** Whether it holds a whole one, or a quarter of one that has stopped growing. */
  get isDue(): boolean {
    const { tail, platform } = this.#storage;
    if (this.isWhole) return true;
    return tail.bytes >= this.#segmentBytes / 4 && platform.clock.now() - (tail.row(tail.last)?.time ?? 0) > QUIET_MS;
  }

  /** Whether the tail is as long as it may get. */
  get isFull(): boolean {
    const { tail, platform } = this.#storage;
    return tail.bytes > (platform.logBytes ?? MOST_BYTES).tail;
  }

  /** Whether a row at or before a position is still in the tail. */
  isBehind(position: number): boolean {
    const { segments, tail } = this.#storage;
    return segments.through < Math.min(position, tail.last);
  }

  /** Seals one segment, or what there is. Returns the number of its rows. */
  seal(): number {
    const { db, tail, segments, keys } = this.#storage;
    const latest = new Map<string, StoredRow>();
    const rows = this.#gather(latest);
    if (rows.length === 0) return 0;
    db.transact(() => {
      for (const row of latest.values()) keys.settle(row);
      tail.release(rows.at(-1)?.seq ?? 0);
      segments.add(rows);
    });
    return rows.length;
  }

  /** History is given up a segment at a time, so a small budget takes small ones. */
  get #segmentBytes(): number {
    return Math.min((this.#storage.platform.logBytes ?? MOST_BYTES).segment, this.#historyBytes() / 4);
  }

  /** The next segment's rows, each with the version that it replaced. `latest` gets the last of each key. */
  #gather(latest: Map<string, StoredRow>): Block {
    const { tail, segments, table } = this.#storage;
    const rows: Block = [];
    let [at, room] = [segments.through, this.#segmentBytes];
    for (let block = tail.blockAfter(at); block; block = tail.blockAfter(at)) {
      for (const row of block.filter(({ seq }) => seq > at)) {
        const identity = identityOf(row);
        const copy = row.prev && !latest.has(identity) ? table.row(row) : undefined;
        room -= weightOf(row) + weightOf(copy);
        if (room < 0 && rows.length > 0) return rows;
        const sealed = { ...row, previous: copy?.seq === row.prev ? copy : undefined };
        if (isVersion(row)) latest.set(identity, sealed);
        rows.push(sealed);
        at = row.seq;
      }
    }
    return rows;
  }
}
