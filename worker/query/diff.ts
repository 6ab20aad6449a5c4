import { fieldsBetween } from "../../src/display/causes.ts";
import { canBeDecided, decidedForm, isMade } from "../../src/display/decided.ts";
import { equal, parseExact } from "../../src/kube/json.ts";
import { setOf } from "../../src/kube/sets.ts";
import { type KubeObject, uidOf } from "../../src/kube/types.ts";
import { Refusal } from "../base/refusal.ts";
import { isGone, type Moment, type Name, type Row } from "../log/index.ts";
import type { Versions } from "../objects/index.ts";
import { identityOf } from "../relations/index.ts";
import type { Diff } from "../settings/index.ts";
import type { QueryContext, WatchInfo } from "./context.ts";
import {
  momentOf,
  nowOf,
  pageOver,
  resourceOf,
  type Source,
  type Survey,
  type SurveyRequest,
  surveyAt,
} from "./survey.ts";
import type { View } from "./view.ts";

export interface DiffRequest extends SurveyRequest {
  from: Moment;
  to?: Moment | undefined;
  masked?: boolean | undefined;
}

type Item = Diff["items"][number];

/** One watch at the two moments. A set's member may have been there at only one. */
interface Pair {
  watch: WatchInfo;
  before: View | undefined;
  after: View | undefined;
}

export async function diffOf(context: QueryContext, request: DiffRequest): Promise<Diff> {
  const now = nowOf(context, request);
  if ((request.from.time ?? 0) > now) throw Refusal.ofField("from", "is in the future");
  // A time to come stands for now.
  const end = request.to && (request.to.time ?? 0) < now ? request.to : { time: now };
  const [from, to] = [surveyAt(context, request, request.from), surveyAt(context, request, end)];
  if (from.point.seq > to.point.seq || (request.from.time ?? 0) > (end.time ?? Infinity)) {
    throw Refusal.ofField("to", "is before from. Swap them");
  }
  const { pairs, reshaped } = pairUp(from, to, request.watches);
  let made = 0;
  const sources = pairs.map(({ watch, before, after }, index): Source<Item> => {
    const wider = pairs
      .slice(0, index)
      .filter(
        (other) => other.watch.record.name !== watch.record.name && resourceOf(other.watch) === resourceOf(watch),
      );
    const isGiven = (name: Name): boolean =>
      wider.every((other) => !other.before?.get(name) && !other.after?.get(name));
    const [start, stop] = [before?.at?.seq ?? from.point.seq, after?.at?.seq ?? to.point.seq];
    return {
      watch,
      rank: `${watch.record.resource?.kind} ${watch.record.id}`,
      async *read(last) {
        for await (const versions of watch.objects.between(start, stop, { namespaces: to.namespaces, after: last })) {
          const { name } = versions;
          const { item, object } = compare(versions, request.masked) ?? {};
          if (!item || !object) continue;
          if (isMade(object) && !request.watches.includes(watch.record.name)) made++;
          else if (isGiven(name)) yield* checked(item, watch, name, start, stop);
        }
      },
    };
  });
  const page = await pageOver(context, sources, request, now);
  return {
    ...page,
    from: momentOf(from.point),
    to: momentOf(to.point),
    resources: [...new Set(pairs.map(({ watch }) => resourceOf(watch)))].sort(),
    made,
    incomplete: distinct([
      ...from.incomplete,
      ...to.incomplete,
      ...reshaped,
      ...(request.namespace ? [] : pairs.flatMap(rescoped)),
    ]),
    gaps: distinct([...from.gaps, ...to.gaps]),
  };
}

function distinct<T>(all: T[]): T[] {
  return [...new Map(all.map((each) => [JSON.stringify(each), each])).values()];
}

