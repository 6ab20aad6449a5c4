/** Says in a few lines of plain text what an event means. */

import { describeChanges, wordChange } from "../../../src/display/changes.ts";
import { duration } from "../../../src/display/columns/index.ts";
import { HIDDEN, mask } from "../../../src/display/credentials.ts";
import { type Disclosure, disclose, discloseEvent, isBuiltIn } from "../../../src/display/disclosure.ts";
import { verbOf as verbOfEvent } from "../../../src/display/events.ts";
import { isRecord, valueAt } from "../../../src/kube/json.ts";
import { joinKey } from "../../../src/kube/types.ts";
import type { Parts } from "../../expression/index.ts";
import type { AlertData, StallData } from "../../settings/index.ts";
import { describeBefore } from "./before.ts";
import type { Facts } from "./facts.ts";
import { formatTime, whenItHappened } from "./times.ts";

const MAX_CHANGES = 3;
const LONGEST_VALUE = 150;

/** Why an alert or a stall ended, where its trouble did not. */
const CLOSED_SINCE: Record<string, string> = {
  deleted: "the alert was deleted",
  replaced: "it goes on as another instance",
  unwatched: "its objects are no longer watched",
  withdrawn: "this webhook is no longer told about it",
};

/** Nothing in it is the operator's own text, but for an alert's summary. */
export function describe(facts: Facts, disclosure: Disclosure = "safe", mostChanges = MAX_CHANGES): Parts {
  const { alert, stall } = facts;
  if (alert) return describeAlert(facts, alert, disclosure);
  return ["", stall ? describeStall(facts, stall) : describeEvent(facts, disclosure, mostChanges), ""];
}

/** Why an alert or a stall was closed. It is unset for one that goes on, or whose trouble is over. */
export function whyClosed({ alert, stall }: Facts): string | undefined {
  const cause = (alert ?? stall)?.cause ?? "cleared";
  return cause === "cleared" ? undefined : (CLOSED_SINCE[cause] ?? `it was ${cause}`);
}

export function verbOf(facts: Facts): string {
  return facts.type === "deleted" ? verbOfEvent({ type: facts.type, data: facts }) : facts.type;
}

function describeAlert(facts: Facts, alert: AlertData, disclosure: Disclosure): Parts {
  const { owner, count, subjects, object, events, summaryParts } = alert;
  const about = `${alert.alert}: ${owner.kind} ${clip(joinKey(owner.namespace, owner.name), 320)} in ${facts.cluster}`;
  if (facts.type === "resolved") {
    const [ended, why] = [`${about}, after ${lasted(facts, alert)}`, whyClosed(facts)];
    return ["", why ? `Closed ${ended}, since ${why}` : `Resolved ${ended}`, ""];
  }
  const names = subjects.slice(0, MAX_CHANGES).map((subject) => clip(subject, 320));
  const more = count > names.length ? ` and ${count - names.length} more` : "";
  const isOwner = count === 1 && object?.kind === owner.kind;
  const shown = shownStatus(object, disclosure);
  const warning = events.find(({ type }) => type === "Warning");
  const details = [
    `Since ${formatTime(alert.since)}${isOwner ? "" : `: ${object?.kind} ${names.join(", ")}${more}`}`,
    describeContainers(shown, true) || describeConditions(shown),
    warning && titled(`Event ${clip(warning.reason, 100)}`, clip(discloseEvent(warning, object, disclosure), 300)),
    ...describeBefore(facts, alert, disclosure),
  ];
  const [first, rest] = [
    alert.repeat ? `Still firing ${about}, after ${lasted(facts, alert)}\n` : `Firing ${about}\n`,
    details.filter(Boolean).join("\n"),
  ];
  return summaryParts
    ? ["", first, ...summaryParts.with(-1, `${summaryParts.at(-1)?.trimEnd()}\n`), rest, ""]
    : ["", first + rest, ""];
}

function describeStall(facts: Facts, stall: StallData): string {
  const { type, watch, cluster } = facts;
  const why = whyClosed(facts);
  if (stall.cause === "deleted") return `Watch ${watch} in ${cluster} was deleted while it was stalled`;
  if (why) return `Closed the stall of watch ${watch} in ${cluster}, since ${why}`;
  if (type === "recovered") return `Watch ${watch} is in contact with ${cluster} again, after ${lasted(facts, stall)}`;
  const headline = `Watch ${watch} has been out of contact with ${cluster} since ${formatTime(stall.since)}`;
  return `${headline}\n${clip(mask(stall.error?.message ?? ""), 500)}`.trimEnd();
}

