import { sleep } from "../../src/kube/clock.ts";
import { equal } from "../../src/kube/json.ts";
import { isAmong } from "../../src/kube/sets.ts";
import { Refusal } from "../base/refusal.ts";
import { dropBallast, Stored, unlessFull } from "../db/index.ts";
import type { Event } from "../events/index.ts";
import type { Runner } from "../follow/index.ts";
import type { Notice } from "../log/index.ts";
import type { Dropped, WebhookPreview, WebhookSettings } from "../settings/index.ts";
import { Backlogs } from "./backlogs.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Once } from "./filter/once.ts";
import { FormerReceivers, handOver, isFormer, originOf } from "./former-receivers.ts";
import { Notes } from "./queue/notes.ts";
import { openingOf } from "./queue/pairs.ts";
import { previewDraft } from "./trial.ts";
import { Webhook, type WebhookContext } from "./webhook.ts";
import { checkWebhook, isSameReceiver, nextRecord, type WebhookRecord } from "./webhook-record.ts";

/** What can be done with a webhook from outside this folder. */
export type WebhookFront = Pick<
  Webhook,
  | "name"
  | "record"
  | "status"
  | "test"
  | "preview"
  | "dropsWith"
  | "resync"
  | "replay"
  | "retry"
  | "explain"
  | "deadLetters"
  | "clearDeadLetters"
>;

const MAX_WEBHOOKS = 100;
const DRAIN = { waitMs: 3000, pollMs: 20, restMs: 30_000 };

/** A cluster's webhooks. */
export class Webhooks {
  readonly #context: WebhookContext;
  readonly #byName = new Map<string, Webhook>();
  readonly #dispatcher: Dispatcher;
  readonly #former: FormerReceivers;
  #pairsRevision = 0;
  readonly backlogs: Backlogs;
  readonly runner: Runner<Webhook>;

