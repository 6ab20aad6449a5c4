import { type Failure, failureOf, objectionTo } from "../settings/index.ts";
import type { Destination } from "./destination/destination.ts";
import { http } from "./destination/http.ts";
import { signer } from "./destination/signing.ts";
import { cloudEvents } from "./format/cloud-events.ts";
import type { Format } from "./format/format.ts";
import { slack } from "./format/slack.ts";
import type { QueueContext } from "./queue/state.ts";
import type { WebhookRecord } from "./webhook-record.ts";

/** What follows from a webhook's stored settings: a way to send, or the reason why there is none. */
export type Channel = { unusable?: undefined; format: Format; destination: Destination } | { unusable: Failure };

export function channelOf(record: WebhookRecord, fault: string | undefined, context: QueueContext): Channel {
  const { platform, log, events } = context;
  const { settings, oldSecrets } = record;
  const now = platform.clock.now();
  const invalid = `the stored settings are not valid (${fault}). Correct them with PUT or PATCH.`;
  if (fault) return { unusable: failureOf("InvalidSettings", invalid, now) };
  const objection = objectionTo(settings.url, platform);
  if (objection) return { unusable: failureOf("PrivateUrl", `its url ${objection}.`, now) };
  const sign = signer([{ secret: settings.secret, until: Infinity }, ...oldSecrets], platform);
  const format = settings.format === "slack" ? slack(settings, log, events.cluster) : cloudEvents(settings, events);
  return { format, destination: http(settings, sign, platform) };
}
