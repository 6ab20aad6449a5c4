import { joinKey } from "../../src/kube/types.ts";
import type { Database } from "./database.ts";
import { Inserter } from "./inserter.ts";

export interface Name {
  namespace: string;
  name: string;
  /** The two joined, where that is at hand. */
  key?: string;
}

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

export const BEFORE_ALL: Name = { namespace: "", name: "" };

const OVERWRITE = `ON CONFLICT DO UPDATE SET
  uid = excluded.uid, version = excluded.version, hash = excluded.hash, seq = excluded.seq, live = excluded.live`;

/** The narrow table that leads from each key of one watch to its last row in the log. */
export class Keys {
  readonly #db: Database;
  readonly #watch: number;
  readonly #inserter: Inserter;
  /** Within a transaction, the keys that `preload` read, kept up to date. */
  #loaded: Map<string, KeyRow | undefined> | undefined;

  constructor(db: Database, watch: number) {
    this.#db = db;
    this.#watch = watch;
    this.#inserter = new Inserter(db, "keys", 8, OVERWRITE);
  }

  /** Reads many keys with one statement, ahead of the `get`s of this transaction. */
  preload(names: Name[]): void {
    const loaded = new Map(
      names.map(({ namespace, name, key = joinKey(namespace, name) }): [string, KeyRow | undefined] => [
        key,
        undefined,
      ]),
    );
    const byNamespace = [...Map.groupBy(names, ({ namespace }) => namespace)].map(([ns, all]) => [
      ns,
      all.map(({ name }) => name),
    ]);
    const found = this.#db.first<{ rows: string }>(
      `SELECT json_group_array(json_array(namespace, name, uid, version, hash, seq, live)) AS rows
       FROM json_each(?) ns CROSS JOIN json_each(ns.value) n CROSS JOIN keys
       WHERE watch = ? AND namespace = ns.key AND name = n.value`,
      ...[JSON.stringify(Object.fromEntries(byNamespace)), this.#watch],
    );
    for (const [namespace, name, uid, version, hash, seq, live] of JSON.parse(found?.rows ?? "[]")) {
      loaded.set(joinKey(namespace, name), { uid, version, hash, seq, live });
    }
    this.#loaded = loaded;
    const forget = (): void => {
      this.#loaded = undefined;
    };
    this.#db.onRollback(forget);
    this.#db.onCommit(forget);
  }

  get({ namespace, name, key = joinKey(namespace, name) }: Name): KeyRow | undefined {
    if (this.#loaded?.has(key)) return this.#loaded.get(key);
    return this.#db.first<KeyRow>(
      "SELECT uid, version, hash, seq, live FROM keys WHERE watch = ? AND namespace = ? AND name = ?",
      ...[this.#watch, namespace, name],
    );
  }

  put({ namespace, name, key = joinKey(namespace, name) }: Name, row: KeyRow): void {
    this.#loaded?.set(key, row);
    this.#inserter.add(this.#watch, namespace, name, row.uid, row.version, row.hash, row.seq, row.live);
  }

  /** Removes a key, unless it has moved on from row `seq`. */
  remove({ namespace, name }: Name, seq: number): void {
    this.#loaded?.delete(joinKey(namespace, name));
    const query = "DELETE FROM keys WHERE watch = ? AND namespace = ? AND name = ? AND seq = ?";
    this.#db.run(query, this.#watch, namespace, name, seq);
  }

  /** The keys that follow `after`, deleted ones included, by namespace and name. */
  after(after: Name, limit: number): (Name & KeyRow)[] {
    return this.#db.all(
      `SELECT namespace, name, uid, version, hash, seq, live FROM keys WHERE watch = ? AND (namespace, name) > (?, ?)
       ORDER BY namespace, name LIMIT ?`,
      ...[this.#watch, after.namespace, after.name, limit],
    );
  }

  countLive(after: Name = BEFORE_ALL): number {
    const query = "SELECT count(*) AS n FROM keys WHERE watch = ? AND (namespace, name) > (?, ?) AND live";
    return this.#db.number(query, this.#watch, after.namespace, after.name) ?? 0;
  }
}
