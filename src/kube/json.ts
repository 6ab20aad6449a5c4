/** JSON that keeps every digit, and the comparisons and pointers that work on it. */

interface RawJson {
  rawJSON: string;
}

const json = JSON as unknown as {
  parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
  rawJSON(text: string): RawJson;
  isRawJSON?(value: unknown): boolean;
};

// A double holds any 15 digits. These may match inside a string too, which only costs time.
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
// Written out, it lets the engine skip ahead, and so rules most texts out several times as fast.
const LONG_DIGITS = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/;

/** Like `JSON.parse`, but an integer beyond 2^53 becomes a raw value that `JSON.stringify` writes back unchanged. */
export function parseExact(text: string): unknown {
  if (!LONG_DIGITS.test(text) || !LONG_NUMBER.test(text)) return JSON.parse(text);
  return json.parse(text, (_key, value, { source }) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? json.rawJSON(source) : value,
  );
}

/** True for a number that `parseExact` kept as text. */
export function isRawNumber(value: unknown): value is RawJson {
  return json.isRawJSON?.(value) === true;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return isObject(value) && !Array.isArray(value) && !isRawNumber(value);
}

/** Deep equality, whatever the order of keys. A key that holds `undefined` counts as absent. */
export function equal(a: unknown, b: unknown): boolean {
  // A stack of its own, because Kubernetes accepts deeper nesting than the call stack does.
  const pending: unknown[] = [];
  // Plain values are compared at once, so that the usual difference ends it early.
  const mayEqual = (left: unknown, right: unknown): boolean =>
    left === right || (isObject(left) && isObject(right) && pending.push(left, right) > 0);
  if (!mayEqual(a, b)) return false;
  for (let at = 0; at < pending.length; at += 2) {
    const left = pending[at] as Record<string, unknown>;
    const right = pending[at + 1] as Record<string, unknown>;
    if (Array.isArray(left) || Array.isArray(right)) {
      if (!Array.isArray(left) || !Array.isArray(right) || left.length !== right.length) return false;
      if (!left.every((element, i) => mayEqual(element, right[i]))) return false;
    } else if (left instanceof Date || right instanceof Date) {
      if (!(left instanceof Date && right instanceof Date) || left.getTime() !== right.getTime()) return false;
    } else {
      for (const key in left) if (!mayEqual(left[key], own(right, key))) return false;
      for (const key in right) if (!Object.hasOwn(left, key) && right[key] !== undefined) return false;
    }
  }
  return true;
}

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function own(parent: object, key: string): unknown {
  return Object.hasOwn(parent, key) ? (parent as Record<string, unknown>)[key] : undefined;
}

/** Splits an RFC 6901 JSON Pointer into the keys that it names. */
export function parsePointer(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

export function valueAt(root: unknown, path: readonly string[]): unknown {
  let value = root;
  for (const key of path) {
    if (!isObject(value)) return undefined;
    value = own(value, key);
  }
  return value;
}

/** Applies an RFC 7386 merge patch and returns the result. Neither argument is changed. */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = new Map(isRecord(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, applyMergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** For text that may be anything. A parser's error would quote it. */
export function parseOrUndefined(text = "", parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}
