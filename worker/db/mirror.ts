import type { Database } from "./database.ts";

/**
 * Memory that mirrors SQLite. There is one rule for rollback: a mirror that the transaction has touched is dropped, and
 * its next use loads it again, as after a restart.
 */
export class Mirror<T> {
  readonly #db: Database;
  readonly #load: () => T;
  readonly #onDrop: (() => void) | undefined;
  #loaded: { value: T } | undefined;

  constructor(db: Database, load: () => T, onDrop?: () => void) {
    this.#db = db;
    this.#load = load;
    this.#onDrop = onDrop;
  }

  get value(): T {
    return this.#loaded ? this.#loaded.value : this.set(this.#load());
  }

  /** The value, for a caller that is about to change it in place. */
  edit(): T {
    this.#db.touch(this);
    return this.value;
  }

  set(value: T): T {
    this.#db.touch(this);
    this.#loaded = { value };
    return value;
  }

  drop(): void {
    this.#loaded = undefined;
    this.#onDrop?.();
  }
}