function lasted({ time = "" }: Facts, { since }: { since: string }): string {
  return duration(Date.parse(time) - Date.parse(since));
}

function shownStatus(object: unknown, disclosure: Disclosure): unknown {
  const { apiVersion, kind, status } = isRecord(object) ? object : {};
  return disclose({ apiVersion, kind, status }, disclosure);
}

/** The first condition that says what is wrong. Most are good when true, and a few are bad. */
function describeConditions(object: unknown): string {
  const isBad = (condition: unknown): boolean =>
    /Fail|Pressure|Unavailable|Degraded/.test(textAt(condition, "type")) === (textAt(condition, "status") === "True");
  const bad = [valueAt(object, ["status", "conditions"])]
    .flat()
    .filter((each) => valueAt(each, ["reason"]) && isBad(each));
  // That a workload is unavailable follows from the others.
  const condition = bad.find((each) => textAt(each, "type") !== "Available") ?? bad[0];
  const [type, status] = [textAt(condition, "type"), textAt(condition, "status")];
  const state = type && status && `${type} is ${status}`;
  return titled(textAt(condition, "reason") || state, textAt(condition, "message"));
}

function describeEvent(facts: Facts, disclosure: Disclosure, mostChanges: number): string {
  const { type, object, oldObject, cluster, watch } = facts;
  if (type === "test") return `Test message from Watchpost for ${cluster}`;
  const kind = textAt(object, "kind");
  const cause = facts.cause && facts.cause !== "watch" && facts.cause !== "scope" ? ` (${facts.cause})` : "";
  const headline = `${kind || watch} ${clip(facts.subject, 320)} ${verbOf(facts)} in ${cluster}${cause}`;
  const first = [headline, whenItHappened(facts)].filter(Boolean).join(", ");
  if (type === "deleted") return first;
  if (kind === "Event" && isBuiltIn(object))
    return `${first}\n${describeKubernetesEvent(object, disclosure)}`.trimEnd();
  const containers = kind === "Pod" && describeContainers(shownStatus(object, disclosure));
  const changes = type === "updated" && isRecord(oldObject) && listChanges(oldObject, object, disclosure, mostChanges);
  return [first, containers, changes].filter(Boolean).join("\n");
}

function describeKubernetesEvent(object: unknown, disclosure: Disclosure): string {
  // The core API and events.k8s.io name these fields differently.
  const about = valueAt(object, ["involvedObject"]) ?? valueAt(object, ["regarding"]);
  const message = valueAt(object, ["message"]) || valueAt(object, ["note"]);
  const event = { reason: textAt(object, "reason"), message: typeof message === "string" ? message : "" };
  const title = [
    textAt(object, "type"),
    event.reason,
    textAt(about, "kind") && "on",
    textAt(about, "kind"),
    textAt(about, "name"),
  ];
  return titled(title.filter(Boolean).join(" "), clip(discloseEvent(event, about, disclosure), 500));
}

function describeContainers(pod: unknown, withLastExit = false): string {
  return ["initContainerStatuses", "containerStatuses"]
    .flatMap((field) => valueAt(pod, ["status", field]))
    .flatMap((container) => {
      const reason =
        textAt(container, "state", "waiting", "reason") || textAt(container, "state", "terminated", "reason");
      const last = withLastExit ? valueAt(container, ["lastState", "terminated"]) : undefined;
      const exit = isRecord(last) && `last exit ${last.exitCode} ${textAt(last, "reason")}`.trim();
      const trouble = [reason !== "Completed" && reason, exit].filter(Boolean).join(", ");
      return trouble ? `${textAt(container, "name")}: ${trouble}` : [];
    })
    .slice(0, MAX_CHANGES)
    .join(", ");
}

function listChanges(oldObject: unknown, object: unknown, disclosure: Disclosure, most: number): string {
  const { changes, omitted } = describeChanges(oldObject, object, most, disclosure);
  const words = changes.map((change) => wordChange(change, LONGEST_VALUE));
  return (omitted > 0 ? [...words, `and ${omitted} more`] : words).join(", ");
}

function titled(title: string, text: string): string {
  return [title, text].filter(Boolean).join(": ");
}

function textAt(root: unknown, ...path: string[]): string {
  const value = valueAt(root, path);
  return typeof value === "string" && value !== HIDDEN ? clip(value, 500) : "";
}

/** One line, so that a value cannot pose as a message of its own. */
function clip(text: string, length: number): string {
  return (text.length > length ? `${text.slice(0, length - 1)}…` : text).replace(/\s+/g, " ");
}
