/** Takes lists and maps apart, and builds maps, for the macros with two variables. */
import {
  CelScalar,
  type CelUint,
  type CelValue,
  celFunc,
  celMap,
  celType,
  isCelList,
  isCelMap,
  isCelUint,
} from "@bufbuild/cel";
import { charge, chargeText } from "./budget.ts";

const { DYN } = CelScalar;

type Key = string | boolean | bigint | CelUint;

function entries(range: CelValue): CelValue[][] {
  if (isCelMap(range)) return [...range];
  if (isCelList(range)) return Array.from(range, (value, index) => [BigInt(index), value]);
  throw new Error(`cannot loop over ${celType(range).name}`);
}

function merge(maps: Iterable<CelValue>): CelValue {
  const merged = new Map<Key, CelValue>();
  const taken = new Set<unknown>();
  for (const map of maps) {
    if (!isCelMap(map)) throw new Error("transformMapEntry needs a map from each turn, such as {value: key}.");
    charge(map.size * 3);
    for (const [key, value] of map) {
      const name = isCelUint(key) ? key.value : key;
      if (typeof name === "string") chargeText(name.length);
      if (taken.has(name)) throw new Error(`two entries have the key ${String(name).slice(0, 100)}`);
      taken.add(name);
      merged.set(key, value);
    }
  }
  return celMap(merged);
}

export const ENTRY_FUNCTIONS = [
  celFunc("@entries", [DYN], DYN, entries),
  celFunc("@mapOf", [DYN, DYN], DYN, (key, value) => new Map([[key as Key, value]])),
  celFunc("@merge", [DYN], DYN, (maps) => merge(maps as Iterable<CelValue>)),
];
