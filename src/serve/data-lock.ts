import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const SQLITE_BUSY = 5;
// A holder that was killed a moment ago may not be gone yet.
const PATIENCE_MS = 1500;

/**
 * Takes a data folder for this process, and gives the function that releases it. The lock is an open SQLite
 * transaction, because the system drops that one when its holder dies, so it is never stale.
 */
export function lockDataDir(dataDir: string): () => void {
  let database: DatabaseSync | undefined;
  try {
    // The folder will hold tokens and cluster state.
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    database = new DatabaseSync(join(dataDir, "lock"));
    database.exec(`PRAGMA busy_timeout = ${PATIENCE_MS}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`);
    return () => database?.close();
  } catch (error) {
    database?.close();
    const { errcode, message } = error as Error & { errcode?: number };
    throw new Error(
      errcode === SQLITE_BUSY
        ? `the data folder ${dataDir} is in use by another Watchpost. Stop that one, or choose another with --data-dir.`
        : `cannot use the data folder ${dataDir}: ${message}. Choose another with --data-dir.`,
    );
  }
}
