import type { Database } from "./database.ts";

export interface Name {
  namespace: string;
  name: string;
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

/** The narrow table that leads from each key of one watch to its last row in the log. */
export class Keys {
  readonly #db: Database;
  readonly #watch: number;

  constructor(db: Database, watch: number) {
    this.#db = db;
    this.#watch = watch;
  }

  get({ namespace, name }: Name): KeyRow | undefined {
    return this.#db.first<KeyRow>(
      "SELECT uid, version, hash, seq, live FROM keys WHERE watch = ? AND namespace = ? AND name = ?",
      ...[this.#watch, namespace, name],
    );
  }

  put({ namespace, name }: Name, { uid, version, hash, seq, live }: KeyRow): void {
    this.#db.run(
      `INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET uid = excluded.uid,
       version = excluded.version, hash = excluded.hash, seq = excluded.seq, live = excluded.live`,
      ...[this.#watch, namespace, name, uid, version, hash, seq, live],
    );
  }

  /** Removes a key, unless it has moved on from row `seq`. */
  remove({ namespace, name }: Name, seq: number): void {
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
