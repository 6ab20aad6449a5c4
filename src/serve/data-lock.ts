import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";

const SQLITE_BUSY = 5;
// A holder that was killed a moment ago may not be gone yet.
const PATIENCE_MS = 1500;

/**
 * Takes a data folder for this process, and gives the function that releases it. The lock is an open SQLite
 * transaction, because the system drops that one when its holder dies, so it is never stale.
 */
export async function lockDataDir(dataDir: string): Promise<() => void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return takeLock(dataDir);
    } catch (error) {
      const { errcode, message } = error as Error & { errcode?: number };
      if (errcode !== SQLITE_BUSY) {
        throw new Error(`cannot use the data folder ${dataDir}: ${message}. Choose another with --data-dir.`);
      }
      if (Date.now() > deadline) {
        throw new Error(
          `the data folder ${dataDir} is in use by another Watchpost. Stop that one, or choose another with --data-dir.`,
        );
      }
      await setTimeout(50);
    }
  }
}

function takeLock(dataDir: string): () => void {
  // The folder will hold tokens and cluster state.
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const database = new DatabaseSync(join(dataDir, "lock"));
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    database.close();
    throw error;
  }
  return () => database.close();
}
