import type { Binding, Platform } from "../base/platform.ts";
import { type Failure, failureOf, invalidSettings, objectionTo, type WebhookSettings } from "../settings/index.ts";
import type { Destination } from "./destination/destination.ts";
import { http } from "./destination/http.ts";
import { signer } from "./destination/signing.ts";
import { alertmanager, alertmanagerUrl } from "./format/alertmanager.ts";
import { chat } from "./format/chat.ts";
import { cloudEvents, customBody, forQueue } from "./format/cloud-events.ts";
import type { FormatContext } from "./format/facts.ts";
import type { Format } from "./format/format.ts";
import { otlp, otlpUrl } from "./format/otlp.ts";
import { PAGERDUTY_URL, pagerDuty } from "./format/pagerduty.ts";
import type { QueueContext } from "./queue/state.ts";
import type { WebhookRecord } from "./webhook-record.ts";

export interface OpenChannel {
  unusable?: undefined;
  format: Format;
  destination: Destination;
  /** A binding, in place of the network. */
  through: Binding | undefined;
  ratePerSecond: number | undefined;
}

/** What follows from a webhook's stored settings: a way to send, or the reason why there is none. */
export type Channel = OpenChannel | { unusable: Failure };

/** Under one of these a POST changes a cluster, also behind a proxy's prefix. */
const KUBERNETES_PATH = /\/(api\/+v1|apis)(\/|$)/i;

export function urlOf({ url, binding, format }: WebhookSettings): string {
  const address = url ?? (binding ? "https://binding.invalid/" : PAGERDUTY_URL);
  if (!URL.canParse(address)) return address;
  if (format === "otlp") return otlpUrl(address);
  return format === "alertmanager" ? alertmanagerUrl(address) : address;
}

/** Why a webhook's requests may not go where its settings say. */
export function objectionToRoute(
  settings: WebhookSettings,
  platform: Platform,
): [field: string, reason: string, message: string] | undefined {
  const { binding, batch } = settings;
  const url = urlOf(settings);
  if (!binding) {
    const objection = objectionTo(url, platform);
    return objection ? ["url", "PrivateUrl", objection] : undefined;
  }
  if (platform.queue?.(binding)) {
    return batch > 1 ? ["batch", "InvalidSettings", "must be 1 with a Queue, which makes batches itself"] : undefined;
  }
  if (!platform.binding(binding)) {
    return [
      "binding",
      "MissingBinding",
      "is no service binding or Queue of this Worker. Add it to wrangler.toml and deploy",
    ];
  }
  // No one can tell where a binding leads before a cluster names it.
  const path = new URL(url).pathname.replace(/%([0-7][0-9a-f])/gi, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  if (!KUBERNETES_PATH.test(path)) return undefined;
  return [
    "url",
    "InvalidSettings",
    "must not have /api/v1 or /apis in its path with a binding, since those could change a cluster",
  ];
}

function formatOf(settings: WebhookSettings, context: FormatContext): Format {
  const { format, body } = settings;
  if (format === "cloudevents") return (body === undefined ? cloudEvents : customBody)(settings, context);
  if (format === "alertmanager") return alertmanager(settings, context);
  if (format === "otlp") return otlp(settings, context);
  return format === "pagerduty" ? pagerDuty(settings, context) : chat(format, settings, context);
}

export function channelOf(record: WebhookRecord, fault: string | undefined, context: QueueContext): Channel {
  const { platform } = context;
  const { settings, oldSecrets } = record;
  const now = platform.clock.now();
  if (fault) return { unusable: invalidSettings(fault, now) };
  const [field, reason, objection] = objectionToRoute(settings, platform) ?? [];
  if (reason) return { unusable: failureOf(reason, `its ${field} ${objection}.`, now) };
  const sign = signer([{ secret: settings.secret, until: Infinity }, ...oldSecrets], platform);
  const { binding = "" } = settings;
  const [format, queue] = [formatOf(settings, context), platform.queue?.(binding)];
  const fetch = queue ?? platform.binding(binding);
  return {
    format: queue ? forQueue(format) : format,
    destination: http({ ...settings, url: urlOf(settings) }, sign, platform),
    through: fetch && { name: binding, fetch },
    ratePerSecond: settings.ratePerSecond ?? format.ratePerSecond,
  };
}
