/** Format 1 kept each version as a row of the table `log`, and led to the last one through the table `keys`. */
import type { Platform } from "../base/platform.ts";
import { type Database, hasTable } from "../db/index.ts";
import { WholeLog } from "./log.ts";
import { UNKNOWN_HASH } from "./object-table.ts";
import { isFirstListed, rowOf, type StoredRow } from "./row.ts";
import { Sealer } from "./sealer.ts";
import { openStorage, type Storage, storeVersion } from "./storage.ts";

/** A step frees its rows before it writes them, so it needs no more spare room than the ballast gave. */
const STEP = { rows: 500, bytes: 512 * 1024 };

/**
 * Moves the oldest rows of format 1, in one transaction, and returns whether none is left. They take the way that new
 * rows take, so each step leaves a sound log that has not yet reached its end.
 */
export function moveFormat1(db: Database, platform: Platform): boolean {
  if (!hasTable(db, "log")) return true;
  return db.transact(() => {
    const rows = takeOldest(db, platform.logBytes?.segment ?? STEP.bytes);
    if (rows.length > 0) store(openStorage(db, platform), rows);
    if (db.first("SELECT 1 FROM log LIMIT 1")) return false;
    for (const table of ["log", "keys"]) db.run(`DROP TABLE ${table}`);
    return true;
  });
}

function takeOldest(db: Database, bytes: number): StoredRow[] {
  const rows = db.all<{ seq: number; header: string; body: string }>(
    `SELECT seq, header, body FROM log WHERE seq IN (SELECT seq FROM (
       SELECT seq, sum(size) OVER (ORDER BY seq) - size AS before
       FROM (SELECT seq, header ->> 10 AS size FROM log ORDER BY seq LIMIT ?)) WHERE before < ?) ORDER BY seq`,
    ...[STEP.rows, bytes],
  );
  db.run("DELETE FROM log WHERE seq <= ?", rows.at(-1)?.seq ?? 0);
  // The sequence now leads the header, and a running total of sizes no longer ends it.
  return rows.map(({ seq, header, body }) =>
    rowOf({ header: JSON.stringify([seq, ...JSON.parse(header).slice(0, 11)]), body }),
  );
}

function store(storage: Storage, rows: StoredRow[]): void {
  const { db, tail, table, keys, spared, parts } = storage;
  const { horizon } = new WholeLog(storage);
  for (const row of rows) {
    row.body = parts.spill(row.seq, row.body);
    const isHistory = row.seq > horizon && !isFirstListed(row);
    const isSpared = row.seq <= horizon && db.first("SELECT 1 FROM held WHERE seq = ?", row.seq) !== undefined;
    if (isSpared) spared.add(row);
    if (row.type === "sync" && isHistory) tail.add(row);
    if (row.type === "sync" || isSpared) continue;

    const { version = row.version, hash = UNKNOWN_HASH } =
      db.first<{ version: string; hash: number }>(
        "SELECT version, hash FROM keys WHERE watch = ? AND namespace = ? AND name = ? AND seq = ?",
        ...[row.watch, row.namespace, row.name, row.seq],
      ) ?? {};
    const state = storeVersion(storage, row, {
      old: isHistory ? keys.get(row.watch, row) : undefined,
      hash,
      isHistory,
    });
    if (version !== row.version) table.writeState(Object.assign(state, { version }));
  }
  const sealer = new Sealer(storage, () => Number.POSITIVE_INFINITY);
  while (sealer.isWhole) sealer.seal();
}
