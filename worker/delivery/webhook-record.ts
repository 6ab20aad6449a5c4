import { z } from "zod";
import { equal, isRecord } from "../../src/kube/json.ts";
import type { Platform } from "../base/platform.ts";
import { Refusal } from "../base/refusal.ts";
import { type Database, Stored } from "../db/index.ts";
import {
  credentialPaths,
  keepCredentials,
  parseSettings,
  signingSecret,
  type WebhookSettings,
  webhookSettings,
} from "../settings/index.ts";
import { objectionToRoute } from "./channel.ts";
import { generateSecret } from "./destination/signing.ts";

const OLD_SECRET_MS = 86_400_000;
const MOST_OLD_SECRETS = 4;
const OTLP_BATCH = 100;

const schema = z.object({
  settings: webhookSettings.safeExtend({ secret: signingSecret }),
  /** Replaced secrets, which still sign for a day. */
  oldSecrets: z.array(z.object({ secret: signingSecret, until: z.number() })).default([]),

  /** It is no webhook any more, but a former receiver that still holds incidents open. */
  retirement: z.enum(["waits", "closes"]).optional(),

  /** By this a restore tells which credentials are the newer. */
  changedAt: z.number().optional(),
});

export const WEBHOOK_SECRETS = [...credentialPaths(webhookSettings), "oldSecrets"];

export type WebhookRecord = z.output<typeof schema>;

export function webhookRecord(db: Database, name: string): Stored<WebhookRecord> {
  const blank = (): WebhookRecord => {
    const defaults = webhookSettings.parse({ url: "https://unknown.invalid", watches: ["none"] });
    // `trigger` has more than one shape, so it gets none here, and whatever is stored there is kept.
    return { settings: { ...defaults, watches: [], secret: "", trigger: undefined as never }, oldSecrets: [] };
  };
  return new Stored(db, { kind: "webhook", schema, blank }, name);
}

/** Whether two settings lead to the same incidents, as far as that can be told. */
export function isSameReceiver(a: WebhookSettings, b: WebhookSettings): boolean {
  return a.url === b.url && a.binding === b.binding && a.routingKey === b.routingKey;
}

/** Returns the settings that a `PUT` of `body` would store, or throws the reason why not. */
export function checkWebhook(body: unknown, stored: WebhookSettings | undefined, platform: Platform): WebhookSettings {
  // Settings that are no longer valid must not keep a webhook from being paused.
  if (stored && isRecord(body) && typeof body.paused === "boolean") {
    const paused = { ...stored, paused: body.paused };
    if (equal({ ...(stored.headers && { headers: stored.headers }), ...body }, paused)) return paused;
  }
  // A secret stays even when the origin changes: it is never sent, only signed with.
  const secret = signingSecret.safeParse(stored?.secret).data ?? null;
  const filled = stored && isRecord(body) ? { url: stored.url, secret, ...body } : body;
  const given = parseSettings(webhookSettings, filled);
  // This default depends on other settings, so the schema cannot give it.
  const isBatchOpen = isRecord(body) && typeof body.batch !== "number" && !platform.queue?.(given.binding ?? "");
  if (given.format === "otlp" && isBatchOpen) given.batch = OTLP_BATCH;
  const isKept = stored && given.url === stored.url && !given.binding && !stored.binding;
  const [field = "", reason, objection] = (isKept ? undefined : objectionToRoute(given, platform)) ?? [];
  if (objection) throw Refusal.ofField(field, objection, reason === "PrivateUrl" ? reason : undefined);
  const isPagerDuty = given.format === "pagerduty";
  const settings = keepCredentials(
    webhookSettings,
    given,
    isPagerDuty ? stored : stored && { ...stored, routingKey: undefined },
    body,
  );
  if (isPagerDuty && !settings.routingKey) throw Refusal.ofField("routingKey", "is required with the pagerduty format");
  return settings;
}

export function nextRecord(
  given: WebhookSettings,
  before: WebhookRecord | undefined,
  platform: Platform,
): WebhookRecord {
  const now = platform.clock.now();
  const settings = { ...given, secret: given.secret ?? generateSecret(platform) };
  const replaced = before ? [{ secret: before.settings.secret, until: now + OLD_SECRET_MS }, ...before.oldSecrets] : [];
  const signs = (old: WebhookRecord["oldSecrets"][number]): boolean =>
    signingSecret.safeParse(old?.secret).success && old.secret !== settings.secret && old.until > now;
  return { settings, oldSecrets: replaced.filter(signs).slice(0, MOST_OLD_SECRETS), changedAt: now };
}
