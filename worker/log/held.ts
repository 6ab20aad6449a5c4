import type { Database } from "./database.ts";
import { Mirror } from "./mirror.ts";
import type { Parts } from "./parts.ts";
import { field, headerOf, rowOf, type StoredRow } from "./row.ts";

type HeldRow = { header: string; body: string; is_last: number };

/** Rows that outlast their segment, because a webhook still needs them. */
export class Held {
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
    const stored = this.#read(seq);
    return stored && rowOf(stored);
  }

  seqsAfter(seq: number, limit: number, watch?: number): number[] {
    const query = `SELECT seq FROM held WHERE seq > ?1 AND (?2 IS NULL OR ${field("watch")} = ?2) ORDER BY seq LIMIT ?3`;
    return this.#db.all<{ seq: number }>(query, seq, watch ?? null, limit).map((row) => row.seq);
  }

  /** `isLast` says that no other copy is left, so that its parts are to go with this one. */
  add(row: StoredRow, isLast: boolean): void {
    this.#db.run(
      `INSERT INTO held VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
       SET is_last = max(is_last, excluded.is_last), header = excluded.header, body = excluded.body`,
      ...[row.seq, row.size, Number(isLast), headerOf(row), row.body],
    );
    this.#bytes.drop();
  }

  remove(seq: number): void {
    const stored = this.#read(seq);
    if (stored?.is_last) this.#parts.remove(rowOf(stored));
    this.#db.run("DELETE FROM held WHERE seq = ?", seq);
    this.#bytes.drop();
  }

  #read(seq: number): HeldRow | undefined {
    return this.#db.first("SELECT header, body, is_last FROM held WHERE seq = ?", seq);
  }
}
