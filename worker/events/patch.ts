// fast-json-patch is not used: it walks into a raw 64-bit number as if it were an object, rounds the ones
// that it copies, and recurses less deeply than Kubernetes nests.
import { equal, isRecord } from "../../src/kube/json.ts";

export type Operation = { op: "add" | "replace"; path: string; value: unknown } | { op: "remove"; path: string };

/** Most characters in all the paths of a patch. Many changes under one long key would otherwise fill the memory. */
const MAX_PATH_CHARACTERS = 4_000_000;

/**
 * The RFC 6902 patch from one object to another. Its values are parts of `object`, not copies.
 * Past `MAX_PATH_CHARACTERS` it is a single `replace` of the whole object.
 *
 * @example
 * diff({ spec: { replicas: 2 } }, { spec: { replicas: 3 } });
 * // [{ op: "replace", path: "/spec/replicas", value: 3 }]
 */
export function diff(oldObject: unknown, object: unknown): Operation[] {
  const operations: Operation[] = [];
  let characters = 0;
  const stack = [compare({ path: "", before: oldObject, after: object })];
  for (let top = stack.at(-1); top !== undefined; top = stack.at(-1)) {
    const { done, value } = top.next();
    if (done) stack.pop();
    else if ("op" in value) {
      characters += value.path.length;
      if (characters > MAX_PATH_CHARACTERS) return [{ op: "replace", path: "", value: object }];
      operations.push(value);
    } else stack.push(compare(value));
  }
  return operations;
}

interface Pair {
  path: string;
  before: unknown;
  after: unknown;
}

/** Yields the operations of one level, and the pairs to compare on the next. */
function* compare({ path, before, after }: Pair): Generator<Operation | Pair, void> {
  if (Array.isArray(before) && Array.isArray(after)) {
    for (let i = 0; i < after.length; i++) {
      if (i >= before.length) yield { op: "add", path: `${path}/${i}`, value: after[i] };
      else if (before[i] !== after[i]) yield { path: `${path}/${i}`, before: before[i], after: after[i] };
    }
    // From the end, because a removal moves the elements after it.
    for (let i = before.length - 1; i >= after.length; i--) yield { op: "remove", path: `${path}/${i}` };
  } else if (isRecord(before) && isRecord(after)) {
    for (const [key, value] of Object.entries(after)) {
      if (!Object.hasOwn(before, key)) yield { op: "add", path: child(path, key), value };
      else if (before[key] !== value) yield { path: child(path, key), before: before[key], after: value };
    }
    for (const key of Object.keys(before))
      if (!Object.hasOwn(after, key)) yield { op: "remove", path: child(path, key) };
  } else if (isRecord(before) || isRecord(after) || !equal(before, after)) {
    yield { op: "replace", path, value: after };
  }
}

function child(path: string, key: string): string {
  return `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
}
