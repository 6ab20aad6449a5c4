/** Manifests as the YAML that `kubectl apply` takes, and the words for what they do not bring back. */
import type { Manifests } from "../api/index.ts";
import { labelOf, listObjects } from "../display/causes.ts";
import { printable } from "../display/escaped.ts";
import type { TimeFormat } from "../display/events.ts";
import { plural } from "../display/words.ts";
import { describeKinds, describeLacks } from "./survey.ts";
import { yamlLines } from "./yaml.ts";

export type Manifest = Manifests["items"][number];

const MOST_NAMED = 100;
const WHY_TWICE = [
  "This object comes twice. kubectl apply removes only what it has applied, so first it is given as it is now,",
  "which changes nothing. If it changes again before you apply this, make these manifests anew.",
];

const commented = (lines: string[]): string[] => lines.map((line) => `# ${printable(line)}`);

/** One that must not be applied as it is becomes a comment. */
export function documentsOf({ manifest, present, unfit, notes }: Manifest): string[] {
  if (unfit) return ["---", ...commented([`Left out. ${unfit}`, ...yamlLines(manifest)])];
  const first = present ? ["---", ...commented(WHY_TWICE), ...yamlLines(present)] : [];
  return [...first, "---", ...commented(notes), ...yamlLines(manifest)];
}

export function warningsOf({ object, unfit, notes }: Manifest): string[] {
  return unfit ? [`${labelOf(object)} is left out. ${unfit}`] : notes.map((note) => `${labelOf(object)}: ${note}`);
}

/** What all the pages together lack. `last` is the last of them. */
export function describeUnrestored(
  last: Manifests,
  unrecorded: Manifests["unrecorded"],
  time: TimeFormat,
  namespace?: string,
): string[] {
  const distinct = [...new Map(unrecorded.map((object) => [labelOf(object), object])).values()];
  const missing =
    distinct.length > 0 ? [`not recorded, so not brought back: ${listObjects(distinct, MOST_NAMED)}.`] : [];
  return [...missing, ...describeLacks(last, time, namespace)];
}

export function describeSearch({ at, resources }: Manifests, made: number, time: TimeFormat): string {
  const leftOut = made > 0 ? ` Left out: ${plural(made, "object")} that Kubernetes or a controller makes.` : "";
  return `As of ${time(at.time)}, from the record of ${describeKinds(resources)}.${leftOut}`;
}
