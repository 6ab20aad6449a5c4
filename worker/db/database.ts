import { hasReason, KubeError, messageOf } from "../../src/kube/errors.ts";
import type { SqlDriver, SqlValue } from "../base/platform.ts";
import type { Vault } from "./vault.ts";

interface Transaction {
  /** The mirrors that it has changed. */
  touched: Set<{ drop(): void }>;
  /** Writes that are put off until the end. */
  last: (() => void)[];
  committed: (() => void)[];
  /** The rows that are still to be written, by statement. */
  inserts: Map<Insert, SqlValue[]>;
}

/** The forms of one INSERT, longest first. A few fixed sizes keep the prepared statements few. */
export type Insert = { query: string; parameters: number }[];

/** The platform's limit. */
const MOST_PARAMETERS = 100;

export function insertInto(table: string, columns: number, onConflict = ""): Insert {
  const row = `(${Array(columns).fill("?")})`;
  return [Math.floor(MOST_PARAMETERS / columns), 4, 1].map((rows) => ({
    // The transaction rolls back as a whole. OR FAIL spares SQLite a journal for each statement.
    query: `INSERT OR FAIL INTO ${table} VALUES ${Array(rows).fill(row)} ${onConflict}`,
    parameters: rows * columns,
  }));
}

/** SQLite, with transactions that nest and that a `Mirror` can follow. */
export class Database {
  readonly #driver: SqlDriver;
  #transaction: Transaction | undefined;
  /** A write has failed for lack of space, and no room has been made since. */
  full = false;
  /** It was full at the start, and retention has yet to make room. A write that fails now could restart the object, for ever. */
  awaitsRoom = false;
  /** Counts the writes, so that a caller can tell whether some work made any. */
  writes = 0;

  /** Encrypts the credentials in records. */
  readonly vault: Vault | undefined;

  constructor(driver: SqlDriver, vault?: Vault) {
    this.vault = vault;
    this.#driver = driver;
  }

  get sizeBytes(): number {
    return this.#driver.sizeBytes();
  }

  all<Row>(query: string, ...params: SqlValue[]): Row[] {
    try {
      this.#writeInserts();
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

  /**
   * Writes many rows to a statement, which costs several times as much as a row. They are written before any other
   * statement runs, so no reader can tell.
   */
  insert(insert: Insert, ...row: SqlValue[]): void {
    const inserts = this.#transaction?.inserts;
    if (!inserts) throw new Error("rows can be gathered only within a transaction");
    this.writes++;
    if (!inserts.get(insert)?.push(...row)) inserts.set(insert, row);
  }

  /** An inner transaction is part of the outer one. */
  transact<T>(work: () => T): T {
    if (this.#transaction) return work();
    const transaction: Transaction = { touched: new Set(), last: [], committed: [], inserts: new Map() };
    let result: T | undefined;
    this.#transaction = transaction;
    try {
      this.#driver.transaction(() => {
        result = work();
        for (const write of transaction.last) write();
        this.#writeInserts();
      });
    } catch (error) {
      for (const mirror of transaction.touched) mirror.drop();
      throw this.#explain(error);
    } finally {
      this.#transaction = undefined;
    }
    for (const callback of transaction.committed) callback();
    return result as T;
  }

  beforeCommit(write: () => void): void {
    if (this.#transaction) this.#transaction.last.push(write);
    else write();
  }

  onCommit(callback: () => void): void {
    if (this.#transaction) this.#transaction.committed.push(callback);
    else callback();
  }

  /** For `Mirror` alone. */
  touch(mirror: { drop(): void }): void {
    this.#transaction?.touched.add(mirror);
  }

  #writeInserts(): void {
    const inserts = this.#transaction?.inserts;
    if (!inserts?.size) return;
    for (const [forms, values] of inserts) {
      let at = 0;
      for (const { query, parameters } of forms) {
        for (; at + parameters <= values.length; at += parameters) {
          this.#driver.exec(query, values.slice(at, at + parameters));
        }
      }
    }
    inserts.clear();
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

/** For a write that can wait. A full database shows elsewhere, and must not hold up a status or a stream. */
export function unlessFull<T>(write: () => T): T | undefined {
  try {
    return write();
  } catch (error) {
    if (!hasReason(error, "StorageFull")) throw error;
    return undefined;
  }
}
