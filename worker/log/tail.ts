import { messageOf } from "../../src/kube/errors.ts";
import { type Database, insertInto, Mirror } from "../db/index.ts";
import { type Block, type Blocks, firstIndex, rowIn, weightOf } from "./block.ts";
import { compress, copyOf, decompress, split } from "./codec.ts";
import { isInParts } from "./parts.ts";
import { formatSequence, headerOf, rowOf, type StoredRow, timeOf } from "./row.ts";

interface Chunk {
  slot: number;
  first: number;
  last: number;
  /** As plain text, and as it is stored. Both count the long bodies that are in `parts`. */
  bytes: number;
  stored: number;
  /** Until it is written. */
  rows?: Block | undefined;
}

interface Ring {
  /** Those with rows that are not sealed, in order. */
  chunks: Chunk[];
  bytes: number;
  stored: number;
  /** Slots whose rows are all sealed. */
  free: number[];
  lastSlot: number;
}

/** To read one row is to read its chunk. */
const CHUNK_BYTES = 64 * 1024;
/** To overwrite a slot saves a billed delete. That is worth its space for a small chunk. */
const REUSED = { bytes: 16 * 1024, slots: 1024 };
const CHUNK_COST = 1 / 16;
const LEVEL = 1;
const WRITE = insertInto(
  "tail",
  7,
  `ON CONFLICT DO UPDATE SET first = excluded.first, last = excluded.last, bytes = excluded.bytes,
   headers = '', bodies = '', data = excluded.data`,
);

/** The newest rows, in the order of their coming. The rows of a commit share a chunk, or a few, and a chunk is one row in SQLite. */
export class Tail {
  readonly #db: Database;
  readonly #blocks: Blocks;
  readonly #sealed: () => number;
  readonly #ring: Mirror<Ring>;
  /** Counts what was unpacked, in segments of the same size. */
  unpacked = 0;

