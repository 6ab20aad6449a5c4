/** Reads a range of a cluster's past: its events, and the time in it that was not seen. */
import type { Gap } from "../../display/events.ts";
import { earliestOf, lateSearches } from "../../display/late.ts";
import { isSequence } from "../moment.ts";
import { type Api, clusterPath, hasStatus } from "./client.ts";
import type { Overview } from "./clusters.ts";
import type { ObjectEvent } from "./types.ts";

export interface Question {
  watch: string;
  namespace?: string | undefined;
  subject?: string | undefined;
  since?: string | undefined;
  until?: string | undefined;
  last?: number | undefined;
}

export interface Past {
  gaps: Gap[];
  /** Where history begins, if that is after `since`. */
  oldest: string | undefined;
  /** Each object's in their order, with an `existing` event where a watch took it in. */
  events: AsyncIterable<ObjectEvent>;
}

const END_OF_TIME = "9999-12-31T00:00:00Z";

type Query = Record<string, string | number | boolean | undefined>;
type Page = { items: ObjectEvent[]; next: string; more: boolean; gaps: Gap[] };

export async function readPast(
  api: Api,
  cluster: Overview,
  { since, until, last, ...selection }: Question,
): Promise<Past> {
  const get = (query: Query): Promise<Page> =>
    api.json("GET", clusterPath(cluster.name, "events"), { query: { ...selection, ...query } });
  // With an end, a list has only changes, so `last` counts nothing else.
  const range = { until: until ?? (since ? undefined : END_OF_TIME), last, limit: 1 };
  let oldest: string | undefined;
  const first = await get({ ...range, since }).catch((error: unknown) => {
    if (!since || !hasStatus(error, 410) || !error.oldest) throw error;
    oldest = error.oldest;
    return get(range);
  });
  const endsAt = until && !isSequence(until) ? Date.parse(until) : undefined;
  // Without a start, the gaps begin where the watches did, which may be after the end.
  const isBlank = endsAt && !since && first.items.length + first.gaps.length === 0;
  const { gaps } = isBlank ? await get({ since: until, until, limit: 1 }) : first;

  async function* list(query: Query): AsyncGenerator<ObjectEvent> {
    for (let page: Page | undefined; page?.more !== false; yield* page.items) {
      page = await get({ ...query, after: page?.next, include: "oldObject", existing: true });
    }
  }

  async function* events(): AsyncGenerator<ObjectEvent> {
    const start = last || oldest ? first.items[0]?.sequence : since;
    if (start) yield* list({ since: start, until: range.until });
    if (!endsAt) return;
    for (const search of lateSearches(gaps, endsAt, cluster.watches)) {
      for await (const event of list(search)) if (earliestOf(event) <= endsAt) yield event;
    }
  }
  return { gaps, oldest, events: events() };
}
