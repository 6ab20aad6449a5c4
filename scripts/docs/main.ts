// `npm run docs` brings the manual's generated tables up to date, in all pages or in those that it is given.
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { ROOT } from "../tools.js";
import { PAGES, withTables } from "./tables.ts";

const named = process.argv.slice(2);
for (const page of named.length > 0 ? named : PAGES) {
  const path = resolve(ROOT, page);
  const before = readFileSync(path, "utf8");
  const after = withTables(before);
  if (after !== before) writeFileSync(path, after);
  console.log(`${page} ${after === before ? "is up to date" : "was updated"}.`);
}
