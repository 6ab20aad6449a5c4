/** The path of a field selector. The API server takes a few fixed ones, and a cache takes any. */
import { isObject, isRecord, valueAt } from "./json.ts";

const BRACKETS = /\.?\[\s*(?:"([^"[\]]+)"|'([^'[\]]+)'|(\*|[\w./:-]*))\s*\](?=$|[.[])/g;
const STEP = String.raw`(?:\*|\[[^[\]*?]+\]|[^.[\](){}<>*]+)`;
// A key of a Secret or ConfigMap may begin with a dot, as in `data..dockerconfigjson`.
const PATH = new RegExp(String.raw`^(?!/)${STEP}(?:(?:\.|(?<=[dD]ata)\.\.)${STEP})*$`);
const INDEX = /^-?\d+$/;
const SLICE = /\[[-\d]*:[-\d:]*\]/;
/** What names an item of a list, as in the paths that describe a change. */
const IDENTIFIERS = ["name", "type", "key"];

/** Writes a path with a dot before each step: `.a[0][][b]` is `a.0.*.[b]`. Gives `undefined` if it is no path. */
export function normalPath(typed: string): string | undefined {
  const step = (_: string, double?: string, single?: string, bare?: string): string => {
    if (bare === undefined) return `.[${double ?? single}]`;
    if (bare === "" || bare === "*") return ".*";
    return INDEX.test(bare) ? `.${bare}` : `.[${bare}]`;
  };
  const path = typed.replace(BRACKETS, step).replace(/^\$?\./, "");
  return PATH.test(path) && !SLICE.test(path) ? path : undefined;
}

/** The values at a normal path. A key may itself hold dots, as in `metadata.labels.app.kubernetes.io/name`. */
export function valuesAt(parent: unknown, path: string): unknown[] {
  const whole = childrenAt(parent, path);
  if (whole.length > 0) return whole;
  for (let dot = path.indexOf("."); dot >= 0; dot = path.indexOf(".", dot + 1)) {
    const children = childrenAt(parent, path.slice(0, dot));
    if (children.length > 0) return children.flatMap((child) => valuesAt(child, path.slice(dot + 1)));
  }
  // A path that names no item of a list goes through them all.
  return Array.isArray(parent) ? parent.filter(isRecord).flatMap((item) => valuesAt(item, path)) : [];
}

function childrenAt(parent: unknown, step: string): unknown[] {
  if (!isObject(parent)) return [];
  if (step === "*") return Object.values(parent);
  const name = /^\[([^\]]+)\]$/.exec(step)?.[1];
  if (Array.isArray(parent) && name) {
    return parent.filter((item) => IDENTIFIERS.some((key) => valueAt(item, [key]) === name));
  }
  const child = Array.isArray(parent) && INDEX.test(step) ? parent.at(Number(step)) : valueAt(parent, [name ?? step]);
  return child === undefined ? [] : [child];
}
