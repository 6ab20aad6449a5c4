/** Operations on lists and maps that pay as they go. Names that start with `@` cannot be written in an expression. */
import {
  type CelList,
  type CelMap,
  CelScalar,
  type CelValue,
  celFunc,
  celList,
  celType,
  isCelList,
  isCelMap,
  isCelUint,
  listType,
  mapType,
} from "@bufbuild/cel";
import { charge, chargeText } from "./budget.ts";
import { isOptional, optionalOf } from "./optionals.ts";
import { isQuantity } from "./quantities.ts";
import { standardEquals } from "./standard.ts";

const { BOOL, DOUBLE, DYN, INT, STRING, UINT } = CelScalar;
const LIST = listType(DYN);
const MAP = mapType(DYN, DYN);

export function same(a: CelValue, b: CelValue | undefined): boolean {
  charge(1);
  if (b === undefined) return false;
  if (typeof a === "string" || a instanceof Uint8Array) chargeText(a.length);
  if (typeof a !== "object" && typeof a === typeof b) return a === b;
  // To call them unequal would hide the slip.
  if (isOptional(a) !== isOptional(b))
    throw new Error("an optional is compared with a plain value. Add .orValue(...).");
  if (isCelList(a)) {
    if (!isCelList(b) || a.size !== b.size) return false;
    charge(2);
    for (let i = 0; i < a.size; i++) if (!same(a.get(i) ?? null, b.get(i))) return false;
    return true;
  }
  if (isCelMap(a)) {
    if (!isCelMap(b) || a.size !== b.size) return false;
    for (const [key, value] of a) if (!same(value, lookUp(b, key))) return false;
    return true;
  }
  if (a !== null && typeof a === "object") charge(10);
  return isQuantity(a) && isQuantity(b) ? a.nanos === b.nanos : standardEquals(a, b);
}

function includes(value: CelValue, list: CelList): boolean {
  for (let i = 0; i < list.size; i++) if (same(value, list.get(i))) return true;
  return false;
}

function lookUp(map: CelMap, key: CelValue): CelValue | undefined {
  if (typeof key === "string") chargeText(key.length);
  // A number is compared with each key in turn.
  else if (typeof key === "bigint" || typeof key === "number" || isCelUint(key)) charge(map.size / 8);
  else if (typeof key !== "boolean") throw new Error(`${celType(key).name} cannot be the key of a map`);
  return map.get(key);
}

function find(parent: CelValue | undefined, key: CelValue): CelValue | undefined {
  const name = isCelUint(key) ? key.value : key;
  if (isCelMap(parent)) return lookUp(parent, key);
  return isCelList(parent) && (typeof name === "bigint" || Number.isInteger(name))
    ? parent.get(Number(name))
    : undefined;
}

function has(parent: CelValue, key: CelValue): boolean {
  return find(isOptional(parent) ? parent.get(0) : parent, key) !== undefined;
}

function index(parent: CelValue, key: CelValue): CelValue {
  if (isOptional(parent)) return optionalOf(find(parent.get(0), key));
  const value = find(parent, key);
  if (value !== undefined) return value;

  charge(10);
  const name = isCelUint(key) ? key.value : key;
  const shown = typeof name === "object" ? celType(name).name : String(name).slice(0, 100);
  if (isCelMap(parent)) throw new Error(`no such key: ${shown}. Test for it first, with has() or "in".`);
  if (isCelList(parent)) throw new Error(`no element ${shown} in a list of ${parent.size}. Test its size() first.`);
  throw new Error(`cannot read ${shown} of ${parent === null ? "null" : celType(parent).name}`);
}

const growing = new WeakMap<CelList, CelValue[]>();

// Only `map` and `filter` can see the list that they build, so it may grow in place.
function append(list: CelList, value: CelValue): CelList {
  if (growing.get(list)?.push(value)) return list;
  charge(3);
  const elements = [value];
  const started = celList(elements);
  growing.set(started, elements);
  return started;
}

function concatenate(a: CelList, b: CelList): CelList {
  charge((a.size + b.size) * 2);
  return celList([...a, ...b]);
}

export const COLLECTION_FUNCTIONS = [
  celFunc("_==_", [DYN, DYN], BOOL, same),
  celFunc("_!=_", [DYN, DYN], BOOL, (a, b) => !same(a, b)),
  celFunc("_+_", [LIST, LIST], LIST, concatenate),
  celFunc("@in", [DYN, LIST], BOOL, includes),
  // The library takes a key whose value is null for a missing one.
  ...[STRING, INT, UINT, DOUBLE, BOOL].map((type) =>
    celFunc("@in", [type, MAP], BOOL, (key, map) => lookUp(map, key) !== undefined),
  ),
  celFunc("@has", [DYN, DYN], BOOL, has),
  celFunc("@index", [DYN, DYN], DYN, index),
  celFunc("@append", [DYN, DYN], DYN, (list, value) => append(list as CelList, value)),
  celFunc("@range", [DYN], DYN, (range) => {
    if (isOptional(range)) throw new Error("cannot loop over an optional. Add .orValue([]).");
    if (isCelList(range) || isCelMap(range)) charge(range.size * 2);
    return range;
  }),
  celFunc("@turn", [DYN, DYN], DYN, (steps, goOn) => {
    charge(Number(steps));
    return goOn;
  }),
];
