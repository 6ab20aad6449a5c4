import type { Database } from "../log/database.ts";

/** The setting that left an event out, or the other end that it came to. */
export type NoteReason = "types" | "trigger" | "filter" | "once" | "mode" | "overtaken" | "discarded";
export type Note = [seq: number, reason: NoteReason];

const NOTES_PER_ROW = 100;

/** Records why events were not delivered. Notes ride in the webhook's progress until they fill a row of their own. */
export class Notes {
  readonly #db: Database;
  readonly #webhook: string;
  readonly #recent: Note[];

  constructor(db: Database, webhook: string, recent: Note[]) {
    this.#db = db;
    this.#webhook = webhook;
    this.#recent = recent;
  }

  static trim(db: Database, horizon: number): void {
    db.run("DELETE FROM notes WHERE last <= ?", horizon);
  }

  add(seq: number, reason: NoteReason): void {
    if (this.#recent.push([seq, reason]) < NOTES_PER_ROW) return;
    const notes = this.#recent.splice(0);
    const seqs = notes.map(([seq]) => seq);
    const insert = "INSERT INTO notes (webhook, first, last, notes) VALUES (?, ?, ?, ?)";
    this.#db.run(insert, this.#webhook, Math.min(...seqs), Math.max(...seqs), JSON.stringify(notes));
  }

  find(seqs: number[]): Map<number, NoteReason> {
    const stored = this.#db.all<{ note: string }>(
      `SELECT note.value AS note FROM notes n, json_each(n.notes) note
       WHERE n.webhook = ? AND EXISTS (SELECT 1 FROM json_each(?) WHERE value BETWEEN n.first AND n.last)
         AND json_extract(note.value, '$[0]') IN (SELECT value FROM json_each(?))`,
      ...[this.#webhook, JSON.stringify(seqs), JSON.stringify(seqs)],
    );
    return new Map([...stored.map(({ note }): Note => JSON.parse(note)), ...this.#recent]);
  }
}
