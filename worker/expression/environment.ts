/** The functions that an expression can call, each wrapped so that it pays before it runs. */
import {
  type CelFunc,
  type CelList,
  CelScalar,
  type CelValue,
  celEnv,
  celFunc,
  celMethod,
  isCelError,
  objectType,
} from "@bufbuild/cel";
import { fromJson } from "@bufbuild/protobuf";
import { TimestampSchema } from "@bufbuild/protobuf/wkt";
import { charge, chargeText } from "./budget.ts";
import { COLLECTION_FUNCTIONS } from "./collections.ts";
import { ENTRY_FUNCTIONS } from "./entries.ts";
import { FIND_FUNCTIONS } from "./find.ts";
import { LIST_FUNCTIONS } from "./lists.ts";
import { OPTIONAL_FUNCTIONS } from "./optionals.ts";
import { matches } from "./patterns.ts";
import { QUANTITY_FUNCTIONS } from "./quantities.ts";
import { stableJson } from "./result.ts";
import { STANDARD } from "./standard.ts";
import { chargeSearch, TEXT_FUNCTIONS } from "./text.ts";

// Time zones and `%f` each build an `Intl` formatter.
const INTL_STEPS = 1000;

function lengthOf(value: CelValue | undefined): number {
  return typeof value === "string" || value instanceof Uint8Array ? value.length : 0;
}

/** Pays for what a library function does beyond reading its arguments once. */
function surcharge(name: string, target: CelValue | undefined, first: CelValue | undefined): void {
  switch (name) {
    case "contains":
    case "indexOf":
      chargeSearch(target as string, first as string);
      break;
    case "lastIndexOf":
      chargeText(lengthOf(target) * lengthOf(first));
      break;
    case "trim":
    case "startsWith":
    case "endsWith":
      charge(lengthOf(name === "trim" ? target : first) / 16);
      break;
    case "bytes":
    case "string":
      if (typeof first === (name === "bytes" ? "string" : "object")) charge(10 + lengthOf(first) / 16);
      break;
    case "join":
      charge((target as CelList).size);
      for (const piece of target as CelList) chargeText(lengthOf(piece) + lengthOf(first));
      break;
    case "format":
      charge(lengthOf(target) + stableJson(first ?? null).length);
      charge(((target as string).match(/%(\.\d*)?f/g)?.length ?? 0) * INTL_STEPS);
      break;
    case "int":
    case "uint":
    case "double":
    case "duration":
    case "timestamp":
    case "strings.quote":
      charge(lengthOf(first) * 2);
      break;
    default:
      if (name.startsWith("get") && first !== undefined) charge(INTL_STEPS);
  }
}

function metered(func: CelFunc): CelFunc {
  const usesMessage = [func.target, func.result, ...func.arguments].some((type) => type?.kind === "object");
  function call(this: CelValue | undefined, ...args: CelValue[]): CelValue {
    if (usesMessage) charge(30);
    chargeText(args.reduce((sum: number, argument) => sum + lengthOf(argument), lengthOf(this)));
    surcharge(func.name, this, args[0]);
    const result = func.call(0, this, args);
    if (!isCelError(result)) return result ?? null;
    charge(30);
    throw result;
  }
  return func.target
    ? celMethod(func.name, func.target, func.arguments, func.result, call)
    : celFunc(func.name, func.arguments, func.result, call);
}

const { BOOL, INT, STRING } = CelScalar;
const MATCHES = [
  celFunc("matches", [STRING, STRING], BOOL, matches),
  celMethod("matches", STRING, [STRING], BOOL, function (pattern) {
    return matches(this, pattern);
  }),
];

// CEL counts seconds here, and the library milliseconds.
const FROM_SECONDS = celFunc("timestamp", [INT], objectType(TimestampSchema), (seconds) =>
  fromJson(TimestampSchema, new Date(Number(seconds) * 1000).toISOString()),
);

// Of two functions with one signature, the later one counts.
export const ENVIRONMENT = celEnv({
  funcs: [
    ...[...STANDARD, FROM_SECONDS, ...TEXT_FUNCTIONS, ...MATCHES, ...FIND_FUNCTIONS, ...QUANTITY_FUNCTIONS].map(
      metered,
    ),
    ...COLLECTION_FUNCTIONS,
    ...ENTRY_FUNCTIONS,
    ...LIST_FUNCTIONS,
    ...OPTIONAL_FUNCTIONS,
  ],
});
