/**
 * A restore fills a second set of tables, beside the data that it is going to replace. Only when every row is stored does
 * one transaction put them in that data's place, so a restore that runs out of room or of writes loses nothing.
 */
import { z } from "zod";
import { hasReason, messageOf } from "../../src/kube/errors.ts";
import { isRecord, parseOrUndefined } from "../../src/kube/json.ts";
import { Refusal } from "../base/refusal.ts";
import { type Database, dropTables, hasSchema, hasTable, isFull, MIGRATIONS, migrate, tablesOf } from "../db/index.ts";
import { checksumAfter, insertPage, type PageLine, readPage } from "./backup-lines.ts";
import { finishGathered } from "./gathered-restore.ts";
import { isStaged, Snapshot, STAGED } from "./snapshot.ts";

const state = z.object({ schema: z.number(), checksum: z.string(), time: z.number() });
type State = z.output<typeof state>;

interface Replaced {
  name: string;
  present: Record<string, unknown>;
  restored: Record<string, unknown>;
}

const ABANDONED_MS = 86_400_000;
const OF_TABLE = /^(CREATE|ALTER|DROP) TABLE (IF (NOT )?EXISTS )?/;
const OF_INDEX = /^(CREATE|DROP) (UNIQUE )?INDEX /;

function statementsOf(schema: number, kind: RegExp): string[] {
  return MIGRATIONS.slice(0, schema).flatMap((step) => step.filter((statement) => kind.test(statement)));
}

function stateOf(db: Database): State | undefined {
  const stored = hasTable(db, STAGED) && db.first<{ state: string }>(`SELECT state FROM ${STAGED}`);
  return stored ? state.parse(JSON.parse(stored.state)) : undefined;
}

function requireBegun(db: Database): State {
  const found = stateOf(db);
  if (!found) throw new Refusal("conflict", "no restore of this cluster has begun. Send its first line first.");
  return found;
}

export function beginRestore(db: Database, line: string, schema: number, time: number): void {
  if (schema > MIGRATIONS.length) {
    throw new Refusal(
      "invalid",
      `the backup has the schema ${schema}, and this Watchpost knows ${MIGRATIONS.length}. Deploy a newer one.`,
    );
  }
  db.transact(() => {
    cancelRestore(db);
    for (const statement of statementsOf(schema, OF_TABLE)) db.run(statement.replace(OF_TABLE, `$&${STAGED}_`));
    // Each new database is upgraded from format 1, which leaves these two to be dropped.
    for (const table of ["log", "keys"]) db.run(`DROP TABLE IF EXISTS ${STAGED}_${table}`);
    db.run(`CREATE TABLE ${STAGED} (state TEXT NOT NULL) STRICT`);
    db.run(`INSERT INTO ${STAGED} SELECT ?`, JSON.stringify({ schema, checksum: checksumAfter("", line), time }));
  });
}

export function addPage(db: Database, line: string, parsed: PageLine): void {
  const before = requireBegun(db);
  const { table, rows } = readPage(parsed);
  try {
    db.transact(() => {
      insertPage(db, { table: `${STAGED}_${table}`, rows });
      const next: State = { ...before, checksum: checksumAfter(before.checksum, line) };
      db.run(`UPDATE ${STAGED} SET state = ?`, JSON.stringify(next));
    });
  } catch (error) {
    // At once, or the cluster would give up history to make room.
    cancelRestore(db);
    const cause = hasReason(error, "StorageFull") ? "there is no room beside the old data" : messageOf(error);
    throw new Refusal("conflict", `cannot store the backup's rows of ${table}: ${cause.replace(/\.$/, "")}.`);
  }
}

export function requireWhole(db: Database, checksum: string): void {
  if (requireBegun(db).checksum === checksum) return;
  cancelRestore(db);
  throw new Refusal("invalid", "the backup is damaged, or some of it did not arrive. Nothing was changed.");
}

/** The records of one kind that both the present data and the backup have, as they are stored. */
export function recordsToReplace(db: Database, kind: string): Replaced[] {
  if (!hasSchema(db)) return [];
  const query = `SELECT name, records.value AS present, backup.value AS restored
    FROM records JOIN ${STAGED}_records backup USING (kind, name) WHERE kind = ?`;
  return db.all<Record<keyof Replaced, string>>(query, kind).flatMap((row) => {
    const [present, restored] = [row.present, row.restored].map((text) => parseOrUndefined(text));
    return isRecord(present) && isRecord(restored) ? { name: row.name, present, restored } : [];
  });
}

export function amendStaged(db: Database, kind: string, name: string, record: unknown): void {
  db.run(`UPDATE ${STAGED}_records SET value = ? WHERE kind = ? AND name = ?`, JSON.stringify(record), kind, name);
}

/** The old data goes here, in one transaction, but for the table `kept`. If that fails, it stays. */
export function commitRestore(db: Database, kept?: string): void {
  const { schema } = requireBegun(db);
  db.transact(() => {
    Snapshot.discard(db);

    dropTables(db, (table) => isStaged(table) || table === kept);
    for (const table of tablesOf(db).filter(isStaged)) {
      if (table !== STAGED) db.run(`ALTER TABLE ${table} RENAME TO ${table.slice(STAGED.length + 1)}`);
    }
    // An index cannot be renamed, so it is made only now that its name is free.
    for (const statement of statementsOf(schema, OF_INDEX)) db.run(statement);
    db.run(`DROP TABLE ${STAGED}`);
    migrate(db);
  });
}

export function cancelRestore(db: Database): void {
  db.transact(() => dropTables(db, (table) => !isStaged(table)));
}

/** Clears away a restore that was abandoned, or has filled the database. Returns whether the data can be opened. */
export function continueRestore(db: Database, now: number): boolean {
  const found = stateOf(db);
  if (found && (now > found.time + ABANDONED_MS || isFull(db))) cancelRestore(db);
  return finishGathered(db);
}
