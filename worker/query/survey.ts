/** A question about many kinds at one moment, as `diff` and `manifests` ask it. */
import { z } from "zod";
import { describeScope, describeWatches } from "../../src/display/events.ts";
import { setOf, spellingsOf } from "../../src/kube/sets.ts";
import { qualifiedName } from "../../src/kube/types.ts";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { Refusal } from "../base/refusal.ts";
import { isRetired } from "../base/watch-state.ts";
import { ALWAYS, formatSequence, type Moment, type Name, type Point, pointAt } from "../log/index.ts";
import { PAGE_BYTES } from "../objects/index.ts";
import type { Diff, Gap } from "../settings/index.ts";
import type { Followed, Namespaces, QueryContext, WatchInfo } from "./context.ts";
import { gapsOf, watchesOf } from "./gaps.ts";
import { requireIntact, requireOwnToken } from "./page.ts";
import { membersOf, viewOfMember } from "./set-page.ts";
import { entriesNamed, namespacesFor, requireComplete, sharedEntries, withoutMembers } from "./share.ts";
import { openAt, type View } from "./view.ts";

export interface SurveyRequest {
  /** Empty for all. */
  watches: string[];
  namespace?: string | undefined;
  limit: number;
  continue?: string | undefined;
}

export interface Survey {
  /** Of one resource, the view that keeps most of each object is first. */
  views: View[];
  entries: Followed[];
  /** The names of the watches that could not answer. */
  refused: Set<string>;
  namespaces: Namespaces;
  point: Point;
  incomplete: Diff["incomplete"];
  gaps: Gap[];
}

/** The time that stands for now; the view and the name that the last page ended with; its watches, and the log's head. */
const surveyToken = z.tuple([z.number(), z.string(), z.string(), z.string(), z.string(), z.number()]);

export const resourceOf = ({ record: { resource } }: WatchInfo): string => (resource ? qualifiedName(resource) : "");

/** All pages take the same time for now. */
export function nowOf({ platform }: QueryContext, request: SurveyRequest): number {
  return request.continue ? decodeToken(request.continue, surveyToken)[0] : Math.floor(platform.clock.now());
}

export function momentOf({ seq, time }: Point): Diff["from"] {
  return { time: new Date(time).toISOString(), sequence: formatSequence(seq) };
}

/** A name may also be that of a resource which a set no longer has, as after its CRD was removed. */
export function entriesEver(context: QueryContext, names: string[]): Followed[] {
  const [name] = names;
  if (!name || context.watches.entries().some(({ record }) => record.name === name))
    return entriesNamed(context, names);
  const former = sharedEntries(context)
    .flatMap((entry) => watchesOf(context, entry))
    .findLast(({ record: { resource } }) => resource && spellingsOf(resource).includes(name));
  return former ? [former] : entriesNamed(context, names);
}

/** A watch that cannot answer for the moment is named. If none can, the question is refused. */
export function surveyAt(
  context: QueryContext,
  { watches, namespace }: Pick<SurveyRequest, "watches" | "namespace">,
  moment: Moment,
): Survey {
  const namespaces = namespacesFor(context, namespace);
  const entries = withoutMembers(entriesEver(context, watches));
  const refusals = new Map<string, Refusal>();
  const attempt = <T>({ record }: Followed, open: () => T): T[] => {
    try {
      return [open()];
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusals.set(record.name, error);
      return [];
    }
  };
  const found = entries.flatMap((entry) => {
    const members = membersOf(context, entry, namespaces, moment);
    // A set that has yet to find its kinds.
    if (watchesOf(context, entry).length === 0) attempt(entry, () => requireComplete(context, entry, namespaces));
    return members.flatMap((watch) =>
      attempt(watch, () => {
        if (!isRetired(watch.state)) requireComplete(context, watch, namespaces);
        return openAt(moment, (at) => viewOfMember(context, watch, { namespace, namespaces }, at));
      }),
    );
  });
  const views = found.filter((view) => namespaces?.some((each) => view.covers(each)) ?? true);
  if (views.length === 0) {
    const what = namespace ? `anything in the namespace ${JSON.stringify(namespace)}` : "anything";
    const none = watches.length > 0 ? `${watches.join(", ")} did not hold` : "no watch held";
    throw refusals.values().next().value ?? new Refusal("missing", `${none} ${what} at that moment.`);
  }
  const point = pointAt(context.log, moment, ALWAYS, Math.floor(context.platform.clock.now()));
  const narrow = views.flatMap(({ watch: { record }, settings: { labelSelector, fieldSelector } }) => {
    const detail = describeScope({ name: record.name, labelSelector, fieldSelector });
    return detail ? { watch: record.name, detail } : [];
  });
  // The members of a set are mostly refused for one reason.
  const refused = [...Map.groupBy(refusals, ([name]) => setOf(name))].map(([watch, own]) => ({
    watch,
    detail: `Nothing is known of ${describeWatches(own.map(([name]) => name))}: ${own[0]?.[1].message}`,
  }));
  return {
    views: views.sort((a, b) => lossOf(a) - lossOf(b)),
    entries,
    refused: new Set(refusals.keys()),
    namespaces,
    point,
    incomplete: [...refused, ...narrow],
    gaps: gapsOf(context, entries, { from: point.time, to: point.time, namespace }),
  };
}

function lossOf({ settings }: View): number {
  return settings.metadataOnly ? 1000 : settings.drop.length;
}

/** Gives a test of whether an earlier view has the same object, so that it is given only once. */
export function repeatTest(views: View[], view: View): (name: Name) => boolean {
  const earlier = views
    .slice(0, views.indexOf(view))
    .filter(({ watch }) => resourceOf(watch) === resourceOf(view.watch));
  return (name) => earlier.some((other) => other.get(name) !== undefined);
}

export interface Source<Item> {
  watch: WatchInfo;
  /** The sources are read in the order of this. */
  rank: string;
  read(after: Name | undefined): AsyncIterable<[Name, Item]> | Iterable<[Name, Item]>;
}

/** One page of the items of several watches. */
export async function pageOver<Item>(
  context: QueryContext,
  sources: Source<Item>[],
  request: SurveyRequest,
  now: number,
): Promise<{ items: Item[]; metadata: { continue?: string } }> {
  const { log } = context;
  const identity = `${log.id}-${sources.length}-${sources.reduce((sum, { watch }) => sum + watch.record.id, 0)}`;
  const [, first = "", namespace = "", name = "", from = identity, head = log.head] = request.continue
    ? decodeToken(request.continue, surveyToken)
    : [];
  // Without a watch that has gone since the first page, the rest would look complete.
  requireOwnToken(log, from === identity, head);
  const items: Item[] = [];
  let bytes = 0;
  for (const { watch, rank, read } of sources.toSorted((a, b) => (a.rank < b.rank ? -1 : 1))) {
    if (rank < first) continue;
    const { settings } = watch.record;
    let token: string | undefined;
    for await (const [last, item] of read(rank === first ? { namespace, name } : undefined)) {
      items.push(item);
      bytes += JSON.stringify(item).length;
      if (items.length < request.limit && bytes < PAGE_BYTES) continue;
      token = encodeToken([now, rank, last.namespace, last.name, identity, head]);
      break;
    }
    requireIntact(context, watch, settings);
    if (token) return { items, metadata: { continue: token } };
  }
  return { items, metadata: {} };
}
