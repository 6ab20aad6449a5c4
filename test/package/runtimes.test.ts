import { execFile } from "node:child_process";
import { globSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { expect, it, onTestFinished } from "vitest";
import { DEPLOYMENT } from "../../src/serve/deployment.ts";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { temporaryFolder } from "../support/worker.ts";

/** `deno` and `bun` keep their program in a package for each platform, unless an install script has moved it. */
function installed(pattern) {
  const [program] = globSync(`node_modules/${pattern}`).sort();
  if (!program) throw new Error(`nothing matches node_modules/${pattern}. Run "npm ci" with optional packages.`);
  return resolve(program);
}

/** The process has to exit by itself, so a timer or connection that a stop leaves behind fails the test. */
async function inProcess(program, args, script, url) {
  const cwd = await temporaryFolder();
  writeFileSync(join(cwd, "smoke.mjs"), script);
  const main = `import { smoke } from "./smoke.mjs"; console.log(JSON.stringify(await smoke(${JSON.stringify(url)})));`;
  writeFileSync(join(cwd, "main.mjs"), main);
  const env = { HOME: cwd, DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
  const { stdout, stderr } = await promisify(execFile)(program, [...args, "main.mjs"], { cwd, env, timeout: 50_000 });
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

const RUNTIMES = {
  Node: (script, url) => inProcess(process.execPath, [], script, url),
  Deno: (script, url) => inProcess(installed("@deno/*/deno{,.exe}"), ["run", "--allow-net=127.0.0.1"], script, url),
  Bun: (script, url) => inProcess(installed("{@oven/*,bun}/bin/bun{,.exe}"), ["--no-install"], script, url),
  async workerd(script, url) {
    const { compatibilityDate } = DEPLOYMENT;
    const options = convertV4MiniflareOptions({ modules: true, script, compatibilityDate, cf: false });
    const worker = new Miniflare({ ...options, telemetry: { enabled: false } });
    onTestFinished(() => worker.dispose());
    return (await worker.dispatchFetch("http://localhost/", { method: "POST", body: url })).json();
  },
};

it.each(Object.keys(RUNTIMES))("runs an informer and a controller on %s", async (runtime) => {
  const server = new SimulatedApiServer({ token: "secret", chunkSize: 33 });
  server.install({ kind: "Widget" });
  const { url, close } = await serveFetch(server.handle);
  onTestFinished(close);
  const entryPoints = ["test/package/runtimes-smoke.ts"];
  const { outputFiles } = await build({ entryPoints, bundle: true, minify: true, platform: "neutral", write: false });

  expect(await RUNTIMES[runtime](outputFiles[0].text, url)).toEqual({
    events: ["added -", "updated -", "updated é🙂", "updated é🙂", "deleted é🙂"],
    cleaned: ["a"],
    errors: [],
  });
});
