/** A block is a run of rows that is stored as one: a chunk of the tail, or a segment. */
import { LRUCache } from "lru-cache";
import { type Database, Mirror } from "../db/index.ts";
import { byteLength } from "./body.ts";
import { compress, copyOf, decompress, type Frame } from "./codec.ts";
import { COPY, headerOf, identityOf, placeOf, rowOf, type StoredRow } from "./row.ts";

/** By sequence, and never empty. */
export type Block = StoredRow[];

/** Some of a segment: the rows whose places lie in a range, and of those, the ones whose bodies are needed. */
export interface Part {
  from: string;
  through: string;
  /** Where the range lies in one. */
  namespace: string | undefined;
  needsBody(row: StoredRow): boolean;
}

/** About what a row takes besides its body, both as text and in memory. */
const HEADER_BYTES = 150;

/**
 * Frames let the reader of one namespace pass over most others. Each costs about 2 KB, as it shares no text with the
 * rest, so it takes at least this much.
 */
const FRAME = { bytes: 128 * 1024, namespaces: 8 };
const LEVEL = 9;

/** One for the isolate. A webhook that keeps up finds all that it needs here. */
const cache = new LRUCache<string, Block>({
  maxSize: 8 * 2 ** 20,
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

  get(name: string, load: () => Block, keep = true): Block {
    const key = `${this.revision} ${name}`;
    const known = cache.get(key);
    if (known) return known;
    const block = load();
    if (keep) cache.set(key, block);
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

/**
 * A segment's data: a line for each header and body, by place. An object's versions are put side by side, after a copy
 * of the one that the first replaced, so that each costs little more than its difference.
 */
export function pack(rows: Block): Uint8Array {
  const frames: Frame[] = [];
  const filled = { bytes: 0, namespaces: new Set<string>() };
  for (const [, versions] of [...Map.groupBy(rows, identityOf)].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const first = versions[0] as StoredRow;
    const isFull = filled.bytes >= FRAME.bytes && filled.namespaces.size >= FRAME.namespaces;
    if (frames.length === 0 || (isFull && !filled.namespaces.has(first.namespace))) {
      frames.push({ name: placeOf(first), lines: [] });
      filled.bytes = 0;
      filled.namespaces.clear();
    }
    filled.namespaces.add(first.namespace);
    const copies = first.previous ? [{ ...first.previous, flags: first.previous.flags | COPY }] : [];
    for (const row of [...copies, ...versions]) {
      frames.at(-1)?.lines.push(headerOf(row), row.body);
      filled.bytes += row.body.length;
    }
  }
  return compress(frames, LEVEL);
}

/** With a `part`, other rows may come too, without their bodies. */
export function unpack(data: ArrayBuffer, part?: Part): Block {
  const lines = decompress(data, part && ((first, next = part.from) => first <= part.through && next >= part.from));
  const namespace = part?.namespace ? JSON.stringify(part.namespace).slice(1) : "";
  const rows: StoredRow[] = [];
  for (let at = 0; at < lines.length; at += 2) {
    const header = lines[at] ?? "";
    if (!header.includes(namespace)) continue;
    const row = rowOf({ header, body: "" });
    if (!part || part.needsBody(row)) row.body = copyOf(lines[at + 1]);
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
