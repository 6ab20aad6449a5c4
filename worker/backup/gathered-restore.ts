/**
 * Release 0.1 restored from lines that it had gathered in the table `restoring`, after it had dropped the old data.
 * A database that it left half-way has the rest of its rows only there.
 */

import { type Database, hasTable } from "../db/index.ts";
import { insertPage, readPage } from "./backup-lines.ts";

/** More than the longest line has. */
const MOST_PARTS = 64;

/** Turns one more line into rows. Returns whether none is left. */
export function finishGathered(db: Database): boolean {
  if (!hasTable(db, "restoring")) return true;
  const isWhole = db.number("SELECT text ->> 'isWhole' AS n FROM restoring WHERE id = 0");
  const parts = db.all<{ id: number; text: string }>(
    `SELECT part.id, text FROM (SELECT id, line FROM restoring WHERE id > 0 ORDER BY id LIMIT 1) first
     JOIN restoring part ON part.id BETWEEN first.id AND first.id + ${MOST_PARTS} AND part.line = first.line ORDER BY 1`,
  );
  const last = parts.at(-1);
  if (!isWhole || !last) {
    db.run("DROP TABLE restoring");
    return true;
  }
  db.transact(() => {
    insertPage(db, readPage(JSON.parse(parts.map(({ text }) => text).join(""))));
    db.run("DELETE FROM restoring WHERE id BETWEEN 1 AND ?", last.id);
  });
  return false;
}
