import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { describe, expect, it } from "vitest";
import { bundleWorker } from "../../scripts/bundle-worker.js";
import { temporaryFolder } from "../support/worker.ts";

const BUNDLE = {
  bundle: true,
  platform: "neutral",
  format: "esm",
  minify: true,
  metafile: true,
  write: false,
} as const;

it.each(["index.ts", "testing/index.ts", "receiver/index.ts"])(
  "bundles src/%s for no platform from the core alone",
  async (entry) => {
    const { metafile, warnings } = await build({ entryPoints: [`src/${entry}`], ...BUNDLE });
    expect(Object.keys(metafile.inputs).filter((file) => !/^src\/(?!node\/)/.test(file))).toEqual([]);
    expect([Object.values(metafile.outputs)[0].imports, warnings]).toEqual([[], []]);
  },
);

it.each([
  ["{ createInformer }", 40_000],
  ["*", 64_000],
])("keeps an import of %s under %i bytes minified", async (names, limit) => {
  const stdin = { contents: `export ${names} from "./index.ts";`, resolveDir: "src" };
  const { metafile, outputFiles } = await build({ stdin, ...BUNDLE });
  expect(Object.values(metafile.outputs)[0].exports).toContain("createInformer");
  expect(outputFiles[0].contents.length).toBeLessThan(limit);
});

it("keeps the Worker under 1.5 MB gzipped, since its size slows each start", async () => {
  expect(gzipSync(await bundleWorker()).length).toBeLessThan(1_500_000);
});

/** The texts that a tool refuses as files of a folder, under the project's own settings. */
async function refusedBy([tool, ...args], texts, folder = "src/kube") {
  const cwd = await temporaryFolder();
  mkdirSync(join(cwd, folder), { recursive: true });
  for (const file of ["biome.json", "tsconfig.json", "package.json"]) copyFileSync(file, join(cwd, file));
  writeFileSync(join(cwd, folder, "own.ts"), "export const own = 1;\n");
  for (const [index, text] of texts.entries()) writeFileSync(join(cwd, folder, `probe-${index}.ts`), `${text}\n`);
  const run = promisify(execFile)(resolve("node_modules/.bin", tool), args, { cwd });
  const { stdout, stderr } = await run.catch((error) => error);
  return texts.filter((_, index) => (stdout + stderr).includes(`probe-${index}.ts`));
}

it.for([
  ["log", ["../base/platform.ts"], ["../settings/index.ts", "../watch/index.ts"]],
  ["settings", ["../expression/index.ts"], ["../delivery/index.ts"]],
  ["watch", ["../log/index.ts"], ["../log/row.ts", "../delivery/index.ts", "../query/index.ts", "../cluster/index.ts"]],
  ["delivery/queue", ["../filter/once.ts", "../../log/index.ts"], ["../../watch/index.ts", "../../log/rows.ts"]],
  ["query", ["../settings/index.ts"], ["../watch/index.ts", "../routes/index.ts", "node:fs"]],
  ["cluster", ["../delivery/index.ts"], ["../delivery/queue/outbox.ts", "../fleet/index.ts"]],
  ["routes", ["../cluster/index.ts"], ["../log/index.ts", "../runtime/cloudflare.ts"]],
])("lets worker/%s import only the fronts below it, for types too", async ([folder, allowed, forbidden]) => {
  const imports = (paths) => paths.flatMap((path) => [`import "${path}";`, `import type { T } from "${path}";`]);
  const lint = ["biome", "lint", "--vcs-enabled=false", "--only=style/noRestrictedImports", "worker"];
  expect(await refusedBy(lint, imports([...allowed, ...forbidden]), `worker/${folder}`)).toEqual(imports(forbidden));
});

describe("the core's boundary", () => {
  const allowed = ['export * from "./own.ts";', 'export * from "../kube/own.ts";', "export const get = fetch;"];

  it("is kept by the linter, which refuses platforms and packages", async () => {
    const modules = ["node:fs", "node:fs/promises", "fs", "cloudflare:workers", "@kubernetes/client-node"];
    const imports = [...modules, "../node/index.ts", "../../worker/index.ts"].map((name) => `import "${name}";`);
    const forbidden = [...imports, 'export * from "node:os";', 'export const os = import("node:os");'];
    const lint = ["biome", "lint", "--vcs-enabled=false", "--only=style/noRestrictedImports", "src"];
    expect(await refusedBy(lint, [...allowed, ...forbidden])).toEqual(forbidden);
  });

  it("is kept by the compiler, which knows no platform's modules or globals", async () => {
    const forbidden = [
      ...["node:fs", "cloudflare:workers"].map((name) => `export * from "${name}";`),
      ...["process", "Buffer", "WebSocketPair"].map((name) => `export const global = ${name};`),
    ];
    expect(await refusedBy(["tsc", "-p", "."], [...allowed, ...forbidden])).toEqual(forbidden);
  });
});
