import { Refusal } from "../base/refusal.ts";
import { ALWAYS, isAfter, type Moment, type Name, type Point, pointAt, tooEarly } from "../log/index.ts";
import type { Era, Freshness, Namespaces, QueryContext, WatchInfo } from "./context.ts";
import { gapsAt } from "./gaps.ts";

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

export function viewNow(watch: WatchInfo, namespaces: Namespaces): View {
  const { phase, lastContactAt } = watch.freshnessIn(namespaces);
  return {
    watch,
    settings: { ...watch.record.settings, namespaces: watch.namespaces },
    freshness: { phase, lastContactAt },
    covers: (namespace) => watch.covers(namespace),
    get: (name) => watch.objects.get(name),
  };
}

/** An era with a selector is known to have had only the namespaces that the watch has held ever since. */
export function settingsOf({ settings }: Era, watch: WatchInfo): Era["settings"] {
  if (!settings.namespaceSelector) return settings;
  return {
    ...settings,
    namespaces: watch.namespaces?.filter((namespace) => watch.coverage.heldSince(namespace)) ?? [],
  };
}

export function isCovered({ covered }: Era, namespace: string): boolean {
  return covered.includes("") || covered.includes(namespace);
}

interface Needs {
  isFit(era: Era): boolean;
  /** The one that is asked for by name. */
  namespace?: string | undefined;
  /** The time that a sequence stands for, where that is known. By default, that of its last row. */
  knownTime?: number | undefined;
}

/** Refuses a moment that is not known exactly, or at which the watch did not hold what is needed. */
export function viewAt(
  context: QueryContext,
  watch: WatchInfo,
  moment: Moment,
  { isFit, namespace, knownTime }: Needs,
): View {
  const { log, platform } = context;
  const { coverage, record, objects } = watch;
  const now = Math.floor(platform.clock.now());
  const { seq, time } = pointAt(log, moment, coverage.eras[0] ?? { seq: log.head + 1, time: now + 1 }, now);
  const era = coverage.eraAt(moment);
  const lacking = `watch "${record.name}" did not hold all of this at that moment`;
  if (!era || !isFit(era)) {
    const next = coverage.eras.find((each) => isAfter(each, moment) && isFit(each)) ?? coverage.eras.find(isFit);
    throw tooEarly(log, lacking, next ?? ALWAYS);
  }
  const since = (namespace && era.settings.namespaceSelector && watch.coverage.heldSince(namespace)) || era;
  if (isAfter(since, moment)) throw tooEarly(log, lacking, since);
  const at = { seq: Math.max(seq, era.seq, since.seq), time: knownTime ?? Math.max(time, era.time, since.time) };
  const contactAt = coverage.outageAt(at.time);
  const lastContactAt = contactAt === undefined ? null : new Date(contactAt).toISOString();
  const gaps = gapsAt(context, watch, at.time, namespace);
  return {
    watch,
    at,
    settings: settingsOf(era, watch),
    freshness: { phase: lastContactAt ? "retrying" : "live", lastContactAt, gaps },
    covers: (namespace) => isCovered(era, namespace),
    get: (name) => objects.getAt(at.seq, name),
  };
}

/**
 * Opens something at a moment. A refusal names the `oldest` moment that gets past its own objection, and another may
 * stand behind that. So this tries the remedy, and gives the refusal whose remedy works.
 */
export function openAt<T>(moment: Moment, open: (moment: Moment) => T): T {
  let refusal: Refusal | undefined;
  for (let at = moment; ; ) {
    try {
      const opened = open(at);
      if (!refusal) return opened;
      break;
    } catch (error) {
      const time = error instanceof Refusal ? oldestOf(error) : Number.NaN;
      if (!refusal && !time) throw error;
      if (!(time > (refusal ? oldestOf(refusal) : 0))) break;
      refusal = error as Refusal;
      at = { time };
    }
  }
  throw refusal;
}

function oldestOf({ details }: Refusal): number {
  return Date.parse(details.oldest ?? "");
}

/**
 * Whether an era can answer for a `namespace` that is named, or else for the `visible` ones. For one that the watch took
 * in later, or that its first list still lacked, an empty answer would look complete.
 */
export function holdsAll(watch: WatchInfo, namespace: string | undefined, visible: Namespaces): (era: Era) => boolean {
  return (era) => {
    if (namespace && watch.covers(namespace)) return isCovered(era, namespace);
    const wanted = era.settings.namespaces?.filter((each) => visible?.includes(each) ?? true) ?? [""];
    return !era.isPartial || wanted.every((each) => isCovered(era, each));
  };
}
