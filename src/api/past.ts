/** Reads a range of a cluster's past: its events, and the time in it that was not seen. */
import { type Gap, isOfAlert, typeOf, VERBS, verbOf } from "../display/events.ts";
import { earliestOf, lateSearches } from "../display/late.ts";
import { uidOf, versionOf } from "../kube/types.ts";
import type { Api } from "./client.ts";
import { hasCode } from "./error.ts";
import { addFailures, pagesOf } from "./pages.ts";
import { clusterPath, type Query } from "./paths.ts";
import type { Failures, ObjectEvent, Page, Watch } from "./types.ts";

export type Question = {
  watch: string;
  namespace?: string | undefined;
  subject?: string | undefined;
  since?: string | undefined;
  until?: string | undefined;
  last?: number | undefined;
  except?: string;
  alert?: string | undefined;
  causes?: boolean | undefined;
  user?: string | undefined;
  where?: string | undefined;
  masked?: boolean;
};

interface Past {
  gaps: Gap[];
  /** Where history begins, if that is after `since`. */
  oldest: string | undefined;
  /** Each change once, and each object's in their order, with an `existing` event where a watch took it in. */
  events: AsyncIterable<ObjectEvent>;
  /** What `where` failed on, once the events have been read. */
  failures(): Failures;
}

type EventPages = AsyncIterable<Page<ObjectEvent>>;

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400, w: 7 * 86_400 };
const END_OF_TIME = "9999-12-31T00:00:00Z";
/** A copy is known as one for at least this many changes. */
const MOST_REMEMBERED = 100_000;
/** An event waits for a fuller copy until this many characters of JSON have followed it. */
const MOST_HELD = 4_000_000;

/** The parameters for all that a person is shown of an object's history. */
export const IN_FULL = { include: "oldObject", existing: true };

/** A moment is a sequence or a time. */
export const isSequence = (moment: string): boolean => /^\d{16}$/.test(moment);

/** The milliseconds of an age such as `90m` or `1h30m`. */
export function ageOf(text: string): number | undefined {
  if (!/^(\d+(\.\d+)?[smhdw])+$/.test(text)) return undefined;
  const parts = [...text.matchAll(/([\d.]+)(\w)/g)];
  return 1000 * parts.reduce((sum, [, n, unit]) => sum + Number(n) * SECONDS[unit as keyof typeof SECONDS], 0);
}

export async function readPast(
  api: Api,
  cluster: { name: string; watches: Watch[] },
  { since, until, last, ...selection }: Question,
): Promise<Past> {
  const path = clusterPath(cluster.name, "events");
  const get = (query: Query): Promise<Page<ObjectEvent>> => api.page(path, { ...selection, ...query });
  let failures: Failures = {};
  async function* list(query: Query): EventPages {
    let own: Failures = {};
    for await (const page of pagesOf<ObjectEvent>(api, path, { ...selection, ...query })) {
      own = addFailures(own, page);
      // The lists read the same events, so they are not added up.
      if ((own.failed ?? 0) > (failures.failed ?? 0)) failures = own;
      yield page;
    }
  }
  const listInFull = (query: Query): EventPages => list({ ...IN_FULL, ...query });
  // With an end, a list has only changes.
  const range = { until: until ?? (since ? undefined : END_OF_TIME), limit: 1 };
  let oldest: string | undefined;
  const first = await get({ ...range, since }).catch((error: unknown) => {
    if (!since || !hasCode(error, "Expired") || !error.oldest) throw error;
    oldest = error.oldest;
    return get(range);
  });
  const endsAt = until && !isSequence(until) ? Date.parse(until) : undefined;
  // Without a start, the gaps begin where the watches did, which may be after the end.
  const isBlank = endsAt && !since && first.items.length === 0 && !first.gaps?.length;
  const { gaps: all = [] } = isBlank ? await get({ since: until, until, limit: 1 }) : first;
  const from = oldest ? first.items[0]?.sequence : since;
  const { start, before = "" } = last
    ? await findLatest(list({ order: "desc", since: from, until }), last)
    : { start: from };
  const gaps = all.filter(({ to }) => !to || to > before);

  async function* events(): AsyncGenerator<ObjectEvent> {
    if (start) for await (const { items } of listInFull({ since: start, until: range.until })) yield* items;
    if (endsAt) yield* lateChanges(listInFull, gaps, endsAt, cluster.watches);
  }
  return { gaps, oldest, events: withoutCopies(events()), failures: () => failures };
}

/** Reads back in time to the `start` of the last `count` changes, and the time of the one `before` them. */
async function findLatest(pages: EventPages, count: number): Promise<{ start?: string; before?: string }> {
  const originalOf = copyFinder();
  let start: string | undefined;
  let found = 0;
  for await (const { items } of pages) {
    for (const event of items) {
      if (!originalOf(event) && ++found > count) return { start, before: event.time };
      start = event.sequence;
    }
  }
  return { start };
}

/** What two watches' records of one change have in common. To leave a watch's scope, or to enter it, is no change. */
function identitiesOf(event: ObjectEvent): string[] {
  const { object, gone, cause } = event.data;
  const [uid, version] = [uidOf(object), versionOf(object)];
  if (!uid || isOfAlert(event) || [VERBS.existing, VERBS.unwatched].includes(verbOf(event))) return [];
  // A deletion that a list found has the version of the change before it.
  const isVersioned = cause === "watch" || typeOf(event.type) !== "deleted";
  return [gone && "gone", isVersioned && version].flatMap((mark) => (mark ? `${uid} ${mark}` : []));
}

/** Gives a function to call with each event. If another watch's event had the same change, it returns that one's sequence. */
export function copyFinder(): (event: ObjectEvent) => string | undefined {
  let seen = new Map<string, Pick<ObjectEvent, "source" | "sequence">>();
  return (event) => {
    const { source, sequence } = event;
    const identities = identitiesOf(event);
    const original = identities.map((each) => seen.get(each)).find((other) => other && other.source !== source);
    for (const identity of identities) seen.set(identity, original ?? { source, sequence });
    // Half go at once, since a Map is slow to find its first key after many deletions.
    if (seen.size > 2 * MOST_REMEMBERED) seen = new Map([...seen].slice(MOST_REMEMBERED));
    return original?.sequence;
  };
}

/** Gives each change once, where it was first recorded, and in the copy that has most of the object. */
async function* withoutCopies(events: AsyncIterable<ObjectEvent>): AsyncGenerator<ObjectEvent> {
  const originalOf = copyFinder();
  const held = new Map<string, { event: ObjectEvent; size: number }>();
  let total = 0;
  for await (const event of events) {
    const { object, oldObject, gone, cause } = event.data;
    const size = JSON.stringify({ object, oldObject, gone }).length;
    const original = originalOf(event);
    const rival = held.get(original ?? event.sequence);
    // What a relist found may span several changes.
    if (original && !(rival && size > rival.size && cause === "watch")) continue;
    held.set(original ?? event.sequence, { event, size });
    total += size - (rival?.size ?? 0);
    for (const [sequence, first] of held) {
      if (total <= MOST_HELD) break;
      held.delete(sequence);
      total -= first.size;
      yield first.event;
    }
  }
  for (const { event } of held.values()) yield event;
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
