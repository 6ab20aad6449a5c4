import type * as k8s from "@kubernetes/client-node";
import {
  Age,
  duration,
  isTrue,
  type Layout,
  type Layouts,
  labels,
  layout,
  Name,
  NONE,
  type Read,
  selector,
  since,
  timeOf,
} from "./column.ts";

type Templated = { template?: k8s.V1PodTemplateSpec; selector?: k8s.V1LabelSelector };

function containers<T>(specOf: (object: T) => Pick<Templated, "template"> | undefined): Record<string, Read<T>> {
  const each = (field: "name" | "image") => (object: T) =>
    specOf(object)
      ?.template?.spec?.containers.map((container) => container[field])
      .join();
  return { Containers: each("name"), Images: each("image") };
}

const templated: Record<string, Read<{ spec?: Templated }>> = {
  ...containers<{ spec?: Templated }>(({ spec }) => spec),
  Selector: ({ spec }) => selector(spec?.selector),
};

const Ready: Read<k8s.V1Deployment | k8s.V1StatefulSet> = ({ spec, status }) =>
  `${status?.readyReplicas ?? 0}/${spec?.replicas ?? 0}`;

const replicas: Layout<k8s.V1ReplicaSet | k8s.V1ReplicationController>["columns"] = {
  Name,
  Desired: ({ spec }) => spec?.replicas ?? 0,
  Current: ({ status }) => status?.replicas ?? 0,
  Ready: ({ status }) => status?.readyReplicas ?? 0,
  Age,
};

const jobStatus: Read<k8s.V1Job> = ({ metadata, status }) => {
  const first = (...types: string[]): string | undefined => types.find((type) => isTrue(status?.conditions, type));
  const ending = first("Complete", "Failed") ?? (metadata?.deletionTimestamp && "Terminating");
  return ending || (first("Suspended", "FailureTarget", "SuccessCriteriaMet") ?? "Running");
};

function target(wanted: k8s.V2MetricSpec, found: k8s.V2MetricStatus | undefined): string {
  const source = (metric: Partial<k8s.V2MetricStatus | k8s.V2MetricSpec>) =>
    metric.resource ?? metric.containerResource ?? metric.pods ?? metric.object ?? metric.external;
  const { name, target } = source(wanted) as { name?: string; target: k8s.V2MetricTarget };
  const { current } = (source(found ?? {}) ?? {}) as { current?: k8s.V2MetricValueStatus };
  const field = target.averageValue !== undefined ? "averageValue" : name ? "averageUtilization" : "value";
  const unit = field === "averageUtilization" ? "%" : "";
  const is = current?.[field] === undefined ? "<unknown>" : `${current[field]}${unit}`;
  const isAverage = field === "averageValue" && !name && !wanted.pods;
  return `${name ? `${name}: ` : ""}${is}/${target[field]}${unit}${isAverage ? " (avg)" : ""}`;
}

export const workloads: Layouts = {
  "apps/Deployment": layout<k8s.V1Deployment>({
    columns: {
      Name,
      Ready,
      "Up-to-date": ({ status }) => status?.updatedReplicas ?? 0,
      Available: ({ status }) => status?.availableReplicas ?? 0,
      Age,
    },
    wide: templated,
  }),
  "apps/ReplicaSet": layout<k8s.V1ReplicaSet>({ columns: replicas, wide: templated }),
  "/ReplicationController": layout<k8s.V1ReplicationController>({
    columns: replicas,
    wide: {
      ...containers<k8s.V1ReplicationController>(({ spec }) => spec),
      Selector: ({ spec }) => labels(spec?.selector),
    },
  }),
  "apps/StatefulSet": layout<k8s.V1StatefulSet>({
    columns: { Name, Ready, Age },
    wide: containers(({ spec }) => spec),
  }),
  "apps/DaemonSet": layout<k8s.V1DaemonSet>({
    status: ({ status }) => `${status?.numberReady ?? 0}/${status?.desiredNumberScheduled ?? 0} ready`,
    columns: {
      Name,
      Desired: ({ status }) => status?.desiredNumberScheduled ?? 0,
      Current: ({ status }) => status?.currentNumberScheduled ?? 0,
      Ready: ({ status }) => status?.numberReady ?? 0,
      "Up-to-date": ({ status }) => status?.updatedNumberScheduled ?? 0,
      Available: ({ status }) => status?.numberAvailable ?? 0,
      "Node Selector": ({ spec }) => labels(spec?.template.spec?.nodeSelector),
      Age,
    },
    wide: templated,
  }),
  "batch/Job": layout<k8s.V1Job>({
    status: jobStatus,
    columns: {
      Name,
      Status: jobStatus,
      Completions({ spec, status }) {
        const parallel = (spec?.parallelism ?? 0) > 1 ? ` of ${spec?.parallelism}` : "";
        return `${status?.succeeded ?? 0}/${spec?.completions ?? `1${parallel}`}`;
      },
      Duration: ({ status }, now) =>
        status?.startTime &&
        duration((status.completionTime ? timeOf(status.completionTime) : now) - timeOf(status.startTime)),
      Age,
    },
    wide: templated,
  }),
  "batch/CronJob": layout<k8s.V1CronJob>({
    columns: {
      Name,
      Schedule: ({ spec }) => spec?.schedule,
      Timezone: ({ spec }) => spec?.timeZone ?? NONE,
      Suspend: ({ spec }) => (spec?.suspend === undefined ? "<unset>" : spec.suspend ? "True" : "False"),
      Active: ({ status }) => status?.active?.length ?? 0,
      "Last Schedule": ({ status }, now) => (status?.lastScheduleTime ? since(status.lastScheduleTime, now) : NONE),
      Age,
    },
    wide: {
      ...containers<k8s.V1CronJob>(({ spec }) => spec?.jobTemplate.spec),
      Selector: ({ spec }) => selector(spec?.jobTemplate.spec?.selector),
    },
  }),
  "autoscaling/HorizontalPodAutoscaler/v2": layout<k8s.V2HorizontalPodAutoscaler>({
    columns: {
      Name,
      Reference: ({ spec }) => `${spec?.scaleTargetRef.kind}/${spec?.scaleTargetRef.name}`,
      Targets({ spec, status }) {
        const all = spec?.metrics?.map((metric, index) => target(metric, status?.currentMetrics?.[index])) ?? [];
        return all.slice(0, 2).join(", ") + (all.length > 2 ? ` + ${all.length - 2} more...` : "") || NONE;
      },
      MinPods: ({ spec }) => `${spec?.minReplicas ?? "<unset>"}`,
      MaxPods: ({ spec }) => spec?.maxReplicas,
      Replicas: ({ status }) => status?.currentReplicas ?? 0,
      Age,
    },
  }),
  "policy/PodDisruptionBudget": layout<k8s.V1PodDisruptionBudget>({
    columns: {
      Name,
      "Min Available": ({ spec }) => `${spec?.minAvailable ?? "N/A"}`,
      "Max Unavailable": ({ spec }) => `${spec?.maxUnavailable ?? "N/A"}`,
      "Allowed Disruptions": ({ status }) => status?.disruptionsAllowed ?? 0,
      Age,
    },
  }),
};
