import { equal, isRecord } from "../../src/kube/json.ts";
import { Records } from "../log/records.ts";
import type { Platform } from "../platform.ts";
import { Problem } from "../problem.ts";
import { keepCredentials, requirePublicHttps } from "../settings/addresses.ts";
import { parseSettings } from "../settings/fields.ts";
import { type WebhookSettings, webhookSettings } from "../settings/webhook.ts";
import { Books } from "./books.ts";
import { Dispatcher } from "./dispatcher.ts";
import { generateSecret } from "./signing.ts";
import { applySettings, clearDeadLetters } from "./upkeep.ts";
import { Webhook, type WebhookContext, type WebhookRecord } from "./webhook.ts";

const MAX_WEBHOOKS = 100;
const OLD_SECRET_MS = 86_400_000;
const MOST_OLD_SECRETS = 4;

/** Returns the settings that a `PUT` of `body` would store, or throws the reason why not. */
export function checkWebhook(body: unknown, stored: WebhookSettings | undefined, platform: Platform): WebhookSettings {
  // A secret stays even when the origin changes: it is never sent, only signed with.
  const filled = stored && isRecord(body) ? { url: stored.url, secret: stored.secret, ...body } : body;
  const given = parseSettings(webhookSettings, filled);
  if (!platform.allowPrivateUrls) requirePublicHttps("url", given.url);
  return keepCredentials(given, stored, { body, urlField: "url", fields: ["headers"] });
}

/** A cluster's webhooks. */
export class Webhooks {
  readonly #context: WebhookContext;
  readonly #records: Records<WebhookRecord>;
  readonly #byName = new Map<string, Webhook>();
  readonly #dispatcher: Dispatcher;

  constructor(context: Omit<WebhookContext, "wake">) {
    this.#dispatcher = new Dispatcher(context.platform.clock, context.subrequests);
    this.#context = { ...context, wake: this.#dispatcher.wake };
    this.#records = new Records(context.db, "webhook");
    for (const [name, record] of this.#records.all()) this.#add(new Webhook(this.#context, name, record));
    context.log.subscribe(this.#dispatcher.wake);
  }

  /** By name. */
  all(): Webhook[] {
    return [...this.#byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  find(name: string): Webhook | undefined {
    return this.#byName.get(name);
  }

  get(name: string): Webhook {
    const webhook = this.#byName.get(name);
    if (!webhook) throw new Problem(404, `there is no webhook "${name}". Create it with PUT.`);
    return webhook;
  }

  check(name: string, body: unknown): WebhookSettings {
    const stored = this.#byName.get(name)?.record.settings;
    if (!stored && this.#byName.size >= MAX_WEBHOOKS) {
      throw new Problem(400, `a cluster has at most ${MAX_WEBHOOKS} webhooks. Delete one first.`);
    }
    return checkWebhook(body, stored, this.#context.platform);
  }

  /** Returns the secret, if it had to be generated. */
  put(name: string, body: unknown): string | undefined {
    const { platform } = this.#context;
    const given = this.check(name, body);
    const existing = this.#byName.get(name);
    const before = existing?.record;
    const settings = { ...given, secret: given.secret ?? generateSecret(platform) };
    if (existing && equal(settings, before?.settings) && !existing.outbox.books.progress.disabled) return undefined;

    const now = platform.clock.now();
    const replaced = before
      ? [{ secret: before.settings.secret, until: now + OLD_SECRET_MS }, ...before.oldSecrets]
      : [];
    const oldSecrets = replaced.filter(({ secret, until }) => secret !== settings.secret && until > now);
    const record = { settings, oldSecrets: oldSecrets.slice(0, MOST_OLD_SECRETS) };
    const webhook = existing ?? new Webhook(this.#context, name, record);
    webhook.upkeep((upkeep) => {
      this.#records.put(record, name);
      applySettings(upkeep, before?.settings, settings);
    });
    if (existing) existing.adopt(record);
    else this.#add(webhook);
    return given.secret ? undefined : settings.secret;
  }

  delete(name: string): void {
    const { db } = this.#context;
    const webhook = this.get(name);
    db.transact(() => {
      this.#records.delete(name);
      Books.erase(db, name);
    });
    this.#byName.delete(name);
    this.#dispatcher.remove(webhook);
  }

  async clearDeadLetters(
    name: string,
    action: "retry" | "discard",
  ): Promise<Record<"queued" | "overtaken" | "discarded", number>> {
    const counts = { queued: 0, overtaken: 0, discarded: 0 };
    for (let next: { lane: string; seq: number } | undefined = { lane: "", seq: 0 }; next; ) {
      const from: { lane: string; seq: number } = next;
      next = this.get(name).upkeep((upkeep) => clearDeadLetters(upkeep, action, from, counts));
      if (next) await this.#context.platform.breathe();
    }
    return counts;
  }

  saveAll(): void {
    for (const webhook of this.#byName.values()) if (webhook.outbox.books.hasUnsaved) webhook.upkeep(() => {});
  }

  wake(): void {
    this.#dispatcher.wake();
  }

  stop(): void {
    for (const webhook of this.#byName.values()) this.#dispatcher.remove(webhook);
    this.#byName.clear();
  }

  #add(webhook: Webhook): void {
    this.#byName.set(webhook.name, webhook);
    this.#dispatcher.add(webhook);
  }
}
