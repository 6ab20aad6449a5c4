import { Notes } from "../delivery/notes.ts";
import { overflow } from "../delivery/upkeep.ts";
import type { Webhooks } from "../delivery/webhooks.ts";
import type { Database } from "../log/database.ts";
import type { KeyWriter } from "../log/key-writer.ts";
import type { Log } from "../log/log.ts";
import type { Header } from "../log/row.ts";
import { BALLAST_BYTES, dropBallast, isFull, keepBallast } from "../log/space.ts";
import { Trimmer } from "../log/trim.ts";
import type { Platform } from "../platform.ts";
import type { Access } from "./access.ts";
import type { Watch } from "./watch.ts";
import type { Watches } from "./watches.ts";

export interface RetentionContext {
  db: Database;
  log: Log;
  keyWriter: KeyWriter;
  platform: Platform;
  access: Access;
  watches: Watches;
  webhooks: Webhooks;
  signal: AbortSignal;
}

const ROWS_PER_TURN = 1000;
/** Trimming goes a tenth past what is needed, so that it runs seldom and in bulk. */
const SLACK = 0.1;
const LONGEST_SLACK_MS = 600_000;

/** Decides which history to give up: what is old and delivered, and whatever is over the budget. */
export class Retention {
  readonly #context: RetentionContext;
  readonly #trimmer: Trimmer;
  #releasedFor = "";
  #running: Promise<void> | undefined;

  constructor(context: RetentionContext) {
    this.#context = context;
    this.#trimmer = new Trimmer(context.db, context.log, context.keyWriter);
  }

  get historyBytes(): number {
    return this.#context.log.bytesAfter() + this.#trimmer.heldBytes;
  }

  get isOverBudget(): boolean {
    return this.historyBytes > this.#context.access.settings.historyBytes;
  }

  /** Callers that overlap share one run. */
  run(): Promise<void> {
    this.#running ??= this.#run().finally(() => {
      this.#running = undefined;
    });
    return this.#running;
  }

  async #run(): Promise<void> {
    const { db, log, access, watches, webhooks, platform, signal } = this.#context;
    await platform.breathe();
    if (signal.aborted) return;
    const { horizon } = log;
    // Releasing reads every parked event and dead letter, so it waits until their number or the held rows have changed.
    const pins = webhooks.all().map(({ outbox: { books } }) => books.parked.count + books.dead.count);
    if (this.#releasedFor !== `${pins} ${this.#trimmer.heldBytes}`) this.#trimmer.release();
    this.#releasedFor = `${pins} ${this.#trimmer.heldBytes}`;
    // With less history than that, making room could not pay for it.
    if (!db.full && this.historyBytes > BALLAST_BYTES) keepBallast(db);
    if (db.full) await this.#makeRoom();
    await this.#trimByAge();
    if (this.isOverBudget) await this.#trimToBytes(access.settings.historyBytes * (1 - SLACK));
    if (signal.aborted) return;
    if (log.horizon !== horizon) Notes.trim(db, log.horizon);
    for (const { outbox } of log.horizon !== horizon ? webhooks.all() : []) {
      // A webhook with a backlog has yet to judge events from that far back.
      const [unread] = log.after(outbox.books.progress.cursor - 1, 1);
      outbox.books.once.forgetBefore(unread?.time ?? platform.clock.now());
    }
    for (const watch of watches.retired()) if (!this.isNeeded(watch)) await this.#purge(watch);
  }

  /** Gives up half of the history. What every webhook has acknowledged goes first, since that takes only deletes. */
  async #makeRoom(): Promise<void> {
    const { db, log } = this.#context;
    const target = this.historyBytes / 2;
    await this.#trimDelivered((row) => log.bytesAfter(row.total) >= target);
    await this.#trimToBytes(target);
    db.full = isFull(db);
  }

  async #trimByAge(): Promise<void> {
    const { log, access, platform } = this.#context;
    const keepMs = access.settings.historySeconds * 1000;
    const cutoff = platform.clock.now() - keepMs;
    const [oldest] = log.after(log.horizon, 1);
    if (!oldest || oldest.time > cutoff - Math.min(keepMs * SLACK, LONGEST_SLACK_MS)) return;
    await this.#trimDelivered((row) => row.time <= cutoff);
  }

  async #trimDelivered(condition: (row: Header) => boolean): Promise<void> {
    const { log, webhooks, signal } = this.#context;
    for (; !signal.aborted; await this.#betweenTurns()) {
      const needed = Math.min(...webhooks.all().map(({ outbox }) => outbox.books.acknowledgedThrough));
      if (needed <= log.horizon) return;
      const rows = this.#oldestWhile((row) => row.seq <= needed && condition(row));
      if (rows.length === 0) return;
      this.#turn(() => {
        this.#trimmer.expire(rows);
        // After a crash, a webhook goes on from what it saved, so that must not lie in trimmed history.
        webhooks.saveAll();
      });
    }
  }

  async #trimToBytes(target: number): Promise<void> {
    const { log, webhooks, platform, signal } = this.#context;
    const end = log.head;
    for (; !signal.aborted && this.historyBytes > target; await this.#betweenTurns()) {
      const { heldBytes } = this.#trimmer;
      let left = log.bytesAfter();
      const rows = this.#oldestWhile((row) => {
        const needed = left + heldBytes > target && row.seq <= end;
        left = log.bytesAfter(row.total);
        return needed;
      });
      const horizon = rows.at(-1)?.seq ?? log.horizon;
      // Dead letters outlast their history, until they hold a quarter of the budget.
      const deadLettersToo = heldBytes > target / 4;
      this.#turn(() => {
        for (const webhook of webhooks.all()) {
          const lost = webhook.upkeep((upkeep) => overflow(upkeep, horizon, { deadLettersToo }));
          if (lost > 0) platform.log("error", "events lost over historyBytes", { webhook: webhook.name, lost });
        }
        this.#trimmer.expire(rows);
      });
      this.#trimmer.release();
      if (rows.length === 0) return;
    }
  }

  #turn(work: () => void): void {
    const { db } = this.#context;
    db.transact(() => {
      if (db.full) dropBallast(db);
      work();
    });
  }

  /** In a full database a watch would take the space that the next turn needs, so the ballast goes back first. */
  async #betweenTurns(): Promise<void> {
    const { db, platform } = this.#context;
    if (!db.full || keepBallast(db)) await platform.breathe();
  }

  #oldestWhile(condition: (row: Header) => boolean): Header[] {
    const { log } = this.#context;
    const rows = log.after(log.horizon, ROWS_PER_TURN);
    const end = rows.findIndex((row) => !condition(row));
    return end < 0 ? rows : rows.slice(0, end);
  }

  /** Whether a webhook has yet to deliver events of a deleted watch. */
  isNeeded({ record: { name, retiredAt = 0 } }: Watch): boolean {
    return this.#context.webhooks
      .all()
      .some(
        ({ record, outbox }) => record.settings.watches.includes(name) && outbox.books.acknowledgedThrough < retiredAt,
      );
  }

  async #purge(watch: Watch): Promise<void> {
    const { watches, webhooks, signal } = this.#context;
    webhooks.saveAll();
    await watches.purge(watch, signal);
    for (const webhook of webhooks.all()) {
      webhook.upkeep(({ outbox: { books } }) => {
        books.progress.counts.lost += books.dead.dropOrphans();
      });
    }
  }
}
