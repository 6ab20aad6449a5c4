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

/**
 * The options with which the Worker's code is bundled.
 * @param {string} entry
 * @param {Record<string, string>} dashboard
 * @returns {import("esbuild").BuildOptions}
 */
function workerOptions(entry, dashboard) {
  /** @type {import("esbuild").Plugin} */
  const plugin = {
    name: "dashboard",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^watchpost:dashboard$/ }, () => ({ namespace: "watchpost", path: "dashboard" }));
      onLoad({ namespace: "watchpost", filter: /^dashboard$/ }, () => ({
        contents: JSON.stringify(dashboard),
        loader: "json",
      }));
    },
  };
  return {
    entryPoints: [entry],
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    plugins: [plugin],
  };
}

/**
 * Runs the routes' declarations here, for the text of their OpenAPI document.
 * @returns {Promise<string>}
 */
async function describeApi() {
  const module = await bundleToText(workerOptions("worker/routes/openapi-document.ts", {}));
  return (await import(`data:text/javascript;base64,${Buffer.from(module).toString("base64")}`)).default;
}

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
 * Bundles the Worker, with its dashboard and its OpenAPI document, into one ES module and gives its text. A `node:*` import is an error.
 * @param {string} entry
 * @returns {Promise<string>}
 */
export async function bundleWorker(entry = "worker/index.ts") {
  const [dashboard, document] = await Promise.all([bundleDashboard(), describeApi()]);
  return bundleToText({ ...workerOptions(entry, dashboard), define: { OPENAPI_DOCUMENT: JSON.stringify(document) } });
}

// wrangler.toml's build command. The rename keeps a second wrangler from reading half a file.
const [, , flag, outfile] = process.argv;
if (flag === "--write-worker" && outfile) {
  const partial = `${outfile}.${process.pid}`;
  await mkdir(dirname(outfile), { recursive: true });
  await writeFile(partial, await bundleWorker());
  await rename(partial, outfile);
}
