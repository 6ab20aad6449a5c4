/** Takes out of an object what a watch's `drop` names, and out of the copies in its annotations too. */
import { isObject, isRecord, parseExact, parseOrUndefined, parsePointer, valueAt } from "../../../src/kube/json.ts";
import type { KubeObject } from "../../../src/kube/types.ts";
import { identifies } from "../../settings/index.ts";
import { bytesOf, COMPRESSED, COPY_NAME, finder, readingsOf, textsOf } from "./copies.ts";

type Path = string[];

/** As a step of a pointer, every item of a list or key of a map. */
const ANY = "*";
const INDEX = /^\d+$/;
/** A key in JSON, quoted JSON or YAML, or a step of a patch's path. */
const KEY = /(?<![\w./-])([\w./-]+)\\*["']?\s*:|(?<=\/)[\w.-]+/g;

/** Returns the function that drops these JSON Pointers from an object, in place. */
export function dropper(pointers: string[]): (object: KubeObject) => void {
  const paths = pointers.map(parsePointer);
  // No tool copies these, so the default setting costs no look at the annotations.
  const copied = paths.filter(([first, second]) => first !== "metadata" || second !== "managedFields");
  // A copy's lists may be in another order, and a Secret may have been written with `stringData`.
  const inCopies = [
    ...copied.flatMap((path) => [path, path.map((step) => (INDEX.test(step) ? ANY : step))]),
    ...copied.filter(([first]) => first === "data").map((path) => path.with(0, "stringData")),
  ];
  return (object) => {
    const dropped = remove(object, paths);
    if (copied.length === 0 || !object.metadata?.annotations) return;
    // An annotation that shares an address or a time with the status or the metadata is no copy of it.
    const own = dropped.filter(({ path: [first] }) => first !== "status" && first !== "metadata");
    const values = stringsIn(own.map(({ value }) => value));
    cleanAnnotations(object, inCopies, values.size > 0 ? finderOfGone(values, object) : () => false);
  };
}

/** Returns a test for the dropped values that the object no longer has in another field. */
function finderOfGone(values: Set<string>, object: KubeObject): (text: string) => boolean {
  const kept = stringsIn({ ...object, metadata: { ...object.metadata, annotations: null } });
  const holdsValue = finder([...values.difference(kept)].map(bytesOf));
  return (text) => readingsOf(text).some(holdsValue);
}

/** Gives what it removed. */
function remove(root: object, paths: Path[]): { path: Path; value: unknown }[] {
  const removed: { path: Path; value: unknown }[] = [];
  const holed = new Set<unknown[]>();
  const visit = (node: unknown, path: Path, at: Path): void => {
    if (!isRecord(node) && !Array.isArray(node)) return;
    const step = path[at.length] ?? "";
    for (const key of step === ANY ? Object.keys(node) : [step]) {
      const value = Array.isArray(node) && !INDEX.test(key) ? undefined : valueAt(node, [key]);
      if (value === undefined) continue;
      const place = [...at, key];
      if (place.length < path.length) visit(value, path, place);
      else if (!identifies(`/${place.join("/")}`)) {
        // Not `delete`, which makes the object slow to serialise. JSON leaves undefined out.
        (node as Record<string, unknown>)[key] = undefined;
        removed.push({ path: place, value });
        if (Array.isArray(node)) holed.add(node);
      }
    }
  };
  for (const path of paths) visit(root, path, []);
  // Arrays close up last, so that each pointer means the element that the server sent there.
  for (const array of holed) {
    const kept = array.filter((element) => element !== undefined);
    array.length = 0;
    for (const element of kept) array.push(element);
  }
  return removed;
}

/** A manifest in JSON loses the same fields. Any other copy goes whole. Returns whether anything changed. */
function cleanAnnotations(object: object, paths: Path[], holdsValue: (text: string) => boolean): boolean {
  const clean = (name: string, text: string): string | undefined => {
    const copy = text.trimStart().startsWith("{") ? parseOrUndefined(text, parseExact) : undefined;
    if (!isRecord(copy) || typeof copy.kind !== "string") {
      const isCopy = (reading: string): boolean => COMPRESSED.test(reading) || namesPath(reading, paths);
      const isPartial = isRecord(copy) && remove(copy, paths).length > 0;
      return isPartial || COPY_NAME.test(name) || readingsOf(text).some(isCopy) ? undefined : text;
    }
    const hasChanged = [remove(copy, paths).length > 0, cleanAnnotations(copy, paths, holdsValue)].includes(true);
    return hasChanged ? written(copy, text) : text;
  };
  const annotations = valueAt(object, ["metadata", "annotations"]) as Record<string, string | undefined>;
  let hasChanged = false;
  for (const [name, text] of textsOf(annotations)) {
    const cleaned = clean(name, text);
    annotations[name] = cleaned && holdsValue(cleaned) ? undefined : cleaned;
    hasChanged ||= annotations[name] !== text;
  }
  return hasChanged;
}

/** Nothing, if the copy is nested too deeply to write. */
function written(copy: object, original: string): string | undefined {
  try {
    return JSON.stringify(copy) + (original.endsWith("\n") ? "\n" : "");
  } catch {
    return undefined;
  }
}

/** Whether a text has a key for each step of some path. One key alone is common in prose, so it must be a manifest's. */
function namesPath(text: string, paths: Path[]): boolean {
  const keys = new Set(Array.from(text.matchAll(KEY), ([step, key]) => key ?? step));
  return paths.some((path) => {
    const named = path.filter((step) => step !== ANY && !INDEX.test(step));
    return named.every((step) => keys.has(step)) && (named.length > 1 || keys.has("apiVersion"));
  });
}

function stringsIn(root: unknown): Set<string> {
  const strings = new Set<string>();
  // A list of its own, because Kubernetes accepts deeper nesting than the call stack does.
  const values = [root];
  for (const value of values) {
    if (typeof value === "string") strings.add(value);
    else if (isObject(value)) for (const inner of Object.values(value)) values.push(inner);
  }
  return strings;
}
