import pLimit from "p-limit";
import {
  type Api,
  type Cluster,
  ignoring,
  type Parts,
  type Silence,
  type Token,
  type Watch,
  watchesHolding,
} from "../../api/index.ts";
import { isMember } from "../../kube/sets.ts";

export type Overview = Cluster & Parts & { silences: Silence[] };

export const NO_CLUSTERS =
  'Watchpost has no cluster yet. Add one with "watchpost connect", "watchpost apply" or "watchpost serve --kubeconfig".';

export const didNotAnswer = (cluster: string): string => `cluster ${cluster} did not answer. Try again.`;

const NOUNS = { watches: "watch", alerts: "alert", webhooks: "webhook" };
const names = (items: { name: string }[]): string => items.map(({ name }) => name).join(", ");

/** Only the full token sees any. */
export const visibleTokens = async (api: Api): Promise<Token[]> =>
  (await api.tokens().catch(ignoring("Forbidden"))) ?? [];

/** The named cluster, or all of them. */
export async function selectClusters(api: Api, name: string | undefined): Promise<Cluster[]> {
  const all = await api.clusters();
  if (name === undefined) return all;
  const named = all.filter((cluster) => cluster.name === name);
  if (named.length > 0) return named;
  throw new Error(all.length > 0 ? `there is no cluster "${name}". The clusters: ${names(all)}.` : NO_CLUSTERS);
}

/** The named cluster, or the only one. */
export async function selectCluster(api: Api, name: string | undefined): Promise<Cluster> {
  const clusters = await selectClusters(api, name);
  if (clusters.length > 1) throw new Error(`choose a cluster with --cluster or WATCHPOST_CLUSTER: ${names(clusters)}.`);
  if (!clusters[0]) throw new Error(NO_CLUSTERS);
  return clusters[0];
}

export async function overview(api: Api, cluster: Cluster): Promise<Overview> {
  if (cluster.status.phase === "unknown") return { ...cluster, watches: [], alerts: [], webhooks: [], silences: [] };
  // A token with a share sees no silences.
  const silences = api.list(cluster.name, "silences").catch(ignoring("Forbidden"));
  const [parts, seen = []] = await Promise.all([api.parts(cluster.name), silences]);
  return { ...cluster, ...parts, silences: seen };
}

/** The named cluster or the only one, with its parts. */
export async function selectOverview(api: Api, name: string | undefined): Promise<Overview> {
  return overview(api, await selectCluster(api, name));
}

/** The named cluster or all of them, with their parts. */
export async function selectOverviews(api: Api, name: string | undefined): Promise<Overview[]> {
  return eachCluster(await selectClusters(api, name), (cluster) => overview(api, cluster));
}

/** A set stands for its members, but for those that have an error. */
export function folded(watches: Watch[]): Watch[] {
  const members = new Set(watches.flatMap(({ status }) => status.members ?? []));
  return watches.filter(({ name, status }) => !members.has(name) || status.lastError);
}

/** Works on a few clusters at a time, and keeps their order. */
export function eachCluster<In, Out>(clusters: In[], work: (cluster: In) => Promise<Out>): Promise<Out[]> {
  return pLimit(8).map(clusters, work);
}

/** A watch may be named by a resource that it holds. */
export function requirePart<Section extends keyof Parts>(
  cluster: Overview,
  section: Section,
  name: string,
): Parts[Section][number] {
  const items: Parts[Section][number][] = cluster[section];
  const named = (wanted: string | undefined): Parts[Section][number] | undefined =>
    items.find((each) => each.name === wanted);
  const holders = section === "watches" ? watchesHolding(cluster.watches, name) : [];
  if (holders.length > 1 && !named(name.toLowerCase()))
    throw new Error(`several watches each hold some ${name}: ${holders.join(", ")}. Name one.`);
  const item = named(name.toLowerCase()) ?? named(holders[0]);
  if (item) return item;
  const listed = section === "watches" && !isMember(name) ? folded(cluster.watches) : items;
  const remedy = items.length > 0 ? `Its ${section}: ${names(listed)}.` : 'Add one with "watchpost apply".';
  const skipped = section === "watches" ? cluster.watches.flatMap(({ status }) => status.skipped ?? []) : [];
  const why = skipped.find(({ resource }) => `${resource}.`.startsWith(`${name}.`));
  const advice = why ? `That kind is skipped: ${why.message}` : remedy;
  throw new Error(`cluster "${cluster.name}" has no ${NOUNS[section]} "${name}". ${advice}`);
}
