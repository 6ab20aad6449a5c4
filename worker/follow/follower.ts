import { type RecordType, Stored } from "../db/index.ts";
import type { Context, Name, Row } from "../log/index.ts";
import type { Objects } from "../objects/index.ts";

/** Each save is a billed row. So rows that caused no write are read again after a restart, up to this many or this old. */
const UNSAVED = { rows: 1000, ms: 600_000 };

/** What follows a row: the `next`, a `stop` after it, or a `wait` before it, so that it comes again. */
export type Step = "next" | "stop" | "wait";

/**
 * A place in the log that outlasts a restart. Its progress is one record, saved with whatever the rows made its owner write.
 * In between, memory is ahead of storage, so the owner keeps a follower in a `Mirror`.
 */
export class Follower<Progress extends { cursor: number }> {
  readonly #context: Context;
  readonly #stored: Stored<Progress>;
  #saved: { cursor: number; at: number };
  /** Every row up to its `cursor` has been read. The other fields are the owner's, to be changed in place. */
  readonly progress: Progress;
  /** Why the stored progress could not be read. It has then begun with a blank one. */
  readonly fault: string | undefined;

  constructor(context: Context, type: RecordType<Progress>, name: string) {
    this.#context = context;
    this.#stored = new Stored(context.db, type, name);
    this.fault = this.#stored.fault;
    this.progress = this.fault ? type.blank() : this.#stored.value;
    this.#saved = { cursor: this.progress.cursor, at: context.platform.clock.now() };
  }

  /** The time up to which nothing is left to read. */
  get time(): number {
    const { log, platform } = this.#context;
    const { cursor } = this.progress;
    return (cursor < log.head ? log.after(cursor).next().value?.time : undefined) ?? platform.clock.now();
  }

  get hasUnsaved(): boolean {
    return this.progress.cursor !== this.#saved.cursor;
  }

  get isSaveDue(): boolean {
    if (this.#context.db.full) return false;
    const isOld = this.#context.platform.clock.now() - this.#saved.at >= UNSAVED.ms;
    return this.progress.cursor - this.#saved.cursor >= UNSAVED.rows || (this.hasUnsaved && isOld);
  }

  /** Runs `work` in a transaction. If that wrote to any table, `save` is part of it. So it is if `isDue` says so. */
  commit(work: () => void, save = (): void => this.save(), isDue = (): boolean => this.isSaveDue): void {
    const { db } = this.#context;
    db.transact(() => {
      const { writes } = db;
      work();
      if (db.writes !== writes || isDue()) save();
    });
  }

  /** `fields` are those that the owner keeps in another form. */
  save(fields?: Partial<Progress>): void {
    this.#stored.save({ ...this.progress, ...fields });
    this.#saved = { cursor: this.progress.cursor, at: this.#context.platform.clock.now() };
  }

  delete(): void {
    this.#stored.delete();
  }

  /** Moves the cursor over the rows that follow it. */
  read(visit: (row: Row) => Step, through = Infinity): void {
    const [{ log }, { progress }] = [this.#context, this];
    const end = Math.min(log.head, through);
    for (const row of progress.cursor < end ? log.after(progress.cursor) : []) {
      if (row.seq > end) break;
      const step = visit(row);
      if (step !== "wait") progress.cursor = row.seq;
      if (step !== "next") return;
    }
    progress.cursor = Math.max(progress.cursor, end);
  }

  /**
   * Takes a pass over a watch's objects, as they were `at` a position, some keys further. A key that had no object then
   * has no row. Returns the key to go on after, or nothing once the pass is over.
   */
  pass(
    objects: Objects,
    { at, after, keys }: { at: number; after: Name; keys: number },
    visit: (row: Row | undefined) => Exclude<Step, "wait">,
  ): Name | undefined {
    let left = keys;
    for (const [name, row] of objects.asOf(at, after, keys)) if (visit(row) === "stop" || --left === 0) return name;
    return undefined;
  }
}
