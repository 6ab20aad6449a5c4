import type { Watches } from "../cluster/watches.ts";
import type { Database } from "../log/database.ts";
import type { Log } from "../log/log.ts";
import { Records } from "../log/records.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import { DeadLetters } from "./dead-letters.ts";
import { Feed } from "./feed.ts";
import { Filter } from "./filter.ts";
import { Notes } from "./notes.ts";
import { Once } from "./once.ts";
import { Parked } from "./parked.ts";
import { type Progress, startAt } from "./progress.ts";
import { Queue } from "./queue.ts";

export interface BooksContext {
  db: Database;
  log: Log;
  watches: Watches;
}

/** Room for four full batches on their way, and as many being gathered, within what one saved row can hold. */
function windowFor({ batch }: WebhookSettings): number {
  return Math.min(Math.max(500, batch * 8), 3000);
}

/**
 * All that one webhook keeps: its progress in memory, and its tables. The two are only ever saved together, so after a
 * crash or a failed write, opening the books again gives a state that really was.
 */
export class Books {
  readonly #db: Database;
  readonly #name: string;
  readonly #records: Records<Progress>;
  readonly log: Log;
  readonly progress: Progress;
  readonly parked: Parked;
  readonly dead: DeadLetters;
  readonly once: Once;
  readonly notes: Notes;
  readonly queue: Queue;
  readonly feed: Feed;
  /** Lanes with an acknowledgement that is not yet saved. */
  readonly unrecorded = new Set<string>();
  settings: WebhookSettings;
  filter: Filter;
  lastFilterError: string | undefined;
  #savedCursor: number;
  #checkedSyncs = "";

  constructor({ db, log, watches }: BooksContext, name: string, settings: WebhookSettings) {
    this.#db = db;
    this.#name = name;
    this.#records = new Records(db, "progress");
    this.log = log;
    this.settings = settings;
    this.filter = new Filter(settings, log);
    this.progress = this.#records.get(name) ?? startAt(log.head);
    this.#savedCursor = this.progress.cursor;
    this.parked = new Parked(db, name);
    this.dead = new DeadLetters(db, name);
    this.once = new Once(db, name);
    this.notes = new Notes(db, name, this.progress.notes);
    this.queue = new Queue(this.parked, this.progress.window, windowFor(settings));
    this.feed = new Feed({ webhook: name, log, watches, progress: this.progress, settings: () => this.settings });
  }

  static erase(db: Database, name: string): void {
    new Records(db, "progress").delete(name);
    for (const table of ["parked", "dead_letters", "once", "notes"])
      db.run(`DELETE FROM ${table} WHERE webhook = ?`, name);
  }

  /** Nothing at or before this position is still due. */
  get acknowledgedThrough(): number {
    const { cursor, pass } = this.progress;
    let first = Math.min(pass ? cursor : cursor + 1, this.parked.oldest() ?? Number.POSITIVE_INFINITY);
    for (const { since } of this.queue.items()) first = Math.min(first, since);
    return first - 1;
  }

  /** Whether anything has changed since the last save, if only that rows were passed over. */
  get hasUnsaved(): boolean {
    return this.unrecorded.size > 0 || this.#savedCursor !== this.progress.cursor;
  }

  get pending(): number {
    return this.queue.size + this.parked.count + this.feed.unread;
  }

  adopt(settings: WebhookSettings): void {
    this.settings = settings;
    this.filter = new Filter(settings, this.log);
    this.queue.capacity = windowFor(settings);
    this.feed.forgetCount();
  }

  /** Runs `work` in a transaction, and saves the progress with it if it wrote to any table. */
  commit(work: () => void): void {
    this.#db.transact(() => {
      const { writes } = this.#db;
      work();
      if (this.#db.writes !== writes) this.save();
    });
  }

  /** Runs `work` in a transaction, and saves the progress with it. */
  record(work: () => void): void {
    this.#db.transact(() => {
      work();
      this.save();
    });
  }

  save(): void {
    this.#records.put({ ...this.progress, window: this.queue.save() }, this.#name);
    this.#savedCursor = this.progress.cursor;
    this.unrecorded.clear();
  }

  /** Whether a waiting sync needs another look. That takes a scan of two tables, so it is not done for each event. */
  syncsMayBeDone(): boolean {
    const state = Object.values(this.progress.syncs).join();
    const changed = state !== this.#checkedSyncs;
    this.#checkedSyncs = state;
    return changed;
  }

  /** No `synced` event will follow the marker at `seq`. */
  abandonSync(seq: number): void {
    const { progress } = this;
    progress.syncs = Object.fromEntries(Object.entries(progress.syncs).filter(([, marker]) => marker !== seq));
    if (progress.cursor === seq) progress.pass = undefined;
  }

  /** Call when an item of a sync has left the queue or the dead letters. */
  recheckSyncs(): void {
    this.#checkedSyncs = "";
  }
}
