import { build } from "esbuild";
import { ROOT } from "./tools.js";

/**
 * Bundles the Worker into one ES module, as wrangler would, and gives its text. A `node:*` import is an error.
 * @param {string} entry
 * @returns {Promise<string>}
 */
export async function bundleWorker(entry = "worker/index.ts") {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    loader: { ".html": "text", ".sql": "text", ".txt": "text" },
    logLevel: "silent",
  });
  return outputFiles.map((file) => file.text).join("");
}
