/** The words for what `where` and `countBy` gave, and for what a list of objects lacks. */
import type { Counts, Failures, Page } from "../api/index.ts";
import { describeGaps, type TimeFormat } from "../display/events.ts";
import { plural } from "../display/words.ts";
import { table } from "./table.ts";

export function countLines(counts: Counts): string[] {
  return table(counts.map(({ value, count }) => ({ COUNT: String(count), VALUE: value || '""' })));
}

export function describeFailures({ failed, failure }: Failures, noun: string): string[] {
  const first = failure?.replace(/\.?$/, ".");
  return failed
    ? [`the expression failed on ${plural(failed, noun)}, which the answer leaves out. The first:  ${first}`]
    : [];
}

/** The gaps of a page, which may be of several clusters. */
export function describeUnseen(
  { gaps = [] }: Pick<Page<unknown>, "gaps">,
  time: TimeFormat,
  namespace?: string,
): string[] {
  return [...Map.groupBy(gaps, ({ cluster }) => cluster)].flatMap(([cluster, own]) =>
    describeGaps(own, time, namespace).map((clause) => `${cluster ? `in cluster ${cluster}, ` : ""}${clause}.`),
  );
}
