import { yamlLines } from "../../answers/yaml.ts";
import { drained, print, printJson } from "./terminal.ts";

type Format = "json" | "yaml";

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
