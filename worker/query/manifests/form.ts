/** An object as someone would write it: without what the server and its controllers fill in. */
import { decidedForm } from "../../../src/display/decided.ts";
import { isBuiltIn } from "../../../src/display/disclosure.ts";
import { isRecord, parseOrUndefined, valueAt } from "../../../src/kube/json.ts";
import { type KubeObject, LAST_APPLIED } from "../../../src/kube/types.ts";
import { valuesAt } from "../../relations/index.ts";

type Fields = Record<string, unknown>;
/** Takes out what is filled in for one kind, and gives a note on each thing that is lost with it. */
type Rule = (manifest: Fields, original: KubeObject, applied: unknown) => (string | false)[];

/** What the control plane and network plugins note on one kind or another. */
const FILLED_KEY =
  /^(kubernetes\.io\/(metadata\.name|service-account\.uid|legacy-token-)|(batch\.kubernetes\.io\/)?(controller-uid|job-name)$|cni\.projectcalico\.org\/(podIP|containerID)|k8s\.v1\.cni\.cncf\.io\/networks?-status)/;
/** These look like bookkeeping, but people write them. */
const WRITTEN_KEY = /^volume\.beta\.kubernetes\.io\/(storage-class|mount-options)$/;
/** kubectl merges a list item by item if its items have one of these, and replaces any other list whole. */
const MERGE_KEYS = ["mountPath", "devicePath", "containerPort", "port", "name", "ip", "topologyKey"];

const recordsAt = (root: unknown, path: string): Fields[] => valuesAt(root, path).filter(isRecord);

/** `path` leads to the objects that lose these fields. */
export function remove(root: unknown, path: string, ...fields: string[]): void {
  for (const record of recordsAt(root, path)) for (const field of fields) delete record[field];
}

/** Takes items out of each `list` at a path. */
function removeItems(root: unknown, path: string, list: string, isFilled: (name: string) => boolean): void {
  for (const record of recordsAt(root, path)) {
    const kept = valuesAt(record, `${list}.*`).filter((item) => !isFilled(String(valueAt(item, ["name"]))));
    record[list] = kept.length > 0 ? kept : undefined;
  }
}

const RULES: Record<string, Rule> = {
  Service(manifest, _, applied) {
    const isHeadless = valueAt(manifest, ["spec", "clusterIP"]) === "None";
    if (!isHeadless && valuesAt(applied, "spec.clusterIP").length === 0)
      remove(manifest, "spec", "clusterIP", "clusterIPs");
    if (valuesAt(applied, "spec.healthCheckNodePort").length === 0) remove(manifest, "spec", "healthCheckNodePort");
    const chosen = valuesAt(applied, "spec.ports.*.nodePort");
    const allotted = recordsAt(manifest, "spec.ports.*").filter(
      ({ nodePort }) => nodePort && !chosen.includes(nodePort),
    );
    const ports = allotted.map(({ nodePort }) => nodePort).join(", ");
    for (const port of allotted) delete port.nodePort;
    return [ports !== "" && `If it is made again, the server chooses its node ports. They were ${ports}.`];
  },
  PersistentVolumeClaim(manifest, original) {
    const [volume] = valuesAt(original, "spec.volumeName");
    const isChosen = !original.metadata?.annotations?.["pv.kubernetes.io/bound-by-controller"];
    if (volume && isChosen) Object.assign(manifest.spec ?? {}, { volumeName: volume });
    return [Boolean(volume) && `The data of its volume, ${volume}, is not recorded.`];
  },
  PersistentVolume(manifest) {
    remove(manifest, "spec.claimRef", "uid", "resourceVersion");
    return [];
  },
  Pod(manifest, _, applied) {
    const isToken = (name: string): boolean => name.startsWith("kube-api-access-");
    Object.assign(manifest.spec ?? {}, { nodeName: valueAt(applied, ["spec", "nodeName"]) });
    remove(manifest, "spec", "priority", "preemptionPolicy", "overhead", "ephemeralContainers");
    removeItems(manifest, "spec", "volumes", isToken);
    for (const list of ["containers", "initContainers"])
      removeItems(manifest, `spec.${list}.*`, "volumeMounts", isToken);
    return [];
  },
  Job(manifest) {
    if (valueAt(manifest, ["spec", "manualSelector"])) return [];
    remove(manifest, "spec", "selector");
    for (const metadata of recordsAt(manifest, "spec.template.metadata")) {
      metadata.labels = only(metadata.labels, (key) => !FILLED_KEY.test(key));
    }
    return [];
  },
  Namespace(manifest) {
    delete manifest.spec;
    return [];
  },
  ServiceAccount(manifest, { metadata }) {
    removeItems(manifest, "", "secrets", (name) => name.startsWith(`${metadata?.name}-token-`));
    return [];
  },
  Secret(manifest) {
    if (manifest.type === "kubernetes.io/service-account-token") delete manifest.data;
    return [];
  },
  ClusterRole(manifest) {
    if (manifest.aggregationRule) delete manifest.rules;
    return [];
  },
};

