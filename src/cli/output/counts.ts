import { countLines } from "../../answers/lists.ts";
import type { Counts } from "../../api/index.ts";
import { printValue } from "./documents.ts";
import { note, print } from "./terminal.ts";

export function printCounts(counts: Counts, format: string): void {
  if (format === "json" || format === "yaml") printValue({ counts }, format);
  else if (counts.length === 0) note("There is nothing to count.");
  else print(format === "name" ? counts.map(({ value }) => value) : countLines(counts));
}
