/** What an object names and selects, read from the object alone. Any field may be missing, or of another type. */
import { isRecord, valueAt } from "../../src/kube/json.ts";
import { groupOf, type KubeObject } from "../../src/kube/types.ts";
import type { Owner } from "../settings/index.ts";

/** An object by its name. The namespace is empty for one that is in none. */
export type Ref = Owner;

/** `verb` completes "it ...". */
export type Reference = Ref & { verb: string };

/** The kinds that relations are known for. */
const API_VERSIONS: Record<string, string[]> = {
  v1: [
    ...["Pod", "ConfigMap", "Secret", "Service", "ServiceAccount", "PersistentVolumeClaim", "PersistentVolume"],
    ...["Node", "Namespace", "ResourceQuota", "LimitRange"],
  ],
  "apps/v1": ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"],
  "batch/v1": ["Job", "CronJob"],
  "autoscaling/v2": ["HorizontalPodAutoscaler"],
  "policy/v1": ["PodDisruptionBudget"],
  "networking.k8s.io/v1": ["Ingress", "IngressClass", "NetworkPolicy"],
  "rbac.authorization.k8s.io/v1": ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"],
  "storage.k8s.io/v1": ["StorageClass"],
  "scheduling.k8s.io/v1": ["PriorityClass"],
};
const API_VERSION_OF = new Map(
  Object.entries(API_VERSIONS).flatMap(([version, kinds]) => kinds.map((kind) => [kind, version])),
);
const IN_NO_NAMESPACE = /^(Node|Namespace|PersistentVolume|ClusterRole(Binding)?|\w+Class)$/;

const TEMPLATES: Record<string, string> = {
  Pod: "",
  Deployment: "spec.template",
  ReplicaSet: "spec.template",
  StatefulSet: "spec.template",
  DaemonSet: "spec.template",
  Job: "spec.template",
  CronJob: "spec.jobTemplate.spec.template",
};
/** The kinds that are a pod, or have the template of one. */
export const WORKLOADS = Object.keys(TEMPLATES);

/** In a path, `*` stands for every item of a list. */
type Naming = [path: string, kind: string, verb: string];

const OF_CONTAINERS = ["containers", "initContainers", "ephemeralContainers"].flatMap((list): Naming[] => [
  [`${list}.*.envFrom.*.configMapRef.name`, "ConfigMap", "reads variables from"],
  [`${list}.*.envFrom.*.secretRef.name`, "Secret", "reads variables from"],
  [`${list}.*.env.*.valueFrom.configMapKeyRef.name`, "ConfigMap", "reads variables from"],
  [`${list}.*.env.*.valueFrom.secretKeyRef.name`, "Secret", "reads variables from"],
]);
const OF_POD_SPEC: Naming[] = [
  ["volumes.*.configMap.name", "ConfigMap", "mounts"],
  ["volumes.*.secret.secretName", "Secret", "mounts"],
  ["volumes.*.projected.sources.*.configMap.name", "ConfigMap", "mounts"],
  ["volumes.*.projected.sources.*.secret.name", "Secret", "mounts"],
  ["volumes.*.csi.nodePublishSecretRef.name", "Secret", "mounts"],
  ["volumes.*.persistentVolumeClaim.claimName", "PersistentVolumeClaim", "mounts"],
  ...OF_CONTAINERS,
  ["imagePullSecrets.*.name", "Secret", "pulls images with"],
  ["serviceAccountName", "ServiceAccount", "runs as"],
  ["priorityClassName", "PriorityClass", "uses"],
  ["nodeName", "Node", "runs on"],
];
const OF_KIND: Record<string, Naming[]> = {
  PersistentVolumeClaim: [
    ["spec.volumeName", "PersistentVolume", "uses"],
    ["spec.storageClassName", "StorageClass", "uses"],
  ],
  Ingress: [
    ["spec.rules.*.http.paths.*.backend.service.name", "Service", "routes to"],
    ["spec.defaultBackend.service.name", "Service", "routes to"],
    ["spec.tls.*.secretName", "Secret", "uses"],
    ["spec.ingressClassName", "IngressClass", "uses"],
  ],
};
/** Every pod is given this one, and nobody changes it. */
const CLUSTER_AUTHORITY = "kube-root-ca.crt";

export function refTo(kind: string, namespace: string, name: string, apiVersion = API_VERSION_OF.get(kind) ?? ""): Ref {
  return { apiVersion, kind, namespace: IN_NO_NAMESPACE.test(kind) && API_VERSION_OF.has(kind) ? "" : namespace, name };
}

