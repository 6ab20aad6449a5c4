/**
 * The built-in alerts. Each reads its fields as optional, which lets most objects be ruled out by their text. A condition
 * that a healthy rollout meets in one pod after another has a `since`, so that each pod has its own time.
 */

export interface BuiltInRule {
  /** The kinds that it judges. The first stands as its `watch`. */
  resources: [string, ...string[]];
  settings: {
    when: string;
    summary: string;
    since?: string;
    groupBy?: string;
    forSeconds?: number;
    resolveSeconds?: number;
    severity?: "critical" | "warning";
    inhibitedBy?: string[];
  };
}

const DOCS = "https://kubernetes.io/docs";
export const WORKLOAD = 'owner.kind + " " + owner.namespace + "/" + owner.name';

const text = (path: string): string => `${path}.orValue("")`;
const number = (path: string): string => `${path}.orValue(0)`;
const containersOf = (pod: string): string =>
  `(${pod}.?status.initContainerStatuses.orValue([]) + ${pod}.?status.containerStatuses.orValue([]))`;

const CONDITIONS = "object.?status.conditions.orValue([])";
const condition = (type: string, field: "status" | "reason", ...values: string[]): string =>
  `${CONDITIONS}.exists(c, ${text(`c.?${field}`)} in ${JSON.stringify(values)} && ${text("c.?type")} == "${type}")`;

const CONTAINERS = containersOf("object");
const PHASE = text("object.?status.phase");
const WAITING = text("c.?state.waiting.reason");
const STAYS = "!has(object.metadata.deletionTimestamp)";
const IS_ACTIVE = `${STAYS} && !(${PHASE} in ["Failed", "Succeeded"])`;
const ALWAYS_RESTARTS = 'object.?spec.restartPolicy.orValue("Always") == "Always"';
// The kubelet may show a container as terminated while it backs off. An init container that has completed is ready.
const CRASHES = `(${WAITING} in ["CrashLoopBackOff", "RunContainerError", "PostStartHookError"] ||
  c.?ready.orValue(true) == false && c.?state.terminated.hasValue() && ${number("c.?restartCount")} >= 2 &&
  (${number("c.?state.terminated.exitCode")} != 0 || ${ALWAYS_RESTARTS}))`;
const LAST_EXIT = `c.?state.terminated.reason.orValue(${text("c.?lastState.terminated.reason")})`;
const LACKS_IMAGE = `${WAITING} in ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull",
  "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed"]`;
// A container's start counts, since of many pods that crash, some are always between two crashes.
const LAST_PROGRESS = [
  `[${text("object.metadata.?creationTimestamp")}]`,
  `${CONDITIONS}.filter(c, c.type in ["PodScheduled", "Ready"]).map(c, ${text("c.?lastTransitionTime")})`,
  `${CONTAINERS}.map(c, ${text("c.?state.running.startedAt")})`,
].join(" + ");

/** A kill is first a container's `state` and then its `lastState`, and Watchpost may see only one of the two. */
function isNewKill(state: "state" | "lastState"): string {
  const end = (of: string): string => text(`${of}.terminated.finishedAt`);
  const wasKnown = ["o.?state", "o.?lastState"].map((old) => `${end(old)} >= ${end(`c.?${state}`)}`).join(" || ");
  return `${text(`c.?${state}.terminated.reason`)} == "OOMKilled" &&
    !${containersOf("oldObject")}.exists(o, o.name == c.name && (${wasKnown}))`;
}

const WANTED = number("object.?spec.replicas");
const CREATED = number("object.?status.replicas");
const UPDATED = number("object.?status.updatedReplicas");
const READY = number("object.?status.readyReplicas");
const AVAILABLE = number("object.?status.availableReplicas");
const NODES = number("object.?status.desiredNumberScheduled");
const NODES_SERVED = number("object.?status.numberAvailable");

