import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { describe, expect, it } from "vitest";
import { temporaryFolder } from "../support/worker.ts";

it.each(["index.ts", "testing/index.ts"])("bundles src/%s for no platform from the core alone", async (entry) => {
  const { metafile, warnings } = await bundle(entry);
  expect(Object.keys(metafile.inputs).filter((file) => !/^src\/(?!node\/)/.test(file))).toEqual([]);
  expect([Object.values(metafile.outputs)[0].imports, warnings]).toEqual([[], []]);
});

it("keeps all of watchpost under 40,000 bytes minified", async () => {
  const { metafile, outputFiles } = await bundle("index.ts");
  expect(Object.values(metafile.outputs)[0].exports).toEqual(
    expect.arrayContaining(["createInformer", "createController"]),
  );
  expect(outputFiles[0].contents.length).toBeLessThan(40_000);
});

function bundle(entry) {
  const options = { platform: "neutral", format: "esm", minify: true, metafile: true, write: false } as const;
  return build({ entryPoints: [`src/${entry}`], bundle: true, ...options });
}

describe("the core's boundary", () => {
  /** The texts that a tool refuses as files of the core, under the project's own settings. */
  async function refusedBy([tool, ...args], texts) {
    const cwd = await temporaryFolder();
    mkdirSync(join(cwd, "src/kube"), { recursive: true });
    for (const file of ["biome.json", "tsconfig.json", "package.json"]) copyFileSync(file, join(cwd, file));
    writeFileSync(join(cwd, "src/kube/own.ts"), "export const own = 1;\n");
    for (const [index, text] of texts.entries()) writeFileSync(join(cwd, `src/kube/probe-${index}.ts`), `${text}\n`);
    const run = promisify(execFile)(resolve("node_modules/.bin", tool), args, { cwd });
    const { stdout, stderr } = await run.catch((error) => error);
    return texts.filter((_, index) => (stdout + stderr).includes(`probe-${index}.ts`));
  }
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
