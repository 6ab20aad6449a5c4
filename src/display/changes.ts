/** What a person wants to read of an update. The command, the dashboard and every message go by it. */
import { equal, isRecord, valueAt } from "../kube/json.ts";
import { HIDDEN, maskForms } from "./credentials.ts";
import { DEEPEST, type Disclosure, disclose } from "./disclosure.ts";
import { escaped } from "./escaped.ts";
import { editsOf, hunksOf, linesOf, sidesOf, squeezed } from "./hunks.ts";

export const MOST_CHANGES = 30;
export const MOST_CHARACTERS = 1000;
/** These only count or record the other changes. */
const NOISE =
  /^metadata\.(resourceVersion|generation|managedFields|annotations\["kubectl.kubernetes.io\/last-applied-configuration"\])$|^status\b.*\.(observedGeneration|last(Update|Transition|Heartbeat|Probe)Time)$/;
const DELETION = "metadata.deletionTimestamp";
/** Most telling first. Last come the times and ids of a status, which follow from the rest. */
const TELLING = [
  /^(?!status).*\.image$|^(spec\.replicas|status\.phase|metadata\.deletionTimestamp)$/,
  /^(?!metadata|status)/,
  /^metadata/,
  /(Count|Replicas|\.status)$/,
  /(?<!Time|Timestamp|At|ID)$/,
  /$/,
];
/** The entries of a list are known by the first of these that tells them all apart. */
const IDENTIFIERS = ["name", "type", "key"];

