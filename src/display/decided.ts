/** Tells what someone decided from what followed by itself. */
import { equal, isRecord } from "../kube/json.ts";
import { isDeleting, type KubeObject, type OwnerReference, ownersOf } from "../kube/types.ts";
import { isBuiltIn } from "./disclosure.ts";

/** One change of an object. A deletion has its last version as `oldObject`. */
export interface Occasion {
  type: string;
  object: KubeObject;
  /** It is read only where the rest does not settle the matter. */
  oldObject(): KubeObject | undefined;
  manager?: string | undefined;
  user?: string | undefined;
}

/** These kinds only report on others. */
const REPORTS = [
  "Event",
  "Lease",
  "Endpoints",
  "EndpointSlice",
  "ControllerRevision",
  "CSINode",
  "VolumeAttachment",
  "IPAddress",
];
const CONTROL_PLANE =
  /^(kube-(controller-manager|scheduler|apiserver)|kubelet|k3s|cloud-controller-manager|cluster-autoscaler)$/;
const TOOLS_OF_PEOPLE = /^(kubectl|oc$|k9s|helm|terraform|Mozilla)/i;

const KEPT_METADATA = ["name", "namespace", "labels", "annotations", "deletionTimestamp"];
/** The annotations in which Kubernetes and its tools keep their own books. */
const BOOKKEEPING =
  /^(deployment\.kubernetes\.io\/|deprecated\.daemonset\.|(pv|volumes?(\.beta)?|endpoints|csi\.volume|(node|autoscaling|control-plane)\.alpha)\.kubernetes\.io\/|kubectl\.kubernetes\.io\/last-applied-|batch\.kubernetes\.io\/job-tracking)/;
/** The control plane sets these from a node's conditions, and from `unschedulable`. */
const DERIVED_TAINT = /^node\.kubernetes\.io\/(not-ready|unreachable|unschedulable|network-unavailable|\w+-pressure)$/;

export function isControlPlane(manager: string | undefined): boolean {
  return CONTROL_PLANE.test(manager ?? "");
}

/** Whether the objects of a kind are ever decided. */
export function canBeDecided(kind: string, group: string): boolean {
  return !REPORTS.includes(kind) || !isBuiltIn({ apiVersion: `${group}/v1` });
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  const found = [ownersOf(object)].flat().find((each) => each?.controller === true);
  return [found?.apiVersion, found?.kind, found?.name].every((each) => typeof each === "string") ? found : undefined;
}

/** Whether a controller or the server makes an object, and would make it again. */
export function isMade(object: KubeObject): boolean {
  const { kind, metadata, ...content } = object;
  if (controllerOf(object) || (kind === "ConfigMap" && metadata?.name === "kube-root-ca.crt")) return true;
  // It has nothing but its `apiVersion`.
  const isBare = Object.keys({ ...content, ...metadata?.labels, ...metadata?.annotations }).length === 1;
  return kind === "ServiceAccount" && metadata?.name === "default" && isBare;
}

/** An object without its status and its bookkeeping. */
export function decidedForm(object: KubeObject): KubeObject {
  const { status: _, ...form } = object as KubeObject & { status?: unknown; spec?: unknown };
  const only = (map: unknown, isKept: (key: string) => boolean): Record<string, unknown> =>
    Object.fromEntries(Object.entries(isRecord(map) ? map : {}).filter(([key]) => isKept(key)));
  const metadata = only(object.metadata, (key) => KEPT_METADATA.includes(key));
  metadata.annotations = only(metadata.annotations, (key) => !BOOKKEEPING.test(key));
  if (object.kind === "Node" && isRecord(form.spec)) {
    const taints = [form.spec.taints ?? []].flat() as { key?: string }[];
    form.spec = { ...form.spec, taints: taints.filter((taint) => !DERIVED_TAINT.test(taint?.key ?? "")) };
  }
  // The scheduler's choice, and the volume controller's.
  if (object.kind === "Pod") form.spec = only(form.spec, (key) => key !== "nodeName");
  if (object.kind === "PersistentVolumeClaim") form.spec = only(form.spec, (key) => key !== "volumeName");
  return { ...form, metadata };
}

/**
 * Whether someone decided a change. What a controller does to the objects that it owns follows from their owner. With
 * `ofOperators`, that goes only for Kubernetes' own controllers, since a new version of an operator can decide anew.
 */
export function isDecided(occasion: Occasion, { ofOperators = false } = {}): boolean {
  const { type, object, manager, user } = occasion;
  const controller = controllerOf(object);
  const isByPerson = user ? !user.startsWith("system:") : TOOLS_OF_PEOPLE.test(manager ?? "");
  const mayFollow = controller && !isByPerson && (!ofOperators || isBuiltIn(controller));
  // Another writer than its controller has changed an object of Kubernetes' own.
  const isOutsider = type === "updated" && manager && controller && isBuiltIn(controller);
  if (isControlPlane(manager) || (mayFollow && !isOutsider)) return false;
  if (type === "added" && !controller && !isByPerson && isMade(object)) return false;
  const old = type === "added" ? undefined : occasion.oldObject();
  // The decision was the change that began the deletion.
  if (type === "deleted") return !isDeleting(old ?? object);
  if (!old) return true;
  const [before, after] = [decidedForm(old), decidedForm(object)];
  // Network plugins and the like annotate every pod.
  if (mayFollow) for (const form of [before, after]) delete form.metadata?.annotations;
  return !equal(before, after);
}
