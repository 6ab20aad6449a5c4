/** What a restore leaves to be done once the cluster is open again. A record says what, so that a crash skips nothing. */

import { z } from "zod";
import { equal } from "../../src/kube/json.ts";
import type { OpenIncidents } from "../alerts/index.ts";
import { reporting } from "../base/platform.ts";
import { type Database, Stored, unlessFull } from "../db/index.ts";
import type { WebhookFront, Webhooks } from "../delivery/index.ts";
import type { Context } from "../log/index.ts";
import type { Watches } from "../watch/index.ts";
import type { Job } from "./scheduler.ts";

const schema = z.object({
  /** The tag of the receivers that were carried over, if what they hold open is newer than the backup. */
  carried: z.string().optional(),
  /** For each webhook with `existing`, the watches of which it has yet to get a sync. Until the first step has been taken, this is absent. */
  syncs: z.record(z.string(), z.array(z.string())).optional(),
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
  #onReady: (() => void) | undefined;

  constructor(context: AfterRestoreContext) {
    this.#context = context;
    this.#record = restoredRecord(context.db);
  }

  hasWork(): boolean {
    return this.#record.exists;
  }

  /** Nothing is judged or sent before the first step has been stored. `onReady` is called then. */
  start(onReady: () => void): void {
    this.#onReady = onReady;
    this.run();
  }

  run(): void {
    const { db, platform } = this.#context;
    if (!this.#onReady) return;
    const step = (): void => db.transact(() => (this.#record.value.syncs ? this.#sync() : this.#begin()));
    if (this.#record.exists) reporting(platform, () => unlessFull(step));
    db.awaitsRoom = this.#record.exists && !this.#record.value.syncs;
    if (db.awaitsRoom) return;
    this.#onReady();
    this.#onReady = () => {};
  }

  #begin(): void {
    const { watches, webhooks, incidents } = this.#context;
    const { carried } = this.#record.value;
    if (carried) incidents.align(webhooks.takeBack(carried));
    webhooks.review(carried !== undefined);
    const wanting = webhooks.all().filter(({ record }) => record.settings.existing);
    const namesOf = ({ record }: WebhookFront): string[] =>
      watches.named(record.settings.watches).map((watch) => watch.record.name);
    this.#record.save({ syncs: Object.fromEntries(wanting.map((webhook) => [webhook.name, namesOf(webhook)])) });
  }

  /** A receiver may have objects that only the replaced data saw. Each watch's sync waits until that has caught up. */
  #sync(): void {
    const { watches, webhooks } = this.#context;
    const syncs: Record<string, string[]> = {};
    for (const [webhook, names] of Object.entries(this.#record.value.syncs ?? {})) {
      const { ready, behind } = Object.groupBy(names, (name) =>
        watches.find(name)?.currentFrom() === Infinity ? "behind" : "ready",
      );
      if (ready) webhooks.sync(webhook, ready);
      if (behind) syncs[webhook] = behind;
    }
    if (Object.keys(syncs).length === 0) this.#record.delete();
    else if (!equal(syncs, this.#record.value.syncs)) this.#record.save({ syncs });
  }
}
