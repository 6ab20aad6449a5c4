/** What an answer about the past must say of the time that its watches did not see. */

import { setOf } from "../../src/kube/sets.ts";
import { complement, type Stretch, union } from "../base/stretches.ts";
import { isRetired } from "../base/watch-state.ts";
import type { Gap } from "../settings/index.ts";
import type { Followed, QueryContext, WatchInfo } from "./context.ts";

/** Both ends of the time are included. Without `from`, it begins where the first of the watches did. */
export interface Asked {
  from?: number | undefined;
  to: number;
  namespace?: string | undefined;
}

type Unseen = Stretch & { watch: string };

export const MOST_GAPS = { body: 2000, header: 20 };

/** The gaps of some watches and sets. They are not cut to the asked time, unless they have no beginning. */
export function gapsOf(context: QueryContext, entries: Followed[], asked: Asked, most = MOST_GAPS.body): Gap[] {
  const groups = entries.map((entry) => ({ name: entry.record.name, watches: watchesOf(context, entry) }));
  const unseen = namespacesOf(context, asked.namespace).flatMap((namespace) => unseenIn(context, groups, namespace));
  const began = Math.min(context.platform.clock.now(), ...groups.map(({ watches }) => beginningOf(watches)));
  const from = asked.from ?? Math.min(asked.to, Math.max(began, context.log.horizonTime));
  const joined = joinedBy([...unseen, ...named("*", context.log.damaged)], (name) => name);
  return format(joined, { from, to: asked.to }, most);
}

/** The same for one watch at one time. */
export function gapsAt(context: QueryContext, watch: WatchInfo, time: number, namespace: string | undefined): Gap[] {
  const gaps = union(namespacesOf(context, namespace).flatMap((each) => watch.gaps(each)));
  return format(named(watch.record.name, gaps), { from: time, to: time }, MOST_GAPS.header);
}

/** A question that names none is about each that may be seen, or with `undefined`, about whatever was watched. */
function namespacesOf({ share }: QueryContext, namespace: string | undefined): (string | undefined)[] {
  return namespace ? [namespace] : (share.namespaces ?? [undefined]);
}

function unseenIn(
  context: QueryContext,
  groups: { name: string; watches: WatchInfo[] }[],
  namespace: string | undefined,
): Unseen[] {
  const isInScope = ({ record }: WatchInfo): boolean => !namespace || record.resource?.namespaced !== false;
  const hasHeld = ({ coverage }: WatchInfo): boolean => !namespace || coverage.held(namespace).length > 0;
  // A watch of other namespaces has missed nothing of this one, as long as some watch has had it.
  const isWatched = groups.some(({ watches }) => watches.filter(isInScope).some(hasHeld));
  const isConcerned = (watch: WatchInfo): boolean =>
    isInScope(watch) &&
    (!isWatched ||
      !namespace ||
      (watch.overlaps([namespace]) && !watch.record.settings.namespaceSelector) ||
      hasHeld(watch));
  return groups.flatMap(({ name, watches }) => [
    ...watches.filter(isConcerned).flatMap((watch) => named(watch.record.name, watch.gaps(namespace))),
    ...(context.watches.findSet(name) ? named(name, whileEmpty(watches)) : []),
  ]);
}

/** A set's members, with those that it has dropped. */
export function watchesOf({ watches }: QueryContext, { record: { name } }: Followed): WatchInfo[] {
  const all = watches.idsOf([name]).flatMap((id) => watches.byId(id) ?? []);
  return all.filter(({ state }) => state.is !== "deleted");
}

function named(watch: string, stretches: Stretch[]): Unseen[] {
  return stretches.map((stretch) => ({ watch, ...stretch }));
}

/** A set with no member has none that could tell of the time in which it records nothing. */
function whileEmpty(members: WatchInfo[]): Stretch[] {
  if (members.some(({ state }) => !isRetired(state))) return [];
  return complement(members.flatMap(({ coverage }) => coverage.held()).filter(({ to }) => to < Infinity));
}

/** A set has begun once all of its first members have. */
function beginningOf(watches: WatchInfo[]): number {
  const times = watches.flatMap(({ record, coverage }) => (record.isLate ? [] : (coverage.eras[0]?.time ?? [])));
  return times.length > 0 ? Math.max(...times) : Infinity;
}

function format(all: Unseen[], { from, to }: Stretch, most: number): Gap[] {
  const asked = all.filter((gap) => gap.from < to && gap.to > from);
  const text = (time: number): string => new Date(time).toISOString();
  return fewer(asked, most)
    .map((gap) => ({ ...gap, from: gap.from === -Infinity ? from : gap.from }))
    .sort((a, b) => a.from - b.from)
    .map((gap) => ({ watch: gap.watch, from: text(gap.from), to: gap.to < Infinity ? text(gap.to) : null }));
}

function joinedBy(gaps: Unseen[], nameOf: (watch: string) => string): Unseen[] {
  return [...Map.groupBy(gaps, ({ watch }) => nameOf(watch))].flatMap(([name, own]) => named(name, union(own)));
}

/** Too many gaps are joined, and never left out: first those of a set's members, then all watches', then the oldest. */
function fewer(gaps: Unseen[], most: number): Unseen[] {
  let joined = gaps;
  for (const nameOf of [setOf, () => "*"]) {
    if (joined.length <= most) return joined;
    joined = joinedBy(joined, nameOf);
  }
  const [first, last] = [joined[0], joined.at(-most)];
  return first && last ? [{ ...first, to: last.to }, ...joined.slice(joined.length - most + 1)] : joined;
}