/** Where a watch stored its objects in another form at each moment, every one of them would seem to have changed. */
function pairUp(from: Survey, to: Survey, named: string[]): { pairs: Pair[]; reshaped: Diff["incomplete"] } {
  const viewOf = ({ views }: Survey, watch: WatchInfo): View | undefined => views.find((view) => view.watch === watch);
  const isRefused = ({ record: { name } }: WatchInfo): boolean => from.refused.has(name) || to.refused.has(name);
  const isAsked = ({ record: { name, resource } }: WatchInfo): boolean =>
    named.includes(name) || canBeDecided(resource?.kind ?? "", resource?.group ?? "");
  const all = [...new Set([...from.views, ...to.views].map(({ watch }) => watch))]
    .filter((watch) => isAsked(watch) && !isRefused(watch))
    .map((watch) => ({ watch, before: viewOf(from, watch), after: viewOf(to, watch) }));
  const formOf = ({ watch, at, settings }: View): unknown[] => [
    settings.drop,
    settings.metadataOnly,
    at && watch.coverage.eraAt({ seq: at.seq })?.version,
  ];
  const isAlike = ({ before, after }: Pair): boolean => !before || !after || equal(formOf(before), formOf(after));
  return {
    pairs: all.filter(isAlike).sort((a, b) => narrownessOf(a) - narrownessOf(b)),
    reshaped: all
      .filter((pair) => !isAlike(pair))
      .map(({ watch: { record } }) => ({
        watch: record.name,
        detail: `The watch ${record.name} is not compared, since its drop, metadataOnly or API version changed in between.`,
      })),
  };
}

/** Of the watches that have an object, the one that knows most about it tells what became of it. */
function narrownessOf({ before, after }: Pair): number {
  const all = [before, after].flatMap((view) => view?.settings ?? []);
  const selects = all.some(({ labelSelector, fieldSelector }) => labelSelector || fieldSelector);
  return 2 * Number(all.some(({ metadataOnly }) => metadataOnly)) + Number(selects);
}

/** An object that a watch held at only one of the moments cannot be compared. With a namespace, the gaps say so. */
function rescoped({ watch: { record, coverage, namespaces = [] }, before, after }: Pair): Diff["incomplete"] {
  if (!before?.at || !after?.at) return [];
  const { seq, time } = before.at;
  const hasJoined = namespaces.some((namespace) => (coverage.heldSince(namespace)?.seq ?? 0) > seq);
  if (equal(before.settings, after.settings) && !hasJoined && coverage.leftSince(time).length === 0) return [];
  const detail = `The scope of the watch ${setOf(record.name)} changed, so only what it held at both moments is compared.`;
  return [{ watch: setOf(record.name), detail }];
}

function compare({ was, is }: Versions, masked = false): { item: Item; object: KubeObject } | undefined {
  if (was === is) return undefined;
  const [old, now] = [was, is].map((body) => (body === undefined ? undefined : (parseExact(body) as KubeObject)));
  const object = now ?? old ?? {};
  const item: Item = { object: identityOf(object), type: old ? "deleted" : "added", changes: [] };
  if (!old || !now) return { item, object };
  const [before, after] = [decidedForm(old), decidedForm(now)];
  const type = uidOf(old) === uidOf(now) ? "updated" : "recreated";
  if (type === "updated" && equal(before, after)) return undefined;
  return { item: { ...item, type, ...fieldsBetween(before, after, undefined, masked ? "masked" : "all") }, object };
}

/** An object that entered or left the watch's scope was neither added nor deleted. Only its rows can tell. */
function* checked(item: Item, watch: WatchInfo, name: Name, start: number, stop: number): Generator<[Name, Item]> {
  const isSteady = watch.coverage.eras.every(
    ({ seq, settings }) =>
      seq <= start && !settings.labelSelector && !settings.fieldSelector && !settings.namespaceSelector,
  );
  let last: Row | undefined;
  let first: Row | undefined;
  for (const row of isSteady || item.type === "updated" ? [] : watch.objects.versions(name, stop)) {
    if (row.seq <= start) break;
    last ??= row;
    first = row;
    if (item.type !== "added") break;
  }
  if (item.type === "added" && first && first.type !== "added") return;
  if (item.type === "deleted" && last?.cause === "scope") return;
  const isDoubtful = item.type === "deleted" && last && !isGone(last);
  yield [name, isDoubtful ? { ...item, unmatched: true } : item];
}
