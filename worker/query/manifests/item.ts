/** One object's manifest, with what the record lacks of it. */
import { HIDDEN } from "../../../src/display/credentials.ts";
import { isBuiltIn } from "../../../src/display/disclosure.ts";
import { parseExact, parsePointer, valueAt } from "../../../src/kube/json.ts";
import { isDeleting, type KubeObject } from "../../../src/kube/types.ts";
import { byteLength, isGone, type Log } from "../../log/index.ts";
import { identityOf, valuesAt } from "../../relations/index.ts";
import type { Manifests } from "../../settings/index.ts";
import type { WatchInfo } from "../context.ts";
import { resourceOf } from "../survey.ts";
import type { View } from "../view.ts";
import { lastApplied, manifestOf, remove, wouldLinger } from "./form.ts";

export type Item = Manifests["items"][number];

/** No manifest has these, so nothing is lost where a watch drops them. */
const NEVER_WRITTEN =
  /^\/(status(\/|$)|metadata\/(?!labels|annotations|\*)|metadata\/annotations\/kubectl\.kubernetes\.io~1last-applied)/;

/** `kubectl apply` keeps a copy of each manifest in an annotation, and those hold 256 KiB. */
const LARGEST_APPLIED = 255 * 1024;

interface Circumstances {
  /** It was asked for by itself. */
  isNamed: boolean;
  hasAutoscaler(): boolean;
}

export function itemOf(log: Log, view: View, object: KubeObject, { isNamed, hasAutoscaler }: Circumstances): Item {
  const ref = identityOf(object);
  const row = view.watch.objects.last(ref);
  const last = row && (parseExact(log.body(row)) as KubeObject);
  // One that has only left its watch may still be there.
  const mayBeLive = row && last && !isGone(row) && !isDeleting(last);
  const hasFinished = !isNamed && !mayBeLive && [object, last ?? {}].some(isFinished);
  const { manifest, notes } = manifestOf(object);
  const redacted = hideRedacted(manifest);
  const dropped = view.settings.drop.filter((pointer) => mayHaveHad(manifest, pointer)).join(", ");
  const unfit = [
    view.settings.metadataOnly && "Only its metadata is recorded.",
    redacted.length > 0 && `These values are redacted: ${redacted.join(", ")}. Fill them in.`,
    dropped && mayBeLive && `The watch drops ${dropped}, which kubectl apply could remove from the live object.`,
    hasFinished && "It has finished, and would run again.",
  ].find(Boolean);
  if (dropped && !mayBeLive) notes.push(`The watch drops ${dropped}. If it had that, it is missing here.`);
  if (last && row.type !== "deleted" && isDeleting(last))
    notes.push("It is still being deleted. Apply this once it has gone.");
  if (byteLength(JSON.stringify(manifest)) > LARGEST_APPLIED)
    notes.push("It is too large for kubectl apply, unless you add --server-side.");
  const partial = view.settings.metadataOnly || redacted.length > 0 || dropped !== "" || undefined;
  const item = { object: ref, resource: resourceOf(view.watch), manifest, partial, notes, unfit: unfit || undefined };
  return unfit || !mayBeLive || row.type === "deleted" ? item : overLive(item, last, view.watch, hasAutoscaler);
}

/** Fits an item to the object that it will be applied over. */
function overLive(item: Item, live: KubeObject, watch: WatchInfo, hasAutoscaler: () => boolean): Item {
  const applied = lastApplied(live);
  const present = manifestOf(live).manifest;
  const [was, is, chosen] = [item.manifest, present, applied].map((each) => valueAt(each, ["spec", "replicas"]));
  // Once kubectl apply has set a field, the next manifest without it resets it. For replicas, that is to 1.
  if (is !== undefined && chosen === undefined) {
    const isLeftAlone = (applied !== undefined && was === is) || hasAutoscaler();
    if (isLeftAlone) for (const each of [item.manifest, present]) remove(each, "spec", "replicas");
    else if (applied)
      item.notes.push(
        `It sets replicas from ${is} to ${was}. A later kubectl apply without replicas resets them to 1.`,
      );
  }
  // What the watch now leaves out, a manifest of the present would remove.
  const { metadataOnly, drop } = watch.record.settings;
  const isWhole =
    !metadataOnly && !drop.some((each) => mayHaveHad(present, each)) && hideRedacted(present).length === 0;
  return { ...item, present: isWhole && wouldLinger(present, item.manifest, applied) ? present : undefined };
}

function isFinished(object: KubeObject): boolean {
  const ends = valuesAt(object, "status.conditions.*").filter((each) => valueAt(each, ["status"]) === "True");
  const words = object.kind === "Job" ? valuesAt(ends, "*.type") : valuesAt(object, "status.phase");
  const isOnce = isBuiltIn(object) && (object.kind === "Job" || object.kind === "Pod");
  return isOnce && words.some((word) => word === "Complete" || word === "Succeeded" || word === "Failed");
}

/** A keyed hash must not pass for a value. Gives the keys that had one. */
function hideRedacted(manifest: Record<string, unknown>): string[] {
  if (manifest.kind !== "Secret") return [];
  const maps = ["data", "stringData", "metadata.annotations", "metadata.labels"].flatMap((path) =>
    valuesAt(manifest, path),
  );
  return (maps as Record<string, unknown>[]).flatMap((map) => {
    const keys = Object.keys(map).filter((key) => String(map[key]).startsWith("redacted:"));
    for (const key of keys) map[key] = HIDDEN;
    return keys;
  });
}

/** Whether an object has the place from which a pointer drops something. */
function mayHaveHad(manifest: unknown, pointer: string): boolean {
  const step = (values: unknown[], key: string): unknown[] =>
    values
      .flatMap((value) => (key === "*" ? Object.values(value ?? {}) : [valueAt(value, [key])]))
      .filter((value) => value !== undefined);
  const holder = parsePointer(pointer).slice(0, -1);
  // A manifest leaves out a map of labels or annotations that is empty.
  return !NEVER_WRITTEN.test(pointer) && (holder[0] === "metadata" || holder.reduce(step, [manifest]).length > 0);
}
