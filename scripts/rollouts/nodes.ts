/** Stands in for the scheduler and for every node's kubelet. No container runs. */
import { randomInt } from "node:crypto";
import type { V1Pod } from "@kubernetes/client-node";
import { createInformer } from "../../src/index.ts";
import type { Cluster } from "../cluster/index.ts";
import { type Placement, PodLife } from "./pod-life.ts";

const NODES = 12;

/** Gives a function that finds each pod a node and an address. */
function createScheduler(): () => Placement {
  const nodes = Array.from({ length: NODES }, (_, index) => {
    const hostIP = `10.0.${index}.${randomInt(2, 255)}`;
    return { node: `ip-${hostIP.replaceAll(".", "-")}.ec2.internal`, hostIP, images: new Set<string>(), pods: 0 };
  });
  return () => {
    const index = randomInt(NODES);
    const node = nodes[index] as (typeof nodes)[number];
    return { ...node, podIP: `10.244.${index}.${2 + (node.pods++ % 253)}` };
  };
}

/** Starts each new pod, and completes each deletion. `onError` hears of any request that fails. */
export async function startNodes({ connection, request }: Cluster, onError: (error: unknown) => void) {
  const place = createScheduler();
  const running = new Map<string | undefined, { life: PodLife; started: Promise<void> }>();
  const informer = createInformer<V1Pod>({ connection, resource: "pods" });
  informer.on("added", ({ object }) => {
    const life = new PodLife(request, object, place());
    running.set(object.metadata?.uid, { life, started: life.start().catch(onError) });
  });
  informer.on("updated", ({ object }) => {
    const pod = running.get(object.metadata?.uid);
    if (!pod || !object.metadata?.deletionTimestamp) return;
    running.delete(object.metadata.uid);
    pod.started.then(() => pod.life.stop(object)).catch(onError);
  });
  await informer.start();
  return {
    /** The pods that exist, those being deleted among them. */
    pods: () => informer.list().length,
    stop: () => informer.stop(),
  };
}
