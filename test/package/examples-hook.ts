// Lets the examples import `watchpost` by name, and get the source in place of a build.
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";

const root = new URL("../../", import.meta.url);
const { exports } = JSON.parse(readFileSync(new URL("package.json", root), "utf8"));

registerHooks({
  resolve(specifier, context, next) {
    const built = /^watchpost(\/|$)/.test(specifier) && exports[specifier.replace("watchpost", ".")].default;
    return next(built ? new URL(built.replace(/dist(.*)js$/, "src$1ts"), root).href : specifier, context);
  },
});
