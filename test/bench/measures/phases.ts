import { strictEqual } from "node:assert";
import { SHARDS } from "../rig/pod.ts";
import type { Cluster } from "../run.ts";
import type { Registered } from "../subjects/worker.ts";
import { now, timed } from "../timing.ts";

export const LARGE_CLUSTER = 150_000;

/** Each phase checks its result, and gives its time. */
type Phase = [string, () => Promise<number>];

export function listPhases(registered: Registered, pods: number): Phase[] {
  const listing = (list: () => Promise<number>) => async () => {
    const ms = await list();
    strictEqual((await registered.status("/watches/pods")).objects, pods);
    return ms;
  };
  return [
    ["sync", listing(registered.sync)],
    ["relist", listing(registered.relist)],
  ];
}

/** The work that touches every pod, in order. */
export function phasesOf(registered: Registered, cluster: Cluster, pods: number): Phase[] {
  const query = async () => {
    let found = 0;
    for await (const _ of registered.objects("labelSelector=shard%3Ds00")) found++;
    strictEqual(found, Math.ceil(pods / SHARDS));
  };
  const deliver = async () => {
    const start = now();
    await registered.addWebhook({ existing: true, batch: 100 });
    const end = await cluster.delivered({ existing: true });
    await registered.acknowledged();
    return end - start;
  };
  return [...listPhases(registered, pods), ["selector query", () => timed(query)], ["full delivery", deliver]];
}
