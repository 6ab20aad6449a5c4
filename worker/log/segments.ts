import { z } from "zod";
import { type Database, Stored } from "../db/index.ts";
import { type Block, type Blocks, type NeedsBody, type Packed, pack, rowIn, unpack } from "./block.ts";
import { isInParts } from "./parts.ts";
import { type StoredRow, timeOf } from "./row.ts";
import { mayHold, summarise, type Wanted } from "./summary.ts";

const totals = z.object({ through: z.number(), bytes: z.number() });

/** What SQLite needs for a row, besides its texts. */
const ROW_BYTES = 40;

/** History behind the tail, compressed. A segment holds each version that its events replaced, so it needs no other. */
export class Segments {
  readonly #db: Database;
  readonly #blocks: Blocks;
  readonly #totals: Stored<z.output<typeof totals>>;
  /** The answers of `bytesAfter`, which hold for as long as the totals do. */
  readonly #sums = new WeakMap<object, Map<number, number>>();
  /** Counts the segments that were unpacked. That is slow enough for a caller to ration. */
  unpacked = 0;

  constructor(db: Database, blocks: Blocks) {
    const sum = "SELECT coalesce(max(last), 0) AS through, coalesce(sum(bytes), 0) AS bytes FROM segments";
    this.#db = db;
    this.#blocks = blocks;
    this.#totals = new Stored(db, { kind: "segments", schema: totals, blank: () => totals.parse(db.first(sum)) });
  }

  /** Every row up to this position has left the tail. */
  get through(): number {
    return this.#totals.value.through;
  }

  get bytes(): number {
    return this.#totals.value.bytes;
  }

  bytesAfter(seq: number): number {
    const sums = this.#sums.get(this.#totals.value) ?? new Map<number, number>();
    const sum = sums.get(seq) ?? this.#db.number("SELECT sum(bytes) AS n FROM segments WHERE last > ?", seq) ?? 0;
    this.#sums.set(this.#totals.value, sums.set(seq, sum));
    return sum;
  }

  oldest(limit: number): { last: number; bytes: number }[] {
    return this.#db.all("SELECT last, bytes FROM segments ORDER BY last LIMIT ?", limit);
  }

  row(seq: number): StoredRow | undefined {
    const query =
      "SELECT last AS n FROM (SELECT last, first FROM segments WHERE last >= ?1 ORDER BY last LIMIT 1) WHERE first <= ?1";
    return seq <= this.through ? rowIn(this.#read(this.#db.number(query, seq)), seq) : undefined;
  }

  /** The first block that ends after `seq` and may have a wanted row. */
  blockAfter(seq: number, wanted: Wanted = {}, needsBody?: NeedsBody): Block | undefined {
    if (seq >= this.through) return undefined;
    const [condition, ...params] = mayHold(wanted);
    const query = `SELECT last AS n FROM segments WHERE last > ? AND ${condition} ORDER BY last LIMIT 1`;
    return this.#read(this.#db.number(query, seq, ...params), needsBody);
  }

  /** The last block that begins before `seq`, ends after `floor`, and may have a wanted row. */
  blockBefore(seq: number, floor: number, wanted: Wanted, needsBody?: NeedsBody): Block | undefined {
    const [condition, ...params] = mayHold(wanted);
    const query = `SELECT last AS n FROM segments WHERE last > ? AND first < ?
      AND last <= coalesce((SELECT min(last) FROM segments WHERE last >= ?), ?) AND ${condition} ORDER BY last DESC LIMIT 1`;
    return this.#read(this.#db.number(query, floor, seq, seq, seq, ...params), needsBody);
  }

  /** The first block with a row that is later than a time. */
  blockLaterThan(time: number): Block | undefined {
    return this.#read(this.#db.number("SELECT last AS n FROM segments WHERE time > ? ORDER BY last LIMIT 1", time));
  }

  /** The next segments after `seq` that may have a wanted row. None of them is unpacked. */
  summariesAfter(seq: number, wanted: Wanted, limit: number): { last: number; summary: string }[] {
    const [condition, ...params] = mayHold(wanted);
    const query = `SELECT last, summary FROM segments WHERE last > ? AND ${condition} ORDER BY last LIMIT ?`;
    return this.#db.all(query, seq, ...params, limit);
  }

  /** Each row's `previous` must be set, where it has one. */
  add(rows: Block): void {
    const [first, last] = [rows[0]?.seq ?? 0, rows.at(-1)?.seq ?? 0];
    const [{ length, data }, summary] = [pack(rows), summarise(rows)];
    // A long body and the name of a deleted object are stored elsewhere, and go when their segment does.
    const bytes = rows.reduce(
      (sum, row) =>
        sum +
        (isInParts(row) ? row.size : 0) +
        (row.type === "deleted" ? row.namespace.length + row.name.length + ROW_BYTES : 0),
      data.byteLength + summary.length + ROW_BYTES,
    );
    const time = rows.reduce((latest, row) => Math.max(latest, timeOf(row)), 0);
    const total = { through: Math.max(this.through, last), bytes: this.bytes + bytes };
    this.#db.run("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?)", last, first, time, bytes, summary, length, data);
    this.#totals.save(total);
    this.#blocks.edit();
  }

  /** Removes the segments that end between two positions, both included. */
  remove(from: number, through: number): void {
    const [before, range] = [this.#totals.value, "FROM segments WHERE last BETWEEN ? AND ?"];
    const bytes = this.#db.number(`SELECT sum(bytes) AS n ${range}`, from, through);
    if (!bytes) return;
    this.#db.run(`DELETE ${range}`, from, through);
    this.#totals.save({ ...before, bytes: before.bytes - bytes });
  }

  #read(last: number | undefined, needsBody?: NeedsBody): Block | undefined {
    if (last === undefined) return undefined;
    const load = (): Block => {
      const stored = this.#db.first<Packed>("SELECT length, data FROM segments WHERE last = ?", last);
      this.unpacked++;
      return unpack(stored as Packed, needsBody);
    };
    return this.#blocks.get(`segment ${last}`, load, !needsBody);
  }
}
