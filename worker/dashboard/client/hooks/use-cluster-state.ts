import { clusterPath, request } from "../api/request.ts";
import type { Activity, Alert, List, Watch, Webhook } from "../api/types.ts";
import { type Query, useLoad } from "./use-query.ts";

export interface ClusterState {
  cluster: string;
  watches: Watch[];
  alerts: Alert[];
  webhooks: Webhook[];
  activity: Activity[];
}

/** Everything that a cluster's views show, kept fresh. */
export function useClusterState(cluster: string | undefined): Query<ClusterState> {
  return useLoad(cluster, async (signal) => {
    const parts = ["watches", "alerts", "webhooks", "activity"].map(async (part) => {
      const { items } = await request<List<unknown>>("GET", clusterPath(cluster ?? "", part), { signal });
      return [part, items];
    });
    return { cluster, ...Object.fromEntries(await Promise.all(parts)) };
  });
}
