import { z } from "zod";
import { type Database, Mirror, Stored } from "../../db/index.ts";
import type { LeftOut } from "../filter/filter.ts";

/** Why an event was not delivered. `passed` says instead that a sync has gone over all objects. */
export type NoteReason =
  LeftOut | "existing" | "filter" | "mode" | "overtaken" | "discarded" | "pair" | "held" | "moot" | "passed";

/** With `through` it holds for a run of events, and with `row` for one object of the sync whose marker is at `seq`. */
type Details = { through?: number; row?: number; error?: string };

/** How far all was settled when a replay began, and since when each topic had been followed. */
type BeforeReplay = { settled?: number; joined?: Record<string, number> };

/** A `replay` note parts what became of its events before from what becomes of them this time. */
export type Note = [seq: number, reason: NoteReason | "replay", details?: Details & BeforeReplay];

const NOTES_PER_ROW = 50;

/** What `explain` goes by, for all webhooks. A webhook's notes ride in its progress until they fill a row here. */
export class Notes {
  readonly #db: Database;
  readonly #bytes: Mirror<number>;
  readonly #shedThrough: Stored<number>;

  constructor(db: Database) {
    this.#db = db;
    this.#bytes = new Mirror(db, () => db.number("SELECT sum(length(notes)) AS n FROM notes") ?? 0);
    this.#shedThrough = new Stored(db, { kind: "notes-shed", schema: z.number(), blank: () => 0 });
  }

  get bytes(): number {
    return this.#bytes.value;
  }

  /** Up to this position, an event with no note may not have been delivered. */
  get shedThrough(): number {
    return this.#shedThrough.value;
  }

  add(webhook: string, recent: Note[], note: Note): void {
    if (recent.push(note) < NOTES_PER_ROW) return;
    const seqs = recent.flatMap(([seq, , details]) => [seq, details?.through ?? seq]);
    const text = JSON.stringify(recent.splice(0));
    this.#bytes.set(this.bytes + text.length);
    const insert = "INSERT INTO notes (webhook, first, last, notes) VALUES (?, ?, ?, ?)";
    this.#db.run(insert, webhook, Math.min(...seqs), Math.max(...seqs), text);
  }

  /** The stored notes near these positions, and those of finished passes, oldest first. */
  *near(webhook: string, seqs: number[]): Iterable<Note> {
    const rows = this.#db.all<{ id: number }>(
      `SELECT id FROM notes n WHERE webhook = ?
       AND (EXISTS (SELECT 1 FROM json_each(?) WHERE value BETWEEN n.first AND n.last) OR instr(notes, '"passed"'))
       ORDER BY id`,
      ...[webhook, JSON.stringify(seqs)],
    );
    for (const { id } of rows) {
      yield* JSON.parse(this.#db.first<{ notes: string }>("SELECT notes FROM notes WHERE id = ?", id)?.notes ?? "[]");
    }
  }

  trim(horizon: number): void {
    this.#delete("last <= ?", horizon);
  }

  /** Gives up the older half. */
  shed(): void {
    const middle = "SELECT last AS n FROM notes ORDER BY last LIMIT 1 OFFSET (SELECT count(*) / 2 FROM notes)";
    this.#shedThrough.save(Math.max(this.shedThrough, this.#db.number(middle) ?? 0));
    this.trim(this.shedThrough);
  }

  erase(webhook: string): void {
    this.#delete("webhook = ?", webhook);
  }

  #delete(condition: string, ...values: (string | number)[]): void {
    this.#db.run(`DELETE FROM notes WHERE ${condition}`, ...values);
    this.#bytes.drop();
  }
}
