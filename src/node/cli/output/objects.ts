import { valueAt } from "../../../kube/json.ts";
import type { Row } from "./table.ts";
import { age } from "./words.ts";

function textAt(object: unknown, ...path: string[]): string | undefined {
  const value = valueAt(object, path);
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}

function listAt(object: unknown, ...path: string[]): unknown[] {
  const value = valueAt(object, path);
  return Array.isArray(value) ? value : [];
}

/** A word or two on an object's state, from the fields that most kinds have in common. */
export function stateOf(object: unknown): string | undefined {
  if (textAt(object, "metadata", "deletionTimestamp")) return "Terminating";
  const waiting = listAt(object, "status", "containerStatuses").map((c) => textAt(c, "state", "waiting", "reason"));
  const replicas = textAt(object, "spec", "replicas");
  const ready = listAt(object, "status", "conditions").find((condition) => textAt(condition, "type") === "Ready");
  return (
    waiting.find(Boolean) ??
    textAt(object, "status", "phase") ??
    (ready ? (textAt(ready, "status") === "True" ? "Ready" : "NotReady") : undefined) ??
    (replicas && `${textAt(object, "status", "readyReplicas") ?? 0}/${replicas} ready`) ??
    textAt(object, "reason")
  );
}

export function objectRow(object: unknown): Row {
  return {
    NAMESPACE: textAt(object, "metadata", "namespace"),
    NAME: textAt(object, "metadata", "name"),
    STATUS: stateOf(object),
    AGE: age(textAt(object, "metadata", "creationTimestamp")),
  };
}
