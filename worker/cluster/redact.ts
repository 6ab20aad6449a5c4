import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { isRecord } from "../../src/kube/json.ts";
import { type KubeObject, keyOf } from "../../src/kube/types.ts";

/** Annotations in which tools repeat a Secret's values. */
const REPEATS = [
  "kubectl.kubernetes.io/last-applied-configuration",
  "kapp.k14s.io/original",
  "openshift.io/token-secret.value",
];

// A colon cannot occur in base64, so no real value looks redacted.
const REDACTED = /^redacted:[0-9a-f]{32}$/;

/** Replaces a Secret's values with keyed hashes, in place. Any other object, or a redacted one, stays as it is. */
export function redact(object: KubeObject, secret: string): void {
  if (object.kind !== "Secret" || object.apiVersion !== "v1") return;
  const hide = (values: unknown, names?: string[]): void => {
    if (!isRecord(values)) return;
    for (const name of names ?? Object.keys(values)) {
      const value = values[name];
      if (typeof value !== "string" || REDACTED.test(value)) continue;
      // The names go into the hash, so that it does not reveal which Secrets share a value.
      const digest = hmac(sha256, utf8ToBytes(secret), utf8ToBytes(`${keyOf(object)}\n${name}\n${value}`));
      values[name] = `redacted:${bytesToHex(digest).slice(0, 32)}`;
    }
  };
  const { data, stringData } = object as { data?: unknown; stringData?: unknown };
  hide(data);
  hide(stringData);
  hide(object.metadata?.annotations, REPEATS);
}
