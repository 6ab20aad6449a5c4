/** What a person wants to read of an update. The command and the dashboard both go by it. */
import { equal, isRecord, valueAt } from "../kube/json.ts";
import { escaped } from "./escaped.ts";
import { hunksOf, textHunks } from "./hunks.ts";

export const MOST_CHANGES = 30;
export const MOST_CHARACTERS = 1000;
/** These only count or record the other changes. */
const NOISE =
  /^metadata\.(resourceVersion|generation|managedFields|annotations\["kubectl.kubernetes.io\/last-applied-configuration"\])$|^status\b.*\.(observedGeneration|last(Update|Transition|Heartbeat|Probe)Time)$/;
/** The entries of a list are known by the first of these that tells them all apart. */
const IDENTIFIERS = ["name", "type", "key"];
const DEEPEST = 100;

/** One changed field. A side that is unset had, or has, no such field. */
export interface Change {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

/**
 * Each changed field with its old and new value, all of a bounded size.
 *
 * @example
 * describeChanges({ spec: { replicas: 2 } }, { spec: { replicas: 3 } });
 * // { changes: [{ path: "spec.replicas", before: "2", after: "3" }], omitted: 0 }
 */
export function describeChanges(
  oldObject: unknown,
  object: unknown,
  most = MOST_CHANGES,
): { changes: Change[]; omitted: number } {
  const changes: Change[] = [];
  let omitted = 0;
  const compare = (path: string, before: unknown, after: unknown, depth: number): void => {
    if (before === after || NOISE.test(path)) return;
    const parts = depth < DEEPEST ? partsOf(before, after) : [];
    for (const [step, was, is] of parts) compare(path ? path + step : step.replace(/^\./, ""), was, is, depth + 1);
    if (parts.length > 0 || equal(before, after)) return;
    for (const { where = "", sides } of differences(before, after)) {
      const [was, is] = sides.map((text) => text && clip(text));
      if (changes.length === most) omitted++;
      else changes.push({ path: clip(path || "the whole object") + where, before: was, after: is });
    }
  };
  compare("", oldObject, object, 0);
  return { changes, omitted };
}

type Part = [step: string, before: unknown, after: unknown];

/** A map that came or went whole becomes its fields, so that a first annotation reads like any other. */
function partsOf(before: unknown, after: unknown): Part[] {
  const present = [before, after].filter((side) => side !== undefined);
  if (present.every(isRecord)) {
    return [...new Set(present.toReversed().flatMap(Object.keys))].map((key) => [
      /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
      valueAt(before, [key]),
      valueAt(after, [key]),
    ]);
  }
  if (!present.every(Array.isArray)) return [];
  const [old, now] = [before ?? [], after ?? []] as [unknown[], unknown[]];
  const [was, is] = IDENTIFIERS.map((key) => [named(old, key), named(now, key)]).find(([a, b]) => a && b) ?? [];
  if (was && is) {
    const parts = [...new Set([...is.keys(), ...was.keys()])].map(
      (name): Part => [`[${name}]`, was.get(name), is.get(name)],
    );
    const order = (list: typeof was): string =>
      [...list.keys()].filter((name) => was.has(name) && is.has(name)).join(", ");
    return [...parts, [" (order)", order(was), order(is)]];
  }
  if (present.length === 1) return [];
  // An entry that only moved up or down has not changed. One that takes another's place is compared with it.
  return hunksOf(old, now, equal).flatMap(({ was, is }) =>
    Array.from(
      { length: Math.max(was.length, is.length) },
      (_, n): Part => [
        `[${n < is.length ? is.start + n : was.start + n}]`,
        n < was.length ? old[was.start + n] : undefined,
        n < is.length ? now[is.start + n] : undefined,
      ],
    ),
  );
}

function named(list: unknown[], key: string): Map<unknown, unknown> | undefined {
  const entries = new Map(list.map((entry) => [valueAt(entry, [key]), entry]));
  return entries.size === list.length && [...entries.keys()].every((name) => typeof name === "string")
    ? entries
    : undefined;
}

function differences(before: unknown, after: unknown): { where?: string; sides: (string | undefined)[] }[] {
  if (typeof before === "string" && typeof after === "string" && before && after) return textHunks(before, after);
  // Quotes stay where the type changes, or "3" and 3 would look the same.
  const alone = before === undefined || after === undefined;
  return [
    {
      sides: [before, after].map((value) => (alone && typeof value === "string" && value.trim() ? value : show(value))),
    },
  ];
}

function show(value: unknown): string | undefined {
  try {
    const line = JSON.stringify(value);
    return line?.length > 100 && line.length < MOST_CHARACTERS ? JSON.stringify(value, null, 2) : line;
  } catch {
    return "(nested too deeply to show)";
  }
}

/** A character that turns the direction of writing would make a text read as another. */
function clip(text: string): string {
  const part = text.slice(0, MOST_CHARACTERS).replace(/\p{Bidi_Control}/gu, escaped);
  return text.length > MOST_CHARACTERS ? `${part} …` : part;
}