const HAS_TOO_FEW = {
  // Above its minimum, a rollout is excused, and each pod that a drain evicts starts the time again.
  Deployment: `${AVAILABLE} < ${WANTED} && (${AVAILABLE} == 0 || ${condition("Available", "status", "False")} ||
    ${condition("ReplicaFailure", "status", "True")} ||
    ${CREATED} >= ${WANTED} && !${condition("Progressing", "reason", "ReplicaSetUpdated")})`,
  // While it makes or replaces its pods in turn, the one that it waits for is left to the rules on pods.
  StatefulSet: `${READY} < ${WANTED} && !(0 < ${READY} && ${READY} < ${CREATED} && (${CREATED} < ${WANTED} ||
    ${UPDATED} < ${WANTED} && ${text("object.?status.currentRevision")} != ${text("object.?status.updateRevision")}))`,
  // Some pods are unavailable for as long as nodes join, or reboot in turn.
  DaemonSet: `(${number("object.?status.currentNumberScheduled")} < ${NODES} || ${NODES_SERVED} * 2 < ${NODES})`,
};

/** The rules that name a fault, and after them those that see what follows from one. Each is inhibited only by earlier ones. */
const FAULTS = ["node-not-ready", "crash-loop", "oom-kill", "image-pull"];
const OF_PODS = [...FAULTS, "pod-pending", "pod-not-ready"];

