import type { Database, SqlValue } from "./database.ts";

/** The platform's limit. */
const MOST_PARAMETERS = 100;

/**
 * Gathers a transaction's rows for one table, and writes many to a statement: a statement costs several times as much
 * as a row. They are written before any other statement runs, so no reader can tell.
 */
export class Inserter {
  readonly #db: Database;
  /** Longest first. A few fixed sizes keep the prepared statements few. */
  readonly #statements: { query: string; parameters: number }[];
  #values: SqlValue[] = [];

  constructor(db: Database, table: string, columns: number, onConflict = "") {
    const row = `(${Array(columns).fill("?")})`;
    this.#db = db;
    this.#statements = [Math.floor(MOST_PARAMETERS / columns), 4, 1].map((rows) => ({
      // The transaction rolls back as a whole. OR FAIL spares SQLite a journal for each statement.
      query: `INSERT OR FAIL INTO ${table} VALUES ${Array(rows).fill(row)} ${onConflict}`,
      parameters: rows * columns,
    }));
  }

  add(...row: SqlValue[]): void {
    const isFirst = this.#values.length === 0;
    this.#values.push(...row);
    if (!isFirst) return;
    this.#db.onRollback(() => {
      this.#values = [];
    });
    this.#db.defer(() => this.#write());
  }

  #write(): void {
    const values = this.#values;
    this.#values = [];
    let at = 0;
    for (const { query, parameters } of this.#statements) {
      for (; at + parameters <= values.length; at += parameters)
        this.#db.run(query, ...values.slice(at, at + parameters));
    }
  }
}
