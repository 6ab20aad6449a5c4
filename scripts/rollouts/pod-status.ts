/** What a kubelet reports of a pod at each stage of its life. */
import type { V1Container, V1ContainerState, V1Pod } from "@kubernetes/client-node";
import { sha256 } from "./workloads.ts";

export type Stage = "creating" | "running" | "ready" | "stopped";

/** Where a pod runs, and when it came to each stage so far. */
export interface PodRun {
  hostIP: string;
  podIP: string;
  times: Partial<Record<Stage, string>>;
}

function containerStatus(pod: V1Pod, container: V1Container, stage: Stage, { times }: PodRun) {
  const { name, image = "", resources, volumeMounts = [] } = container;
  const common = {
    name,
    image,
    restartCount: 0,
    ready: stage === "ready",
    started: stage === "running" || stage === "ready",
    volumeMounts: volumeMounts.map((mount) => ({ ...mount, recursiveReadOnly: "Disabled" })),
  };
  if (stage === "creating") return { ...common, imageID: "", state: { waiting: { reason: "ContainerCreating" } } };

  const containerID = `containerd://${sha256(`${pod.metadata?.uid}/${name}`)}`;
  const startedAt = times.running;
  const state: Partial<Record<keyof V1ContainerState, object>> =
    stage === "stopped"
      ? { terminated: { exitCode: 0, reason: "Completed", startedAt, finishedAt: times.stopped, containerID } }
      : { running: { startedAt } };
  const imageID = `${image.split(":")[0]}@sha256:${sha256(image)}`;
  return { ...common, containerID, imageID, state, resources, allocatedResources: resources?.requests };
}

function conditions(pod: V1Pod, stage: Stage, { times }: PodRun) {
  const condition = (type: string, holds: boolean, lastTransitionTime: string | undefined, why?: object) => ({
    type,
    status: holds ? "True" : "False",
    observedGeneration: pod.metadata?.generation,
    lastTransitionTime,
    ...why,
  });
  const names = pod.spec?.containers.map(({ name }) => name).join(" ");
  const why = {
    creating: { reason: "ContainersNotReady", message: `containers with unready status: [${names}]` },
    ready: {},
    stopped: { reason: "PodCompleted" },
  }[stage === "running" ? "creating" : stage];
  const hasSandbox = stage === "running" || stage === "ready";
  const readiness = (type: string) =>
    condition(type, stage === "ready", times.stopped ?? times.ready ?? times.creating, why);
  return [
    condition("PodReadyToStartContainers", hasSandbox, times.stopped ?? times.running ?? times.creating),
    condition("Initialized", true, times.creating),
    readiness("Ready"),
    readiness("ContainersReady"),
    condition("PodScheduled", true, times.creating),
  ];
}

export function podStatus(pod: V1Pod, stage: Stage, run: PodRun) {
  const { hostIP, podIP, times } = run;
  return {
    observedGeneration: pod.metadata?.generation,
    phase: { creating: "Pending", running: "Running", ready: "Running", stopped: "Succeeded" }[stage],
    conditions: conditions(pod, stage, run),
    hostIP,
    hostIPs: [{ ip: hostIP }],
    ...(stage !== "creating" && { podIP, podIPs: [{ ip: podIP }] }),
    startTime: times.creating,
    containerStatuses: pod.spec?.containers.map((container) => containerStatus(pod, container, stage, run)),
  };
}
