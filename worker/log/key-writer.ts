import { z } from "zod";
import { type Database, insertInto } from "./database.ts";
import type { Log } from "./log.ts";
import { Mirror } from "./mirror.ts";
import { field, joined, type Name } from "./row.ts";
import { Stored } from "./stored.ts";

/** What is known of one key. A deleted key stays, not `live`, for as long as its history does. */
export interface KeyRow {
  uid: string;
  /** The last resourceVersion seen. Newer than the row's when nothing else changed. */
  version: string;
  hash: number;
  /** The key's last row in the log. */
  seq: number;
  live: number;
}

interface Lag {
  /** By watch and key. */
  waiting: Map<number, Map<string, Name & { row: KeyRow }>>;
  /** The rows that a start would read, counted from the beginning of the last sweep. */
  rows: number;
  /** The keys that were waiting when the log's head was `through`, last first. */
  sweep?: { through: number; keys: [watch: number, key: string][] } | undefined;
}

/** It rules nothing out, so the bodies have to be compared. */
export const UNKNOWN_HASH = 0;

/** How far the table may fall behind before a sweep begins. A start reads, and memory holds, up to half as many more. */
const LAG_ROWS = 16_000;
const UPSERT = insertInto(
  "keys",
  8,
  `ON CONFLICT DO UPDATE SET
   uid = excluded.uid, version = excluded.version, hash = excluded.hash, seq = excluded.seq, live = excluded.live`,
);

/**
 * Writes the table `keys`. An update's row in the log says all that its key needs, so the key can wait in memory, and
 * be found again after a crash. Waiting keys are swept out in order: a commit then touches a few pages of the table and
 * not one for each key, and a key that changes often is billed once. All else is written at once, so the table always
 * knows which keys exist.
 */
export class KeyWriter {
  readonly #db: Database;
  readonly #log: Log;
  readonly #lagRows: number;
  /** The table holds every update up to this position. */
  readonly #written: Stored<number>;
  readonly #lag: Mirror<Lag>;

  constructor(db: Database, log: Log, lagRows = LAG_ROWS) {
    this.#db = db;
    this.#log = log;
    this.#lagRows = lagRows;
    this.#written = new Stored(db, { kind: "keys-written", schema: z.number(), blank: () => log.origin });
    this.#lag = new Mirror(db, () => this.#recover(this.#written.value));
  }

  waiting(watch: number, name: Name): KeyRow | undefined {
    return this.#lag.value.waiting.get(watch)?.get(joined(name))?.row;
  }

  write(watch: number, name: Name, row: KeyRow): void {
    this.#lag.edit().waiting.get(watch)?.delete(joined(name));
    this.#db.insert(UPSERT, watch, name.namespace, name.name, row.uid, row.version, row.hash, row.seq, row.live);
  }

  /** Only for a key whose last row in the log is an `updated` one. */
  postpone(watch: number, name: Name, row: KeyRow, { waiting } = this.#lag.edit()): void {
    const updates = waiting.get(watch) ?? new Map();
    waiting.set(watch, updates.set(joined(name), { namespace: name.namespace, name: name.name, row }));
  }

  /** Removes a key, unless it has moved on from row `seq`. */
  remove(watch: number, name: Name, seq: number): void {
    if ((this.waiting(watch, name)?.seq ?? seq) > seq) return;
    this.#lag.edit().waiting.get(watch)?.delete(joined(name));
    const query = "DELETE FROM keys WHERE watch = ? AND namespace = ? AND name = ? AND seq <= ?";
    this.#db.run(query, watch, name.namespace, name.name, seq);
  }

  flush(watch: number): void {
    for (const update of this.#lag.value.waiting.get(watch)?.values() ?? []) this.write(watch, update, update.row);
  }

  /** Call at the end of a transaction. It writes two keys for each row appended, so that a sweep always ends. */
  step(appended: number): void {
    if (appended === 0) return;
    const lag = this.#lag.edit();
    lag.rows += appended;
    if (!lag.sweep && lag.rows >= this.#lagRows * Math.min(1, 2 * this.#log.memoryShare)) {
      const keys = [...lag.waiting].flatMap(([watch, updates]) =>
        [...updates.keys()].sort().map((key): [number, string] => [watch, key]),
      );
      lag.sweep = { through: this.#log.head, keys: keys.reverse() };
      lag.rows = 0;
    }
    if (!lag.sweep) return;
    for (const [watch, key] of lag.sweep.keys.splice(-2 * appended)) {
      const update = lag.waiting.get(watch)?.get(key);
      if (update) this.write(watch, update, update.row);
    }
    if (lag.sweep.keys.length > 0) return;
    this.#written.save(lag.sweep.through);
    lag.sweep = undefined;
  }

  #recover(written: number): Lag {
    const rows = this.#db.number("SELECT count(*) AS n FROM log WHERE seq > ?", written) ?? 0;
    const lag: Lag = { waiting: new Map(), rows };
    const updates = this.#db.all<Name & Omit<KeyRow, "hash" | "live"> & { watch: number }>(
      `SELECT k.watch, k.namespace, k.name, ${field("uid")} AS uid, ${field("version")} AS version, log.seq
       FROM log CROSS JOIN keys k WHERE log.seq > ? AND ${field("type")} = 'updated' AND k.watch = ${field("watch")}
         AND k.namespace = ${field("namespace")} AND k.name = ${field("name")} AND k.seq < log.seq
       ORDER BY log.seq`,
      written,
    );
    for (const { watch, uid, version, seq, ...name } of updates) {
      this.postpone(watch, name, { uid, version, hash: UNKNOWN_HASH, seq, live: 1 }, lag);
    }
    return lag;
  }
}
