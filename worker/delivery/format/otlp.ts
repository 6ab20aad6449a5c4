/** OpenTelemetry's log records, in the JSON encoding of OTLP/HTTP. */
import { isBuiltIn } from "../../../src/display/disclosure.ts";
import { valueAt } from "../../../src/kube/json.ts";
import type { WebhookSettings } from "../../settings/index.ts";
import { type Facts, type FormatContext, factsOf } from "./facts.ts";
import type { Format } from "./format.ts";
import { attributesOf, keyValues } from "./otlp-attributes.ts";
import { wording } from "./wording.ts";

/** A record may be all that is left of a change, so it names more fields than a chat message does. */
const MOST_CHANGES = 50;
/** Even at three bytes for each character, a record then fits a Queue's message and Loki's line. */
const LONGEST_BODY = 32_000;
const SEVERITIES = {
  info: { severityNumber: 9, severityText: "INFO" },
  warning: { severityNumber: 13, severityText: "WARN" },
  error: { severityNumber: 17, severityText: "ERROR" },
  critical: { severityNumber: 21, severityText: "FATAL" },
};

export function otlpUrl(address: string): string {
  const url = new URL(address);
  if (url.pathname === "/") url.pathname = "/v1/logs";
  return url.href;
}

export function otlp(settings: WebhookSettings, context: FormatContext): Format {
  const say = wording(settings, context, MOST_CHANGES);
  // Stores index by the resource, so what differs between objects is on the record.
  const attributes = keyValues({ "service.name": "watchpost", "k8s.cluster.name": context.events.cluster });
  const resource = JSON.stringify({ attributes });
  return {
    contentType: "application/json",
    join: (parts) =>
      `{"resourceLogs":[{"resource":${resource},"scopeLogs":[{"scope":{"name":"watchpost"},"logRecords":[${parts.join()}]}]}]}`,
    write(event, onError) {
      // It would vouch for objects that the server may have rejected.
      if (event.type === "synced") return undefined;
      // A replayed record is the same as the first, so that a store can drop it.
      const facts = { ...factsOf(context, event), replayed: false };
      const { time, type } = event.attributes;
      return JSON.stringify({
        timeUnixNano: nanoseconds(facts.happenedAt ?? time),
        observedTimeUnixNano: nanoseconds(time),
        ...SEVERITIES[severityOf(facts)],
        eventName: type,
        body: { stringValue: say(event, facts, onError).join("").slice(0, LONGEST_BODY).toWellFormed() },
        attributes: keyValues(attributesOf(event, facts)),
      });
    },
  };
}

function nanoseconds(time: string): string {
  return String(BigInt(Date.parse(time)) * 1_000_000n);
}

function severityOf({ type, alert, object }: Facts): keyof typeof SEVERITIES {
  if (alert) return type === "firing" ? alert.severity : "info";
  const isWarning =
    isBuiltIn(object) && valueAt(object, ["kind"]) === "Event" && valueAt(object, ["type"]) === "Warning";
  return type === "stalled" || (isWarning && type !== "deleted") ? "warning" : "info";
}
