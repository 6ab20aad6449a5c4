import { clusterPath } from "../api/request.ts";
import type { Activity, List, Watch, Webhook } from "../api/types.ts";
import { type Query, useQuery } from "./use-query.ts";

export interface ClusterState {
  cluster: string;
  watches: Watch[];
  webhooks: Webhook[];
  activity: Activity[];
}

/** Everything that a cluster's views show, kept fresh. */
export function useClusterState(cluster: string | undefined): Query<ClusterState> {
  const usePart = <Item>(part: string): Query<List<Item>> =>
    useQuery(cluster && clusterPath(cluster, part), { poll: true });
  const watches = usePart<Watch>("watches");
  const webhooks = usePart<Webhook>("webhooks");
  const activity = usePart<Activity>("activity");
  return {
    data:
      cluster && watches.data && webhooks.data && activity.data
        ? { cluster, watches: watches.data.items, webhooks: webhooks.data.items, activity: activity.data.items }
        : undefined,
    error: watches.error ?? webhooks.error ?? activity.error,
    reload() {
      for (const part of [watches, webhooks, activity]) part.reload();
    },
  };
}
