/** How an object is doing, in words and as a colour. kubectl's status alone calls much trouble "Running" or "2/2". */
import { statusOf } from "../../../../src/display/columns/index.ts";
import { isRecord, valueAt } from "../../../../src/kube/json.ts";
import type { KubeObject } from "../../../../src/kube/types.ts";

/** What is on its way for this long is stuck. */
const STUCK_MS = 300_000;
const BAD_IF_TRUE = /(Pressure|Unavailable|Failure|Failed|Error|Degraded|Stalled)$/;
const FAILING =
  /Err|Fail|BackOff|OOM|Evicted|Invalid|Exceeded|Lost|NotReady|Unknown|ExitCode|Signal|CannotRun|Pressure|Unavailable|Unschedulable|Degraded|Stalled/;

/** The status, and after it any trouble that it hides: `2/2 ready, ProgressDeadlineExceeded`. */
export function stateOf(object: KubeObject): string {
  const status = statusOf(object);
  // A watch that drops the status would count no pod as ready.
  if (!("status" in object) && status.endsWith(" ready")) return "";
  const trouble = FAILING.test(status) ? undefined : troubleOf(object, status);
  return [status, trouble].filter(Boolean).join(", ");
}

function troubleOf(object: KubeObject, status: string): string | undefined {
  const field = (name: string): unknown => valueAt(object, ["status", name]);
  const conditions = [field("conditions")].flat().filter(isRecord);
  const lacks = (type: string, reason?: string): boolean =>
    conditions.some((each) => each.type === type && each.status === "False" && (!reason || each.reason === reason));
  const fault = conditions.find(({ type, status }) => status === "True" && BAD_IF_TRUE.test(String(type)));
  if (fault) return String(fault.type);
  if (lacks("Progressing", "ProgressDeadlineExceeded")) return "ProgressDeadlineExceeded";
  if (lacks("PodScheduled", "Unschedulable")) return "Unschedulable";
  // Every rollout begins with a ReplicaSet that has no pod ready.
  const isDown = object.kind !== "ReplicaSet" && /^0\/[1-9]/.test(status);
  if (isDown || lacks("Available")) return "Unavailable";
  // A claim may be waiting for its first pod.
  if (object.kind === "PersistentVolumeClaim" && status === "Pending") return "unbound";
  if (toneOf(status) !== "good") return undefined;
  if (object.kind === "Job" && field("failed")) return "retrying";
  // A rollout's old pods can make up the number while the new ones fail.
  if (field("unavailableReplicas")) return "updating";
  return lacks("Ready") ? "unready" : undefined;
}

export function toneOf(state: string, lastedMs = 0): "good" | "warn" | "bad" | "info" | "muted" {
  const [, ready, wanted] = /^(\d+)\/(\d+) ready/.exec(state) ?? [];
  if (FAILING.test(state)) return "bad";
  if (wanted === "0" && ready === "0") return "muted";
  // These wait on purpose, so they are never stuck.
  if (/Gated|Disabled|Suspended|Released|unbound/.test(state)) return "warn";
  if (Number(ready) < Number(wanted) || /Pending|Creating|Init|Terminating|unready|updating|retrying/.test(state))
    return lastedMs >= STUCK_MS ? "bad" : "warn";
  if (wanted || /^(Running|Ready|Active|Bound|Available)/.test(state)) return "good";
  return state ? "info" : "muted";
}
