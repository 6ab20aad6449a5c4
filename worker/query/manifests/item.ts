/** One object's manifest, with what the record lacks of it. */
import { HIDDEN } from "../../../src/display/credentials.ts";
import { isBuiltIn } from "../../../src/display/disclosure.ts";
import { parseExact, parsePointer, valueAt } from "../../../src/kube/json.ts";
import { isDeleting, type KubeObject } from "../../../src/kube/types.ts";
import { identityOf, valuesAt } from "../../relations/index.ts";
import type { Manifests } from "../../settings/index.ts";
import { resourceOf } from "../survey.ts";
import type { View } from "../view.ts";
import { lastApplied, manifestOf, wouldLinger } from "./form.ts";

export type Item = Manifests["items"][number];

/** No manifest has these, so nothing is lost where a watch drops them. */
const NEVER_WRITTEN =
  /^\/(status(\/|$)|metadata\/(?!labels|annotations|\*)|metadata\/annotations\/kubectl\.kubernetes\.io~1last-applied)/;

/** With `isNamed`, it was asked for by itself. */
export function itemOf(view: View, object: KubeObject, isNamed: boolean): Item {
  const ref = identityOf(object);
  const body = view.watch.objects.get(ref);
  const live = body === undefined ? undefined : (parseExact(body) as KubeObject);
  const isLive = live !== undefined && !isDeleting(live);
  const hasFinished = !isNamed && !isLive && isFinished(object);
  const { manifest, notes } = manifestOf(object);
  const redacted = hideRedacted(manifest);
  const dropped = view.settings.drop.filter((pointer) => mayHaveHad(manifest, pointer)).join(", ");
  const unfit = [
    view.settings.metadataOnly && "Only its metadata is recorded.",
    redacted.length > 0 && `These values are redacted: ${redacted.join(", ")}. Fill them in.`,
    dropped && isLive && `The watch drops ${dropped}, which kubectl apply could remove from the live object.`,
    hasFinished && "It had finished, and would run again.",
  ].find(Boolean);
  if (dropped && !isLive) notes.push(`The watch drops ${dropped}. If it had that, it is missing here.`);
  if (live && !isLive) notes.push("It is still being deleted. Apply this once it has gone.");
  const partial = view.settings.metadataOnly || redacted.length > 0 || dropped !== "" || undefined;
  const item = { object: ref, resource: resourceOf(view.watch), manifest, partial, notes };
  if (unfit || !isLive) return { ...item, unfit: unfit || undefined };
  const applied = lastApplied(live);
  const present = manifestOf(live).manifest;
  // What the watch now leaves out, a manifest of the present would remove.
  const { metadataOnly, drop } = view.watch.record.settings;
  const isWhole =
    !metadataOnly && !drop.some((each) => mayHaveHad(present, each)) && hideRedacted(present).length === 0;
  return { ...item, present: isWhole && wouldLinger(present, manifest, applied) ? present : undefined };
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
