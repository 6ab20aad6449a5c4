import type { SqlValue } from "../base/platform.ts";
import { type Database, tablesOf } from "../db/index.ts";

/** Some rows of one table, each with its columns in order. */
export interface Page {
  table: string;
  rows: SqlValue[][];
}

interface Table {
  name: string;
  columns: { name: string; type: string }[];
  keys: string[];
}

/** The table with the state of a restore under way. The names of that restore's other tables begin with it. */
export const STAGED = "staged";
export const isStaged = (table: string): boolean => table.startsWith(STAGED);

const PREFIX = "snapshot_";
/** What they hold is of no use after a start. */
const TRANSIENT = ["ballast", "listing"];
/** A larger text would be allocated where garbage is collected late. */
const PAGE = { rows: 1000, bytes: 80 * 1024 };

/**
 * Reads a database as it was at one moment, while it goes on changing. A Durable Object has no transaction that outlasts
 * an `await`, so triggers set aside each row before its first change, until its table has been read.
 */
export class Snapshot {
  readonly #db: Database;
  readonly #tables: Table[];
  #after: SqlValue[] | undefined;
  /** How many rows to measure for the next page. Each that is read is billed. */
  #rows = PAGE.rows;

  constructor(db: Database) {
    Snapshot.discard(db);
    // The largest changes least, so it goes last.
    const names = tablesOf(db).sort((a, b) => Number(a === "segments") - Number(b === "segments"));
    this.#db = db;
    this.#tables = names
      .filter((name) => !TRANSIENT.includes(name) && !isStaged(name))
      .map((name) => describe(db, name));
    db.transact(() => {
      for (const statement of this.#tables.flatMap(setAside)) db.run(statement);
    });
  }

  /** Ends any snapshot, or what a crash has left of one. With `table`, only that part. */
  static discard(db: Database, table = ""): void {
    const query =
      "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'trigger') AND name GLOB ? ORDER BY type DESC";
    const left = db.all<{ type: string; name: string }>(query, `${PREFIX}${table && `${table}_`}*`);
    if (left.length === 0) return;
    db.transact(() => {
      for (const { type, name } of left) db.run(`DROP ${type} ${name}`);
    });
  }

  /** `undefined` after the last. */
  next(): Page | undefined {
    for (let [table] = this.#tables; table; [table] = this.#tables) {
      const { name, columns, keys } = table;
      const size = columns.map((column) => `coalesce(octet_length("${column.name}"), 0)`).join(" + ");
      let bytes = 0;
      const sizes = this.#read<{ size: number }>(table, `${quoted(keys)}, ${size} AS size`, this.#rows);
      const fitting = sizes.filter(({ size }) => {
        bytes += size;
        return bytes - size < PAGE.bytes;
      });
      const selected = quoted(columns.map((column) => column.name));
      const rows = this.#read<Record<string, SqlValue>>(table, selected, fitting.length);
      const last = rows.at(-1);
      this.#rows = Math.min(2 * rows.length + 8, PAGE.rows);
      this.#after = last && keys.map((key) => last[key] ?? null);
      if (last) return { table: name, rows: rows.map((row) => Object.values(row)) };
      Snapshot.discard(this.#db, name);
      this.#tables.shift();
    }
    return undefined;
  }

  #read<Row>({ name, keys }: Table, selected: string, limit: number): Row[] {
    const later = this.#after ? `(${quoted(keys)}) > (${keys.map((_, index) => `?${index + 2}`)})` : "true";
    return this.#db.all(
      `SELECT ${selected} FROM ${name} WHERE ${later} AND NOT ${isSetAside(name, keys, name)}
       UNION ALL SELECT ${selected} FROM ${asideOf(name)} WHERE ${later} AND existed ORDER BY ${quoted(keys)} LIMIT ?1`,
      limit,
      ...(this.#after ?? []),
    );
  }
}

function describe(db: Database, name: string): Table {
  const columns = db.all<{ name: string; type: string; pk: number }>(`PRAGMA table_info(${name})`);
  const keys = columns.filter(({ pk }) => pk > 0).sort((a, b) => a.pk - b.pk);
  return { name, columns, keys: keys.map((key) => key.name) };
}

function quoted(columns: string[], of = ""): string {
  return columns.map((column) => `${of && `${of}.`}"${column}"`).join(", ");
}

function asideOf(table: string): string {
  return `${PREFIX}${table}_rows`;
}

function isSetAside(table: string, keys: string[], row: string): string {
  return `EXISTS (SELECT 1 FROM ${asideOf(table)} aside WHERE (${quoted(keys, "aside")}) = (${quoted(keys, row)}))`;
}

/** An insert may replace a row, and an update may change its key. */
function setAside({ name, columns, keys }: Table): string[] {
  const aside = asideOf(name);
  const keep = (row: string): string =>
    `INSERT INTO ${aside} SELECT *, 1 FROM ${name} WHERE (${quoted(keys)}) = (${quoted(keys, row)}) AND NOT ${isSetAside(name, keys, row)}`;
  const markNew = `INSERT INTO ${aside} (${quoted(keys)}, existed) SELECT ${quoted(keys, "NEW")}, 0 WHERE NOT ${isSetAside(name, keys, "NEW")}`;
  const triggers = {
    "BEFORE INSERT": keep("NEW"),
    "BEFORE UPDATE": keep("OLD"),
    "BEFORE DELETE": keep("OLD"),
    "AFTER INSERT": markNew,
    "AFTER UPDATE": markNew,
  };
  return [
    `CREATE TABLE ${aside} (${columns.map((column) => `"${column.name}" ${column.type}`)}, existed INTEGER, PRIMARY KEY (${quoted(keys)}))`,
    ...Object.entries(triggers).map(
      ([moment, statement], index) =>
        `CREATE TRIGGER ${PREFIX}${name}_${index} ${moment} ON ${name} BEGIN ${statement}; END`,
    ),
  ];
}
