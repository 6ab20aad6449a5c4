import { type Database, Mirror } from "../db/index.ts";
import type { Parts } from "./parts.ts";
import { field, headerOf, rowOf, type StoredRow } from "./row.ts";

/** Rows that outlast their last segment, because a webhook still needs them. */
export class Spared {
  readonly #db: Database;
  readonly #parts: Parts;
  readonly #bytes: Mirror<number>;

  constructor(db: Database, parts: Parts) {
    this.#db = db;
    this.#parts = parts;
    this.#bytes = new Mirror(db, () => db.number("SELECT sum(size) AS n FROM held") ?? 0);
  }

  get bytes(): number {
    return this.#bytes.value;
  }

  row(seq: number): StoredRow | undefined {
    const stored = this.#db.first<{ header: string; body: string }>("SELECT header, body FROM held WHERE seq = ?", seq);
    return stored && rowOf(stored);
  }

  seqsAfter(seq: number, limit: number, watch?: number): number[] {
    const query = `SELECT seq FROM held WHERE seq > ?1 AND (?2 IS NULL OR ${field("watch")} = ?2) ORDER BY seq LIMIT ?3`;
    return this.#db.all<{ seq: number }>(query, seq, watch ?? null, limit).map((row) => row.seq);
  }

  add(row: StoredRow): void {
    this.#db.run("INSERT OR REPLACE INTO held VALUES (?, ?, ?, ?)", row.seq, row.size, headerOf(row), row.body);
    this.#bytes.drop();
  }

  remove(seq: number): void {
    const row = this.row(seq);
    if (row) this.#parts.remove(row);
    this.#db.run("DELETE FROM held WHERE seq = ?", seq);
    this.#bytes.drop();
  }
}
