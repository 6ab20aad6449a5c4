import { KubeError, messageOf } from "../../src/kube/errors.ts";

export type SqlValue = string | number | null;

/** The little that is asked of SQLite. */
export interface SqlDriver {
  /** Runs one statement to its end. */
  exec(query: string, params: SqlValue[]): unknown[];
  /** Rolls back if `work` throws. */
  transaction(work: () => void): void;
  sizeBytes(): number;
}

/** SQLite, with transactions that nest and that memory can follow. */
export class Database {
  readonly #driver: SqlDriver;
  #hooks: { committed: (() => void)[]; rolledBack: (() => void)[] } | undefined;
  #deferred: (() => void)[] = [];
  /** A write has failed for lack of space, and no room has been made since. */
  full = false;
  /** Counts the calls of `run`, so that a caller can tell whether some work wrote anything. */
  writes = 0;

  constructor(driver: SqlDriver) {
    this.#driver = driver;
  }

  get sizeBytes(): number {
    return this.#driver.sizeBytes();
  }

  all<Row>(query: string, ...params: SqlValue[]): Row[] {
    this.#runDeferred();
    try {
      return this.#driver.exec(query, params) as Row[];
    } catch (error) {
      throw this.#explain(error);
    }
  }

  first<Row>(query: string, ...params: SqlValue[]): Row | undefined {
    return this.all<Row>(query, ...params)[0];
  }

  /** For a query whose one column is named `n`. */
  number(query: string, ...params: SqlValue[]): number | undefined {
    return this.first<{ n: number | null }>(query, ...params)?.n ?? undefined;
  }

  run(query: string, ...params: SqlValue[]): void {
    this.writes++;
    this.all(query, ...params);
  }

  /** An inner transaction is part of the outer one. */
  transact(work: () => void): void {
    if (this.#hooks) {
      work();
      return;
    }
    this.#hooks = { committed: [], rolledBack: [] };
    const { committed, rolledBack } = this.#hooks;
    try {
      this.#driver.transaction(() => {
        work();
        this.#runDeferred();
      });
    } catch (error) {
      this.#deferred = [];
      for (const undo of rolledBack.reverse()) undo();
      throw this.#explain(error);
    } finally {
      this.#hooks = undefined;
    }
    for (const callback of committed) callback();
  }

  /** Puts a write off until the next statement, or the end of the transaction. */
  defer(write: () => void): void {
    this.writes++;
    if (this.#hooks) this.#deferred.push(write);
    else write();
  }

  onCommit(callback: () => void): void {
    if (this.#hooks) this.#hooks.committed.push(callback);
    else callback();
  }

  onRollback(undo: () => void): void {
    this.#hooks?.rolledBack.push(undo);
  }

  #runDeferred(): void {
    if (this.#deferred.length > 0) for (const write of this.#deferred.splice(0)) write();
  }

  #explain(error: unknown): unknown {
    if (error instanceof KubeError || !/SQLITE_FULL|or disk is full/i.test(messageOf(error))) return error;
    this.full = true;
    return new KubeError(
      "StorageFull",
      "cannot write: the database is full. Old history is being dropped; lower historyBytes, or watch less.",
    );
  }
}