  /** `sealed` gives the position up to which the segments have taken over. */
  constructor(db: Database, blocks: Blocks, sealed: () => number) {
    this.#db = db;
    this.#blocks = blocks;
    this.#sealed = sealed;
    this.#ring = new Mirror(db, () => {
      const all = db.all<Chunk>(`SELECT slot, first, last, bytes, coalesce(length(data) +
        (SELECT total(octet_length(text)) FROM parts WHERE seq BETWEEN first AND last), bytes) AS stored
        FROM tail ORDER BY last`);
      const chunks = all.filter(({ last }) => last > sealed());
      return {
        chunks,
        bytes: chunks.reduce((sum, { bytes }) => sum + bytes, 0),
        stored: chunks.reduce((sum, { stored }) => sum + stored, 0),
        free: all.slice(0, all.length - chunks.length).map(({ slot }) => slot),
        lastSlot: all.reduce((most, { slot }) => Math.max(most, slot), 0),
      };
    });
  }

  /** As plain text. */
  get bytes(): number {
    return this.#ring.value.bytes;
  }

  get storedBytes(): number {
    return this.#ring.value.stored;
  }

  /** The last row's sequence, or 0. */
  get last(): number {
    return this.#ring.value.chunks.at(-1)?.last ?? 0;
  }

  bytesAfter(seq: number): number {
    return this.#ring.value.chunks.slice(this.#indexAfter(seq)).reduce((sum, { stored }) => sum + stored, 0);
  }

  /** Belongs within a transaction. */
  add(row: StoredRow): void {
    const ring = this.#ring.edit();
    const open = ring.chunks.at(-1);
    const chunk = open?.rows && open.bytes < CHUNK_BYTES ? open : this.#begin(ring, row.seq);
    // Trimming appends markers, so they must not call for more of it.
    const bytes = row.type === "sync" ? 0 : weightOf(row) + (isInParts(row) ? row.size : 0);
    chunk.rows?.push(row);
    chunk.last = row.seq;
    chunk.bytes += bytes;
    ring.bytes += bytes;
  }

  row(seq: number): StoredRow | undefined {
    const chunk = seq > this.#sealed() ? this.#ring.value.chunks[this.#indexAfter(seq - 1)] : undefined;
    return chunk && chunk.first <= seq ? rowIn(this.#read(chunk), seq) : undefined;
  }

  /** The first block with a row after `seq`. */
  blockAfter(seq: number): Block | undefined {
    const chunk = this.#ring.value.chunks[this.#indexAfter(seq)];
    return chunk && this.#read(chunk);
  }

  /** The last block with a row before `seq`. */
  blockBefore(seq: number): Block | undefined {
    const { chunks } = this.#ring.value;
    const chunk = chunks[firstIndex(chunks, ({ first }) => first >= seq) - 1];
    return chunk && this.#read(chunk);
  }

  /** The first block with a row that is later than a time. */
  blockLaterThan(time: number): Block | undefined {
    const { chunks } = this.#ring.value;
    const chunk = chunks[firstIndex(chunks, (each) => this.#read(each).some((row) => timeOf(row) > time))];
    return chunk && this.#read(chunk);
  }

  /** The rows that are not sealed, without their bodies. */
  *headers(): Iterable<StoredRow> {
    for (const chunk of this.#ring.value.chunks) {
      yield* (chunk.rows ?? this.#load(chunk, false)).filter(({ seq }) => seq > this.#sealed());
    }
  }

  /** Frees the chunks that end at or before a position. */
  release(through: number): void {
    const ring = this.#ring.edit();
    const unused: number[] = [];
    for (const chunk of ring.chunks.splice(0, this.#indexAfter(through))) {
      const isReused = !chunk.rows && chunk.bytes <= REUSED.bytes && ring.free.length < REUSED.slots;
      (isReused ? ring.free : unused).push(chunk.slot);
      ring.bytes -= chunk.bytes;
      ring.stored -= chunk.stored;
      chunk.rows = undefined;
    }
    this.#delete(unused);
  }

  /** Removes the text that free slots still hold. */
  wipe(): void {
    this.#delete(this.#ring.edit().free.splice(0));
  }

  #begin(ring: Ring, seq: number): Chunk {
    const slot = ring.free.pop() ?? ++ring.lastSlot;
    const chunk: Chunk = { slot, first: seq, last: seq, bytes: 0, stored: 0, rows: [] };
    ring.chunks.push(chunk);
    this.#db.beforeCommit(() => {
      const { first, last, bytes, rows } = chunk;
      if (!rows) return;
      const headers = { name: "headers", lines: rows.map((row) => headerOf(row, row.managed)) };
      const data = compress([headers, { name: "bodies", lines: rows.map(({ body }) => body) }], LEVEL);
      this.#db.insert(WRITE, slot, first, last, bytes, "", "", data);
      this.#blocks.get(`tail ${first}`, () => rows);
      chunk.rows = undefined;
      chunk.stored = rows.filter(isInParts).reduce((sum, { size }) => sum + size, data.length);
      ring.stored += chunk.stored;
    });
    return chunk;
  }

  #indexAfter(seq: number): number {
    return firstIndex(this.#ring.value.chunks, ({ last }) => last > seq);
  }

  #read(chunk: Chunk): Block {
    return chunk.rows ?? this.#blocks.get(`tail ${chunk.first}`, () => this.#load(chunk, true));
  }

  /** Its lines are all the headers, and then all the bodies. Format 2 kept them as plain text. */
  #load({ slot, first }: Chunk, withBodies: boolean): Block {
    const query = `SELECT data, CAST(headers || iif(?, char(10) || bodies, '') AS BLOB) AS plain FROM tail WHERE slot = ?`;
    const stored = this.#db.first<{ data: ArrayBuffer | null; plain: ArrayBuffer }>(query, Number(withBodies), slot);
    if (!stored) throw new Error(`the log lacks its rows from ${first}`);
    this.unpacked += CHUNK_COST;
    const { data, plain } = stored;
    const lines = data ? linesOf(data, first, withBodies) : split(new Uint8Array(plain));
    const count = withBodies ? lines.length / 2 : lines.length;
    return lines.slice(0, count).map((header, n) => rowOf({ header, body: copyOf(lines[count + n]) }));
  }

  #delete(slots: number[]): void {
    if (slots.length > 0)
      this.#db.run("DELETE FROM tail WHERE slot IN (SELECT value FROM json_each(?))", JSON.stringify(slots));
  }
}

/** Unlike a segment, a chunk cannot become a gap: it has the only copy of what its objects are now. */
function linesOf(data: ArrayBuffer, first: number, withBodies: boolean): string[] {
  try {
    return decompress(data, (name) => withBodies || name === "headers");
  } catch (error) {
    throw new Error(`the newest history, from ${formatSequence(first)} on, is damaged: ${messageOf(error)}`);
  }
}
