import type { Database } from "./database.ts";
import type { KeyWriter } from "./key-writer.ts";
import type { Log } from "./log.ts";
import { field, type Header } from "./row.ts";

/** SQL for whether a parked event or a dead letter is rendered from a row. workerd allows few terms in a UNION. */
function isPinned(seq: string): string {
  const terms = ["parked", "dead_letters"].flatMap((table) =>
    ["seq", "row", "old"].map((column) => `${seq} IN (SELECT ${column} FROM ${table})`),
  );
  return `(${terms.join(" OR ")})`;
}

/**
 * Removes history as a compacted topic does: when a row's event expires, the version before it goes, and the row stays
 * for as long as it is current or its successor's event is retained. Rows that are pinned wait in `held`.
 */
export class Trimmer {
  readonly #db: Database;
  readonly #log: Log;
  readonly #keyWriter: KeyWriter;
  #heldBytes: number | undefined;

  constructor(db: Database, log: Log, keyWriter: KeyWriter) {
    this.#db = db;
    this.#log = log;
    this.#keyWriter = keyWriter;
  }

  get heldBytes(): number {
    this.#heldBytes ??= this.#db.number("SELECT sum(size) AS n FROM held") ?? 0;
    return this.#heldBytes;
  }

  /** Moves the horizon past `rows`, which must be the oldest retained ones. */
  expire(rows: Header[]): void {
    const doomed: number[] = [];
    for (const row of rows) {
      if (row.prev) doomed.push(row.prev);
      if (row.type === "deleted" || row.type === "sync") doomed.push(row.seq);
      if (row.type === "deleted") this.#keyWriter.remove(row.watch, row, row.seq);
    }
    const held = this.#db.all<{ seq: number }>(
      `INSERT OR REPLACE INTO held SELECT seq, ${field("size")} FROM log
       WHERE seq IN (SELECT value FROM json_each(?) WHERE ${isPinned("value")}) RETURNING seq`,
      JSON.stringify(doomed),
    );
    const spared = new Set(held.map(({ seq }) => seq));
    if (spared.size > 0) this.#heldBytes = undefined;
    this.#log.remove(doomed.filter((seq) => !spared.has(seq)));
    // Rows that went with a deleted watch still count as history until the horizon has passed them.
    const last = rows.at(-1);
    this.#log.moveHorizon(last ?? { seq: this.#log.horizon, total: this.#log.total });
  }

  /** Removes the held rows that nothing pins any more. */
  release(): void {
    if (this.#db.first("SELECT 1 FROM held LIMIT 1") === undefined) return;
    this.#db.transact(() => {
      const freed = this.#db.all<{ seq: number }>(`DELETE FROM held WHERE NOT ${isPinned("held.seq")} RETURNING seq`);
      this.#heldBytes = undefined;
      this.#log.remove(freed.map(({ seq }) => seq));
    });
  }
}
