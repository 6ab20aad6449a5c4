// Builds @watchpost/informer from the same sources, once dist/ has their declarations. It depends on no package.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { ROOT } from "./tools.js";

const OUT = join(ROOT, "dist-informer");
const PEER = "@kubernetes/client-node";
const EXPORTS = [".", "./node", "./node/checkpoint", "./client-node"];

/** What `/node` uses of each package. undici's front would also bring its caches, mocks and WebSocket. */
const VENDORED = {
  undici: `
    export { default as Agent } from "undici/lib/dispatcher/agent.js";
    export { default as ProxyAgent } from "undici/lib/dispatcher/proxy-agent.js";
    export { default as buildConnector } from "undici/lib/core/connect.js";
    export { getGlobalDispatcher } from "undici/lib/global.js";
    export { fetch } from "undici/lib/web/fetch/index.js";`,
  yaml: 'export { parseAllDocuments, parseDocument, visit } from "yaml";',
  socks: 'export { SocksClient } from "socks";',
  "@exodus/bytes/encoding-lite.js": 'export { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";',
};

/** @type {import("esbuild").BuildOptions} */
const COMMON = { absWorkingDir: ROOT, bundle: true, format: "esm", platform: "node", target: "es2024" };
const vendorFile = (/** @type {string} */ name) => `./vendor-${/\w+/.exec(name)}.js`;

async function buildInformer() {
  const own = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const exports = Object.fromEntries(EXPORTS.map((name) => [name, own.exports[name]]));
  const targets = Object.values(exports);
  rmSync(OUT, { recursive: true, force: true });
  mkdirSync(OUT);

  const licences = await bundleVendors();
  await bundleSources(targets.map((target) => target.default));
  copyDeclarations(targets.map((target) => target.types));
  for (const target of targets) target.default = `./${flatName(target.default)}.js`;

  const { version, license, type, engines } = own;
  const manifest = {
    name: "@watchpost/informer",
    description: "A Kubernetes informer and controller that need only fetch.",
    ...{ version, license, type, engines },
    exports: { ...exports, "./package.json": "./package.json" },
    peerDependencies: { [PEER]: "^1.0.0 || ^2.0.0" },
    peerDependenciesMeta: { [PEER]: { optional: true } },
  };
  writeFileSync(join(OUT, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  writeFileSync(join(OUT, "LICENSE"), [readFileSync(join(ROOT, "LICENSE"), "utf8"), ...licences].join("\n\n"));
  const manual = readFileSync(join(ROOT, "docs/library/informer.md"), "utf8");
  writeFileSync(
    join(OUT, "README.md"),
    manual.replace(/(from ")watchpost/g, `$1${manifest.name}`).replace(/\[([^\]]+)\]\((?!#)[^)]+\)/g, "$1"),
  );
}

/** Returns the licence of each package that went in. */
async function bundleVendors() {
  const folders = new Set();
  for (const [name, contents] of Object.entries(VENDORED)) {
    const { metafile } = await build({
      ...COMMON,
      stdin: { contents, resolveDir: ROOT },
      outfile: join(OUT, vendorFile(name)),
      banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
      minify: true,
      // undici's own switch for bundlers, which leaves out its experimental second parser.
      define: { esbuildDetection: '"bundled"' },
      metafile: true,
    });
    for (const input of Object.keys(metafile.inputs)) folders.add(/^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0]);
  }
  return [...folders].filter(Boolean).map((folder) => {
    const name = folder.split("node_modules/").at(-1);
    return `The vendor files include ${name}, under this licence:\n\n${readFileSync(join(ROOT, folder, "LICENSE"), "utf8")}`;
  });
}

/** `./dist/node/index.js` is `node-index`. In one folder, every file reaches the vendors by the same path. */
function flatName(/** @type {string} */ built) {
  return built.slice("./dist/".length, -".js".length).replaceAll("/", "-");
}

async function bundleSources(/** @type {string[]} */ built) {
  /** @type {import("esbuild").Plugin} */
  const vendors = {
    name: "vendors",
    setup: ({ onResolve }) =>
      onResolve({ filter: /^[^.]/ }, ({ path }) => ({
        path: path in VENDORED ? vendorFile(path) : path,
        external: true,
      })),
  };
  const entryPoints = built.map((file) => ({ in: file, out: flatName(file) }));
  await build({ ...COMMON, entryPoints, outdir: OUT, splitting: true, plugins: [vendors] });
}

/** Copies these files, and those that they import. */
function copyDeclarations(/** @type {string[]} */ fronts) {
  const files = new Set(fronts.map((file) => join(file)));
  for (const file of files) {
    cpSync(join(ROOT, file), join(OUT, file));
    for (const [, path] of readFileSync(join(ROOT, file), "utf8").matchAll(/"(\.[^"]+)\.[jt]s"/g)) {
      files.add(join(dirname(file), `${path}.d.ts`));
    }
  }
}

await buildInformer();