export function identityOf({ apiVersion = "", kind = "", metadata }: KubeObject): Ref {
  return { apiVersion, kind, namespace: metadata?.namespace ?? "", name: metadata?.name ?? "" };
}

/** Text that is the same for every reference to one object. */
export function keyOf({ apiVersion, kind, namespace, name }: Ref): string {
  return `${groupOf(apiVersion)}/${kind} ${namespace}/${name}`;
}

/** An object's kind, or nothing for a custom resource, which may share the name of a known one. */
export function knownKind({ apiVersion = "", kind = "" }: Pick<KubeObject, "apiVersion" | "kind">): string {
  const known = API_VERSION_OF.get(kind);
  return known !== undefined && groupOf(known) === groupOf(apiVersion) ? kind : "";
}

export function valuesAt(root: unknown, path: string): unknown[] {
  const step = (values: unknown[], key: string): unknown[] =>
    values.flatMap((value) =>
      key === "*" ? (Array.isArray(value) ? value : []) : [valueAt(value, [key]) ?? undefined],
    );
  return path
    .split(".")
    .filter(Boolean)
    .reduce(step, [root])
    .filter((value) => value !== undefined);
}

const textAt = (root: unknown, path: string): string => String(valuesAt(root, path)[0] ?? "");

/** It is empty for a pod that has none yet. */
export function nodeOf(pod: KubeObject | undefined): string {
  return String(valueAt(pod, ["spec", "nodeName"]) ?? "");
}

/** A pod, or a workload's template of one. */
export function podOf(object: KubeObject): unknown {
  const path = TEMPLATES[knownKind(object)];
  return path === undefined ? undefined : valuesAt(object, path)[0];
}

/** The objects that one names, but for its owners and its namespace. */
export function namedBy(object: KubeObject): Reference[] {
  const [kind, { namespace }] = [knownKind(object), identityOf(object)];
  const named = (root: unknown, namings: Naming[]): Reference[] =>
    namings.flatMap(([path, kind, verb]) =>
      valuesAt(root, path).flatMap((name) =>
        name && name !== CLUSTER_AUTHORITY ? { ...refTo(kind, namespace, String(name)), verb } : [],
      ),
    );
  const typed = (ref: unknown, verb: string): Reference => ({
    ...refTo(
      textAt(ref, "kind"),
      textAt(ref, "namespace") || namespace,
      textAt(ref, "name"),
      textAt(ref, "apiVersion") || undefined,
    ),
    verb,
  });
  if (kind === "HorizontalPodAutoscaler")
    return valuesAt(object, "spec.scaleTargetRef").map((ref) => typed(ref, "scales"));
  if (kind.endsWith("RoleBinding")) {
    const accounts = valuesAt(object, "subjects.*").filter((subject) => textAt(subject, "kind") === "ServiceAccount");
    return [
      ...valuesAt(object, "roleRef").map((ref) => typed(ref, "grants")),
      ...accounts.map((ref) => typed(ref, "grants rights to")),
    ];
  }
  const spec = valueAt(podOf(object), ["spec"]);
  return isRecord(spec)
    ? named({ serviceAccountName: "default", ...spec }, OF_POD_SPEC)
    : named(object, OF_KIND[kind] ?? []);
}

/** Whether a Service, a NetworkPolicy or a disruption budget takes in a workload's pods. */
export function selects(selecting: KubeObject, workload: KubeObject): boolean {
  const [kind, pod] = [knownKind(selecting), podOf(workload)];
  const [selector] = valuesAt(selecting, kind === "NetworkPolicy" ? "spec.podSelector" : "spec.selector");
  if (!pod || !isRecord(selector) || !SELECTING.includes(kind)) return false;
  const [labels] = valuesAt(pod, "metadata.labels");
  if (kind === "Service") return Object.keys(selector).length > 0 && hasLabels(labels, selector);
  const holds = (term: unknown): boolean => {
    const [value, operator] = [valueAt(labels, [textAt(term, "key")]), textAt(term, "operator")];
    const isMet = operator.endsWith("In") ? valuesAt(term, "values.*").includes(value) : value !== undefined;
    return isMet !== operator.includes("Not");
  };
  return hasLabels(labels, selector.matchLabels) && valuesAt(selector, "matchExpressions.*").every(holds);
}

export const SELECTING = ["Service", "NetworkPolicy", "PodDisruptionBudget"];

export function hasLabels(labels: unknown, wanted: unknown): boolean {
  return Object.entries(isRecord(wanted) ? wanted : {}).every(([key, value]) => valueAt(labels, [key]) === value);
}
