/** Reads a range of a cluster's past: its events, and the time in it that was not seen. */
import type { Gap } from "../display/events.ts";
import { earliestOf, lateSearches } from "../display/late.ts";
import type { Api } from "./client.ts";
import { hasCode } from "./error.ts";
import { pagesOf } from "./pages.ts";
import { clusterPath, type Query } from "./paths.ts";
import type { ObjectEvent, Page, Watch } from "./types.ts";

interface Question {
  watch: string;
  namespace?: string | undefined;
  subject?: string | undefined;
  since?: string | undefined;
  until?: string | undefined;
  last?: number | undefined;
}

interface Past {
  gaps: Gap[];
  /** Where history begins, if that is after `since`. */
  oldest: string | undefined;
  /** Each object's in their order, with an `existing` event where a watch took it in. */
  events: AsyncIterable<ObjectEvent>;
}

type EventPages = AsyncIterable<Page<ObjectEvent>>;

const END_OF_TIME = "9999-12-31T00:00:00Z";

/** The parameters for all that a person is shown of an object's history. */
export const IN_FULL = { include: "oldObject", existing: true };

/** A moment is a sequence or a time. */
export const isSequence = (moment: string): boolean => /^\d{16}$/.test(moment);

export async function readPast(
  api: Api,
  cluster: { name: string; watches: Watch[] },
  { since, until, last, ...selection }: Question,
): Promise<Past> {
  const path = clusterPath(cluster.name, "events");
  const get = (query: Query): Promise<Page<ObjectEvent>> => api.page(path, { ...selection, ...query });
  const list = (query: Query): EventPages => pagesOf(api, path, { ...selection, ...IN_FULL, ...query });
  // With an end, a list has only changes, so `last` counts nothing else.
  const range = { until: until ?? (since ? undefined : END_OF_TIME), last, limit: 1 };
  let oldest: string | undefined;
  const first = await get({ ...range, since }).catch((error: unknown) => {
    if (!since || !hasCode(error, "Expired") || !error.oldest) throw error;
    oldest = error.oldest;
    return get(range);
  });
  const endsAt = until && !isSequence(until) ? Date.parse(until) : undefined;
  // Without a start, the gaps begin where the watches did, which may be after the end.
  const isBlank = endsAt && !since && first.items.length === 0 && !first.gaps?.length;
  const { gaps = [] } = isBlank ? await get({ since: until, until, limit: 1 }) : first;

  async function* events(): AsyncGenerator<ObjectEvent> {
    const start = last || oldest ? first.items[0]?.sequence : since;
    if (start) for await (const { items } of list({ since: start, until: range.until })) yield* items;
    if (endsAt) yield* lateChanges(list, gaps, endsAt, cluster.watches);
  }
  return { gaps, oldest, events: events() };
}

/** The changes that happened by `until` and were found after it. `list` reads the events that a search names. */
export async function* lateChanges(
  list: (search: Query) => EventPages,
  gaps: Gap[],
  until: number,
  watches: Watch[],
): AsyncGenerator<ObjectEvent> {
  for (const search of lateSearches(gaps, until, watches)) {
    for await (const { items } of list(search)) yield* items.filter((event) => earliestOf(event) <= until);
  }
}
