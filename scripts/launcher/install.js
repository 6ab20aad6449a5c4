// Installs what a task needs and the checkout lacks.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import {
  CHART_PREFIX,
  findChartProgram,
  findProgram,
  isExecutable,
  KUBERNETES_PREFIX,
  KUBERNETES_VERSION,
  missingClusterPrograms,
  NODE_PREFIX,
  ROOT,
} from "../tools.js";

// Progress goes to standard error, so that a task's own output stays clean.
/** @type {import("node:child_process").StdioOptions} */
const TO_STDERR = ["ignore", 2, 2];

/**
 * Whether this version of Node runs miniflare, vitest and TypeScript files.
 * @param {string} version
 */
export function isCurrentNode(version) {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  return major >= 24 || (major === 22 && minor >= 19);
}

/** Gives the path of a current Node, and puts its folder first on PATH. */
export function ensureNode() {
  if (isCurrentNode(process.versions.node)) return process.execPath;
  const node = join(NODE_PREFIX, "bin", "node");
  if (!installNode()) {
    throw new Error(
      `Watchpost needs Node 24, or 22.19 or later, and this is ${process.version}. Install Node 24 ` +
        "(https://nodejs.org), or micromamba (https://mamba.readthedocs.io), with which this command installs it in .tools.",
    );
  }
  process.env.PATH = dirname(node) + delimiter + process.env.PATH;
  return node;
}

/** The image's check copies Node into its base, so it needs one with a folder of its own. */
export function ensureOwnNode() {
  if (!installNode())
    throw new Error("Install micromamba, or name a base: npm run check:image -- node:24-bookworm-slim");
}

/** Whether Node is in .tools, or could be put there. */
function installNode() {
  return isExecutable(join(NODE_PREFIX, "bin", "node")) || fromCondaForge(NODE_PREFIX, ["nodejs=24"]);
}

/** Installs the cluster's programs where it can. Each task has its own way of doing without. */
export function ensureCluster() {
  if (missingClusterPrograms().length === 0) return;
  if (!/^\d+\.\d+(\.\d+)?$/.test(KUBERNETES_VERSION)) {
    throw new Error(`KUBERNETES_VERSION must look like 1.34.3, and is "${KUBERNETES_VERSION}".`);
  }
  const packages = [`kubernetes-server=${KUBERNETES_VERSION}`, "kubernetes-client", "etcd", "openssl"];
  fromCondaForge(KUBERNETES_PREFIX, packages);
}

/** The chart's test runs its pod in a sandbox, which only Linux has. */
export function ensureChartTools() {
  if (process.platform !== "linux" || ["helm", "bwrap"].every(findChartProgram)) return;
  fromCondaForge(CHART_PREFIX, ["kubernetes-helm", "bubblewrap"]);
}

/** Runs `npm ci`, unless each direct dependency is there in its locked version. */
export function ensurePackages() {
  const { packages } = readJson("package-lock.json");
  const { dependencies, devDependencies } = packages[""];
  const installed = Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const manifest = `node_modules/${name}/package.json`;
    return existsSync(join(ROOT, manifest)) && readJson(manifest).version === packages[`node_modules/${name}`].version;
  });
  // npm writes this file last, so an interrupted install lacks it.
  if (installed && existsSync(join(ROOT, "node_modules/.package-lock.json"))) return;

  console.error("Installing npm packages...");
  const args = ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  if (spawnSync("npm", args, { cwd: ROOT, stdio: TO_STDERR }).status !== 0) {
    throw new Error('"npm ci" failed. Its output is above.');
  }
}

/**
 * Whether the packages could be installed.
 * @param {string} prefix
 * @param {string[]} packages
 */
function fromCondaForge(prefix, packages) {
  // micromamba's own installer defines a shell function and MAMBA_EXE, and may leave PATH alone.
  const micromamba = findProgram("micromamba") ?? process.env.MAMBA_EXE;
  if (!micromamba) return false;
  console.error(`Installing ${packages.join(", ")} from conda-forge into ${prefix}...`);
  const remove = () => rmSync(prefix, { recursive: true, force: true });
  remove();
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  if (spawnSync(micromamba, [...args, ...packages], { stdio: TO_STDERR }).status === 0) return true;
  remove();
  console.error("micromamba could not install them.");
  return false;
}

/** @param {string} file */
function readJson(file) {
  return JSON.parse(readFileSync(join(ROOT, file), "utf8"));
}
