import { type CelValue, isCelList, isCelMap, isCelUint } from "@bufbuild/cel";
import { formatAmount } from "./amount.ts";
import { charge } from "./budget.ts";
import { jsonOf } from "./json.ts";
import { isOptional } from "./optionals.ts";
import { isQuantity } from "./quantities.ts";
import { standardText } from "./standard.ts";

type Scalar = boolean | string | bigint | number | null;

/** Turns a CEL value into a JavaScript scalar. Lists and maps become JSON; times, quantities, bytes and types become text. */
export function toResult(value: CelValue): Scalar {
  if (typeof value !== "object" || value === null) return value;
  if (isCelUint(value)) return value.value;
  if (isOptional(value)) return toResult(value.get(0) ?? null);
  if (isCelList(value) || isCelMap(value)) return stableJson(value);
  charge(value instanceof Uint8Array ? value.length / 8 : 20);
  return isQuantity(value) ? formatAmount(value) : standardText(value);
}

/** For a template's text. What is absent is blank. */
export function toText(value: CelValue): string {
  return jsonOf(value) ? toJson(value) : String(toResult(value) ?? "");
}

/** A whole object is written as it came, and costs no steps, so that a large one fits the budget. */
export function toJson(value: CelValue): string {
  const json = jsonOf(value);
  return json ? JSON.stringify(json) : stableJson(value);
}

/** JSON with sorted keys, so that equal values give equal text. */
export function stableJson(value: CelValue): string {
  charge(3);
  if (isOptional(value)) return stableJson(value.get(0) ?? null);
  if (isCelList(value)) {
    charge(value.size);
    return joined("[", Array.from(value, stableJson), "]");
  }
  if (isCelMap(value)) {
    charge(value.size * 3);
    const fields = Array.from(value, ([key, field]) => `${quoted(String(toResult(key)))}:${stableJson(field)}`);
    return joined("{", fields.sort(), "}");
  }
  const scalar = toResult(value);
  const isText = typeof scalar === "string" || (typeof scalar === "number" && !Number.isFinite(scalar));
  return isText ? quoted(String(scalar)) : String(scalar);
}

function quoted(text: string): string {
  charge(text.length / 8);
  return JSON.stringify(text);
}

// Each level of nesting copies the text of the levels within it.
function joined(open: string, parts: string[], close: string): string {
  for (const part of parts) charge(part.length / 64);
  return open + parts.join(",") + close;
}
