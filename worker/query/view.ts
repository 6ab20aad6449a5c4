import { ALWAYS, isAfter, type Moment, type Name, type Point, pointAt, tooEarly } from "../log/index.ts";
import type { Era, Freshness, QueryContext, WatchInfo } from "./context.ts";

/** One watch's cache, now or at a moment. */
export interface View {
  watch: WatchInfo;
  /** Absent for now. */
  at?: Point;
  settings: Era["settings"];
  freshness: Freshness;
  /** Whether it has a full list of a namespace under those settings. Empty means all namespaces. */
  covers(namespace: string): boolean;
  get(name: Name): string | undefined;
}

export function viewNow(watch: WatchInfo): View {
  const { phase, lastContactAt } = watch.status;
  return {
    watch,
    settings: watch.record.settings,
    freshness: { phase, lastContactAt },
    covers: (namespace) => watch.covers(namespace),
    get: (name) => watch.objects.get(name),
  };
}

export function isCovered({ covered }: Era, namespace: string): boolean {
  return covered.includes("") || covered.includes(namespace);
}

/** Refuses a moment that is not known exactly, or at which the watch was not set as `isFit` needs. */
export function viewAt(
  context: QueryContext,
  watch: WatchInfo,
  moment: Moment,
  isFit: (era: Era) => boolean,
  /** The time that a sequence stands for, where that is known. By default, that of its last row. */
  knownTime?: number,
): View {
  const { log, platform } = context;
  const { timeline, record, objects } = watch;
  const now = Math.floor(platform.clock.now());
  const { seq, time } = pointAt(log, moment, timeline.eras[0] ?? { seq: log.head + 1, time: now + 1 }, now);
  const era = timeline.eraAt(moment);
  if (!era || !isFit(era)) {
    const next = timeline.eras.find((each) => isAfter(each, moment) && isFit(each)) ?? timeline.eras.find(isFit);
    throw tooEarly(log, `watch "${record.name}" did not hold all of this at that moment`, next ?? ALWAYS);
  }
  const at = { seq: Math.max(seq, era.seq), time: knownTime ?? Math.max(time, era.time) };
  const contactAt = timeline.outageAt(at.time);
  const lastContactAt = contactAt === undefined ? null : new Date(contactAt).toISOString();
  return {
    watch,
    at,
    settings: era.settings,
    freshness: { phase: lastContactAt ? "retrying" : "live", lastContactAt },
    covers: (namespace) => isCovered(era, namespace),
    get: (name) => objects.getAt(at.seq, name),
  };
}
