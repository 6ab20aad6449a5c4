import { type Database, splitText } from "../db/index.ts";
import type { StoredRow } from "./row.ts";

/** Two such bodies and a block's other rows stay under the platform's 2 MB row, at three bytes a character. */
const LONGEST_INLINE = 200_000;

export function isInParts({ body, size }: StoredRow): boolean {
  return body === "" && size > 0;
}

/** Long bodies. Each is stored once, as plain text under its sequence, for all the copies of its row. */
export class Parts {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  read(row: StoredRow): string {
    if (!isInParts(row)) return row.body;
    const parts = this.#db.all<{ text: string }>("SELECT text FROM parts WHERE seq = ? ORDER BY n", row.seq);
    return parts.map(({ text }) => text).join("");
  }

  /** Takes a body that is long. Returns what belongs in the row itself. */
  spill(seq: number, body: string): string {
    if (body.length <= LONGEST_INLINE) return body;
    this.write(seq, body);
    return "";
  }

  write(seq: number, body: string): void {
    for (const [n, text] of splitText(body).entries()) this.#db.run("INSERT INTO parts VALUES (?, ?, ?)", seq, n, text);
  }

  remove(row: StoredRow): void {
    if (isInParts(row)) this.#db.run("DELETE FROM parts WHERE seq = ?", row.seq);
  }
}
