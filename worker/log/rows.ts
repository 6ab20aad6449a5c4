import type { SqlValue } from "../base/platform.ts";
import { type Database, insertInto } from "./database.ts";
import { Mirror } from "./mirror.ts";
import { decodeHeader, encodeHeader, type Header } from "./row.ts";

export type FullRow = Header & { body: string };

const INSERT = insertInto("log", 3);
/** At three bytes a character, this stays under the platform's 2 MB row. */
const PART_LENGTH = 600_000;
const TAIL_BYTES = 2 * 1024 * 1024;
const TAIL_ROWS = 2000;

/** The tables `log` and `parts`. The newest rows are in memory too, where a webhook that keeps up finds all it needs. */
export class Rows {
  readonly #db: Database;
  /** Its rows have consecutive sequences, and end at the last one. */
  readonly #tail: Mirror<{ rows: FullRow[]; bytes: number }>;

  constructor(db: Database) {
    this.#db = db;
    this.#tail = new Mirror(db, () => ({ rows: [], bytes: 0 }));
  }

  add(row: FullRow): void {
    this.#db.insert(INSERT, row.seq, encodeHeader(row), this.#spill(row.seq, row.body));
    if (this.#indexOf(row.seq) !== this.#tail.value.rows.length) this.#tail.drop();
    const tail = this.#tail.edit();
    tail.rows.push(row);
    tail.bytes += row.size;
  }

  /** Cuts the tail down to a share of its usual size. */
  shrinkTail(share: number): void {
    const tail = this.#tail.value;
    while (tail.bytes > TAIL_BYTES * share || tail.rows.length > TAIL_ROWS * share) {
      for (const { size } of tail.rows.splice(0, Math.ceil(tail.rows.length / 4))) tail.bytes -= size;
    }
  }

  header(seq: number): Header | undefined {
    return this.#recent(seq) ?? this.headers("WHERE seq = ?", seq)[0];
  }

  after(seq: number, limit: number): Header[] {
    const index = this.#indexOf(seq + 1);
    if (index >= 0) return this.#tail.value.rows.slice(index, index + limit);
    return this.headers("WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit);
  }

  headers(clauses: string, ...params: SqlValue[]): Header[] {
    return this.#db
      .all<{ seq: number; header: string }>(`SELECT seq, header FROM log ${clauses}`, ...params)
      .map(decodeHeader);
  }

  read(seq: number): FullRow | undefined {
    const recent = this.#recent(seq);
    if (recent) return recent;
    const stored = this.#db.first<{ header: string; body: string }>("SELECT header, body FROM log WHERE seq = ?", seq);
    if (!stored) return undefined;
    const row = Object.assign(decodeHeader({ seq, header: stored.header }), { body: stored.body });
    if (row.size > PART_LENGTH) {
      const parts = this.#db.all<{ text: string }>("SELECT text FROM parts WHERE seq = ? ORDER BY n", seq);
      row.body = parts.map((part) => part.text).join("");
    }
    return row;
  }

  replace(row: Header, body: string): void {
    const { seq } = row;
    this.#tail.drop();
    this.#db.run("DELETE FROM parts WHERE seq = ?", seq);
    const header = encodeHeader({ ...row, size: body.length });
    this.#db.run("UPDATE log SET header = ?, body = ? WHERE seq = ?", header, this.#spill(seq, body), seq);
  }

  remove(seqs: number[]): void {
    if (seqs.some((seq) => this.#recent(seq))) this.#tail.drop();
    for (const table of ["log", "parts"]) {
      this.#db.run(`DELETE FROM ${table} WHERE seq IN (SELECT value FROM json_each(?))`, JSON.stringify(seqs));
    }
  }

  #recent(seq: number): FullRow | undefined {
    const index = this.#indexOf(seq);
    return index < 0 ? undefined : this.#tail.value.rows[index];
  }

  #indexOf(seq: number): number {
    const [first] = this.#tail.value.rows;
    return first ? seq - first.seq : -1;
  }

  /** Moves a long body to `parts`. Returns what belongs in the row itself. */
  #spill(seq: number, body: string): string {
    if (body.length <= PART_LENGTH) return body;
    for (let start = 0, n = 0; start < body.length; n++) {
      let end = start + PART_LENGTH;
      // Half a surrogate pair would not survive the trip through UTF-8.
      if ((body.charCodeAt(end) & 0xfc00) === 0xdc00) end--;
      this.#db.run("INSERT INTO parts VALUES (?, ?, ?)", seq, n, body.slice(start, end));
      start = end;
    }
    return "";
  }
}
