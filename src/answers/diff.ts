/** What differs, between two moments of one cluster or between two clusters. */
import type { Api, Diff, Manifests, Query } from "../api/index.ts";
import { describeFields, fieldsBetween, labelOf } from "../display/causes.ts";
import type { Disclosure } from "../display/disclosure.ts";
import { type TimeFormat, VERBS } from "../display/events.ts";
import { equal, isRecord } from "../kube/json.ts";
import { describeLacks, surveyPages } from "./survey.ts";

export type Difference = Diff["items"][number];

interface Side {
  cluster: string;
  items: Map<string, Manifests["items"][number]>;
  last: Manifests | undefined;
}

/** Both clusters' manifests are in memory at once. */
const MOST_CHARACTERS = 16_000_000;
/** Each cluster has its own. */
const OWN_KINDS = ["Node", "PersistentVolume", "CertificateSigningRequest"];
const OWN_FIELDS = new Set(["caBundle", "kubectl.kubernetes.io/restartedAt", "kubernetes.io/change-cause"]);

export function verbOfDifference({ type, unmatched }: Difference): string {
  return unmatched ? VERBS.unmatched : type === "recreated" ? "deleted, and made again" : type;
}

/** With `clusters`, the first stands for the earlier moment. */
export function describeDifference(item: Difference, clusters?: string[]): string[] {
  const [first, second] = clusters ?? [];
  const differs = `differs (${first} → ${second})`;
  const between = { added: `only in ${second}`, deleted: `only in ${first}`, updated: differs, recreated: differs };
  const heading = `${labelOf(item.object)}  ${clusters ? between[item.type] : verbOfDifference(item)}`;
  return [heading, ...describeFields(item).map((field) => `    ${field}`)];
}

/** Compares two clusters' manifests, which already lack what a server fills in. */
export async function compareClusters(
  api: Api,
  clusters: string[],
  query: Query & { namespace?: string | undefined; resource?: string | undefined },
  { disclosure, time }: { disclosure: Disclosure; time: TimeFormat },
): Promise<{ items: Difference[]; lacks: string[] }> {
  const sides = await Promise.all(clusters.map((cluster) => readSide(api, cluster, query)));
  const [a, b] = sides as [Side, Side];
  const hasKind = ({ last }: Side, resource: string): boolean => last?.resources.includes(resource) ?? false;
  const partial = new Set<string>();
  const all = [...new Map([...a.items, ...b.items])].sort(([one], [other]) => (one < other ? -1 : 1));
  const items = all.flatMap(([key, { object, resource }]): Difference[] => {
    const isOwn = !query.resource && OWN_KINDS.includes(object.kind);
    if (isOwn || !hasKind(a, resource) || !hasKind(b, resource)) return [];
    const [was, is] = [a.items.get(key), b.items.get(key)];
    if (!was || !is) return [{ object, type: is ? "added" : "deleted", changes: [] }];
    if (was.partial || is.partial) partial.add(resource);
    const [before, after] = [comparable(was.manifest), comparable(is.manifest)];
    return equal(before, after)
      ? []
      : [{ object, type: "updated", ...fieldsBetween(before, after, undefined, disclosure) }];
  });
  const lacks = sides.flatMap((side) => {
    const missing = (side === a ? b : a).last?.resources.filter((resource) => !hasKind(side, resource)) ?? [];
    const own = side.last ? describeLacks(side.last, time, query.namespace) : [];
    if (missing.length > 0) own.push(`these are not recorded, and so not compared: ${missing.join(", ")}.`);
    return own.map((lack) => `in cluster ${side.cluster}: ${lack}`);
  });
  if (partial.size > 0)
    lacks.push(`only what is recorded of ${[...partial].join(", ")} is compared, which is not all.`);
  return { items, lacks };
}

async function readSide(api: Api, cluster: string, query: Query): Promise<Side> {
  const side: Side = { cluster, items: new Map(), last: undefined };
  let size = 0;
  try {
    for await (const page of surveyPages<Manifests>(api, cluster, "manifests", query)) {
      side.last = page;
      for (const item of page.items) side.items.set(`${item.resource} ${labelOf(item.object)}`, item);
      size += JSON.stringify(page.items).length;
      if (size > MOST_CHARACTERS) throw new Error("there are over 16 MB to compare. Name a namespace or a resource.");
    }
  } catch (error) {
    (error as Error).message = `in cluster ${cluster}: ${(error as Error).message}`;
    throw error;
  }
  return side;
}

/** A map that held only what is left out goes too. */
function comparable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(comparable);
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(([key]) => !OWN_FIELDS.has(key));
  const isEmptied = fields.length === 0 && Object.keys(value).length > 0;
  return isEmptied ? undefined : Object.fromEntries(fields.map(([key, inner]) => [key, comparable(inner)]));
}
