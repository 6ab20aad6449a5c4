import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { ROOT } from "./tools.js";

const CLIENT = join(ROOT, "worker/dashboard/client");

/**
 * Builds the dashboard's client in memory, so that any number of builds can run at once.
 * @returns {Promise<Record<string, string>>}
 */
async function bundleDashboard() {
  /** @param {string} entry */
  const bundle = (entry) => bundleToText({ entryPoints: [join(CLIENT, entry)], minify: true });
  const [js, css, html, svg] = await Promise.all([
    bundle("main.tsx"),
    bundle("styles/index.css"),
    readFile(join(CLIENT, "index.html"), "utf8"),
    readFile(join(CLIENT, "icon.svg"), "utf8"),
  ]);
  return { js, css, html, svg };
}

/** @type {import("esbuild").Plugin} */
const dashboardPlugin = {
  name: "dashboard",
  setup(plugin) {
    plugin.onResolve({ filter: /^watchpost:dashboard$/ }, () => ({ namespace: "watchpost", path: "dashboard" }));
    plugin.onLoad({ namespace: "watchpost", filter: /^dashboard$/ }, async () => ({
      contents: JSON.stringify(await bundleDashboard()),
      loader: "json",
    }));
  },
};

/**
 * @param {import("esbuild").BuildOptions} options
 * @returns {Promise<string>}
 */
async function bundleToText(options) {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    bundle: true,
    format: "esm",
    target: "es2024",
    logLevel: "silent",
    ...options,
    write: false,
  });
  return outputFiles.map((file) => file.text).join("");
}

/**
 * Bundles the Worker, with its dashboard, into one ES module and gives its text. A `node:*` import is an error.
 * @param {string} entry
 * @returns {Promise<string>}
 */
export function bundleWorker(entry = "worker/index.ts") {
  return bundleToText({
    entryPoints: [entry],
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    plugins: [dashboardPlugin],
  });
}

// wrangler.toml's build command. The rename keeps a second wrangler from reading half a file.
const [, , flag, outfile] = process.argv;
if (flag === "--write-worker" && outfile) {
  const partial = `${outfile}.${process.pid}`;
  await mkdir(dirname(outfile), { recursive: true });
  await writeFile(partial, await bundleWorker());
  await rename(partial, outfile);
}
