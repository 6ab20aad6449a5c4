import { splitKey } from "../../src/kube/types.ts";
import type { Database } from "../db/index.ts";
import type { Name, Storage } from "../log/index.ts";

/** A key whose last row comes after `startedAt` was written by this list, and needs no note. */
type List = { watch: number; namespace: string; startedAt: number };

const IDS_PER_ROW = 2000;

/**
 * Remembers which keys a list has confirmed, to find those that it lacks. It keeps them in SQLite, some pages to a row,
 * so that neither memory nor billed writes grow with each object.
 */
export class Listing {
  readonly #storage: Storage;
  readonly #list: List;
  readonly #idOf: (name: Name) => number;
  readonly #stream: string;
  #confirmed: number[] = [];

  constructor(storage: Storage, list: List, idOf: (name: Name) => number) {
    this.#storage = storage;
    this.#list = list;
    this.#idOf = idOf;
    this.#stream = `${list.watch}/${list.namespace}`;
    this.clear();
  }

  static clearWatch(db: Database, watch: number): void {
    db.run("DELETE FROM listing WHERE stream LIKE ?", `${watch}/%`);
  }

  confirm(name: Name): void {
    if (this.#confirmed.push(this.#idOf(name)) < IDS_PER_ROW) return;
    const insert = "INSERT INTO listing (stream, kind, items) VALUES (?, 'confirmed', ?)";
    this.#storage.db.run(insert, this.#stream, JSON.stringify(this.#confirmed));
    this.#confirmed = [];
  }

  /** The live keys that were neither confirmed nor written, in batches. */
  *missing(): Iterable<string[]> {
    const { db, keys } = this.#storage;
    const { watch, namespace, startedAt } = this.#list;
    // One statement finds them all. A query for each batch would read the confirmed ones again each time.
    db.run(
      `INSERT INTO listing (stream, kind, items)
       SELECT ?, 'missing', json_group_array(CASE namespace WHEN '' THEN name ELSE namespace || '/' || name END)
       FROM objects WHERE watch = ? AND namespace BETWEEN ? AND ? AND +id <= ? AND +id NOT IN (
         SELECT j.value FROM listing l, json_each(l.items) j WHERE l.stream = ? AND l.kind = 'confirmed'
         UNION ALL SELECT value FROM json_each(?))
       GROUP BY id / 256`,
      ...[this.#stream, watch, namespace, namespace || "\u{10ffff}", startedAt, this.#stream],
      JSON.stringify(this.#confirmed),
    );
    const next = "SELECT id, items FROM listing WHERE id > ? AND stream = ? AND kind = 'missing' ORDER BY id LIMIT 1";
    for (let id = 0; ; ) {
      const batch = db.first<{ id: number; items: string }>(next, id, this.#stream);
      if (!batch) return;
      id = batch.id;
      const names: string[] = JSON.parse(batch.items);
      const stored = keys.stored(watch, names.map(splitKey));
      yield names.filter((key) => {
        const state = keys.waiting(watch, splitKey(key)) ?? stored.get(key);
        return state?.live && state.seq <= startedAt;
      });
    }
  }

  clear(): void {
    this.#storage.db.run("DELETE FROM listing WHERE stream = ?", this.#stream);
  }
}
