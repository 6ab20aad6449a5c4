/** Trying a webhook out, with a test event or without sending anything. */
import { bytesToHex } from "@noble/hashes/utils.js";
import { type Clock, sleep } from "../../src/kube/clock.ts";
import { conceal, messageOf } from "../../src/kube/errors.ts";
import type { Event } from "../events/index.ts";
import type { TestResult, WebhookPreview, WebhookSettings } from "../settings/index.ts";
import { type Channel, channelOf, type OpenChannel } from "./channel.ts";
import { type Outcome, type Payload, withQuote } from "./destination/destination.ts";
import { Filter } from "./filter/filter.ts";
import { Unwritable } from "./format/format.ts";
import { payloadOf } from "./queue/sender.ts";
import type { QueueContext } from "./queue/state.ts";
import type { WebhookRecord } from "./webhook-record.ts";

type Problem = TestResult["error"];

const RESOLVE_ATTEMPTS = 3;
const RESOLVE_PAUSE_MS = 1000;

/** Where an expression fails and a default stands in, there is both a payload and an error. */
function write({ batch }: WebhookSettings, channel: Channel, event: Event): { payload?: Payload; error: Problem } {
  if (channel.unusable) return { error: { reason: channel.unusable.reason, message: channel.unusable.message } };
  let error: Problem = null;
  try {
    const part = channel.format.write(event, (setting, cause) => {
      error = { reason: "Template", message: `${setting}: ${messageOf(cause)}` };
    });
    return { payload: payloadOf(channel.format, batch, [event.attributes.id], [part ?? ""]), error };
  } catch (cause) {
    if (!(cause instanceof Unwritable)) throw cause;
    const remedy = event.type === "test" ? " A test event has no real object. Give subject to preview one." : "";
    return { error: { reason: cause.reason, message: cause.message + remedy } };
  }
}

export function preview(settings: WebhookSettings, channel: Channel, event: Event): TestResult {
  const { payload, error } = write(settings, channel, event);
  const body = payload && conceal(payload.body, [settings.routingKey]);
  return { id: event.attributes.id, ok: !error, status: null, durationMs: 0, error, body };
}

/** The same for settings that are not stored, with the filters' verdict. `once` depends on other events, and has no say. */
export function previewDraft(context: QueueContext, record: WebhookRecord, event: Event): WebhookPreview {
  const { settings } = record;
  const { body, error } = preview(settings, channelOf(record, undefined, context), event);
  let failure: Problem = null;
  const filter = new Filter(settings, {
    log: context.log,
    watches: context.watches,
    claim: () => true,
    charge() {},
    onError(setting, cause) {
      failure = { reason: "Filter", message: `${setting}: ${messageOf(cause)}` };
    },
  });
  const verdict = filter.judgeSample(event);
  const leftOut = verdict === "types" || verdict === "trigger" ? verdict : verdict && "filter";
  return { body, leftOut, error: failure ?? error };
}

export async function sendTest(
  { events, platform }: QueueContext,
  { name, record }: { name: string; record: { settings: WebhookSettings } },
  channel: Channel,
  send: (channel: OpenChannel, payload: Payload) => Promise<Outcome | undefined>,
): Promise<TestResult> {
  const startedAt = platform.clock.now();
  const event = events.test(name, bytesToHex(platform.randomBytes(8)), startedAt);
  const { id } = event.attributes;
  const { payload, error } = write(record.settings, channel, event);
  if (!payload || channel.unusable) return { id, durationMs: 0, ok: false, status: null, error };
  const busy = { ok: false, reason: "Busy", message: "the platform's request limit was reached. Try again." } as const;
  const post = async (each: Payload): Promise<Outcome> => (await send(channel, each)) ?? busy;
  let outcome = await post(payload);
  const resolve = channel.format.resolve?.(event);
  if (resolve) {
    const resolution = { ...payload, id: `${id}-resolve`, body: resolve };
    outcome = await closeIncident(outcome, () => post(resolution), platform.clock);
  }
  const failure = outcome.ok ? null : { reason: outcome.reason, message: withQuote(outcome.message, outcome) };
  return {
    id,
    durationMs: platform.clock.now() - startedAt,
    ok: outcome.ok,
    status: outcome.status ?? null,
    error: failure,
  };
}

/** Resolves the incident that a test may have opened, and gives the outcome of the whole test. */
async function closeIncident(trigger: Outcome, resolve: () => Promise<Outcome>, clock: Clock): Promise<Outcome> {
  if (!trigger.ok) {
    // A request that was not refused may have arrived all the same.
    if ((trigger.status ?? 500) >= 500) await resolve();
    return trigger;
  }
  for (let attempt = 1; ; attempt++) {
    const outcome = await resolve();
    if (outcome.ok) return trigger;
    const message = `the test's incident is still open, and the next test resolves it: ${outcome.message}`;
    if (attempt === RESOLVE_ATTEMPTS) return { ...outcome, message };
    await sleep(clock, RESOLVE_PAUSE_MS);
  }
}
