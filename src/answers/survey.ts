/** What `diff` and `manifests` have in common: both are lists over many kinds. */
import { type Api, clusterPath, type Diff, type Page, pagesOf, type Query } from "../api/index.ts";
import { describeGaps, type TimeFormat } from "../display/events.ts";
import { plural } from "../display/words.ts";

export type Survey = Pick<Diff, "made" | "incomplete" | "gaps">;

export function surveyPages<Answer extends Survey>(
  api: Api,
  cluster: string,
  route: "diff" | "manifests",
  query: Query,
): AsyncGenerator<Answer> {
  return pagesOf(api, clusterPath(cluster, route), query) as AsyncGenerator<Page<unknown> & Answer>;
}

export function describeLacks({ incomplete, gaps }: Survey, time: TimeFormat, namespace?: string): string[] {
  return [
    ...incomplete.map(({ detail }) => detail),
    ...describeGaps(gaps, time, namespace).map((clause) => `${clause}.`),
  ];
}

/** An answer names the kinds that it searched, since one that no watch holds leaves no other trace. */
export function describeKinds(resources: string[]): string {
  return resources.length > 8 || resources.length === 0 ? plural(resources.length, "kind") : resources.join(", ");
}
