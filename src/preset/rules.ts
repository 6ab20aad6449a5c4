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
  };
}

const DOCS = "https://kubernetes.io/docs";
const WORKLOAD = 'owner.kind + " " + owner.namespace + "/" + owner.name';

const text = (path: string): string => `${path}.orValue("")`;
const number = (path: string): string => `${path}.orValue(0)`;
const containersOf = (pod: string): string =>
  `(${pod}.?status.initContainerStatuses.orValue([]) + ${pod}.?status.containerStatuses.orValue([]))`;
const condition = (type: string, test: string): string =>
  `object.?status.conditions.orValue([]).exists(c, ${test} && ${text("c.?type")} == "${type}")`;

const CONTAINERS = containersOf("object");
const PHASE = text("object.?status.phase");
const WAITING = text("c.?state.waiting.reason");
const STAYS = "!has(object.metadata.deletionTimestamp)";
// A container that crashes runs in between, and newer kubelets show it as terminated while it waits.
const CRASHES = `${WAITING} == "CrashLoopBackOff" || ${number("c.?state.terminated.exitCode")} != 0 && ${number("c.?restartCount")} >= 2`;
const LACKS_IMAGE = `${WAITING} in ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed"]`;
const READY_CHANGED = `object.?status.conditions.orValue([]).filter(c, c.type == "Ready").map(c, c.lastTransitionTime)`;

/** A kill is first a container's `state` and then its `lastState`, and Watchpost may see only one of the two. */
function isNewKill(state: "state" | "lastState"): string {
  const times = ["state", "lastState"].map((each) => text(`o.?${each}.terminated.finishedAt`));
  const wasKnown = `o.name == c.name && ${text(`c.?${state}.terminated.finishedAt`)} in [${times.join(", ")}]`;
  return `${text(`c.?${state}.terminated.reason`)} == "OOMKilled" && !${containersOf("oldObject")}.exists(o, ${wasKnown})`;
}

const REPLICAS = number("object.?spec.replicas");
const READY = number("object.?status.readyReplicas");
const DESIRED = number("object.?status.desiredNumberScheduled");
const AVAILABLE = number("object.?status.numberAvailable");
const IS_MANUAL = `${text("object.?spec.updateStrategy.type")} == "OnDelete"`;

/** A rollout takes pods away on purpose, so it counts only if it takes more than it may. */
const HAS_TOO_FEW = {
  Deployment: `${number("object.?status.availableReplicas")} < ${REPLICAS} &&
    (${condition("Available", 'c.status == "False"')} || !${condition("Progressing", `${text("c.?reason")} == "ReplicaSetUpdated"`)})`,
  StatefulSet: `${READY} < ${REPLICAS} && (${READY} == 0 || ${IS_MANUAL} ||
    ${number("object.?status.updatedReplicas")} >= ${REPLICAS} - ${number("object.?spec.updateStrategy.rollingUpdate.partition")} ||
    ${text("object.?status.currentRevision")} == ${text("object.?status.updateRevision")})`,
  // Some pod is missing whenever a node joins, or is shut down.
  DaemonSet: `${DESIRED} > 0 && (${AVAILABLE} == 0 || ${DESIRED} - ${AVAILABLE} > 1 && ${AVAILABLE} * 4 < ${DESIRED} * 3 &&
    (${IS_MANUAL} || ${number("object.?status.updatedNumberScheduled")} >= ${DESIRED} || ${number("object.?status.currentNumberScheduled")} * 2 < ${DESIRED}))`,
};

