/** A pod of about 2 KB, rendered once. Each copy has its fixed-width fields filled in. */

/** Each version of a pod has an annotation of this name, as `index.version`. */
export const STAMP = "example.com/stamp";
export const INDEX_DIGITS = 6;
export const MOST_PODS = 10 ** INDEX_DIGITS;
export const VERSION_DIGITS = 10;
/** The label `shard` has this many values. */
export const SHARDS = 100;

const INDEX = "#".repeat(INDEX_DIGITS);
const VERSION = "@".repeat(VERSION_DIGITS);
const TIME = "2026-01-05T10:00:00Z";
const IMAGE = "registry.example.com/shop/web:1.42.0";

const digits = (value: number, width: number) => String(value).padStart(width, "0");
const teamOf = (index: number) => digits(Math.floor(index / 1000), 3);
export const keyOf = (index: number) => `team-${teamOf(index)}/web-7d9f8c6b5d-${digits(index, INDEX_DIGITS)}`;

const owned = (...names: string[]) => Object.fromEntries(names.map((name) => [`f:${name}`, {}]));
const manager = (name: string, fieldsV1: object) => ({
  manager: name,
  operation: "Update",
  apiVersion: "v1",
  time: TIME,
  fieldsType: "FieldsV1",
  fieldsV1,
});

const pod = (padding?: string) => ({
  metadata: {
    name: `web-7d9f8c6b5d-${INDEX}`,
    namespace: "team-%%%",
    uid: `6f1c2a9e-41b7-4c53-9d0e-5b7a3c${INDEX}`,
    resourceVersion: VERSION,
    creationTimestamp: TIME,
    labels: { app: "web", "pod-template-hash": "7d9f8c6b5d", shard: "s~~" },
    annotations: { [STAMP]: `${INDEX}.${VERSION}`, "example.com/padding": padding },
    ownerReferences: [
      {
        apiVersion: "apps/v1",
        kind: "ReplicaSet",
        name: "web-7d9f8c6b5d",
        uid: "0b8e5d14-7a62-4f09-8c31-2e94d6a1f%%%",
        controller: true,
      },
    ],
    managedFields: [
      manager("kube-controller-manager", {
        "f:metadata": { "f:labels": owned("app", "pod-template-hash", "shard") },
        "f:spec": { "f:containers": { 'k:{"name":"web"}': owned("image", "name", "ports", "resources") } },
      }),
      manager("kubelet", { "f:status": owned("conditions", "containerStatuses", "hostIP", "phase", "podIP") }),
    ],
  },
  spec: {
    containers: [
      {
        name: "web",
        image: IMAGE,
        ports: [{ containerPort: 8080, protocol: "TCP" }],
        resources: { limits: { memory: "256Mi" }, requests: { cpu: "100m", memory: "128Mi" } },
        imagePullPolicy: "IfNotPresent",
      },
    ],
    restartPolicy: "Always",
    terminationGracePeriodSeconds: 30,
    serviceAccountName: "web",
    nodeName: "node-~~",
  },
  status: {
    phase: "Running",
    conditions: ["Ready", "PodScheduled"].map((type) => ({
      type,
      status: "True",
      lastProbeTime: null,
      lastTransitionTime: TIME,
    })),
    hostIP: "10.0.0.1~~",
    podIP: "10.244.1~~.17",
    containerStatuses: [
      {
        name: "web",
        state: { running: { startedAt: TIME } },
        ready: true,
        restartCount: 0,
        image: IMAGE,
        imageID: "",
        containerID: `containerd://9c4e1b7f02d85a36e1f7c09b4d2a${INDEX}`,
      },
    ],
  },
});

function template(text: string) {
  const bytes = Buffer.from(text);
  const holes = [...text.matchAll(/#+|@+|%+|~+/g)].map((match) => ({ at: match.index, kind: match[0][0] }));
  /** Renders `count` copies, each for the pod and version that `pick` names. */
  return (count: number, pick: (copy: number) => { index: number; version: number }) => {
    const out = Buffer.allocUnsafe(count * bytes.length).fill(bytes);
    for (let copy = 0; copy < count; copy++) {
      const { index, version } = pick(copy);
      const values: Record<string, string> = {
        "#": digits(index, INDEX_DIGITS),
        "@": String(version),
        "%": teamOf(index),
        "~": digits(index % SHARDS, 2),
      };
      for (const { at, kind } of holes) {
        const value = values[kind];
        for (let i = 0; i < value.length; i++) out[copy * bytes.length + at + i] = value.charCodeAt(i);
      }
    }
    return out;
  };
}

/** One line of a watch, framed as one HTTP chunk. */
export function watchChunk(type: string, object: object) {
  const line = `${JSON.stringify({ type, object: { kind: "Pod", apiVersion: "v1", ...object } })}\n`;
  return `${line.length.toString(16)}\r\n${line}\r\n`;
}

export const POD_BYTES = JSON.stringify(pod()).length;
export const renderEvents = template(watchChunk("MODIFIED", pod()));
/** Each item of a list comes after a comma. */
export const itemRenderer = (padding?: string) => template(`,${JSON.stringify(pod(padding))}`);