  constructor(context: Omit<WebhookContext, "wake" | "notes" | "once" | "onPairs">) {
    const { db } = context;
    this.#dispatcher = new Dispatcher(context);
    this.runner = this.#dispatcher.runner;
    this.#context = {
      ...context,
      wake: this.runner.wake,
      notes: new Notes(db),
      once: new Once(db),
      onPairs: () => this.#pairsRevision++,
    };
    this.#former = new FormerReceivers(this.#context, this.#dispatcher);
    this.backlogs = new Backlogs(this.#context, () => this.#everyone());
    for (const webhook of Stored.names(db, "webhook").map((name) => new Webhook(this.#context, name))) {
      if (isFormer(webhook.name)) this.#former.add(webhook);
      else this.#add(webhook);
    }
  }

  /** Whether a former receiver has yet to be told that an incident is over. */
  get hasFormer(): boolean {
    return this.#former.all.size > 0;
  }

  get hasOpenIncidents(): boolean {
    return this.#everyone().some(({ outbox }) => outbox.pairs.count > 0);
  }

  /** Which webhooks have taken an alert's instance. */
  get takers(): { revision: number; of(instance: string): string[]; countTaken(instances: string[]): number } {
    const query = `SELECT count(DISTINCT instance) AS n FROM pairs
      WHERE webhook IN (SELECT value FROM json_each(?)) AND instance IN (SELECT value FROM json_each(?))`;
    const takers = [...this.#byName.values()].filter(({ outbox }) => outbox.pairs.count > 0);
    const names = JSON.stringify(takers.map(({ name }) => name));
    return {
      revision: this.#pairsRevision,
      of: (instance) => takers.flatMap(({ name, outbox }) => (outbox.pairs.get(instance) ? name : [])).sort(),
      countTaken: (instances) => this.#context.db.number(query, names, JSON.stringify(instances)) ?? 0,
    };
  }

  /** To be called before any alert can end. */
  start(): void {
    for (const webhook of this.#byName.values()) webhook.seedPairs();
  }

  /** Gives each webhook that names a resource the watch that has come to hold it. */
  resolveWatches(): void {
    for (const webhook of this.#byName.values().filter(({ isValid }) => isValid)) {
      const settings = this.#resolved(webhook.record.settings);
      if (!equal(settings, webhook.record.settings))
        unlessFull(() => webhook.configure({ ...webhook.record, settings }));
    }
  }

  /** For each heartbeat. */
  dismissFormer(): void {
    unlessFull(() => this.#former.sweep());
  }

  /** The dead letters that would go with a watch. */
  dropsWithout(watch: string): Dropped {
    const counts = this.#byName
      .values()
      .map(({ outbox }) => outbox.owed((topic) => isAmong([watch], topic)).deadLetters);
    return { pending: 0, deadLetters: counts.reduce((sum, count) => sum + count, 0) };
  }

  /**
   * After a restore, makes the pairs that were carried over under a `tag` the only ones, and gives each back to its webhook
   * if that leads to the same receiver. Returns what is open then. Belongs within a transaction.
   */
  takeBack(tag: string): { has(instance: string): boolean; openings(): Iterable<Notice> } {
    const carried = [...this.#former.all].filter(({ name }) => name.endsWith(tag));
    for (const stale of this.#former.all) if (!carried.includes(stale)) this.#former.remove(stale);
    for (const webhook of this.#byName.values()) webhook.change(({ pairs }) => pairs.clear());
    const waiting = new Set(carried);
    for (const webhook of this.#byName.values()) {
      const own = [...waiting].filter(({ name }) => originOf(name) === webhook.name);
      for (const former of this.#former.reunite(webhook, own)) waiting.delete(former);
    }
    const holders = [...this.#byName.values(), ...waiting];
    return {
      has: (instance) => holders.some(({ outbox }) => outbox.pairs.get(instance)),
      *openings() {
        for (const { outbox } of holders) yield* outbox.pairs.all().map(openingOf);
      },
    };
  }

  /** After a restore. Unless its pairs are `certain`, each webhook says again what is open. */
  review(certain: boolean): void {
    for (const webhook of this.#byName.values()) {
      webhook.change((outbox) => {
        if (!certain) outbox.pairs.doubtAll();
        outbox.review();
      });
    }
  }

  sync(name: string, watches: string[]): void {
    this.#byName.get(name)?.change((outbox) => outbox.sync(watches));
  }

  /** By name. */
  all(): WebhookFront[] {
    return [...this.#byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  find(name: string): WebhookFront | undefined {
    return this.#byName.get(name);
  }

  get(name: string): WebhookFront {
    return this.#get(name);
  }

  check(name: string, body: unknown): WebhookSettings {
    const stored = this.#byName.get(name)?.record.settings;
    if (stored || this.#byName.size < MAX_WEBHOOKS)
      return this.#resolved(checkWebhook(body, stored, this.#context.platform));
    throw new Refusal("invalid", `a cluster has at most ${MAX_WEBHOOKS} webhooks. Delete one first.`);
  }

  /** What would be sent of an event, if `settings` were stored. */
  preview(settings: WebhookSettings, event: Event): WebhookPreview {
    return previewDraft(this.#context, nextRecord(settings, undefined, this.#context.platform), event);
  }

  /** Where credentials are encrypted, this comes before `put`, which is given its result. */
  async prepare(name: string, body: unknown): Promise<WebhookRecord> {
    const { db, platform } = this.#context;
    const record = nextRecord(this.check(name, body), this.#byName.get(name)?.record, platform);
    await db.vault?.prepare("webhook", record);
    return record;
  }

  /** Returns the secret, if it had to be generated. */
  put(name: string, body: unknown, prepared?: WebhookRecord): string | undefined {
    const given = this.check(name, body);
    const existing = this.#byName.get(name);
    const record = prepared ?? nextRecord(given, existing?.record, this.#context.platform);
    if (existing?.isValid && !existing.outbox.isDisabled && equal(given, existing.record.settings)) return undefined;
    const webhook = existing ?? new Webhook(this.#context, name);
    this.#context.db.transact(() => {
      if (existing && !isSameReceiver(existing.record.settings, record.settings))
        this.#former.succeed(existing, "waits");
      webhook.configure(record);
      this.#former.reunite(webhook);
    });
    this.#add(webhook);
    return given.secret === undefined ? record.settings.secret : undefined;
  }

  saveAcknowledgements(): void {
    for (const webhook of this.#everyone()) webhook.saveAcknowledgements();
  }

  /** For a process that is about to end: it starts no request, and waits a little for those in flight. */
  async drain(): Promise<void> {
    const { clock } = this.#context.platform;
    const isBusy = (): boolean => this.#everyone().some(({ inFlight }) => inFlight.requests > 0);
    this.runner.restUntil(clock.now() + DRAIN.restMs);
    for (const end = clock.now() + DRAIN.waitMs; isBusy() && clock.now() < end; ) await sleep(clock, DRAIN.pollMs);
  }

  delete(name: string): void {
    const webhook = this.#get(name);
    // Another webhook of the same receiver goes on with its incidents, so they must not be closed under it.
    const heir = this.#byName
      .values()
      .find((other) => other !== webhook && isSameReceiver(other.record.settings, webhook.record.settings));
    const { db } = this.#context;
    db.transact(() => {
      if (db.full) dropBallast(db);
      if (heir) handOver(webhook, heir);
      else this.#former.succeed(webhook, "closes");
      webhook.delete();
    });
    this.#byName.delete(name);
    this.#dispatcher.remove(webhook);
  }

  stop(): void {
    for (const webhook of this.#everyone()) this.#dispatcher.remove(webhook);
    this.#byName.clear();
    this.#former.all.clear();
  }

  #resolved<Settings extends WebhookSettings>(settings: Settings): Settings {
    const watches = settings.watches.flatMap((name) => this.#context.watches.resolve(name));
    return equal(watches, settings.watches) ? settings : { ...settings, watches: [...new Set(watches)] };
  }

  #everyone(): Webhook[] {
    return [...this.#byName.values(), ...this.#former.all];
  }

  #get(name: string): Webhook {
    const webhook = this.#byName.get(name);
    if (!webhook) throw new Refusal("missing", `there is no webhook "${name}". Check the name, or add it.`);
    return webhook;
  }

  #add(webhook: Webhook): void {
    this.#byName.set(webhook.name, webhook);
    this.#dispatcher.add(webhook);
  }
}
