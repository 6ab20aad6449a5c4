// `npm start`: a throwaway cluster, the Worker and a receiver, all on loopback.

import { join } from "node:path";
import { parseArgs } from "node:util";
import { freePort } from "../cluster/free-port.ts";
import { missingClusterPrograms } from "../tools.js";
import { type DemoCluster, realCluster, simulatedCluster } from "./cluster.ts";
import { beginLifetime } from "./lifetime.ts";
import { startReceiver } from "./receiver.ts";
import { breakRollout } from "./rollout.ts";
import { tellStory } from "./story.ts";
import { suggestions } from "./suggestions.ts";
import { DemoWorker } from "./worker.ts";

function chooseCluster(): Promise<DemoCluster> {
  const { simulator } = parseArgs({ options: { simulator: { type: "boolean" } } }).values;
  const missing = missingClusterPrograms();
  if (!simulator && missing.length === 0) {
    console.log("Starting a throwaway etcd and kube-apiserver. Your own cluster is not touched.");
    return realCluster();
  }
  console.log("This demo runs on a simulated API server.");
  if (!simulator) {
    const remedy = missing.includes("openssl") ? "openssl and micromamba" : "micromamba";
    console.log(`A real one needs ${missing.join(", ")}. With ${remedy} on PATH, "npm start" sets one up.`);
  }
  return simulatedCluster();
}

const { folder, onEnd, fail } = beginLifetime();
try {
  const cluster = await chooseCluster();
  onEnd(cluster.close);
  const receiver = await startReceiver();
  onEnd(receiver.close);
  const dataDir = join(folder, "worker");
  const worker = new DemoWorker({ port: await freePort(), dataDir, caFile: cluster.caFile, onDeath: fail });
  onEnd(() => worker.kill());
  await worker.start();

  const killedAt = await tellStory(cluster, worker, receiver);
  await breakRollout(cluster, worker, receiver);
  console.log(suggestions(cluster, worker, killedAt));
  console.log("\nCtrl-C stops everything and removes its data.\n");
} catch (error) {
  fail(error);
}
