import type { Database } from "./database.ts";

/** The JSON records of one kind, by name. */
export class Records<T> {
  readonly #db: Database;
  readonly #kind: string;

  constructor(db: Database, kind: string) {
    this.#db = db;
    this.#kind = kind;
  }

  get(name = ""): T | undefined {
    const query = "SELECT value FROM records WHERE kind = ? AND name = ?";
    const row = this.#db.first<{ value: string }>(query, this.#kind, name);
    return row && JSON.parse(row.value);
  }

  all(): Map<string, T> {
    const query = "SELECT name, value FROM records WHERE kind = ? ORDER BY name";
    const rows = this.#db.all<{ name: string; value: string }>(query, this.#kind);
    return new Map(rows.map(({ name, value }) => [name, JSON.parse(value)]));
  }

  put(value: T, name = ""): void {
    const upsert = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";
    this.#db.run(upsert, this.#kind, name, JSON.stringify(value));
  }

  delete(name = ""): void {
    this.#db.run("DELETE FROM records WHERE kind = ? AND name = ?", this.#kind, name);
  }
}
