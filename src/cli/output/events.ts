import type { ObjectEvent } from "../../api/index.ts";
import { describeChanges, wordChange } from "../../display/changes.ts";
import { statusOf } from "../../display/columns/index.ts";
import { foundAt, verbOf, watchOf, whenOf } from "../../display/events.ts";
import { localTime } from "../moment.ts";

const MOST_PATHS = 3;

/** Of the others, the verb says all. */
const causeOf = ({ data: { cause = "watch" } }: ObjectEvent): string =>
  ["watch", "scope", "existing"].includes(cause) ? "" : `(${cause})`;
const inUtc = (time: string): string => time.replace(/\.\d+/, "");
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

/** A heading and a line for each changed field, from an event with its old object. */
export function describeInFull(event: ObjectEvent, verb: string): string[] {
  const { source, subject, data } = event;
  const { changes = [], omitted = 0 } = data.oldObject ? describeChanges(data.oldObject, data.object) : {};
  const [was, is] = [data.oldObject && statusOf(data.oldObject), statusOf(data.object)];
  const status = was && was !== is ? `${was} → ${is}` : is;
  const manager = data.manager && `by ${data.manager}`;
  const remarks = [causeOf(event), foundAt(event, localTime)];
  return [
    line(whenOf(event, localTime), watchOf(source), subject, verb, manager, status, ...remarks),
    ...changes.map((change) => `    ${wordChange(change)}`),
    ...(omitted > 0 ? [`    and ${omitted} more`] : []),
  ];
}
