/** Reads a namespace's objects, events and alerts once, and after that only the new events. */

import {
  type AlertInstance,
  clusterPath,
  copyFinder,
  hasCode,
  IN_FULL,
  ignoring,
  type KnownCluster,
  lateChanges,
  type ObjectEvent,
  type Page,
  pagesOf,
  type Query,
  readSlice,
  type Watch,
} from "../../../../src/api/index.ts";
import { isInNamespace } from "../../../../src/display/delivery.ts";
import { type Gap, isOfAlert } from "../../../../src/display/events.ts";
import type { KubeObject } from "../../../../src/kube/types.ts";
import type { AlertEvent } from "../../../../src/receiver/events.ts";
import { api } from "../api/api.ts";
import { watchOfObject } from "../watches/sets.ts";
import { type Step, stepOf } from "./firings.ts";
import { addEvent, type Tracks, trackOf } from "./record.ts";

export const MOST_OBJECTS = 2000;
export const MOST_EVENTS = 5000;
export const MOST_INSTANCES = 1000;
const EVENTS_PER_REQUEST = 250;
/** These change all the time, and would crowd out the rest. */
const NOISE = ["Event", "Lease"];

export const isNoise = ({ status }: Watch): boolean => NOISE.includes(status.resource?.kind ?? "");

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
  /** What alerts did, by sequence, and their instances now. */
  steps: Map<string, Step>;
  instances: AlertInstance[];
  hasMoreInstances: boolean;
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

function add({ tracks, steps }: Timeline, event: ObjectEvent): void {
  const notice = event as unknown as AlertEvent;
  if (!isOfAlert(event)) addEvent(tracks, event);
  else if (!notice.data.repeat) steps.set(event.sequence, stepOf(notice));
}

export async function loadTimeline(wanted: Wanted, signal: AbortSignal, last: Timeline | undefined): Promise<Timeline> {
  const { cluster, watches, drawn, namespace, until, spanMs } = wanted;
  const eventsPath = clusterPath(cluster, "events");
  const noise = watches.filter((watch) => isNoise(watch) && !drawn.includes(watch));
  const [watch, except] = [drawn, noise].map((some) => some.map(({ name }) => name).join());
  const selection = { watch, except, alert: "*", namespace, ...IN_FULL, limit: EVENTS_PER_REQUEST };
  const eventsWith = (query: Query) => api.page<ObjectEvent>(eventsPath, { ...selection, ...query }, signal);
  /** These end where the history does. */
  async function* pagesWith(query: Query): AsyncGenerator<Page<ObjectEvent>> {
    try {
      yield* pagesOf<ObjectEvent>(api, eventsPath, { ...selection, ...query }, signal);
    } catch (error) {
      if (!hasCode(error, "Expired")) throw error;
    }
  }
  const to = Math.min(Date.parse(until ?? "") || Infinity, Date.now());
  const at = until && new Date(to).toISOString();
  const since = new Date(to - spanMs).toISOString();

  // Before the events, so that an instance which ends meanwhile is in one of the two.
  const present = await readSlice<AlertInstance>(
    api,
    clusterPath(cluster, "instances"),
    { fired: true, limit: MOST_INSTANCES },
    signal,
  );
  const alerts = {
    instances: present.items.filter((each) => !namespace || isInNamespace(each, namespace)),
    hasMoreInstances: !!present.next,
  };

  // A page that stays open starts afresh now and then, and so lets go of what has left the view.
  if (last?.position && last.events < 2 * MOST_EVENTS) {
    const page = await eventsWith({ after: last.position, since, limit: MOST_EVENTS }).catch(ignoring("Expired"));
    for (const event of page?.items ?? []) add(last, event);
    if (page && !page.more)
      return {
        ...last,
        ...alerts,
        to,
        gaps: page.gaps ?? [],
        position: page.next,
        events: last.events + page.items.length,
      };
  }

  const { sequence } = (await api.json<KnownCluster>("GET", clusterPath(cluster), { signal })).status;
  // From the log's end, the time may begin before the history does.
  const { gaps = [] } = await eventsWith({ after: sequence, since, until: at, limit: 1 });
  const timeline: Timeline = {
    tracks: new Map(),
    steps: new Map(),
    ...alerts,
    to,
    begins: new Map(),
    gaps,
    cutAt: undefined,
    hasMoreObjects: false,
    position: until ? undefined : sequence,
    events: 0,
  };

  const synced = drawn.filter(({ status }) => status.synced);
  const lists = synced.map(async ({ name, status }) => {
    const fieldSelector = status.members && NOISE.map((kind) => `kind!=${kind}`).join();
    const path = clusterPath(cluster, "watches", name, "objects");
    const begin = (error: unknown): undefined => {
      // A watch that has yet to list the namespace holds up no other.
      if (!hasCode(error, "Expired", "Unavailable", "Restoring")) throw error;
      timeline.begins.set(name, Date.parse(error.oldest ?? "") || to);
    };
    const read = (query: { at: string | undefined; limit: number }) =>
      readSlice<KubeObject>(api, path, { namespace, fieldSelector, ...query }, signal).catch(begin);
    await read({ at: since, limit: 1 });
    return { name, page: await read({ at, limit: MOST_OBJECTS }) };
  });
  for (const { name, page } of await Promise.all(lists)) {
    for (const object of page?.items ?? []) trackOf(timeline.tracks, watchOfObject(watches, name, object), object);
    timeline.hasMoreObjects ||= !!page?.next;
  }

  if (until) for await (const event of lateChanges(pagesWith, gaps, to, watches)) add(timeline, event);
  // An alert that fired throughout a past time shows only in the event that ended it.
  const later = { watch: undefined, since: at, limit: MOST_EVENTS };
  if (until) for await (const { items } of pagesWith(later)) for (const event of items) add(timeline, event);

  const originalOf = copyFinder();
  for await (const { items, more } of pagesWith({ order: "desc", until: at })) {
    const inView = items.filter(({ time }) => Date.parse(time) >= to - spanMs);
    for (const event of inView) add(timeline, event);
    timeline.events += inView.filter((event) => !originalOf(event)).length;
    if (!more || inView.length < items.length) break;
    if (timeline.events >= MOST_EVENTS) return { ...timeline, cutAt: Date.parse(inView.at(-1)?.time ?? "") };
  }
  return timeline;
}
