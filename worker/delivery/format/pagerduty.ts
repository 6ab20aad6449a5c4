import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Event } from "../../events/index.ts";
import type { WebhookSettings } from "../../settings/index.ts";
import { describe } from "./describe.ts";
import { type Facts, type FormatContext, factsOf } from "./facts.ts";
import type { Format } from "./format.ts";
import { LINK_TEXT, linkTo } from "./link.ts";
import { disclosureOf, wording } from "./wording.ts";

export const PAGERDUTY_URL = "https://events.pagerduty.com/v2/enqueue";

const LONGEST = { summary: 1024, details: 20_000 };

/** Events v2, which takes 120 a minute for each key. An object's own events trigger, and its deletion resolves. */
export function pagerDuty(settings: WebhookSettings, context: FormatContext): Format {
  const say = wording(settings, context);
  const incidentOf = ({ attributes }: Event, { alert, stall, subject }: Facts): object => ({
    routing_key: settings.routingKey,
    dedup_key: (alert ?? stall)?.instance ?? bytesToHex(sha256(utf8ToBytes(`${attributes.source} ${subject}`))),
  });
  const resolve = (event: Event): string =>
    JSON.stringify({ ...incidentOf(event, factsOf(context, event)), event_action: "resolve" });
  return {
    contentType: "application/json",
    ratePerSecond: 2,
    join: (parts) => parts.join(),
    resolve,
    write(event, onError) {
      const { type, attributes } = event;
      if (type === "synced") return undefined;
      if (["resolved", "recovered", "deleted"].includes(type)) return resolve(event);
      const facts = factsOf(context, event);
      const { alert, cluster, subject } = facts;
      const summary = say(event, facts, onError)
        .join("")
        .trim()
        .replace(/\s+/g, (spaces) => (spaces.includes("\n") ? " · " : spaces));
      const payload = {
        summary: summary.slice(0, LONGEST.summary).toWellFormed(),
        source: cluster,
        severity: alert?.severity ?? (type === "test" ? "info" : "error"),
        timestamp: facts.happenedAt ?? attributes.time,
        component: subject || undefined,
        group: alert?.group,
        class: alert?.alert ?? type,
        custom_details: {
          message: describe(facts, disclosureOf(settings)).join("").slice(0, LONGEST.details).toWellFormed(),
          subjects: alert?.subjects,
        },
      };
      const href = linkTo(context, event, facts);
      const links = href && [{ href, text: LINK_TEXT }];
      return JSON.stringify({
        ...incidentOf(event, facts),
        event_action: "trigger",
        client: "Watchpost",
        payload,
        links,
      });
    },
  };
}
