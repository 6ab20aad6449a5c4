import type { Event } from "../../events/index.ts";
import type { Facts, FormatContext } from "./facts.ts";

export const LINK_TEXT = "Open in Watchpost";
/** A longer link would leave a chat message too little room. */
const LONGEST = 1000;

/** The dashboard's address for what a message is about, if the deployment knows its own. */
export function linkTo({ platform }: FormatContext, event: Event, facts: Facts): string | undefined {
  const link = platform.publicUrl && `${platform.publicUrl}/#/${facts.cluster}/${viewOf(event, facts)}`;
  return link && link.length <= LONGEST ? link : undefined;
}

function viewOf({ attributes }: Event, { type, cause, watch, subject, alert, stall }: Facts): string {
  if (type === "test") return "webhooks";
  if (stall) return "watches";
  if (alert) return `now?${new URLSearchParams({ alert: alert.alert, instance: alert.instance })}`;
  const query = new URLSearchParams({ watch, open: "history", of: watch, subject });
  // An object that was already there is no change in its history.
  if (cause !== "existing" && attributes.sequence) query.set("event", attributes.sequence);
  return `objects?${query}`;
}
