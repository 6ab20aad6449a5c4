import type { Database } from "./database.ts";
import type { Internals } from "./objects.ts";
import type { Name } from "./row.ts";

const SEQS_PER_ROW = 2000;

/**
 * Remembers which keys a list has confirmed, to find those that it lacks. It keeps them in SQLite, some pages to a row,
 * so that neither memory nor billed writes grow with each object.
 */
export class Listing {
  readonly #db: Database;
  readonly #writeWaitingKeys: () => void;
  readonly #rowOf: (name: Name) => number;
  readonly #watch: number;
  readonly #namespace: string;
  readonly #stream: string;
  /** A key whose row comes after this was written by this list, and needs no note. */
  readonly #startedAt: number;
  #confirmed: number[] = [];

  constructor({ db, log, keyWriter }: Internals, watch: number, namespace: string, rowOf: (name: Name) => number) {
    this.#db = db;
    this.#writeWaitingKeys = () => db.transact(() => keyWriter.flush(watch));
    this.#rowOf = rowOf;
    this.#watch = watch;
    this.#namespace = namespace;
    this.#stream = `${watch}/${namespace}`;
    this.#startedAt = log.head;
    this.clear();
  }

  static clearWatch(db: Database, watch: number): void {
    db.run("DELETE FROM listing WHERE stream LIKE ?", `${watch}/%`);
  }

  confirm(name: Name): void {
    if (this.#confirmed.push(this.#rowOf(name)) < SEQS_PER_ROW) return;
    const insert = "INSERT INTO listing (stream, kind, items) VALUES (?, 'confirmed', ?)";
    this.#db.run(insert, this.#stream, JSON.stringify(this.#confirmed));
    this.#confirmed = [];
  }

  /** The live keys that were neither confirmed nor written, in batches. */
  *missing(): Iterable<string[]> {
    this.#writeWaitingKeys();
    // One statement finds them all. A query for each batch would read the confirmed ones again each time.
    this.#db.run(
      `INSERT INTO listing (stream, kind, items)
       SELECT ?, 'missing', json_group_array(CASE namespace WHEN '' THEN name ELSE namespace || '/' || name END)
       FROM keys WHERE watch = ? AND namespace BETWEEN ? AND ? AND live AND seq <= ? AND seq NOT IN (
         SELECT j.value FROM listing l, json_each(l.items) j WHERE l.stream = ? AND l.kind = 'confirmed'
         UNION ALL SELECT value FROM json_each(?))
       GROUP BY seq / 256`,
      ...[this.#stream, this.#watch, this.#namespace, this.#namespace || "\u{10ffff}", this.#startedAt, this.#stream],
      JSON.stringify(this.#confirmed),
    );
    const next = "SELECT id, items FROM listing WHERE id > ? AND stream = ? AND kind = 'missing' ORDER BY id LIMIT 1";
    for (let id = 0; ; ) {
      const batch = this.#db.first<{ id: number; items: string }>(next, id, this.#stream);
      if (!batch) return;
      id = batch.id;
      yield JSON.parse(batch.items);
    }
  }

  clear(): void {
    this.#db.run("DELETE FROM listing WHERE stream = ?", this.#stream);
  }
}