export const RULES = {
  "crash-loop": {
    resources: ["pods"],
    settings: {
      when: `${IS_ACTIVE} && ${CONTAINERS}.exists(c, ${CRASHES} && ${LAST_EXIT} != "OOMKilled")`,
      groupBy: WORKLOAD,
      forSeconds: 300,
      // A container that crashes runs in between.
      resolveSeconds: 300,
      summary: `Its containers keep crashing. ${DOCS}/tasks/debug/debug-application/debug-running-pod/`,
    },
  },
  "oom-kill": {
    resources: ["pods"],
    settings: {
      when: `${CONTAINERS}.exists(c, ${isNewKill("state")} || ${isNewKill("lastState")})`,
      groupBy: WORKLOAD,
      resolveSeconds: 900,
      severity: "warning",
      summary: `A container was killed for lack of memory. ${DOCS}/tasks/configure-pod-container/assign-memory-resource/`,
    },
  },
  "image-pull": {
    resources: ["pods"],
    settings: {
      when: `${IS_ACTIVE} && ${CONTAINERS}.exists(c, ${LACKS_IMAGE})`,
      groupBy: WORKLOAD,
      forSeconds: 120,
      resolveSeconds: 60,
      summary: `An image cannot be pulled. ${DOCS}/concepts/containers/images/#imagepullbackoff`,
    },
  },
  "pod-pending": {
    resources: ["pods"],
    settings: {
      // A DaemonSet may make a pod for a node that is shut down, and then no kubelet reports on it.
      when: `${STAYS} && size(object.?spec.schedulingGates.orValue([])) == 0 &&
        (${PHASE} == "Pending" || ${PHASE} == "Running" && ${CONTAINERS}.exists(c, c.?state.waiting.hasValue())) &&
        !${CONTAINERS}.exists(c, ${CRASHES} || ${LACKS_IMAGE}) &&
        !(owner.kind == "DaemonSet" && object.?spec.nodeName.hasValue() && size(${CONTAINERS}) == 0)`,
      since: LAST_PROGRESS,
      groupBy: WORKLOAD,
      forSeconds: 900,
      resolveSeconds: 60,
      severity: "warning",
      inhibitedBy: ["node-not-ready", "crash-loop", "image-pull"],
      summary: `A pod does not start. ${DOCS}/tasks/debug/debug-application/debug-pods/#my-pod-stays-pending`,
    },
  },
  "pod-not-ready": {
    resources: ["pods"],
    settings: {
      // The pods of a lost node are unready too, but not for these reasons.
      when: `${condition("Ready", "reason", "ContainersNotReady", "ReadinessGatesNotReady")} &&
        ${STAYS} && ${PHASE} == "Running" && ${ALWAYS_RESTARTS} &&
        !${CONTAINERS}.exists(c, c.?state.waiting.hasValue() || ${CRASHES})`,
      since: LAST_PROGRESS,
      groupBy: WORKLOAD,
      forSeconds: 900,
      resolveSeconds: 60,
      severity: "warning",
      inhibitedBy: [...FAULTS, "pod-pending"],
      summary: `A pod runs, and is not ready. ${DOCS}/tasks/configure-pod-container/configure-liveness-readiness-startup-probes/`,
    },
  },
  "pod-terminating": {
    resources: ["pods"],
    settings: {
      // A pod that was evicted from a lost node cannot end until the node is back or gone.
      when: `has(object.metadata.deletionTimestamp) && !${condition("DisruptionTarget", "reason", "DeletionByTaintManager")}`,
      // That is when its grace period ends.
      since: "object.metadata.deletionTimestamp",
      groupBy: WORKLOAD,
      forSeconds: 600,
      severity: "warning",
      inhibitedBy: ["node-not-ready"],
      summary: `A pod does not end. ${DOCS}/tasks/debug/debug-application/debug-pods/#my-pod-stays-terminating`,
    },
  },
  "stuck-rollout": {
    resources: ["deployments.apps"],
    settings: {
      // The Deployment's own progressDeadlineSeconds says how long is too long.
      when: `${condition("Progressing", "reason", "ProgressDeadlineExceeded")} && ${STAYS} && ${WANTED} > 0`,
      severity: "warning",
      inhibitedBy: OF_PODS,
      summary: `{{ ${UPDATED} }} of {{ ${WANTED} }} replicas are updated, and {{ ${AVAILABLE} }} available. ${DOCS}/concepts/workloads/controllers/deployment/#failed-deployment`,
    },
  },
  "workload-unavailable": {
    resources: ["deployments.apps", "statefulsets.apps", "daemonsets.apps"],
    settings: {
      when: `${STAYS} && (${Object.entries(HAS_TOO_FEW)
        .map(([kind, test]) => `object.kind == "${kind}" && ${test}`)
        .join(" || ")})`,
      groupBy: 'object.kind + " " + object.metadata.namespace + "/" + object.metadata.name',
      forSeconds: 900,
      inhibitedBy: [...OF_PODS, "stuck-rollout"],
      summary: `{{ object.?status.availableReplicas.orValue(${NODES_SERVED}) }} of {{ object.?spec.replicas.orValue(${NODES}) }} pods are available. ${DOCS}/tasks/debug/debug-application/`,
    },
  },
  "failed-job": {
    resources: ["jobs.batch", "cronjobs.batch"],
    settings: {
      when: `${CONDITIONS}.exists(c, ${text("c.?type")} == "Failed" && ${text("c.?status")} == "True" &&
        ${text("ownerObject.?status.lastSuccessfulTime")} <= ${text("c.?lastTransitionTime")})`,
      groupBy: WORKLOAD,
      severity: "warning",
      inhibitedBy: ["crash-loop", "oom-kill", "image-pull"],
      summary: `The Job has failed. ${DOCS}/concepts/workloads/controllers/job/#handling-pod-and-container-failures`,
    },
  },
  "volume-pending": {
    resources: ["persistentvolumeclaims"],
    settings: {
      // A claim that waits for its first pod has a class, and neither a volume nor a provisioner yet.
      when: `${STAYS} && (${PHASE} == "Lost" || ${PHASE} == "Pending" && (${text("object.?spec.storageClassName")} == "" ||
        ${text("object.?spec.volumeName")} != "" || "volume.kubernetes.io/storage-provisioner" in object.metadata.?annotations.orValue({})))`,
      forSeconds: 900,
      severity: "warning",
      summary: `The claim has no volume. ${DOCS}/concepts/storage/persistent-volumes/#binding`,
    },
  },
  "node-not-ready": {
    resources: ["nodes"],
    settings: {
      // A node that was cordoned, by hand or by an autoscaler, is meant to go.
      when: `${condition("Ready", "status", "False", "Unknown")} && ${STAYS} && !object.?spec.unschedulable.orValue(false) &&
        !object.?spec.taints.orValue([]).exists(t, t.key in ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"])`,
      forSeconds: 300,
      resolveSeconds: 120,
      severity: "critical",
      summary: `The node is not ready. ${DOCS}/tasks/debug/debug-cluster/`,
    },
  },
} satisfies Record<string, BuiltInRule>;

export type RuleName = keyof typeof RULES;