/** One changed field. A side that is unset had, or has, no such field. */
export interface Change {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

/** A value, and the same as the reader may see it. The first finds a change, and only the second is quoted. */
interface Side {
  value: unknown;
  shown: unknown;
}

type Part = [step: string, before: Side, after: Side];

const ABSENT: Side = { value: undefined, shown: undefined };

/**
 * Each changed field with its old and new value, the most telling first, and all of a bounded size. A value that
 * `disclosure` does not allow is `HIDDEN`.
 *
 * @example
 * describeChanges({ spec: { replicas: 2 } }, { spec: { replicas: 3 } });
 * // { changes: [{ path: "spec.replicas", before: "2", after: "3" }], omitted: 0 }
 */
export function describeChanges(
  oldObject: unknown,
  object: unknown,
  most = MOST_CHANGES,
  disclosure: Disclosure = "all",
): { changes: Change[]; omitted: number } {
  const ranks: Change[][] = TELLING.map(() => []);
  let count = 0;
  // A key may be a token too, in a path or within a value.
  const quote = (text: string): string => clip(disclosure === "all" ? text : maskForms(text));
  const compare = (path: string, before: Side, after: Side, depth: number): void => {
    if (before.value === after.value || NOISE.test(path)) return;
    const parts = depth < DEEPEST ? partsOf(before, after) : [];
    for (const [step, was, is] of parts) compare(path ? path + step : step.replace(/^\./, ""), was, is, depth + 1);
    if (parts.length > 0 || equal(before.value, after.value)) return;
    const rank = ranks[TELLING.findIndex((pattern) => pattern.test(path))] ?? [];
    for (const { where = "", sides } of differences(before, after)) {
      count++;
      if (rank.length === most) continue;
      const [was, is] = sides.map((text) => text && quote(text));
      rank.push({ path: quote(path || "the whole object") + where, before: was, after: is });
    }
  };
  const sideOf = (value: unknown): Side => ({ value, shown: disclose(value, disclosure) });
  compare("", sideOf(oldObject), sideOf(object), 0);
  const changes = ranks.flat().slice(0, most);
  return { changes, omitted: count - changes.length };
}

/**
 * One change on one line. A value of over `longest` characters is cut down to where it differs from the other.
 *
 * @example
 * wordChange({ path: "spec.replicas", before: "2", after: "3" }); // "spec.replicas: 2 → 3"
 */
export function wordChange({ path, before, after }: Change, longest = 200): string {
  if (path === DELETION && before === undefined) return "deletion started";
  const name = squeezed(path.length > longest ? `… ${path.slice(-longest)}` : path);
  if ([before, after].every((side) => side === undefined || side === HIDDEN)) {
    return `${name} ${before === undefined ? "added" : after === undefined ? "removed" : "changed"}`;
  }
  const sides = [before ?? "(none)", after ?? "(none)"];
  // Texts that differ only in their spacing have been quoted, and are on one line.
  const [was = "", is = ""] = new Set(sides.map(squeezed)).size > 1 ? sides.map(squeezed) : sides;
  let same = 0;
  while (same < was.length && was[same] === is[same]) same++;
  const from = Math.max(was.length, is.length) > longest ? Math.max(0, same - Math.floor(longest / 3)) : 0;
  const cut = (text: string): string =>
    `${from > 0 ? "… " : ""}${text.slice(from, from + longest)}${text.length > from + longest ? " …" : ""}`;
  return `${name}: ${cut(was)} → ${cut(is)}`.toWellFormed();
}

function inside({ value, shown }: Side, key: string | number | undefined): Side {
  return key === undefined ? ABSENT : { value: valueAt(value, [`${key}`]), shown: valueAt(shown, [`${key}`]) };
}

/** A map that came or went whole becomes its fields, so that a first annotation reads like any other. */
function partsOf(before: Side, after: Side): Part[] {
  const present = [before.value, after.value].filter((side) => side !== undefined);
  if (present.every(isRecord)) {
    return [...new Set(present.toReversed().flatMap(Object.keys))].map((key) => [
      /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
      inside(before, key),
      inside(after, key),
    ]);
  }
  if (!present.every(Array.isArray)) return [];
  const [was, is] = IDENTIFIERS.map((key) => [named(before, key), named(after, key)]).find(([a, b]) => a && b) ?? [];
  if (was && is) {
    const parts = [...new Set([...is.keys(), ...was.keys()])].map(
      (name): Part => [`[${name}]`, inside(before, was.get(name)), inside(after, is.get(name))],
    );
    const order = (list: typeof was): Side => {
      const names = [...list.keys()].filter((name) => was.has(name) && is.has(name)).join(", ");
      return { value: names, shown: names };
    };
    return [...parts, [" (order)", order(was), order(is)]];
  }
  if (present.length === 1) return [];
  // An entry that only moved up or down has not changed. One that takes another's place is compared with it.
  return hunksOf(before.value as unknown[], after.value as unknown[], equal).flatMap(({ was, is }) =>
    Array.from(
      { length: Math.max(was.length, is.length) },
      (_, n): Part => [
        `[${n < is.length ? is.start + n : was.start + n}]`,
        n < was.length ? inside(before, was.start + n) : ABSENT,
        n < is.length ? inside(after, is.start + n) : ABSENT,
      ],
    ),
  );
}

/** The place of each entry, by its name. A name goes into the path, so it must be one that may be shown. */
function named(list: Side, key: string): Map<unknown, number> | undefined {
  const names = ((list.value ?? []) as unknown[]).map((_, n) => inside(inside(list, n), key));
  const places = new Map(names.map(({ value }, n) => [value, n]));
  const areShown = names.every(({ value, shown }) => typeof value === "string" && value === shown);
  return areShown && places.size === names.length ? places : undefined;
}

function differences(before: Side, after: Side): { where?: string; sides: (string | undefined)[] }[] {
  const values = [before.value, after.value];
  const shown = [before.shown, after.shown];
  // Beside a hidden value, the other is likely to be a credential too.
  const isHidden = shown.some((side, n) => side !== values[n] && [side].flat().includes(HIDDEN));
  if (values.every((value) => typeof value === "string" && value !== "")) {
    const [old, now] = (values as string[]).map(linesOf) as [string[], string[]];
    const [shownOld, shownNow] = (shown as string[]).map(linesOf) as [string[], string[]];
    return editsOf(old, now).flatMap((edit) => {
      const hidden = [edit.was, edit.is].map(({ length }) => (length > 0 ? HIDDEN : undefined));
      const pairs = isHidden ? [hidden] : sidesOf(edit, shownOld, shownNow);
      return pairs.map((sides) => ({ where: edit.where, sides: sides[0] === sides[1] ? hidden : sides }));
    });
  }
  if (isHidden || equal(before.shown, after.shown)) {
    return [{ sides: values.map((value) => (value === undefined ? undefined : HIDDEN)) }];
  }
  // Quotes stay where the type changes, or "3" and 3 would look the same.
  const alone = values.includes(undefined);
  return [{ sides: shown.map((value) => (alone && typeof value === "string" && value.trim() ? value : show(value))) }];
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
