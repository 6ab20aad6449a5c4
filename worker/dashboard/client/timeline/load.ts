/** Reads a namespace's objects and events once, and after that only the new events. */
import type { Gap } from "../../../../src/display/events.ts";
import { earliestOf, lateSearches } from "../../../../src/display/late.ts";
import type { KubeObject } from "../../../../src/kube/types.ts";
import { ApiError, clusterPath, queryString, request } from "../api/request.ts";
import type { List, ObjectEvent, Watch } from "../api/types.ts";
import { readPage } from "../hooks/use-pages.tsx";
import type { Params } from "../shell/route.ts";
import { watchOfObject } from "../watches/sets.ts";
import { addEvent, type Tracks, trackOf } from "./record.ts";

export const MOST_OBJECTS = 2000;
export const MOST_EVENTS = 5000;
const EVENTS_PER_REQUEST = "250";

export interface Wanted {
  cluster: string;
  /** All of the cluster's, and those to draw. */
  watches: Watch[];
  drawn: Watch[];
  namespace: string | undefined;
  /** Unset for now. */
  until: string | undefined;
  spanMs: number;
}

export interface Timeline {
  tracks: Tracks;
  /** The end of the time that was read. */
  to: number;
  /** By watch or set, when its history begins, if that is within the time. */
  begins: Map<string, number>;
  gaps: Gap[];
  /** If there were too many events, the time of the earliest that was read. */
  cutAt: number | undefined;
  hasMoreObjects: boolean;
  /** Where new events are read from, and how many have been so far. */
  position: string | undefined;
  events: number;
}

function unlessExpired(error: unknown): undefined {
  if (!(error instanceof ApiError && error.status === 410)) throw error;
}

export async function loadTimeline(wanted: Wanted, signal: AbortSignal, last: Timeline | undefined): Promise<Timeline> {
  const { cluster, watches, drawn, namespace, until, spanMs } = wanted;
  const eventsWith = (params: Params): Promise<List<ObjectEvent>> => {
    const watch = drawn.map(({ name }) => name).join();
    const query = { watch, namespace, include: "oldObject", existing: "true", limit: EVENTS_PER_REQUEST, ...params };
    return request("GET", clusterPath(cluster, "events") + queryString(query), { signal });
  };
  const to = Math.min(Date.parse(until ?? "") || Infinity, Date.now());
  const at = until && new Date(to).toISOString();
  const since = new Date(to - spanMs).toISOString();

  // A page that stays open starts afresh now and then, and so lets go of what has left the view.
  if (last?.position && last.events < 2 * MOST_EVENTS) {
    const page = await eventsWith({ after: last.position, since, limit: `${MOST_EVENTS}` }).catch(unlessExpired);
    for (const event of page?.items ?? []) addEvent(last.tracks, event);
    if (page && !page.more)
      return { ...last, to, gaps: page.gaps ?? [], position: page.next, events: last.events + page.items.length };
  }

  const { sequence } = (await request<{ status: { sequence: string } }>("GET", clusterPath(cluster), { signal }))
    .status;
  // From the log's end, the time may begin before the history does.
  const { gaps = [] } = await eventsWith({ after: sequence, since, until: at, limit: "1" });
  const timeline: Timeline = {
    tracks: new Map(),
    to,
    begins: new Map(),
    gaps,
    cutAt: undefined,
    hasMoreObjects: false,
    position: until ? undefined : sequence,
    events: 0,
  };

  const synced = drawn.filter(({ status }) => status.synced);
  const lists = synced.map(async ({ name }) => {
    const path = clusterPath(cluster, "watches", name, "objects");
    const begin = (error: unknown): undefined => {
      // A watch that has yet to list the namespace holds up no other.
      if (!(error instanceof ApiError && [410, 503].includes(error.status))) throw error;
      timeline.begins.set(name, Date.parse(error.oldest ?? "") || to);
    };
    await readPage(path, { namespace, at: since }, 1, signal).catch(begin);
    return { name, page: await readPage<KubeObject>(path, { namespace, at }, MOST_OBJECTS, signal).catch(begin) };
  });
  for (const { name, page } of await Promise.all(lists)) {
    for (const object of page?.items ?? []) trackOf(timeline.tracks, watchOfObject(watches, name, object), object);
    timeline.hasMoreObjects ||= !!page?.next;
  }

  for (const search of until ? lateSearches(gaps, to, watches) : []) {
    let page = await eventsWith(search).catch(unlessExpired);
    for (; page; page = page.more ? await eventsWith({ ...search, after: page.next }) : undefined) {
      for (const event of page.items) if (earliestOf(event) <= to) addEvent(timeline.tracks, event);
    }
  }

  for (let after: string | undefined; ; ) {
    const page = await eventsWith({ order: "desc", until: at, after }).catch(unlessExpired);
    const inView = page?.items.filter(({ time }) => Date.parse(time) >= to - spanMs) ?? [];
    for (const event of inView) addEvent(timeline.tracks, event);
    timeline.events += inView.length;
    if (!page?.more || inView.length < page.items.length) return timeline;
    if (timeline.events >= MOST_EVENTS) return { ...timeline, cutAt: Date.parse(inView.at(-1)?.time ?? "") };
    after = page.next;
  }
}
