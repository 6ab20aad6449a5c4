import { isRecord, parsePointer, valueAt } from "../../../../src/kube/json.ts";
import type { Operation } from "../../../log/patch.ts";

export const MOST_CHANGES = 30;
export const MOST_CHARACTERS = 1000;
const CONTEXT = 40;
/** These only count or record the other changes. */
const NOISE = /^\/metadata\/(resourceVersion|generation|managedFields)(\/|$)/;
const DEEPEST_UNFOLDING = 8;

/** One changed field. A side that is unset had, or has, no such field. */
export interface Change {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

/**
 * Turns a patch into what a person reads: each field with its old and new value, all of a bounded size.
 *
 * @example
 * describeChanges({ spec: { replicas: 2 } }, [{ op: "replace", path: "/spec/replicas", value: 3 }]);
 * // { changes: [{ path: "spec.replicas", before: "2", after: "3" }], omitted: 0 }
 */
export function describeChanges(oldObject: unknown, patch: Operation[]): { changes: Change[]; omitted: number } {
  const fields = patch
    .filter(({ path }) => !NOISE.test(path))
    .flatMap((operation) => {
      const keys = parsePointer(operation.path);
      const before = operation.op === "add" ? undefined : valueAt(oldObject, keys);
      return unfold({ keys, before, after: operation.op === "remove" ? undefined : operation.value });
    });
  const changes = fields.slice(0, MOST_CHANGES).map(({ keys, before, after }) => {
    const [was, is] = sides(before, after).map((text) => text && clip(text));
    return { path: clip(pathOf(oldObject, keys)), before: was, after: is };
  });
  return { changes, omitted: fields.length - changes.length };
}

interface Field {
  keys: string[];
  before?: unknown;
  after?: unknown;
}

/** A map that came or went whole becomes its fields, so that a first annotation reads like any other. */
function unfold(field: Field, depth = 0): Field[] {
  const side = field.before === undefined ? "after" : field.after === undefined ? "before" : undefined;
  const value = side && field[side];
  if (!side || !isRecord(value) || Object.keys(value).length === 0 || depth === DEEPEST_UNFOLDING) return [field];
  return Object.entries(value).flatMap(([key, inner]) =>
    unfold({ keys: [...field.keys, key], [side]: inner }, depth + 1),
  );
}

function pathOf(root: unknown, keys: string[]): string {
  let parent = root;
  const steps = keys.map((key) => {
    const isIndex = Array.isArray(parent);
    parent = valueAt(parent, [key]);
    if (isIndex) return `[${key}]`;
    return /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  });
  return steps.join("").replace(/^\./, "") || "the whole object";
}

function sides(before: unknown, after: unknown): (string | undefined)[] {
  if (typeof before === "string" && typeof after === "string" && before && after) return differingParts(before, after);
  // Quotes stay where the type changes, or "3" and 3 would look the same.
  const alone = before === undefined || after === undefined;
  return [before, after].map((value) => (alone && value && typeof value === "string" ? value : show(value)));
}

function show(value: unknown): string | undefined {
  try {
    const line = JSON.stringify(value);
    return line?.length > 100 && line.length < MOST_CHARACTERS ? JSON.stringify(value, null, 2) : line;
  } catch {
    return "(nested too deeply to show)";
  }
}

/** Leaves out what two long texts share at both ends, so that one changed line of a file is what shows. */
function differingParts(a: string, b: string): string[] {
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (tail < shorter - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return [a, b].map((text) => {
    const lineStart = head === 0 ? 0 : text.lastIndexOf("\n", head - 1) + 1;
    const lineEnd = `${text}\n`.indexOf("\n", text.length - tail);
    const start = head - lineStart > 3 * CONTEXT ? head - CONTEXT : lineStart;
    const end = lineEnd - (text.length - tail) > 3 * CONTEXT ? text.length - tail + CONTEXT : lineEnd;
    return `${start > 0 ? "… " : ""}${text.slice(start, end)}${end < text.length ? " …" : ""}`;
  });
}

function clip(text: string): string {
  return text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)} …` : text;
}
