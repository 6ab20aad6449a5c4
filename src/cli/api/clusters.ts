import { isMember } from "../../kube/sets.ts";
import { type Api, clusterPath, hasStatus } from "./client.ts";
import type { AlertView, ClusterView, WatchView, WebhookView } from "./types.ts";

export interface Overview extends ClusterView {
  watches: WatchView[];
  alerts: AlertView[];
  webhooks: WebhookView[];
}

export const NO_CLUSTERS =
  'Watchpost has no cluster yet. Add one with "watchpost connect", "watchpost apply" or "watchpost serve --kubeconfig".';

export const didNotAnswer = (cluster: string): string => `cluster ${cluster} did not answer. Try again.`;

const names = (items: { name: string }[]): string => items.map(({ name }) => name).join(", ");

export const listClusters = (api: Api): Promise<ClusterView[]> => api.list("/v1/clusters");

/** The named cluster, or all of them. */
export async function selectClusters(api: Api, name: string | undefined): Promise<ClusterView[]> {
  const all = await listClusters(api);
  if (name === undefined) return all;
  const named = all.filter((cluster) => cluster.name === name);
  if (named.length > 0) return named;
  throw new Error(all.length > 0 ? `there is no cluster "${name}". The clusters: ${names(all)}.` : NO_CLUSTERS);
}

/** The named cluster, or the only one. */
export async function selectCluster(api: Api, name: string | undefined): Promise<ClusterView> {
  const clusters = await selectClusters(api, name);
  if (clusters.length > 1) throw new Error(`choose a cluster with --cluster or WATCHPOST_CLUSTER: ${names(clusters)}.`);
  if (!clusters[0]) throw new Error(NO_CLUSTERS);
  return clusters[0];
}

export async function overview(api: Api, cluster: ClusterView): Promise<Overview> {
  if (cluster.status.phase === "unknown") return { ...cluster, watches: [], alerts: [], webhooks: [] };
  const [watches, alerts, webhooks] = await Promise.all([
    api.list<WatchView>(clusterPath(cluster.name, "watches")),
    // An older Worker has none.
    api
      .list<AlertView>(clusterPath(cluster.name, "alerts"))
      .catch((error) => (hasStatus(error, 404) ? [] : Promise.reject(error))),
    api.list<WebhookView>(clusterPath(cluster.name, "webhooks")),
  ]);
  return { ...cluster, watches, alerts, webhooks };
}

/** A set stands for its members, but for those that have an error. */
export function folded(watches: WatchView[]): WatchView[] {
  const members = new Set(watches.flatMap(({ status }) => status.members ?? []));
  return watches.filter(({ name, status }) => !members.has(name) || status.lastError);
}

/** Works on a few clusters at a time, and keeps their order. */
export async function eachCluster<In, Out>(clusters: In[], work: (cluster: In) => Promise<Out>): Promise<Out[]> {
  const queue = clusters.entries();
  const results: Out[] = [];
  const run = async (): Promise<void> => {
    for (const [index, cluster] of queue) results[index] = await work(cluster);
  };
  await Promise.all(Array.from({ length: 8 }, run));
  return results;
}

function requireItem<Item extends { name: string }>(
  cluster: string,
  items: Item[],
  nouns: string[],
  name: string,
  listed = items,
): Item {
  const item = items.find((candidate) => candidate.name === name.toLowerCase());
  if (item) return item;
  const remedy = items.length > 0 ? `Its ${nouns[1]}: ${names(listed)}.` : 'Add one with "watchpost apply".';
  throw new Error(`cluster "${cluster}" has no ${nouns[0]} "${name}". ${remedy}`);
}

export function requireWatch({ name: cluster, watches }: Overview, name: string): WatchView {
  return requireItem(cluster, watches, ["watch", "watches"], name, isMember(name) ? watches : folded(watches));
}

export function requireAlert({ name: cluster, alerts }: Overview, name: string): AlertView {
  return requireItem(cluster, alerts, ["alert", "alerts"], name);
}

export function requireWebhook({ name: cluster, webhooks }: Overview, name: string): WebhookView {
  return requireItem(cluster, webhooks, ["webhook", "webhooks"], name);
}
