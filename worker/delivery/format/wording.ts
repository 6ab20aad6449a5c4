import type { Disclosure } from "../../../src/display/disclosure.ts";
import type { Event } from "../../events/index.ts";
import { compileExpression, compileTemplate, type Parts } from "../../expression/index.ts";
import type { WebhookSettings } from "../../settings/index.ts";
import { describe, verbOf, whyClosed } from "./describe.ts";
import { type Facts, type FormatContext, variablesOf } from "./facts.ts";
import type { OnError } from "./format.ts";
import { formatTime, whenItHappened } from "./times.ts";

type Write = (event: Event, facts: Facts) => Parts;

export const disclosureOf = ({ showValues }: WebhookSettings): Disclosure => (showValues ? "masked" : "safe");

/** Gives what a message says: by `text`, by `message`, or by default. One in the default words is better than none. */
export function wording(
  settings: WebhookSettings,
  context: FormatContext,
  mostChanges?: number,
): (event: Event, facts: Facts, onError: OnError) => Parts {
  const own = ownWording(settings, context);
  const say = (event: Event, facts: Facts, onError: OnError): Parts => {
    try {
      // A template's words for the end of an alert would say that its trouble is over.
      const parts = facts.object && !whyClosed(facts) ? own(event, facts) : [];
      if (/[^\s\p{C}]/u.test(parts.join(""))) return headed(leftUnsaid(own, event, facts, parts), parts);
    } catch (error) {
      onError(settings.text === undefined ? "message" : "text", error);
    }
    return describe(facts, disclosureOf(settings), mostChanges);
  };
  return (event, facts, onError) => {
    const replay = facts.replayed && `Replay of an old event, from ${formatTime(event.attributes.time)}`;
    return headed(replay || "", say(event, facts, onError));
  };
}

function ownWording(settings: WebhookSettings, context: FormatContext): Write {
  const message = settings.message === undefined ? undefined : compileExpression(settings.message);
  const text = settings.text === undefined ? undefined : compileTemplate(settings.text);
  return (event, facts) => {
    const variables = variablesOf(context, settings, event, facts);
    if (text) return text(variables).flatMap((part, index) => (index % 2 ? withSummary(part, facts) : part));
    const value = message?.(variables);
    if (value !== undefined && typeof value !== "string") throw new Error("the message must give a string");
    return ["", value ?? "", ""];
  };
}

/** What a reader must be told besides the operator's own words, which would mislead without it. */
function leftUnsaid(own: Write, event: Event, facts: Facts, parts: Parts): string {
  if (facts.type === "resolved") return asFiring(own, event, facts) === parts.join("") ? "Resolved" : "";
  if (facts.alert?.repeat) return "Still firing";
  const [verb, when] = [verbOf(facts), whenItHappened(facts)];
  const words = verb !== facts.type || when ? [verb, when].filter(Boolean).join(", ") : "";
  return words.replace(/^./, (first) => first.toUpperCase());
}

/** What the same words would be if the alert were firing. Words that then fail do tell the two apart. */
function asFiring(own: Write, event: Event, facts: Facts): string | undefined {
  const attributes = { ...event.attributes, type: "dev.watchpost.alert.firing" };
  try {
    return own({ ...event, attributes, type: "firing" }, { ...facts, type: "firing" }).join("");
  } catch {
    return undefined;
  }
}

/** The heading has a line to itself, so that markup at the start of the message still works. */
function headed(heading: string, parts: Parts): Parts {
  return heading ? ["", `${heading}\n`, ...parts] : parts;
}

/** An alert's summary is the operator's text too, and keeps its links where a template quotes it whole. */
function withSummary(value: string, { alert }: Facts): Parts {
  return alert?.summaryParts && value === alert.summary ? ["", ...alert.summaryParts, ""] : [value];
}
