import { describeGaps, type Gap } from "../../display/events.ts";
import { ago, localTime } from "../moment.ts";
import { note } from "./terminal.ts";

/** On standard error, whatever the format of the results. */
export function warnOfGaps(gaps: Gap[], namespace?: string): void {
  note(describeGaps(gaps, localTime, namespace).map((clause) => `warning: ${clause}.`));
}

export function warnOfAge(cluster: string, lastContactAt: string | null): void {
  const since = lastContactAt ? `, and last heard from it ${ago(lastContactAt)}` : "";
  note(`warning: this may be out of date. The watch is retrying cluster ${cluster}${since}.`);
}
