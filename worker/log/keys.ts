import { joinKey } from "../../src/kube/types.ts";
import type { Database } from "./database.ts";
import { BEFORE_ALL, joined, type KeyRow, type Name } from "./key.ts";
import type { KeyWriter } from "./key-writer.ts";

/** The narrow table that leads from each key of one watch to its last row in the log. */
export class Keys {
  readonly #db: Database;
  readonly #writer: KeyWriter;
  readonly watch: number;
  /** Within a transaction, the keys that `preload` read, kept up to date. */
  #loaded: Map<string, KeyRow | undefined> | undefined;

  constructor(db: Database, writer: KeyWriter, watch: number) {
    this.#db = db;
    this.#writer = writer;
    this.watch = watch;
  }

  /** Reads many keys with one statement, ahead of the `get`s of this transaction. */
  preload(names: Name[]): void {
    const loaded = new Map(names.map((name) => [joined(name), this.waiting(name)]));
    const unknown = names.filter((name) => !loaded.get(joined(name)));
    for (const [namespace, name, uid, version, hash, seq, live] of unknown.length > 0 ? this.#read(unknown) : []) {
      loaded.set(joinKey(namespace, name), { uid, version, hash, seq, live });
    }
    this.#loaded = loaded;
    const forget = (): void => {
      this.#loaded = undefined;
    };
    this.#db.onRollback(forget);
    this.#db.onCommit(forget);
  }

  get(name: Name): KeyRow | undefined {
    const key = joined(name);
    if (this.#loaded?.has(key)) return this.#loaded.get(key);
    const query = "SELECT uid, version, hash, seq, live FROM keys WHERE watch = ? AND namespace = ? AND name = ?";
    return this.waiting(name) ?? this.#db.first<KeyRow>(query, this.watch, name.namespace, name.name);
  }

  /** A key's row, if it is newer than the table's. */
  waiting(name: Name): KeyRow | undefined {
    return this.#writer.waiting(this.watch, name);
  }

  put(name: Name, row: KeyRow): void {
    this.#loaded?.set(joined(name), row);
    this.#writer.write(this.watch, name, row);
  }

  /** Like `put`, for a row of the type `updated`. */
  update(name: Name, row: KeyRow): void {
    this.#loaded?.set(joined(name), row);
    this.#writer.postpone(this.watch, name, row);
  }

  /** Removes a key, unless it has moved on from row `seq`. */
  remove(name: Name, seq: number): void {
    this.#loaded?.delete(joined(name));
    this.#writer.remove(this.watch, name, seq);
  }

  /** For a statement that needs the table's own `seq` to be current. */
  flush(): void {
    this.#db.transact(() => this.#writer.flush(this.watch));
  }

  /** The keys that follow `after`, deleted ones included, by namespace and name. */
  after(after: Name, limit: number): (Name & KeyRow)[] {
    const keys = this.#db.all<Name & KeyRow>(
      `SELECT namespace, name, uid, version, hash, seq, live FROM keys WHERE watch = ? AND (namespace, name) > (?, ?)
       ORDER BY namespace, name LIMIT ?`,
      ...[this.watch, after.namespace, after.name, limit],
    );
    return keys.map((key) => Object.assign(key, this.waiting(key)));
  }

  countLive(after: Name = BEFORE_ALL): number {
    const query = "SELECT count(*) AS n FROM keys WHERE watch = ? AND (namespace, name) > (?, ?) AND live";
    return this.#db.number(query, this.watch, after.namespace, after.name) ?? 0;
  }

  #read(names: Name[]): [string, string, string, string, number, number, number][] {
    const byNamespace = [...Map.groupBy(names, ({ namespace }) => namespace)].map(([namespace, all]) => [
      namespace,
      all.map(({ name }) => name),
    ]);
    const found = this.#db.first<{ rows: string }>(
      `SELECT json_group_array(json_array(namespace, name, uid, version, hash, seq, live)) AS rows
       FROM json_each(?) ns CROSS JOIN json_each(ns.value) n CROSS JOIN keys
       WHERE watch = ? AND namespace = ns.key AND name = n.value`,
      ...[JSON.stringify(Object.fromEntries(byNamespace)), this.watch],
    );
    return JSON.parse(found?.rows ?? "[]");
  }
}
