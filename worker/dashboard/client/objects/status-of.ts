import { isRecord, valueAt } from "../../../../src/kube/json.ts";
import type { KubeObject } from "../../../../src/kube/types.ts";

function listAt(object: KubeObject, ...path: string[]): Record<string, unknown>[] {
  const list = valueAt(object, path);
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** A word or two on an object of any kind, from the fields that most kinds share. Empty where it has none. */
export function statusOf(object: KubeObject): string {
  if (object.metadata?.deletionTimestamp) return "Terminating";
  const waiting = listAt(object, "status", "containerStatuses").map((c) => valueAt(c, ["state", "waiting", "reason"]));
  const word = [...waiting, valueAt(object, ["status", "phase"]), valueAt(object, ["reason"])].find(
    (value) => typeof value === "string",
  );
  if (word) return word.slice(0, 60);
  const wanted = valueAt(object, ["spec", "replicas"]);
  const ready = valueAt(object, ["status", "readyReplicas"]);
  if (typeof wanted === "number") return `${typeof ready === "number" ? ready : 0}/${wanted} ready`;
  const condition = listAt(object, "status", "conditions").find(({ type }) => type === "Ready");
  if (!condition) return "";
  return condition.status === "True" ? "Ready" : "Not ready";
}
