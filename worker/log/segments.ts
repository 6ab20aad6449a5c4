import { z } from "zod";
import { messageOf } from "../../src/kube/errors.ts";
import type { Report } from "../base/platform.ts";
import type { Stretch } from "../base/stretches.ts";
import { type Database, Stored } from "../db/index.ts";
import { type Block, type Blocks, type Part, pack, rowIn, unpack } from "./block.ts";
import { isInParts } from "./parts.ts";
import { damageAt, formatSequence, type StoredRow, timeOf } from "./row.ts";
import { mayHold, summarise, type Wanted } from "./summary.ts";

/** A segment is known by the positions of its first and last rows. */
export type Span = { first: number; last: number };

const totals = z.object({ through: z.number(), bytes: z.number() });

/** What SQLite needs for a row, besides its texts. */
const ROW_BYTES = 40;
/** The platform's limit for a row is 2 MB. */
const MOST_BYTES = 1_990_000;

/** History behind the tail, compressed. A segment holds each version that its events replaced, so it needs no other. */
export class Segments {
  readonly #db: Database;
  readonly #blocks: Blocks;
  readonly #report: Report;
  readonly #totals: Stored<z.output<typeof totals>>;
  /** The answers of `bytesAfter`, which hold for as long as the totals do. */
  readonly #sums = new WeakMap<object, Map<number, number>>();
  /** Counts the segments that were unpacked. That is slow enough for a caller to ration. */
  unpacked = 0;
  /** The times of the segments that were found damaged since the start, by their last position. */
  readonly damaged = new Map<number, Stretch>();

  constructor(db: Database, blocks: Blocks, report: Report) {
    const sum = "SELECT coalesce(max(last), 0) AS through, coalesce(sum(bytes), 0) AS bytes FROM segments";
    this.#db = db;
    this.#blocks = blocks;
    this.#report = report;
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
    const span = this.spanAfter(seq - 1);
    const row = span && span.first <= seq ? rowIn(this.read(span), seq) : undefined;
    return row?.type === "damage" ? undefined : row;
  }

  /** The first segment that ends after `seq` and may have a wanted row. */
  spanAfter(seq: number, wanted: Wanted = {}): Span | undefined {
    if (seq >= this.through) return undefined;
    const [condition, ...params] = mayHold(wanted);
    const query = `SELECT first, last FROM segments WHERE last > ? AND ${condition} ORDER BY last LIMIT 1`;
    return this.#db.first(query, seq, ...params);
  }

  /** The last one that begins before `seq`, ends after `floor`, and may have a wanted row. */
  spanBefore(seq: number, floor: number, wanted: Wanted): Span | undefined {
    const [condition, ...params] = mayHold(wanted);
    const query = `SELECT first, last FROM segments WHERE last > ? AND first < ?
      AND last <= coalesce((SELECT min(last) FROM segments WHERE last >= ?), ?) AND ${condition} ORDER BY last DESC LIMIT 1`;
    return this.#db.first(query, floor, seq, seq, seq, ...params);
  }

  blockAfter(seq: number, wanted?: Wanted): Block | undefined {
    const span = this.spanAfter(seq, wanted);
    return span && this.read(span);
  }

  /** The first block with a row that is later than a time. */
  blockLaterThan(time: number): Block | undefined {
    const span = this.#db.first<Span>("SELECT first, last FROM segments WHERE time > ? ORDER BY last LIMIT 1", time);
    return span && this.read(span);
  }

  /** The next segments after `seq` that may have a wanted row. None of them is unpacked. */
  summariesAfter(seq: number, wanted: Wanted, limit: number): (Span & { summary: string })[] {
    const [condition, ...params] = mayHold(wanted);
    const query = `SELECT first, last, summary FROM segments WHERE last > ? AND ${condition} ORDER BY last LIMIT ?`;
    return this.#db.all(query, seq, ...params, limit);
  }

  /** Each row's `previous` must be set, where it has one. */
  add(rows: Block): void {
    const [first, last] = [rows[0]?.seq ?? 0, rows.at(-1)?.seq ?? 0];
    const [data, summary] = [pack(rows), summarise(rows)];
    // Redaction can make a segment longer than it was sealed, with hashes that do not compress.
    if (data.byteLength + summary.length > MOST_BYTES && rows.length > 1) {
      this.add(rows.slice(0, rows.length >> 1));
      this.add(rows.slice(rows.length >> 1));
      return;
    }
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
    this.#db.run("INSERT INTO segments VALUES (?, ?, ?, ?, ?, 0, ?)", last, first, time, bytes, summary, data);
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
    for (const last of this.damaged.keys()) if (last >= from && last <= through) this.damaged.delete(last);
  }

  /** Removes the text of those that were found damaged. They still read as damage. */
  eraseDamaged(): void {
    for (const last of this.damaged.keys()) this.#db.run("UPDATE segments SET data = zeroblob(1) WHERE last = ?", last);
  }

  /** A search through many segments needs a `part` of each, and must not push other blocks out of the cache. */
  read(span: Span, part?: Part): Block {
    const load = (): Block => {
      const query = "SELECT time, data FROM segments WHERE last = ?";
      const { time, data } = this.#db.first(query, span.last) as { time: number; data: ArrayBuffer };
      this.unpacked++;
      try {
        return unpack(data, part);
      } catch (error) {
        this.#noteDamage(span, time, error);
        return [damageAt(span.last, time)];
      }
    };
    return this.#blocks.get(`segment ${span.last}`, load, !part);
  }

  #noteDamage({ first, last }: Span, time: number, error: unknown): void {
    if (this.damaged.has(last)) return;
    const from = this.#db.number("SELECT time AS n FROM segments WHERE last < ? ORDER BY last DESC LIMIT 1", first);
    this.damaged.set(last, { from: (from ?? -Infinity) - 1, to: time + 1 });
    const range = `${formatSequence(first)} to ${formatSequence(last)}`;
    this.#report("error", `the history from ${range} is damaged, and is now a gap: ${messageOf(error)}`);
  }
}
