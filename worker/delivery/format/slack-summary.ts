/** Says in a few lines of plain text what an event means. */
import { isRecord, parsePointer, valueAt } from "../../../src/kube/json.ts";
import { diff } from "../../log/index.ts";

export interface SlackEvent {
  cluster: string;
  watch: string;
  type: "added" | "updated" | "deleted" | "synced" | "test";
  subject: string;
  cause?: string;
  gone?: boolean;
  object?: unknown;
  oldObject?: unknown;
}

const MAX_CHANGES = 3;
const NOISE =
  /^\/metadata\/(resourceVersion|generation|managedFields|annotations\/kubectl.kubernetes.io~1last-applied)|(Time|Timestamp|At|\/observedGeneration|\/containerID|\/imageID)$/;
// Most telling first. Any other field comes after these.
const TELLING = [
  /\/image$|^\/spec\/replicas$|^\/status\/phase$/,
  /^\/(?!metadata|status)/,
  /^\/metadata/,
  /(Count|Replicas|\/status)$/,
];

export function describeEvent(event: SlackEvent): string {
  const { type, object, cluster, watch } = event;
  if (type === "test") return `Test message from Watchpost for ${cluster}`;
  if (type === "synced") return `Watch ${watch} is in sync with ${cluster}`;
  const kind = textAt(object, "kind");
  const verb = type === "deleted" && !event.gone ? "deleted or no longer watched" : type;
  const cause = event.cause && event.cause !== "watch" ? ` (${event.cause})` : "";
  const headline = `${kind || watch} ${clip(event.subject, 320)} ${verb} in ${cluster}${cause}`;
  if (type === "deleted") return headline;
  if (kind === "Event") return `${headline}\n${describeKubernetesEvent(object)}`.trimEnd();
  // An object that does not name its kind could be a Secret.
  const changes = type === "updated" ? describeChanges(event.oldObject, object, kind !== "" && kind !== "Secret") : "";
  return [headline, kind === "Pod" ? describeContainers(object) : "", changes].filter(Boolean).join("\n");
}

function describeKubernetesEvent(object: unknown): string {
  // The core API and events.k8s.io name these fields differently.
  const about = valueAt(object, ["involvedObject"]) ?? valueAt(object, ["regarding"]);
  const message = textAt(object, "message") || textAt(object, "note");
  const title = [
    textAt(object, "type"),
    textAt(object, "reason"),
    textAt(about, "kind") && "on",
    textAt(about, "kind"),
    textAt(about, "name"),
  ];
  return [title.filter(Boolean).join(" "), message].filter(Boolean).join(": ");
}

function describeContainers(pod: unknown): string {
  return ["initContainerStatuses", "containerStatuses"]
    .flatMap((field) => valueAt(pod, ["status", field]))
    .flatMap((container) => {
      const reason =
        textAt(container, "state", "waiting", "reason") || textAt(container, "state", "terminated", "reason");
      return reason && reason !== "Completed" ? `${textAt(container, "name")}: ${reason}` : [];
    })
    .slice(0, MAX_CHANGES)
    .join(", ");
}

function describeChanges(oldObject: unknown, object: unknown, withValues: boolean): string {
  if (!isRecord(oldObject)) return "";
  const paths = diff(oldObject, object)
    .filter(({ path }) => path !== "" && !isNoise(path))
    .map(({ path }) => ({ path, rank: [...TELLING, /^/].findIndex((pattern) => pattern.test(path)) }))
    .sort((a, b) => a.rank - b.rank);
  const changes = paths.slice(0, MAX_CHANGES).map(({ path }) => {
    const keys = parsePointer(path);
    const field = clip(keys.join(".").replace(/\.(\d+)(?=\.|$)/g, "[$1]"), 120);
    return withValues
      ? `${field}: ${preview(valueAt(oldObject, keys))} → ${preview(valueAt(object, keys))}`
      : `${field} changed`;
  });
  if (paths.length > MAX_CHANGES) changes.push(`and ${paths.length - MAX_CHANGES} more`);
  const deleting =
    textAt(object, "metadata", "deletionTimestamp") && !textAt(oldObject, "metadata", "deletionTimestamp");
  return (deleting ? ["deletion started", ...changes] : changes).join(", ");
}

// Here a time is the user's own: a key of a ConfigMap, or the mark of `kubectl rollout restart`.
function isNoise(path: string): boolean {
  return !/^\/(data|spec\/template)\//.test(path) && NOISE.test(path);
}

function preview(value: unknown): string {
  if (value === undefined) return "(none)";
  const text = typeof value === "string" && value !== "" ? value : JSON.stringify(value);
  // The end is kept, because an image's tag is the part that changes.
  return clip(text.length > 80 ? `${text.slice(0, 39)}…${text.slice(-40)}` : text, 80);
}

function textAt(root: unknown, ...path: string[]): string {
  const value = valueAt(root, path);
  return typeof value === "string" ? clip(value, 500) : "";
}

/** One line, so that a value cannot pose as a message of its own. */
function clip(text: string, length: number): string {
  return (text.length > length ? `${text.slice(0, length - 1)}…` : text).replace(/\s+/g, " ");
}
