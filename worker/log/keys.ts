import { joinKey } from "../../src/kube/types.ts";
import type { Database } from "./database.ts";
import type { KeyRow, KeyWriter } from "./key-writer.ts";
import { joined, type Name } from "./row.ts";

const COLUMNS = "namespace, name, uid, version, hash, seq, live";

/** Reads the narrow table that leads from each key of one watch to its last row in the log. */
export class Keys {
  readonly #db: Database;
  readonly #writer: KeyWriter;
  readonly watch: number;

  constructor(db: Database, writer: KeyWriter, watch: number) {
    this.#db = db;
    this.#writer = writer;
    this.watch = watch;
  }

  get(name: Name): KeyRow | undefined {
    const query = `SELECT ${COLUMNS} FROM keys WHERE watch = ? AND namespace = ? AND name = ?`;
    return this.waiting(name) ?? this.#db.first<KeyRow>(query, this.watch, name.namespace, name.name);
  }

  /** Reads many keys with one statement. */
  getAll(names: Name[]): Map<string, KeyRow | undefined> {
    const found = new Map(names.map((name) => [joined(name), this.waiting(name)]));
    const unknown = names.filter((name) => !found.get(joined(name)));
    if (unknown.length === 0) return found;
    const byNamespace = [...Map.groupBy(unknown, ({ namespace }) => namespace)].map(([namespace, all]) => [
      namespace,
      all.map(({ name }) => name),
    ]);
    const stored = this.#db.first<{ rows: string }>(
      `SELECT json_group_array(json_array(${COLUMNS})) AS rows
       FROM json_each(?) ns CROSS JOIN json_each(ns.value) n CROSS JOIN keys
       WHERE watch = ? AND namespace = ns.key AND name = n.value`,
      ...[JSON.stringify(Object.fromEntries(byNamespace)), this.watch],
    );
    for (const [namespace, name, uid, version, hash, seq, live] of JSON.parse(stored?.rows ?? "[]")) {
      found.set(joinKey(namespace, name), { uid, version, hash, seq, live });
    }
    return found;
  }

  /** A key's row, if it is newer than the table's. */
  waiting(name: Name): KeyRow | undefined {
    return this.#writer.waiting(this.watch, name);
  }

  /** The keys that follow `after`, deleted ones included, by namespace and name. */
  after(after: Name, limit: number): (Name & KeyRow)[] {
    const keys = this.#db.all<Name & KeyRow>(
      `SELECT ${COLUMNS} FROM keys WHERE watch = ? AND (namespace, name) > (?, ?) ORDER BY namespace, name LIMIT ?`,
      ...[this.watch, after.namespace, after.name, limit],
    );
    return keys.map((key) => Object.assign(key, this.waiting(key)));
  }

  countLive(): number {
    return this.#db.number("SELECT count(*) AS n FROM keys WHERE watch = ? AND live", this.watch) ?? 0;
  }
}
