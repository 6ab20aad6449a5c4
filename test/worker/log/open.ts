import { DatabaseSync } from "node:sqlite";
import { Database } from "../../../worker/db/database.ts";

/** An empty database in memory. */
export function open() {
  const sqlite = new DatabaseSync(":memory:");
  return new Database({
    exec: (query, params) => sqlite.prepare(query).all(...params),
    transaction(work) {
      sqlite.exec("BEGIN");
      try {
        work();
        sqlite.exec("COMMIT");
      } catch (error) {
        sqlite.exec("ROLLBACK");
        throw error;
      }
    },
    sizeBytes: () => 0,
  });
}
