import type { z } from "zod";
import { isRecord, parseOrUndefined } from "../../src/kube/json.ts";
import type { Database } from "./database.ts";
import { Mirror } from "./mirror.ts";
import { splitText } from "./split-text.ts";

export interface RecordType<T> {
  kind: string;
  /** It gives a stored record the defaults of newer fields. */
  schema: z.ZodType<T>;
  /** Stands in for a record that is missing, and for the parts of one that cannot be read. */
  blank(): T;
}

const UPSERT = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";

/** A record that is too long for one row has this as its value, and its text in rows of the kind that `restOf` gives. */
const LONG = "long";
const restOf = (kind: string, name: string): string => `${kind} ${name}`;

/** One JSON record, in memory and in SQLite. One that does not fit its schema opens all the same, with a `fault`. */
export class Stored<T extends object | number> {
  readonly #db: Database;
  readonly #key: [kind: string, name: string];
  readonly #mirror: Mirror<{ value: T; exists: boolean; isLong?: boolean; fault?: string }>;

  constructor(db: Database, { kind, schema, blank }: RecordType<T>, name = "") {
    this.#db = db;
    this.#key = [kind, name];
    this.#mirror = new Mirror(db, () => {
      const row = db.first<{ value: string }>("SELECT value FROM records WHERE kind = ? AND name = ?", kind, name);
      if (!row) return { value: blank(), exists: false };
      const isLong = row.value === LONG;
      const pieces = isLong
        ? db.all<typeof row>("SELECT value FROM records WHERE kind = ? ORDER BY name", restOf(kind, name))
        : [row];
      const stored = parseOrUndefined(pieces.map(({ value }) => value).join(""));
      const json = db.vault?.reveal(stored) ?? stored;
      const { data, error } = schema.safeParse(json);
      if (!error) return { value: data, exists: true, isLong };
      const [{ path = [], message = "" } = {}] = error.issues;
      const fault = json === undefined ? "the record is not JSON" : `${path.join(".")}: ${message}`;
      return { value: salvage(json, blank()) as T, exists: true, isLong, fault };
    });
  }

  static names(db: Database, kind: string): string[] {
    return db.all<{ name: string }>("SELECT name FROM records WHERE kind = ? ORDER BY name", kind).map((r) => r.name);
  }

  static deleteAll(db: Database, kind: string): void {
    db.run("DELETE FROM records WHERE kind = ?1 OR kind >= ?1 || ' ' AND kind < ?1 || '!'", kind);
  }

  get value(): T {
    return this.#mirror.value.value;
  }

  get exists(): boolean {
    return this.#mirror.value.exists;
  }

  /** What is wrong with the stored record. Its `value` then has the right shape, and is fit to show and to mend. */
  get fault(): string | undefined {
    return this.#mirror.value.fault;
  }

  /** To be awaited before fields that may be credentials are saved. */
  async prepare(fields: Partial<T>): Promise<void> {
    await this.#db.vault?.prepare(this.#key[0], fields);
  }

  save(value: T): void {
    const { fault } = this;
    const [kind, name] = this.#key;
    const pieces = splitText(JSON.stringify(this.#db.vault?.hide(kind, value) ?? value));
    const isLong = pieces.length > 1;
    this.#write(isLong, () => {
      this.#db.run(UPSERT, kind, name, isLong ? LONG : (pieces[0] ?? ""));
      for (const [n, piece] of isLong ? pieces.entries() : [])
        this.#db.run(UPSERT, restOf(kind, name), `${n}`.padStart(4), piece);
    });
    this.#mirror.set({ value, exists: true, isLong });
    // Only the schema can say whether that has mended it.
    if (fault) this.#mirror.drop();
  }

  amend(fields: Partial<T>): void {
    this.save(Object.assign({}, this.value, fields));
  }

  delete(): void {
    this.#write(false, () => this.#db.run("DELETE FROM records WHERE kind = ? AND name = ?", ...this.#key));
    this.#mirror.drop();
  }

  /** A short record is one statement, which needs no transaction. */
  #write(isLong: boolean, write: () => void): void {
    if (isLong || this.#mirror.value.isLong) {
      this.#db.transact(() => {
        this.#db.run("DELETE FROM records WHERE kind = ?", restOf(...this.#key));
        write();
      });
    } else {
      write();
    }
  }
}

/** As much of `json` as has the shape of `blank`. */
function salvage(json: unknown, blank: unknown): unknown {
  if (blank === undefined) return json;
  if (!isRecord(blank)) return typeof json === typeof blank && json !== null && !isRecord(json) ? json : blank;
  const fields = isRecord(json) ? json : {};
  return Object.fromEntries(Object.keys({ ...blank, ...fields }).map((key) => [key, salvage(fields[key], blank[key])]));
}
