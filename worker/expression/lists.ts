/** Kubernetes' list library, and CEL's extensions for lists and sets. */
import {
  type CelFunc,
  type CelInput,
  type CelList,
  CelScalar,
  type CelValue,
  celFunc,
  celMethod,
  celType,
  isCelError,
  isCelList,
  listType,
} from "@bufbuild/cel";
import { charge, chargeText } from "./budget.ts";
import { same } from "./collections.ts";
import { isOptional, optionalOf } from "./optionals.ts";
import { STANDARD } from "./standard.ts";

const { BOOL, DYN, INT } = CelScalar;
const LIST = listType(DYN);
const SUMMABLE = ["int", "uint", "double", "google.protobuf.Duration"];

function plainList(value: CelValue): CelList {
  if (isOptional(value)) throw new Error("this is an optional, not a list. Add .orValue([]).");
  if (isCelList(value)) return value;
  throw new Error(`this is ${celType(value).name}, not a list`);
}

function elementsOf(value: CelValue): CelValue[] {
  const list = plainList(value);
  charge(list.size);
  return [...list];
}

function operate(operator: "<" | "+", a: CelValue, b: CelValue): CelValue {
  charge(typeof a === "object" ? 30 : 1);
  if (typeof a === "string" || a instanceof Uint8Array) chargeText(a.length);
  const result = STANDARD.find(`_${operator}_`)?.call(0, undefined, [a, b]);
  if (result === undefined) throw new Error(`cannot apply ${operator} to ${celType(a).name} and ${celType(b).name}`);
  if (isCelError(result)) throw result;
  return result;
}

function isLess(a: CelValue, b: CelValue): boolean {
  return operate("<", a, b) === true;
}

function extreme(elements: CelValue[], beats: typeof isLess): CelValue {
  if (elements[0] === undefined) throw new Error("an empty list has no min or max. Test its size() first.");
  return elements.reduce((best, each) => (beats(each, best) ? each : best), elements[0]);
}

function sum(elements: CelValue[]): CelValue {
  if (elements[0] === undefined) return 0n;
  const { name } = celType(elements[0]);
  if (!SUMMABLE.includes(name)) throw new Error(`sum() adds numbers or durations, not ${name}`);
  return elements.reduce((total, each) => operate("+", total, each));
}

function sortByKey(pairs: [key: CelValue, element: CelValue][]): CelValue[] {
  const types = new Set(pairs.map(([key]) => celType(key).name));
  if (types.size > 1) throw new Error(`cannot sort a mix of ${[...types].join(" and ")}`);
  // A stable sort asks only whether the later element goes first, so one comparison is enough.
  return pairs.sort(([a], [b]) => (isLess(a, b) ? -1 : 0)).map(([, element]) => element);
}

function flatten(elements: CelValue[], depth: bigint, flat: CelValue[] = []): CelValue[] {
  if (depth < 0n) throw new Error("the depth of flatten() cannot be negative");
  for (const each of elements) {
    if (depth > 0n && isCelList(each) && !isOptional(each)) flatten(elementsOf(each), depth - 1n, flat);
    else flat.push(each);
  }
  return flat;
}

function slice(this: CelList, start: bigint, end: bigint): CelValue[] {
  if (start < 0n || start > end || end > this.size) {
    throw new Error(`cannot slice from ${start} to ${end} in a list of ${this.size}`);
  }
  return elementsOf(this).slice(Number(start), Number(end));
}

function range(count: bigint): bigint[] {
  const length = Math.max(0, Number(count));
  charge(length);
  return Array.from({ length }, (_, index) => BigInt(index));
}

/** Strings, the usual elements, are found by hash. Others are compared in turn, since `1 == 1.0`. */
class ValueSet {
  readonly #strings = new Set<string>();
  readonly #others: CelValue[] = [];

  constructor(values: CelValue[] = []) {
    for (const value of values) this.add(value);
  }

  add(value: CelValue): void {
    if (typeof value === "string") {
      chargeText(value.length);
      this.#strings.add(value);
    } else this.#others.push(value);
  }

  has(value: CelValue): boolean {
    if (typeof value !== "string") return this.#others.some((other) => same(value, other));
    chargeText(value.length);
    return this.#strings.has(value);
  }
}

function distinct(elements: CelValue[]): CelValue[] {
  const seen = new ValueSet();
  return elements.filter((each) => {
    const isNew = !seen.has(each);
    if (isNew) seen.add(each);
    return isNew;
  });
}

function contains(list: CelList, how: "every" | "some", wanted: CelList): boolean {
  const set = new ValueSet(elementsOf(list));
  return elementsOf(wanted)[how]((each) => set.has(each));
}

function method(name: string, work: (elements: CelValue[]) => CelInput): CelFunc {
  return celMethod(name, LIST, [], DYN, function () {
    return work(elementsOf(this));
  });
}

export const LIST_FUNCTIONS = [
  method("isSorted", (elements) => elements.every((each, i) => !isLess(each, elements[i - 1] ?? each))),
  method("sum", sum),
  method("min", (elements) => extreme(elements, isLess)),
  method("max", (elements) => extreme(elements, (a, b) => isLess(b, a))),
  method("distinct", distinct),
  method("flatten", (elements) => flatten(elements, 1n)),
  method("reverse", (elements) => elements.reverse()),
  method("sort", (elements) => sortByKey(elements.map((each) => [each, each]))),
  method("first", (elements) => optionalOf(elements[0])),
  method("last", (elements) => optionalOf(elements.at(-1))),
  celMethod("indexOf", LIST, [DYN], INT, function (value) {
    return BigInt(elementsOf(this).findIndex((each) => same(value, each)));
  }),
  celMethod("lastIndexOf", LIST, [DYN], INT, function (value) {
    return BigInt(elementsOf(this).findLastIndex((each) => same(value, each)));
  }),
  celMethod("flatten", LIST, [INT], LIST, function (depth) {
    return flatten(elementsOf(this), depth);
  }),
  celMethod("slice", LIST, [INT, INT], LIST, slice),
  celFunc("lists.range", [INT], LIST, range),
  celFunc("sets.contains", [LIST, LIST], BOOL, (a, b) => contains(a, "every", b)),
  celFunc("sets.equivalent", [LIST, LIST], BOOL, (a, b) => contains(a, "every", b) && contains(b, "every", a)),
  celFunc("sets.intersects", [LIST, LIST], BOOL, (a, b) => contains(a, "some", b)),
  celFunc("@list", [DYN], LIST, plainList),
  celFunc("@sortBy", [LIST], LIST, (pairs) => sortByKey(elementsOf(pairs).map(elementsOf) as [CelValue, CelValue][])),
];