export const RULES = {
  "crash-loop": {
    resources: ["pods"],
    settings: {
      when: `${STAYS} && !(${PHASE} in ["Failed", "Succeeded"]) && ${CONTAINERS}.exists(c, ${CRASHES})`,
      groupBy: WORKLOAD,
      forSeconds: 300,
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
      when: `${STAYS} && !(${PHASE} in ["Failed", "Succeeded"]) && ${CONTAINERS}.exists(c, ${LACKS_IMAGE})`,
      groupBy: WORKLOAD,
      forSeconds: 120,
      resolveSeconds: 60,
      summary: `An image cannot be pulled. ${DOCS}/concepts/containers/images/#imagepullbackoff`,
    },
  },
  "pod-pending": {
    resources: ["pods"],
    settings: {
      when: `${STAYS} && size(object.?spec.schedulingGates.orValue([])) == 0 &&
        (${PHASE} == "Pending" || ${PHASE} == "Running" && ${CONTAINERS}.exists(c, c.?state.waiting.hasValue())) &&
        !${CONTAINERS}.exists(c, ${CRASHES} || ${LACKS_IMAGE})`,
      since: `[object.metadata.creationTimestamp] + ${READY_CHANGED} + object.?status.conditions.orValue([]).filter(c, c.type == "PodScheduled").map(c, c.lastTransitionTime)`,
      groupBy: WORKLOAD,
      forSeconds: 900,
      severity: "warning",
      summary: `A pod does not start. ${DOCS}/tasks/debug/debug-application/debug-pods/#my-pod-stays-pending`,
    },
  },
  "pod-not-ready": {
    resources: ["pods"],
    settings: {
      // The pods of a lost node are unready too, but not for these reasons.
      when: `${condition("Ready", `${text("c.?reason")} in ["ContainersNotReady", "ReadinessGatesNotReady"]`)} &&
        ${STAYS} && ${PHASE} == "Running" && object.?spec.restartPolicy.orValue("Always") == "Always" &&
        !${CONTAINERS}.exists(c, c.?state.waiting.hasValue() || ${CRASHES})`,
      since: `${READY_CHANGED} + ${CONTAINERS}.filter(c, has(c.state.running)).map(c, c.state.running.startedAt)`,
      groupBy: WORKLOAD,
      forSeconds: 900,
      severity: "warning",
      summary: `A pod runs, and is not ready. ${DOCS}/tasks/configure-pod-container/configure-liveness-readiness-startup-probes/`,
    },
  },
  "pod-terminating": {
    resources: ["pods"],
    settings: {
      when: "has(object.metadata.deletionTimestamp)",
      // That is when its grace period ends.
      since: "object.metadata.deletionTimestamp",
      groupBy: WORKLOAD,
      forSeconds: 600,
      severity: "warning",
      summary: `A pod does not end. ${DOCS}/tasks/debug/debug-application/debug-pods/#my-pod-stays-terminating`,
    },
  },
  "stuck-rollout": {
    resources: ["deployments.apps"],
    settings: {
      // The Deployment's own progressDeadlineSeconds says how long is too long.
      when: `${condition("Progressing", `${text("c.?reason")} == "ProgressDeadlineExceeded"`)} && ${STAYS} && ${REPLICAS} > 0`,
      severity: "warning",
      summary: `{{ ${number("object.?status.updatedReplicas")} }} of {{ object.spec.replicas }} replicas are updated, and {{ ${number("object.?status.availableReplicas")} }} available. ${DOCS}/concepts/workloads/controllers/deployment/#failed-deployment`,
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
      summary: `{{ object.?status.availableReplicas.orValue(${AVAILABLE}) }} of {{ object.?spec.replicas.orValue(${DESIRED}) }} pods are available. ${DOCS}/tasks/debug/debug-application/`,
    },
  },
  "failed-job": {
    resources: ["jobs.batch", "cronjobs.batch"],
    settings: {
      when: condition(
        "Failed",
        `${text("c.?status")} == "True" && ${text("ownerObject.?status.lastSuccessfulTime")} <= ${text("c.?lastTransitionTime")}`,
      ),
      groupBy: WORKLOAD,
      severity: "warning",
      summary: `The Job has failed. ${DOCS}/concepts/workloads/controllers/job/#handling-pod-and-container-failures`,
    },
  },
  "volume-pending": {
    resources: ["persistentvolumeclaims"],
    settings: {
      // A claim that waits for its first pod has a class, and no provisioner yet.
      when: `${STAYS} && (${PHASE} == "Lost" || ${PHASE} == "Pending" && (${text("object.?spec.storageClassName")} == "" ||
        "volume.kubernetes.io/storage-provisioner" in object.metadata.?annotations.orValue({})))`,
      forSeconds: 900,
      severity: "warning",
      summary: `The claim has no volume. ${DOCS}/concepts/storage/persistent-volumes/#binding`,
    },
  },
  "node-not-ready": {
    resources: ["nodes"],
    settings: {
      // A node that was cordoned, by hand or by an autoscaler, is meant to go.
      when: `${condition("Ready", 'c.status != "True"')} && ${STAYS} && !object.?spec.unschedulable.orValue(false) &&
        !object.?spec.taints.orValue([]).exists(t, t.key in ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"])`,
      forSeconds: 300,
      resolveSeconds: 120,
      severity: "critical",
      summary: `The node is not ready. ${DOCS}/tasks/debug/debug-cluster/`,
    },
  },
} satisfies Record<string, BuiltInRule>;

export type RuleName = keyof typeof RULES;
