import type { ObjectEvent } from "../api/index.ts";
import { byWhom, labelOf } from "../display/causes.ts";
import { describeChanges, wordChange } from "../display/changes.ts";
import { statusOf } from "../display/columns/index.ts";
import { mask } from "../display/credentials.ts";
import { decidedForm } from "../display/decided.ts";
import { describeState } from "../display/delivery.ts";
import type { Disclosure } from "../display/disclosure.ts";
import { foundAt, isOfAlert, type TimeFormat, verbOf, watchOf, whenOf } from "../display/events.ts";
import type { KubeObject } from "../kube/types.ts";
import type { AlertData } from "../receiver/events.ts";

const MOST_PATHS = 3;

/** Of the others, the verb says all. */
const causeOf = ({ data: { cause = "watch" } }: ObjectEvent): string =>
  ["watch", "scope", "existing"].includes(cause) ? "" : `(${cause})`;
export const inUtc = (time: string): string => time.replace(/\.\d+/, "");
const line = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join("  ");

/** One line, from an event with its patch. */
export function describeBriefly(event: ObjectEvent, watchWidth: number): string {
  const { source, subject, data } = event;
  const paths = (data.patch ?? []).map(({ path }) => path).filter((path) => path !== "/metadata/resourceVersion");
  const more = paths.length > MOST_PATHS ? ` and ${paths.length - MOST_PATHS} more` : "";
  const [watch, changed] = [watchOf(source).padEnd(watchWidth), paths.slice(0, MOST_PATHS).join(", ") + more];
  return line(
    whenOf(event, inUtc),
    watch,
    verbOf(event).padEnd("updated".length),
    subject,
    statusOf(data.object),
    data.summary ?? changed,
    causeOf(event),
    foundAt(event, inUtc),
  );
}

/** What a person reads of one event: the words of its heading, and a line for each changed field. */
export interface Account {
  when: string;
  words: string[];
  details: string[];
}

export interface Telling {
  /** Leave out the fields of a status. */
  causes?: boolean | undefined;
  disclosure: Disclosure;
  time: TimeFormat;
}

/** From an event with its old object. */
export function accountOf(event: ObjectEvent, verb: string, { causes, disclosure, time }: Telling): Account {
  const { source, subject, data } = event;
  const when = whenOf(event, time);
  if (isOfAlert(event)) {
    const { alert, owner, summary, silencedBy, inhibitedBy } = data as unknown as AlertData;
    return {
      when,
      words: [`alert ${alert}`, labelOf(owner), describeState({ state: verb, silencedBy, inhibitedBy })],
      details: verb === "firing" ? [disclosure === "all" ? summary : mask(summary)] : [],
    };
  }
  const form = causes ? decidedForm : (object: KubeObject): KubeObject => object;
  const { changes = [], omitted = 0 } = data.oldObject
    ? describeChanges(form(data.oldObject), form(data.object), undefined, disclosure)
    : {};
  const [was, is] = [data.oldObject && statusOf(data.oldObject), statusOf(data.object)];
  const status = was && was !== is ? `${was} → ${is}` : is;
  const words = [watchOf(source), subject, verb, byWhom(data), status, causeOf(event), foundAt(event, time) ?? ""];
  const details = [...changes.map((change) => wordChange(change)), ...(omitted > 0 ? [`and ${omitted} more`] : [])];
  return { when, words: words.filter(Boolean), details };
}

export function asText({ when, words, details }: Account): string[] {
  return [line(when, ...words), ...details.map((detail) => `    ${detail}`)];
}

/** An item of a list. All text from the cluster is code, so none of it can be markup, a link or a mention. */
export function asMarkdown({ when, words, details }: Account): string[] {
  const code = (text: string): string => {
    const fence = "`".repeat(1 + Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length)));
    return fence.length > 1 ? `${fence} ${text} ${fence}` : `\`${text}\``;
  };
  const heading = words.map((word) => (/^[a-z ]+$/i.test(word) ? word : code(word))).join(" ");
  return [`- **${when}** ${heading}`, ...details.map((detail) => `  - ${code(detail)}`)];
}
