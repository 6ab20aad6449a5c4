import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Deployment } from "@kubernetes/client-node";
import pLimit from "p-limit";
import { type Cluster, startCluster } from "../cluster/index.ts";
import { startNodes } from "./nodes.ts";
import { startRecording } from "./recording.ts";
import { deployment, NAMESPACES } from "./workloads.ts";

export { COLLECTIONS } from "./recording.ts";

/** This many give about 11,000 events. */
export const DEPLOYMENTS = 46;
const RELEASES = 3;
const AT_ONCE = 8;
const PATIENCE_MS = 300_000;
const QUIET_MS = 2000;

async function until(what: string, holds: () => boolean | Promise<boolean>) {
  for (const deadline = Date.now() + PATIENCE_MS; !(await holds()); await sleep(250)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
  }
}

/** Creates or changes a Deployment as Helm would, and waits until all its pods are new and ready. */
async function rollOut({ request }: Cluster, index: number, release: number) {
  const wanted = deployment(index, release);
  const { namespace, name } = wanted.metadata ?? {};
  const collection = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  if (release === 0) await request("POST", `${collection}?fieldManager=helm`, wanted);
  else await request("PATCH", `${collection}/${name}?fieldManager=helm`, wanted);
  await until(`the rollout of ${name}`, async () => {
    const { metadata, spec, status = {} } = await request<V1Deployment>("GET", `${collection}/${name}`);
    const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
    return status.observedGeneration === metadata?.generation && counts.every((count) => count === spec?.replicas);
  });
  return wanted.spec?.replicas ?? 0;
}

async function rollAll(cluster: Cluster, deployments: number, pods: () => number) {
  for (const name of NAMESPACES) await cluster.request("POST", "/api/v1/namespaces", { metadata: { name } });
  const indexes = Array.from({ length: deployments }, (_, index) => index);
  for (let release = 0; release < RELEASES; release++) {
    const replicas = await pLimit(AT_ONCE).map(indexes, (index) => rollOut(cluster, index, release));
    await until("the old pods to go", () => pods() === replicas.reduce((a, b) => a + b));
  }
}

/** The controller manager sends its Events at a limited rate, so some come well after the rollouts. */
async function untilQuiet(lines: string[]) {
  await until("the last events", async () => (await sleep(QUIET_MS, lines.length)) === lines.length);
}

/**
 * Creates Deployments in a throwaway cluster with real controllers, rolls each twice, and writes what the watches
 * saw to `file`. Gives the number of events.
 */
export async function recordRollouts(file: string, deployments = DEPLOYMENTS): Promise<number> {
  const cluster = await startCluster({ controllers: true });
  const failure = Promise.withResolvers<never>();
  // Closing the cluster breaks the watches, when nothing waits for a failure any more.
  failure.promise.catch(() => {});
  try {
    const lines = await startRecording(cluster, failure.reject);
    const nodes = await startNodes(cluster, failure.reject);
    const rolling = rollAll(cluster, deployments, nodes.pods).then(() => untilQuiet(lines));
    await Promise.race([rolling, failure.promise]).finally(nodes.stop);
    // The rename keeps a reader from finding half a recording.
    const partial = `${file}.${process.pid}`;
    await mkdir(dirname(file), { recursive: true });
    await writeFile(partial, `${lines.join("\n")}\n`);
    await rename(partial, file);
    return lines.length;
  } finally {
    await cluster.close();
  }
}
