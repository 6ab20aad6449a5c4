/** A block is a run of rows that is stored as one: a chunk of the tail, or a segment. */
import { LRUCache } from "lru-cache";
import { deflateRaw, Z_FINISH, Z_STREAM_END, ZStream, zlibInflate, zlibInflateInit2 } from "pako";
import { type Database, Mirror } from "../db/index.ts";
import { byteLength } from "./body.ts";
import { COPY, headerOf, identityOf, rowOf, type StoredRow } from "./row.ts";

/** By sequence, and never empty. */
export type Block = StoredRow[];

/** `length` is that of the text, so that it unpacks in one step. */
export type Packed = { length: number; data: ArrayBuffer | Uint8Array };

/** A search through many segments needs few of their bodies, and must not push other blocks out of the cache. */
export type NeedsBody = (row: StoredRow) => boolean;

/** About what a row takes besides its body, both as text and in memory. */
const HEADER_BYTES = 150;

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
const NEWLINE = 10;
/** zlib's name for a 32 KB window with no header. */
const RAW_DEFLATE = -15;
/** One for the isolate. A webhook that keeps up finds all that it needs here. */
const cache = new LRUCache<string, Block>({
  maxSize: 6 * 2 ** 20,
  sizeCalculation: (rows) => rows.reduce((sum, row) => sum + weightOf(row) + weightOf(row.previous), 0),
});
let revisions = 0;
let scratch = new Uint8Array();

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

/** JSON holds no newline. */
function split(bytes: Uint8Array): Uint8Array[] {
  const lines: Uint8Array[] = [];
  for (let start = 0, end = 0; end >= 0; start = end + 1) {
    end = bytes.indexOf(NEWLINE, start);
    lines.push(bytes.subarray(start, end < 0 ? undefined : end));
  }
  return lines;
}

/** Each line is decoded by itself, since a slice would keep the whole text in memory. */
export function linesOf(data: ArrayBuffer): string[] {
  return split(new Uint8Array(data)).map((line) => decoder.decode(line));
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
  return { length: text.length, data: deflateRaw(text) };
}

/** The result holds until the next call. A buffer for each segment would be 100 MB of garbage in one long read. */
function inflate({ length, data }: Packed): Uint8Array {
  if (scratch.length < length) scratch = new Uint8Array(length);
  const buffers = { input: new Uint8Array(data), avail_in: data.byteLength, output: scratch, avail_out: length };
  const stream = Object.assign(new ZStream(), buffers);
  zlibInflateInit2(stream, RAW_DEFLATE);
  if (zlibInflate(stream, Z_FINISH) !== Z_STREAM_END) throw new Error(`a segment of history is damaged: ${stream.msg}`);
  return scratch.subarray(0, length);
}

export function unpack(packed: Packed, needsBody: NeedsBody = () => true): Block {
  const lines = split(inflate(packed));
  const rows: StoredRow[] = [];
  for (let at = 0; at < lines.length; at += 2) {
    const row = rowOf({ header: decoder.decode(lines[at]), body: "" });
    if (needsBody(row)) row.body = decoder.decode(lines[at + 1]);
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
