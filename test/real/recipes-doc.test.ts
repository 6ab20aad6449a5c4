import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";

const read = (path: string) => readFileSync(path, "utf8").replaceAll("\r\n", "\n");

it("shows exactly the recipes' files in docs/recipes.md", () => {
  const shown = [...read("docs/recipes.md").matchAll(/^```js(?:on)?\n(.*?)^```$/gms)].map(([, code]) => code);
  const files = readdirSync("docs/examples/recipes").filter((name) => /\.js(on)?$/.test(name) && name !== "listen.js");
  expect(files).toHaveLength(6);
  expect(shown.toSorted()).toEqual(files.map((name) => read(`docs/examples/recipes/${name}`)).toSorted());
});
