/** A block is a run of rows that is stored as one: a chunk of the tail, or a segment. */
import { deflateSync, inflateSync } from "fflate";
import { LRUCache } from "lru-cache";
import { byteLength } from "./body.ts";
import type { Database } from "./database.ts";
import { Mirror } from "./mirror.ts";
import { COPY, headerOf, identityOf, rowOf, type StoredRow } from "./row.ts";

/** By sequence, and never empty. */
export type Block = StoredRow[];

/** To know the `length` of the text makes unpacking three times as quick. */
export type Packed = { length: number; data: ArrayBuffer | Uint8Array };

/** About what a row takes besides its body, both as text and in memory. */
const HEADER_BYTES = 150;

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
const NEWLINE = 10;
/** One for the isolate. A webhook that keeps up finds all that it needs here. */
const cache = new LRUCache<string, Block>({
  maxSize: 6 * 2 ** 20,
  sizeCalculation: (rows) => rows.reduce((sum, row) => sum + weightOf(row) + weightOf(row.previous), 0),
});
let revisions = 0;

export function weightOf(row: StoredRow | undefined): number {
  return row ? byteLength(row.body) + HEADER_BYTES : 0;
}

/** One log's part of the cache. */
export class Blocks {
  readonly #revision: Mirror<number>;

  constructor(db: Database) {
    this.#revision = new Mirror(db, () => ++revisions);
  }

  /** Differs between logs, and changes whenever a row may come to read otherwise. */
  get revision(): number {
    return this.#revision.value;
  }

  get(name: string, load: () => Block): Block {
    const key = `${this.revision} ${name}`;
    const known = cache.get(key);
    if (known) return known;
    const block = load();
    cache.set(key, block);
    return block;
  }

  /** For a transaction that adds rows or blocks, which a rollback would take away again. */
  edit(): void {
    this.#revision.edit();
  }

  forget(): void {
    this.#revision.drop();
  }
}

/** JSON holds no newline. Each line is decoded by itself, since a slice would keep the whole text in memory. */
export function linesOf(data: ArrayBuffer | Uint8Array): string[] {
  const bytes = data instanceof Uint8Array ? data : new Uint8Array(data);
  const lines: string[] = [];
  for (let start = 0, end = 0; end >= 0; start = end + 1) {
    end = bytes.indexOf(NEWLINE, start);
    lines.push(decoder.decode(bytes.subarray(start, end < 0 ? undefined : end)));
  }
  return lines;
}

/**
 * A segment's data: a line for each header and body, deflated. An object's versions are put side by side, after a copy
 * of the one that the first replaced, so that each costs little more than its difference.
 */
export function pack(rows: Block): Packed {
  const lines = [...Map.groupBy(rows, identityOf)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, versions]) => {
      const before = versions[0]?.previous;
      return before ? [{ ...before, flags: before.flags | COPY }, ...versions] : versions;
    })
    .map((row) => `${headerOf(row)}\n${row.body}`);
  const text = encoder.encode(lines.join("\n"));
  return { length: text.length, data: deflateSync(text) };
}

export function unpack({ length, data }: Packed): Block {
  const lines = linesOf(inflateSync(new Uint8Array(data), { out: new Uint8Array(length) }));
  const rows: StoredRow[] = [];
  for (let at = 0; at < lines.length; at += 2) {
    const row = rowOf({ header: lines[at] ?? "", body: lines[at + 1] ?? "" });
    if (rows.at(-1)?.seq === row.prev) row.previous = rows.at(-1);
    rows.push(row);
  }
  return rows.filter(({ flags }) => !(flags & COPY)).sort((a, b) => a.seq - b.seq);
}

/** The index of the first item that passes a test, which all later ones pass too; or else the length. */
export function firstIndex<T>(items: T[], passes: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function rowIn(block: Block | undefined, seq: number): StoredRow | undefined {
  const row = block?.[firstIndex(block, (each) => each.seq >= seq)];
  return row?.seq === seq ? row : undefined;
}
