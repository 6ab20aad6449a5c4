/**
 * The API server stamps a writer's entry in `managedFields` with the time, to the second. So an entry that is new
 * among the latest ones names who made a change. Where none is, as after a change that only removed a field, or one
 * more by the same writer within the second, nothing is said.
 */
import { isRecord } from "../../src/kube/json.ts";

// No name holds a line break.
const SEPARATOR = "\n";
const MOST_CHARACTERS = 1024;
// Only an entry has these keys unescaped, and no object lies between them in either order that servers use.
const ENTRY = /"manager":("[^"\\]*(?:\\.[^"\\]*)*")[^{}]*?"time":"([^"]*)"/g;

/** The entries in the text of `managedFields`, with only what `latestWriters` reads. */
export function skimEntries(text: string): { manager: string; time: string }[] {
  return Array.from(text.matchAll(ENTRY), ([, name = "", time = ""]) => ({ manager: JSON.parse(name), time }));
}

/** The latest time in `managedFields`, and the managers of the entries that have it. */
export function latestWriters(managedFields: unknown): string | undefined {
  let [latest, names] = ["", ""];
  for (const { manager, time } of Array.isArray(managedFields) ? managedFields.filter(isRecord) : []) {
    if (typeof manager !== "string" || typeof time !== "string" || time < latest) continue;
    names = `${time === latest ? names : ""}${SEPARATOR}${manager}`;
    latest = time;
  }
  return latest && names.length < MOST_CHARACTERS ? latest + names : undefined;
}

/** Who wrote the version with `after`, given that it directly followed the one with `before`. */
export function managerOf(before: string | undefined, after: string | undefined): string | undefined {
  if (before === undefined || after === undefined || before === after) return undefined;
  const [[was = "", ...earlier], [time = "", ...names]] = [before.split(SEPARATOR), after.split(SEPARATOR)];
  for (const name of time === was ? earlier : []) if (names.includes(name)) names.splice(names.indexOf(name), 1);
  return time >= was && new Set(names).size === 1 ? names[0] : undefined;
}
