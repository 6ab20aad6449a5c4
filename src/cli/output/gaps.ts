import { describeFailures } from "../../answers/lists.ts";
import type { Failures } from "../../api/index.ts";
import { describeGaps, type Gap } from "../../display/events.ts";
import { ago, localTime } from "../moment.ts";
import { note, warn } from "./terminal.ts";

/** On standard error, whatever the format of the results. */
export function warnOfGaps(gaps: Gap[], namespace?: string): void {
  warn(describeGaps(gaps, localTime, namespace).map((clause) => `${clause}.`));
}

export function warnOfAge(cluster: string, lastContactAt: string | null): void {
  const since = lastContactAt ? `, and last heard from it ${ago(lastContactAt)}` : "";
  note(`warning: this may be out of date. The watch is retrying cluster ${cluster}${since}.`);
}

/** An expression that failed and found nothing has not shown that there is nothing. */
export function reportFailures(failures: Failures, noun: string, isEmpty: boolean): void {
  const lines = describeFailures(failures, noun);
  if (isEmpty && lines[0]) throw new Error(`nothing was found, but ${lines[0]}`);
  warn(lines);
}
