import type { Activity, Parts } from "../../../../src/api/index.ts";
import { api } from "../api/api.ts";
import { type Loading, useLoad } from "./use-query.ts";

export interface ClusterState extends Parts {
  cluster: string;
  activity: Activity[];
}

/** Everything that a cluster's views show, kept fresh. */
export function useClusterState(cluster: string | undefined): Loading<ClusterState> {
  return useLoad(cluster, async (signal) => {
    const name = cluster ?? "";
    const [parts, activity] = await Promise.all([api.parts(name, signal), api.list(name, "activity", signal)]);
    return { cluster: name, ...parts, activity };
  });
}
