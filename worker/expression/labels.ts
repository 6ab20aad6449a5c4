import { type CelValue, isCelList, isCelMap } from "@bufbuild/cel";
import { charge, chargeText } from "./budget.ts";
import { compile, type Expression } from "./compile.ts";
import { ExpressionError } from "./error.ts";
import { isOptional } from "./optionals.ts";
import { toResult } from "./result.ts";

/** Compiles an expression that gives one value or a list of them. Each becomes a text, and what is absent gives none. */
export function compileLabels(source: string, names: string[]): Expression<string[]> {
  return compile(source, names, labelsOf);
}

function labelsOf(value: CelValue): string[] {
  charge(1);
  if (isOptional(value)) return labelsOf(value.get(0) ?? null);
  if (isCelList(value)) return Array.from(value, labelsOf).flat();
  if (isCelMap(value)) throw new ExpressionError("it gives a map. It must give a string, or a list of strings.");
  const labels = value === null ? [] : [String(toResult(value))];
  // Each is compared with the others, and then copied.
  chargeText(labels[0]?.length ?? 0);
  return labels;
}
