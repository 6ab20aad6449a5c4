import type { QueueContext, WatchInfo } from "./queue/state.ts";
import type { Webhook } from "./webhook.ts";

/** One table at a time, since a Durable Object allows few terms in a compound SELECT. */
const pinnedIn = (table: string): string => {
  const selects = ["seq", "row", "old"].map(
    (column) => `SELECT ${column} AS seq FROM ${table} WHERE ${column} IN wanted`,
  );
  return `WITH wanted AS (SELECT value FROM json_each(?)) ${selects.join(" UNION ")}`;
};

/** The webhooks as retention sees them: what they still need of history, and what they store for its sake. */
export class Backlogs {
  readonly #context: QueueContext;
  readonly #all: () => Webhook[];

  constructor(context: QueueContext, all: () => Webhook[]) {
    this.#context = context;
    this.#all = all;
  }

  get acknowledgedThrough(): number {
    return Math.min(...this.#all().map(({ outbox }) => outbox.acknowledgedThrough));
  }

  /** Has the webhooks that are not reading take what they are owed of the rows that expire. Returns whether any read. */
  readExpiring(through: number): boolean {
    return this.#all().filter((webhook) => webhook.readExpiring(through) > 0).length > 0;
  }

  get bytes(): number {
    return this.#sum("backlog") + this.#sum("dead") + this.#context.notes.bytes + this.#context.once.bytes;
  }

  /** Each sync that is under way pins its marker. */
  get syncs(): number {
    return this.#all().reduce((sum, { outbox }) => sum + outbox.syncs, 0);
  }

  /** Whether a webhook has yet to deliver events of a deleted watch. */
  need(watch: WatchInfo): boolean {
    return this.#all().some(({ outbox }) => outbox.needs(watch));
  }

  /** Gives up the objects of a deleted watch, unless a webhook is owed them all. Returns whether it did. */
  releaseObjects(watch: WatchInfo): boolean {
    if (this.#all().some(({ outbox }) => outbox.needsObjects(watch))) return false;
    for (const webhook of this.#all()) webhook.change((outbox) => outbox.abandonSyncs(watch.record.id));
    return true;
  }

  /** Those of the rows that some webhook still has to read. */
  readonly pinned = (seqs: number[]): Set<number> => {
    // After a crash a webhook goes on from what it saved, so that must need no more than it does now.
    for (const webhook of this.#all()) if (webhook.outbox.hasUnsaved) webhook.change(() => {});
    const stored = ["parked", "dead_letters"]
      .flatMap((table) => this.#context.db.all<{ seq: number }>(pinnedIn(table), JSON.stringify(seqs)))
      .map(({ seq }) => seq);
    return new Set([...stored, ...this.#all().flatMap(({ outbox }) => outbox.pinned)]).intersection(new Set(seqs));
  };

  /**
   * Gives up what is due at or before `horizon`. Dead letters, periods of `once` and notes can outlast their events,
   * until they take more than `most` bytes each. Returns whether any of the last two were given up.
   */
  overflow(horizon: number, most: number, sparedBytes: number): boolean {
    const { notes, once, platform } = this.#context;
    const shed = sparedBytes + this.#sum("dead") > most;
    for (const webhook of this.#all()) {
      if (!shed && webhook.outbox.acknowledgedThrough >= horizon) continue;
      const lost = webhook.change((outbox) => outbox.overflow(horizon, shed));
      if (lost > 0) platform.report("error", "events lost over historyBytes", { webhook: webhook.name, lost });
    }
    this.trim(horizon);
    const swollen = [notes, once].filter(({ bytes }) => bytes > most);
    for (const table of swollen) table.shed();
    return swollen.length > 0;
  }

  /** Removes what was kept about the events up to `horizon`. */
  trim(horizon: number): void {
    const { notes, once, log, platform } = this.#context;
    notes.trim(horizon);
    for (const { name, outbox } of once.bytes > 0 ? this.#all() : []) {
      // A webhook with a backlog has yet to judge events from that far back.
      const [unread] = log.after(outbox.cursor - 1);
      once.forget(name, unread?.time ?? platform.clock.now());
    }
  }

  forget(watch: WatchInfo): void {
    for (const webhook of this.#all()) webhook.change((outbox) => outbox.forgetWatch(watch));
  }

  #sum(kind: "backlog" | "dead"): number {
    return this.#all().reduce((sum, { outbox }) => sum + outbox.bytes[kind], 0);
  }
}
