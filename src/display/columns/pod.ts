import type { V1ContainerStateTerminated, V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { Age, isTrue, type Layout, Name, NONE, since, timeOf } from "./column.ts";

function isSidecar({ spec }: V1Pod, { name }: { name: string }): boolean {
  return spec?.initContainers?.find((each) => each.name === name)?.restartPolicy === "Always";
}

function whyEnded({ reason, signal, exitCode }: V1ContainerStateTerminated): string {
  return reason || (signal ? `Signal:${signal}` : `ExitCode:${exitCode}`);
}

/** The init containers up to the first that holds the pod back, and whether the other containers count yet. */
function progressOf(pod: V1Pod): { reached: V1ContainerStatus[]; blocker?: V1ContainerStatus; isPast: boolean } {
  const { initContainerStatuses: all = [], conditions } = pod.status ?? {};
  const index = all.findIndex(
    (each) => each.state?.terminated?.exitCode !== 0 && !(each.started && isSidecar(pod, each)),
  );
  if (index < 0) return { reached: all, isPast: true };
  return { reached: all.slice(0, index + 1), blocker: all[index], isPast: isTrue(conditions, "Initialized") };
}

function runs({ ready, state }: V1ContainerStatus): boolean {
  return ready && state?.running !== undefined;
}

function ready(pod: V1Pod): string {
  const { reached, blocker, isPast } = progressOf(pod);
  const sidecars = reached.filter((each) => each !== blocker && each.ready && each.state?.terminated?.exitCode !== 0);
  const running = isPast ? (pod.status?.containerStatuses?.filter(runs) ?? []) : [];
  const all = [
    ...(pod.spec?.containers ?? []),
    ...(pod.spec?.initContainers?.filter((each) => isSidecar(pod, each)) ?? []),
  ];
  return `${sidecars.length + running.length}/${all.length}`;
}

function status(pod: V1Pod): string {
  const { phase = "", reason, conditions, containerStatuses = [] } = pod.status ?? {};
  if (pod.metadata?.deletionTimestamp && reason === "NodeLost") return "Unknown";
  if (pod.metadata?.deletionTimestamp && phase !== "Succeeded" && phase !== "Failed") return "Terminating";

  const { reached, blocker, isPast } = progressOf(pod);
  const troubles = (isPast ? containerStatuses : []).flatMap(
    ({ state }) => state?.waiting?.reason || (state?.terminated ? whyEnded(state.terminated) : []),
  );
  if (troubles[0] === "Completed" && containerStatuses.some(runs))
    return isTrue(conditions, "Ready") ? "Running" : "NotReady";
  const failed = containerStatuses.find(({ state }) => state?.terminated?.exitCode)?.state?.terminated;
  if (troubles[0]) return troubles[0] === "Completed" && failed ? whyEnded(failed) : troubles[0];

  const { terminated, waiting } = blocker?.state ?? {};
  if (terminated) return `Init:${whyEnded(terminated)}`;
  if (waiting?.reason && waiting.reason !== "PodInitializing") return `Init:${waiting.reason}`;
  if (blocker) return `Init:${reached.length - 1}/${pod.spec?.initContainers?.length ?? 0}`;
  const isGated = conditions?.some((each) => each.type === "PodScheduled" && each.reason === "SchedulingGated");
  return isGated ? "SchedulingGated" : reason || phase;
}

function restarts(pod: V1Pod, now: number): string {
  const { reached, isPast } = progressOf(pod);
  const counted = isPast
    ? [...reached.filter((each) => isSidecar(pod, each)), ...(pod.status?.containerStatuses ?? [])]
    : reached;
  const count = counted.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0);
  const [last] = counted
    .flatMap(({ lastState }) => lastState?.terminated?.finishedAt ?? [])
    .sort((a, b) => timeOf(b) - timeOf(a));
  return count && last ? `${count} (${since(last, now)} ago)` : `${count}`;
}

export const pod: Layout<V1Pod> = {
  status,
  columns: { Name, Ready: ready, Status: status, Restarts: restarts, Age },
  wide: {
    IP: ({ status }) => status?.podIPs?.[0]?.ip || status?.podIP || NONE,
    Node: ({ spec }) => spec?.nodeName || NONE,
    "Nominated Node": ({ status }) => status?.nominatedNodeName || NONE,
    "Readiness Gates"({ spec, status }) {
      const gates = spec?.readinessGates ?? [];
      const open = gates.filter(({ conditionType }) => isTrue(status?.conditions, conditionType));
      return gates.length > 0 ? `${open.length}/${gates.length}` : NONE;
    },
  },
};
