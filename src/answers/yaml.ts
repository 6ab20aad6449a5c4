import { stringify } from "yaml";
import { printable } from "../display/escaped.ts";
import { isRawNumber } from "../kube/json.ts";

/** kubectl reads YAML 1.1. A text that is not printable as it is goes in double quotes, where its escapes mean the same. */
export function yamlLines(value: unknown): string[] {
  const exact = (_: unknown, each: unknown): unknown =>
    isRawNumber(each) ? (/^-?\d+$/.test(each.rawJSON) ? BigInt(each.rawJSON) : Number(each.rawJSON)) : each;
  const options = { aliasDuplicateObjects: false, version: "1.1", lineWidth: 0 } as const;
  const lines = stringify(value, exact, options).replace(/\n$/, "").split("\n");
  if (lines.every((line) => printable(line) === line)) return lines;
  const quoted = { defaultStringType: "QUOTE_DOUBLE", doubleQuotedAsJSON: true } as const;
  return stringify(value, exact, { ...options, ...quoted })
    .trimEnd()
    .split("\n");
}
