import { createHash } from "node:crypto";
import { splitKey } from "../../src/kube/types.ts";
import type { ReceivedEvent } from "./receiver.ts";

const ofKind =
  (kind: string) =>
  (key: string, { metadata = {}, ...rest }: { metadata?: object; [field: string]: unknown } = {}) => {
    const { namespace, name } = splitKey(key);
    return { kind, metadata: { namespace: namespace || "default", name, ...metadata }, ...rest };
  };

/** Each takes `name` or `namespace/name`, and any other fields. */
export const [pod, configMap, secret, deployment, kubeEvent, widget] = [
  "Pod",
  "ConfigMap",
  "Secret",
  "Deployment",
  "Event",
  "Widget",
].map(ofKind);

/** Names that sort in the order made: `p-0000`, `p-0001`... */
export const names = (count: number) => Array.from({ length: count }, (_, n) => `p-${String(n).padStart(4, "0")}`);

/** As in `added web-0`. The default namespace is left out. */
export const summarize = ({ type, subject = "" }: ReceivedEvent) =>
  `${type.split(".").at(-1)} ${subject.replace(/^default\//, "")}`.trim();

/** Text that takes about half its length when it is compressed. Each seed gives another. */
export const noise = (seed: unknown, length: number) =>
  createHash("shake256", { outputLength: length / 2 })
    .update(`${seed}`)
    .digest("hex");
