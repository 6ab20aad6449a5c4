import { stringify } from "yaml";
import { isRawNumber } from "../../kube/json.ts";
import { drained, print, printable, printJson } from "./terminal.ts";

type Format = "json" | "yaml";

/** kubectl reads YAML 1.1. A text that `print` would change goes in double quotes, where its escapes mean the same. */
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

export function printValue(value: unknown, format: Format): void {
  if (format === "json") printJson(value);
  else print(yamlLines(value));
}

/** Writes each item as it comes, so that a list of any size fits in memory. */
export async function printItems(found: AsyncIterable<{ item: unknown }>, format: Format): Promise<void> {
  let held: string[] | undefined;
  for await (const { item } of found) {
    if (format === "yaml") print(held ?? "items:");
    else print(held ? held.with(-1, `${held.at(-1)},`) : ["{", '  "items": [']);
    const lines = format === "yaml" ? yamlLines([item]) : JSON.stringify(item, null, 2).split("\n");
    held = lines.map((line) => (format === "yaml" ? line : `    ${line}`));
    await drained();
  }
  if (!held) printValue({ items: [] }, format);
  else print(format === "yaml" ? held : [...held, "  ]", "}"]);
}
