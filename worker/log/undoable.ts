import type { Database } from "./database.ts";

/** A value in memory that follows the database: when a transaction rolls back, so does what was set within it. */
export class Undoable<T> {
  readonly #db: Database;
  #value: T;

  constructor(db: Database, value: T) {
    this.#db = db;
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set(value: T): void {
    const before = this.#value;
    this.#value = value;
    this.#db.onRollback(() => {
      this.#value = before;
    });
  }
}
