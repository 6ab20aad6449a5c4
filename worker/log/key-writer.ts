import type { Database } from "./database.ts";
import { Inserter } from "./inserter.ts";
import { joined, type KeyRow, type Name, UNKNOWN_HASH } from "./key.ts";
import type { Log } from "./log.ts";
import { Records } from "./records.ts";
import { field } from "./row.ts";
import { Undoable } from "./undoable.ts";

interface Update extends Name {
  row: KeyRow;
}

interface Sweep {
  /** The table holds every update up to this position. */
  written: number;
  /** The log's head at the last step. */
  steppedAt: number;
  /** The keys that were waiting when the log's head was `through`, in order, and how many of them are done. */
  round?: { through: number; keys: [watch: number, key: string][]; done: number };
}

/** How far the table may fall behind before a sweep begins. A start reads, and memory holds, up to half as many more. */
const LAG_ROWS = 16_000;

const OVERWRITE = `ON CONFLICT DO UPDATE SET
  uid = excluded.uid, version = excluded.version, hash = excluded.hash, seq = excluded.seq, live = excluded.live`;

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
  readonly #inserter: Inserter;
  readonly #records: Records<number>;
  readonly #sweep: Undoable<Sweep>;
  /** By watch and key. */
  readonly #waiting = new Map<number, Map<string, Update>>();

  constructor(db: Database, log: Log, lagRows = LAG_ROWS) {
    this.#db = db;
    this.#log = log;
    this.#lagRows = lagRows;
    this.#inserter = new Inserter(db, "keys", 8, OVERWRITE);
    this.#records = new Records(db, "keys-written");
    const written = this.#records.get() ?? log.origin;
    this.#sweep = new Undoable<Sweep>(db, { written, steppedAt: log.head });
    this.#recover(written);
  }

  /** A key's row, if it is newer than the table's. */
  waiting(watch: number, name: Name): KeyRow | undefined {
    return this.#waiting.get(watch)?.get(joined(name))?.row;
  }

  write(watch: number, name: Name, row: KeyRow): void {
    this.#set(watch, joined(name), undefined);
    this.#inserter.add(watch, name.namespace, name.name, row.uid, row.version, row.hash, row.seq, row.live);
  }

  /** Only for a key whose last row in the log is an `updated` one. */
  postpone(watch: number, name: Name, row: KeyRow): void {
    this.#set(watch, joined(name), { namespace: name.namespace, name: name.name, row });
  }

  /** Removes a key, unless it has moved on from row `seq`. */
  remove(watch: number, name: Name, seq: number): void {
    if ((this.waiting(watch, name)?.seq ?? seq) > seq) return;
    this.#set(watch, joined(name), undefined);
    const query = "DELETE FROM keys WHERE watch = ? AND namespace = ? AND name = ? AND seq <= ?";
    this.#db.run(query, watch, name.namespace, name.name, seq);
  }

  flush(watch: number): void {
    for (const update of this.#waiting.get(watch)?.values() ?? []) this.write(watch, update, update.row);
  }

  /** Call at the end of a transaction. It writes two keys for each row appended, so that a sweep always ends. */
  step(): void {
    const { head } = this.#log;
    const { written, steppedAt, round: begun } = this.#sweep.value;
    if (head === steppedAt) return;
    const round = begun ?? (head - written >= this.#lagRows ? this.#begin() : undefined);
    if (!round) {
      this.#sweep.set({ written, steppedAt: head });
      return;
    }
    const done = round.done + 2 * (head - steppedAt);
    for (const [watch, key] of round.keys.slice(round.done, done)) {
      const update = this.#waiting.get(watch)?.get(key);
      if (update) this.write(watch, update, update.row);
    }
    if (done < round.keys.length) {
      this.#sweep.set({ written, steppedAt: head, round: { ...round, done } });
      return;
    }
    this.#records.put(round.through);
    this.#sweep.set({ written: round.through, steppedAt: head });
  }

  #begin(): Sweep["round"] {
    const keys = [...this.#waiting].flatMap(([watch, updates]) =>
      [...updates.keys()].sort().map((key): [number, string] => [watch, key]),
    );
    return { through: this.#log.head, keys, done: 0 };
  }

  #recover(written: number): void {
    const updates = this.#db.all<Name & Omit<KeyRow, "hash" | "live"> & { watch: number }>(
      `SELECT k.watch, k.namespace, k.name, k.uid, ${field("version")} AS version, log.seq FROM log CROSS JOIN keys k
       WHERE log.seq > ? AND ${field("type")} = 'updated' AND k.watch = ${field("watch")}
         AND k.namespace = ${field("namespace")} AND k.name = ${field("name")} AND k.seq < log.seq
       ORDER BY log.seq`,
      written,
    );
    for (const { watch, uid, version, seq, ...name } of updates) {
      this.postpone(watch, name, { uid, version, hash: UNKNOWN_HASH, seq, live: 1 });
    }
  }

  #set(watch: number, key: string, update: Update | undefined): void {
    const updates = this.#waiting.get(watch) ?? new Map<string, Update>();
    const before = updates.get(key);
    if (before === update) return;
    const put = (value: Update | undefined): unknown => (value ? updates.set(key, value) : updates.delete(key));
    this.#waiting.set(watch, updates);
    put(update);
    this.#db.onRollback(() => put(before));
  }
}
