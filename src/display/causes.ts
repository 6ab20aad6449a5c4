/** The words for a change that came before some trouble. They never call it the cause. */

import { joinKey } from "../kube/types.ts";
import type { Cause, Owner } from "../receiver/events.ts";
import { describeChanges, wordChange } from "./changes.ts";
import type { Disclosure } from "./disclosure.ts";
import { earliestOf } from "./late.ts";

/** How far back causes are sought, unless the question says. */
export const LOOK_BACK_MS = 3_600_000;
const MOST_NAMED = 5;
/** An object gives its times in whole seconds, by another clock. */
const ROUNDING_MS = 2000;

/** `ConfigMap pay/api-config`. */
export function labelOf({ kind, namespace, name }: Owner): string {
  return `${kind} ${joinKey(namespace, name)}`;
}

/** `Pod a/b, Pod a/c and 4 more`. */
export function listObjects(objects: Owner[], most = MOST_NAMED): string {
  const more = objects.length > most ? ` and ${objects.length - most} more` : "";
  return objects.slice(0, most).map(labelOf).join(", ") + more;
}

/** `by alice with kubectl-edit`, or as much of that as is known. */
export function byWhom({ user, impersonatedBy, manager }: Pick<Cause, "user" | "impersonatedBy" | "manager">): string {
  if (!user) return manager ? `by ${manager}` : "";
  return `by ${impersonatedBy ? `${impersonatedBy} as ` : ""}${user}${manager ? ` with ${manager}` : ""}`;
}

/** `ConfigMap pay/api-config, which it mounts, by alice with kubectl-edit`. The relation of `subject` needs no words. */
export function describeCause(cause: Cause, subject?: Owner): string {
  return [labelOf(cause.object), describeRole(cause, subject)].filter(Boolean).join(", ");
}

/** The fields that differ, as the API gives them. */
export function fieldsBetween(
  before: unknown,
  after: unknown,
  most?: number,
  disclosure?: Disclosure,
): Pick<Cause, "changes" | "omitted"> {
  const { changes, omitted } = describeChanges(before, after, most, disclosure);
  return {
    changes: changes.map(({ path, before, after }) => ({ path, from: before, to: after })),
    omitted: omitted || undefined,
  };
}

/** The words for each field that a cause changed, and for those that are left out. */
export function describeFields({ changes, omitted }: Pick<Cause, "changes" | "omitted">, longest?: number): string[] {
  const fields = changes.map(({ path, from, to }) => wordChange({ path, before: from, after: to }, longest));
  return omitted ? [...fields, `and ${omitted} more`] : fields;
}

/** Whether a change surely came after some trouble had begun. */
export function isAfter(cause: Cause, began: number): boolean {
  return earliestOf({ ...cause, data: cause }) > began + ROUNDING_MS;
}

/** `which it mounts, by alice with kubectl-edit`: the words of `describeCause` that follow the object. */
export function describeRole(cause: Cause, subject?: Owner): string {
  const { object, relation, type, undone } = cause;
  const isSubject = relation === "itself" || (subject && labelOf(subject) === labelOf(object));
  const how = [type !== "updated" && type, byWhom(cause), undone && "(undone)"].filter(Boolean).join(" ");
  return [!isSubject && `which ${relation}`, how].filter(Boolean).join(", ");
}

export function describeUnrecorded(unrecorded: Owner[], most?: number): string {
  return unrecorded.length > 0 ? `Not recorded, so not ruled out: ${listObjects(unrecorded, most)}` : "";
}

/** The command that takes a cause back. A name that a shell might read as more than a name gets none. */
export function undoCommand({ object, watch, type, before, undone }: Cause, cluster?: string): string | undefined {
  const key = joinKey(object.namespace, object.name);
  if (!before || undone || type === "added" || object.kind === "Secret" || !/^\w[\w./:@-]*$/.test(key))
    return undefined;
  // kubectl's current context may be another cluster's. Most contexts have their cluster's name, and it refuses one that it lacks.
  const [from, to] = cluster ? [` -c ${cluster}`, ` --context ${cluster}`] : ["", ""];
  return `watchpost manifests ${watch.replace(/^[^.]*\./, "")} ${key}${from} --at ${before} | kubectl${to} apply -f -`;
}
