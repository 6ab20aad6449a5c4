import { sleep } from "../../src/kube/clock.ts";
import { equal } from "../../src/kube/json.ts";
import { Refusal } from "../base/refusal.ts";
import { type Event, Stored } from "../log/index.ts";
import type { WebhookPreview, WebhookSettings } from "../settings/index.ts";
import { Backlogs } from "./backlogs.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Once } from "./filter/once.ts";
import { Notes } from "./queue/notes.ts";
import { previewDraft } from "./trial.ts";
import { Webhook, type WebhookContext } from "./webhook.ts";
import { checkWebhook, nextRecord, type WebhookRecord } from "./webhook-record.ts";

/** What can be done with a webhook from outside this folder. */
export type WebhookFront = Pick<
  Webhook,
  | "name"
  | "record"
  | "status"
  | "test"
  | "preview"
  | "resync"
  | "replay"
  | "retry"
  | "explain"
  | "deadLetters"
  | "clearDeadLetters"
>;

const MAX_WEBHOOKS = 100;
const DRAIN = { waitMs: 3000, pollMs: 20, holdMs: 30_000 };

/** A cluster's webhooks. */
export class Webhooks {
  readonly #context: WebhookContext;
  readonly #byName = new Map<string, Webhook>();
  readonly #dispatcher: Dispatcher;
  readonly backlogs: Backlogs;
  readonly wake: () => void;

  constructor(context: Omit<WebhookContext, "wake" | "wakeSoon" | "notes" | "once">) {
    const { db, log } = context;
    this.#dispatcher = new Dispatcher(context);
    this.wake = this.#dispatcher.wake;
    this.#context = {
      ...context,
      wake: this.wake,
      wakeSoon: this.#dispatcher.wakeSoon,
      notes: new Notes(db),
      once: new Once(db),
    };
    this.backlogs = new Backlogs(this.#context, () => [...this.#byName.values()]);
    for (const name of Stored.names(db, "webhook")) this.#add(new Webhook(this.#context, name));
    log.subscribe(this.wake);
  }

  get hasWork(): boolean {
    return this.#byName.values().some((webhook) => webhook.hasWork);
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
    if (stored || this.#byName.size < MAX_WEBHOOKS) return checkWebhook(body, stored, this.#context.platform);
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
    webhook.configure(record);
    this.#add(webhook);
    return given.secret === undefined ? record.settings.secret : undefined;
  }

  saveAcknowledgements(): void {
    for (const webhook of this.#byName.values()) webhook.saveAcknowledgements();
  }

  /** For a process that is about to end: it starts no request, waits a little for those in flight, and saves. */
  async drain(): Promise<void> {
    const { clock } = this.#context.platform;
    const isBusy = (): boolean => this.#byName.values().some(({ inFlight }) => inFlight.requests > 0);
    this.#dispatcher.holdUntil(clock.now() + DRAIN.holdMs);
    for (const end = clock.now() + DRAIN.waitMs; isBusy() && clock.now() < end; ) await sleep(clock, DRAIN.pollMs);
    this.saveAcknowledgements();
  }

  delete(name: string): void {
    const webhook = this.#get(name);
    webhook.delete();
    this.#byName.delete(name);
    this.#dispatcher.remove(webhook);
  }

  stop(): void {
    for (const webhook of this.#byName.values()) this.#dispatcher.remove(webhook);
    this.#byName.clear();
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
