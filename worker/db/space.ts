/**
 * What it takes to get out of a full database. Where SQLite cannot undo just the statement that found it full, as with
 * a one-row insert, workerd restarts the object. It can undo the inserts here.
 */
import { hasReason } from "../../src/kube/errors.ts";
import { type Database, unlessFull } from "./database.ts";

/** Enough to park and save the largest window, and under the platform's 2 MB row. */
export const BALLAST_BYTES = 1_500_000;
/** Together, more than the largest object that etcd stores by default. */
const PROBE_ROWS = 7;

/** Sets space aside, since giving up history takes some writes before it frees a page. Returns whether it could. */
export function keepBallast(db: Database): boolean {
  const isKept = unlessFull(() => {
    if (!db.first("SELECT 1 FROM ballast")) db.run("INSERT INTO ballast SELECT zeroblob(?)", BALLAST_BYTES);
    return true;
  });
  return isKept ?? false;
}

export function dropBallast(db: Database): void {
  db.run("DELETE FROM ballast");
}

/** Finds out with a statement that leaves nothing behind: it fails at its last row, if not for lack of space before. */
export function isFull(db: Database): boolean {
  if (db.sizeBytes < PROBE_ROWS * BALLAST_BYTES) return false;
  try {
    db.run(`INSERT INTO ballast VALUES ${`(zeroblob(${BALLAST_BYTES})), `.repeat(PROBE_ROWS)}(NULL)`);
  } catch (error) {
    return hasReason(error, "StorageFull");
  }
  return false;
}
