/** Which of an object's values a reader may see. */
import { isObject, isRecord, valueAt } from "../kube/json.ts";
import { type KubeObject, LAST_APPLIED } from "../kube/types.ts";
import { HIDDEN, mask, maskForms, namesCredential } from "./credentials.ts";

/**
 * `safe` is numbers, booleans and the fields that hold no credential by their nature. `masked` is every value, less what
 * looks like a credential. `all` is what is stored.
 */
export type Disclosure = "safe" | "masked" | "all";

/** What lies deeper is neither shown nor compared field by field. */
export const DEEPEST = 100;

/** The groups whose schemas are known. Some others end in `k8s.io` too, and are custom resources. */
const BUILT_IN_GROUP =
  /^(|apps|batch|autoscaling|policy|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|metrics|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

const wordsOf = (text: string): Set<string> => new Set(text.split(/\s+/));

/** In a built-in kind, these hold whatever their author likes, under any key. */
const FREE_FORM = wordsOf(`annotations data binaryData stringData parameters options volumeAttributes attachmentMetadata
  extra schema attributes unverifiedUserAnnotations`);
/** In a built-in kind, these hold labels or quantities. */
const SAFE_MAPS = wordsOf(`labels matchLabels matchExpressions nodeSelector selector limits requests capacity hard
  overhead tolerations taints`);
/** In a built-in kind, these hold a name, an address, a quantity, a time or one of a few words. */
const SAFE_FIELDS =
  wordsOf(`image name namespace kind apiVersion apiGroup uid type key topologyKey operator effect reason
  finalizers schedule timeZone host hosts hostname ip clusterIP clusterIPs externalIPs addresses cidr podCIDR podCIDRs
  port targetPort protocol scheme pathType mountPath subPath fieldPath medium sizeLimit accessModes volumeMode
  provisioner driver maxSurge maxUnavailable minAvailable averageValue sessionAffinity serviceAccount policyTypes
  apiGroups resources resourceNames verbs add drop`);
const SAFE_ENDING = /[a-z](Name|Policy|Time|Timestamp)$/;
/** The same in every kind. */
const SAFE_METADATA = wordsOf("name generateName namespace uid labels finalizers ownerReferences deletionTimestamp");

/**
 * Kubernetes words these events from names and numbers alone. Others quote a probe's output, a command with its
 * arguments, or the options of a mount.
 */
const SAFE_EVENT =
  /^(BackOff|Scheduled|FailedScheduling|Preempted|Evicted|Killing|Pulling|Pulled|Created|Started|ScalingReplicaSet|Successful(Create|Delete|Rescale)|FailedCreate|BackoffLimitExceeded|DeadlineExceeded|Completed|Node(Not)?(Ready|Schedulable)): |^Failed: (Failed to pull image|Error: (ErrImage|ImagePull|secret "|configmap "|couldn't find key))/;

/** Where a value lies. */
interface Place {
  /** The fields that lead to it, with `ITEM` for each list. */
  path: string[];
  /** It, or something that holds it, is called what a credential would be. */
  isCredential: boolean;
}

const ITEM = "[]";

/** Whether Kubernetes itself defines the kind of this object or reference. */
export function isBuiltIn(object: unknown): boolean {
  const [, group = ""] = String(valueAt(object, ["apiVersion"]))
    .split("/")
    .reverse();
  return BUILT_IN_GROUP.test(group);
}

/**
 * A copy of an object in the same shape, with `HIDDEN` in place of each value, or part of one, that may not be shown.
 *
 * @example
 * disclose({ kind: "ConfigMap", data: { a: "b" } }, "safe"); // { kind: "ConfigMap", data: { a: "[hidden]" } }
 */
export function disclose(object: unknown, disclosure: Disclosure): unknown {
  if (disclosure === "all") return object;
  const kind = valueAt(object, ["kind"]);
  // An object that does not name its kind could be a Secret, which may repeat its values anywhere.
  const isSecret = !kind || kind === "Secret";
  const isKnown = isBuiltIn(object);

  const show = (value: unknown, { path, isCredential }: Place): unknown => {
    if (value === undefined || value === null || typeof value === "boolean") return value;
    if (isSecret) return HIDDEN;
    // No number that Kubernetes defines is a credential, not even the mode of a Secret's volume.
    if (typeof value !== "string") return isCredential && !(isKnown && !isFreeForm(path)) ? HIDDEN : value;
    if (isName(path, value) || (isKnown && isSafeField(path))) return maskForms(value);
    const isShown = disclosure === "masked" || isSafeMetadata(path) || (isKnown && isInSafePart(path));
    return isShown && !isCredential ? mask(value) : HIDDEN;
  };
  const copy = (value: unknown, place: Place): unknown => {
    if (isObject(value) && place.path.length >= DEEPEST) return HIDDEN;
    const into = (step: string, name: unknown): Place => ({
      path: [...place.path, step],
      isCredential: place.isCredential || (typeof name === "string" && namesCredential(name)),
    });
    if (Array.isArray(value)) return value.map((item, n) => copy(item, into(ITEM, flagOf(value[n - 1]))));
    if (!isRecord(value)) return show(value, place);
    // A variable or a header is a `value` beside its `name`.
    const nameOf = (field: string): unknown => (field === "value" ? (value.name ?? value.key) : field);
    return Object.fromEntries(
      Object.entries(value).map(([field, inner]) => [field, copy(inner, into(field, nameOf(field)))]),
    );
  };
  return copy(object, { path: [], isCredential: false });
}

/** A whole object with credentials masked, and without kubectl's copy of it. A Secret shows only which one it is, and its keys. */
export function maskObject(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata: { name, namespace, creationTimestamp } = {} } = object;
  const shown = disclose(object, "masked") as KubeObject;
  delete shown.metadata?.annotations?.[LAST_APPLIED];
  return { ...shown, apiVersion, kind, metadata: { ...shown.metadata, name, namespace, creationTimestamp } };
}

/** The message of a Kubernetes Event about an object, or nothing if it may not be shown. */
export function discloseEvent(
  { reason, message }: { reason: string; message: string },
  about: unknown,
  disclosure: Disclosure,
): string {
  if (disclosure === "all") return message;
  const isSafe = isBuiltIn(about) && SAFE_EVENT.test(`${reason}: ${message}`);
  return isSafe || disclosure === "masked" ? mask(message) : "";
}

/** An argument that names the next one, as `--password` does. */
function flagOf(argument: unknown): string | undefined {
  return typeof argument === "string" && /^-[\w.-]+$/.test(argument) ? argument : undefined;
}

/** In any kind, a list's items are known by a name or a type, and a condition's status is a boolean in words. */
function isName(path: string[], value: string): boolean {
  const [holder, field] = path.slice(-2);
  return holder === ITEM && (field === "name" || field === "type" || /^(True|False|Unknown)$/.test(value));
}

function isFreeForm(path: string[]): boolean {
  return path.some((step) => FREE_FORM.has(step));
}

function isSafeMetadata([first, field = ""]: string[]): boolean {
  return first === "metadata" && SAFE_METADATA.has(field);
}

function isSafeField(path: string[]): boolean {
  const field = path.findLast((step) => step !== ITEM) ?? "";
  return (SAFE_FIELDS.has(field) || SAFE_ENDING.test(field)) && !isFreeForm(path);
}

function isInSafePart(path: string[]): boolean {
  if (isFreeForm(path)) return false;
  // A container's message is the end of its log, or quotes its command.
  if (path[0] === "status") return path.at(-1) !== "message" || path[1] === "conditions" || path.length === 2;
  return path.some((step) => SAFE_MAPS.has(step));
}
