/** What a restore leaves to be done once the cluster is open again. A record says what, so that a crash skips nothing. */
import { z } from "zod";
import type { OpenIncidents } from "../alerts/index.ts";
import { type Database, Stored, unlessFull } from "../db/index.ts";
import type { Webhooks } from "../delivery/index.ts";
import type { Context } from "../log/index.ts";
import type { Watches } from "../watch/index.ts";
import type { Job } from "./scheduler.ts";

const schema = z.object({
  /** The log that the backup replaced, and the tag of the receivers that were carried over from it. */
  replaced: z.object({ log: z.string(), head: z.number(), tag: z.string() }).optional(),
  /** The mirrors that have yet to get a sync. Until the first step has been taken, this is absent. */
  mirrors: z.array(z.string()).optional(),
});

export type Restored = z.output<typeof schema>;

export function restoredRecord(db: Database): Stored<Restored> {
  return new Stored(db, { kind: "restored", schema, blank: (): Restored => ({}) });
}

interface AfterRestoreContext extends Context {
  watches: Watches;
  webhooks: Webhooks;
  incidents: OpenIncidents;
}

export class AfterRestore implements Job {
  readonly #context: AfterRestoreContext;
  readonly #record: Stored<Restored>;

  constructor(context: AfterRestoreContext) {
    this.#context = context;
    this.#record = restoredRecord(context.db);
  }

  hasWork(): boolean {
    return this.#record.exists;
  }

  /** To be called before anything is judged or sent, too. */
  run(): void {
    if (!this.#record.exists) return;
    unlessFull(() => this.#context.db.transact(() => (this.#record.value.mirrors ? this.#resync() : this.#begin())));
  }

  /** What the replaced data knew of its receivers is newer than the backup, if that is a backup of it. */
  #begin(): void {
    const { log, webhooks, incidents } = this.#context;
    const { replaced } = this.#record.value;
    if (replaced?.log === log.id && replaced.head >= log.head) incidents.align(webhooks.takeBack(replaced.tag));
    webhooks.review();
    this.#record.save({
      mirrors: webhooks.all().flatMap(({ name, record }) => (record.settings.existing ? name : [])),
    });
  }

  /** A mirror may have objects that only the replaced data saw. Its sync waits until the cache has caught up. */
  #resync(): void {
    const { watches, webhooks } = this.#context;
    const before = this.#record.value.mirrors ?? [];
    const mirrors = before.filter((name) => {
      const webhook = webhooks.find(name);
      const followed = watches.named(webhook?.record.settings.watches ?? []).filter(({ record }) => record.synced);
      if (followed.some((watch) => watch.currentFrom() === Infinity)) return true;
      if (followed.length > 0) webhook?.resync();
      return false;
    });
    if (mirrors.length === 0) this.#record.delete();
    else if (mirrors.length < before.length) this.#record.save({ mirrors });
  }
}
