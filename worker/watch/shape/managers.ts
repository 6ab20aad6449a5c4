/**
 * The API server stamps a writer's entry in `managedFields` with the time, to the second. So an entry that is new
 * among the latest ones names who made a change. Where none is, as after a change that only removed a field, or one
 * more by the same writer within the second, nothing is said. A write to `/scale` gets no time, so it is named only
 * where its entry is new.
 */
import { isRecord } from "../../../src/kube/json.ts";

// No name holds a control character.
const [SEPARATOR, UNTIMED] = ["\n", "\t"];
const MOST_CHARACTERS = 1024;
// Only an entry has these keys unescaped, and no object lies between them in either order that servers use.
const ENTRY = /"manager":("[^"\\]*(?:\\.[^"\\]*)*")(?:[^{}]*?"time":"([^"]*)")?/g;

/** The entries in the text of `managedFields`, with only what `latestWriters` reads. */
export function skimEntries(text: string): { manager: string; time: string | undefined }[] {
  const entries = [];
  // `matchAll` would copy the pattern each time.
  for (let match = ENTRY.exec(text); match; match = ENTRY.exec(text)) {
    entries.push({ manager: JSON.parse(match[1] ?? ""), time: match[2] });
  }
  return entries;
}

/** The latest time in `managedFields`, and the managers of the entries that have it or have none. */
export function latestWriters(managedFields: unknown): string | undefined {
  let [latest, names, untimed] = ["", "", ""];
  for (const { manager, time } of Array.isArray(managedFields) ? managedFields.filter(isRecord) : []) {
    if (typeof manager !== "string") continue;
    if (typeof time !== "string") untimed += `${SEPARATOR}${UNTIMED}${manager}`;
    if (typeof time !== "string" || time < latest) continue;
    names = `${time === latest ? names : ""}${SEPARATOR}${manager}`;
    latest = time;
  }
  const writers = latest + names + untimed;
  return writers && writers.length < MOST_CHARACTERS ? writers : undefined;
}

/** Who wrote the version with `after`, given that it directly followed the one with `before`. */
export function managerOf(before: string | undefined, after: string | undefined): string | undefined {
  return writerOf(before, after)?.replace(UNTIMED, "");
}

/** When that was, by the same entry. */
export function writeTimeOf(before: string | undefined, after: string | undefined): string | undefined {
  return writerOf(before, after)?.startsWith(UNTIMED) === false ? after?.split(SEPARATOR)[0] : undefined;
}

function writerOf(before: string | undefined, after: string | undefined): string | undefined {
  if (before === undefined || after === undefined || before === after) return undefined;
  const [[was = "", ...earlier], [time = "", ...names]] = [before.split(SEPARATOR), after.split(SEPARATOR)];
  const known = earlier.filter((name) => time === was || name.startsWith(UNTIMED));
  for (const name of known) if (names.includes(name)) names.splice(names.indexOf(name), 1);
  // The latest time goes back when its entry loses its last field. Those that are latest then wrote nothing.
  const writers = new Set(names.filter((name) => time >= was || name.startsWith(UNTIMED)));
  return writers.size === 1 ? [...writers][0] : undefined;
}