function only(map: unknown, isKept: (key: string) => boolean): Fields | undefined {
  const kept = Object.entries(isRecord(map) ? map : {}).filter(([key]) => isKept(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** What the last `kubectl apply` of an object was given, if anything. */
export function lastApplied({ metadata }: KubeObject): unknown {
  return parseOrUndefined(metadata?.annotations?.[LAST_APPLIED]);
}

/** A field that the last `kubectl apply` had stays, since somebody chose it. It consumes the object. */
export function manifestOf(original: KubeObject): { manifest: Fields; notes: string[] } {
  const applied = lastApplied(original);
  const { name, namespace, labels, annotations, ownerReferences = [] } = original.metadata ?? {};
  const decided = decidedForm(original);
  const isWritten = (map: string) => (key: string) =>
    valueAt(applied, ["metadata", map, key]) !== undefined ||
    WRITTEN_KEY.test(key) ||
    (valueAt(decided, ["metadata", map, key]) !== undefined && !FILLED_KEY.test(key));
  const manifest: Fields = {
    ...decided,
    metadata: {
      name,
      namespace,
      labels: only(labels, isWritten("labels")),
      annotations: only(annotations, (key) => key !== LAST_APPLIED && isWritten("annotations")(key)),
      finalizers: valueAt(applied, ["metadata", "finalizers"]),
    },
  };
  const { kind = "" } = original;
  const isKnown = isBuiltIn(original);
  for (const path of isKnown
    ? ["template", "jobTemplate", "jobTemplate.spec.template", "volumeClaimTemplates.*"]
    : []) {
    remove(manifest, `spec.${path}.metadata`, "creationTimestamp");
  }
  const notes = [
    ...(isKnown && Object.hasOwn(RULES, kind) ? (RULES[kind]?.(manifest, original, applied) ?? []) : []),
    ...ownerReferences.map(({ kind, name }) => `It belonged to ${kind} ${name}. If it is made again, it has no owner.`),
  ];
  return { manifest, notes: notes.filter((note) => note !== false) };
}

/**
 * Whether `kubectl apply` of `wanted` would leave something of `live` in place. It removes only what its last manifest
 * had, and not what `kubectl edit` or another tool added.
 */
export function wouldLinger(live: unknown, wanted: unknown, applied: unknown): boolean {
  if (live === undefined) return false;
  if (wanted === undefined && applied === undefined) return true;
  if (isRecord(live)) {
    const at = (root: unknown, key: string): unknown => valueAt(root, [key]);
    return Object.keys(live).some((key) => wouldLinger(live[key], at(wanted, key), at(applied, key)));
  }
  return (
    Array.isArray(live) &&
    live.some((item) => {
      const key = MERGE_KEYS.find((each) => valueAt(item, [each]) !== undefined);
      const twinIn = (list: unknown): unknown =>
        key && valuesAt(list, "*").find((other) => valueAt(other, [key]) === valueAt(item, [key]));
      return key !== undefined && wouldLinger(item, twinIn(wanted), twinIn(applied));
    })
  );
}
