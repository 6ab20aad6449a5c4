// The npm scripts start here, on any Node from 20 on. This installs what a task needs, then runs it.
import { delimiter, join } from "node:path";
import { ROOT } from "../tools.js";
import { ensureChartTools, ensureCluster, ensureNode, ensureOwnNode, ensurePackages } from "./install.js";
import { run } from "./run.js";

const TSC = "node_modules/.bin/tsc";
const PROJECTS = [".", "src/node", "scripts", "worker", "worker/dashboard/client"];

/**
 * Each step is a script for Node and its first arguments. The steps of `after` get none of the caller's arguments.
 * @type {Record<string, { steps: string[][], after?: string[][], cluster?: boolean }>}
 */
const TASKS = {
  start: { steps: [["scripts/demo/main.ts"]], cluster: true },
  test: { steps: [["node_modules/.bin/vitest", "run"]], cluster: true },
  serve: { steps: [["scripts/serve.ts"]] },
  bench: { steps: [["test/bench/main.ts"]] },
  simulate: { steps: [["test/simulation/main.ts"]] },
  "check:image": { steps: [["test/image/main.ts"]], cluster: true },
  docs: { steps: [["scripts/docs/main.ts"]] },
  lint: { steps: [["node_modules/.bin/biome", "check", "--error-on-warnings"]], after: [["node_modules/.bin/knip"]] },
  typecheck: { steps: PROJECTS.map((dir) => [TSC, "-p", dir]) },
  build: { steps: [["scripts/build.js"], ["scripts/build-informer.js"]] },
};

/**
 * @param {string[]} argv
 * @returns {Promise<number>}
 */
async function launch([name = "", ...args]) {
  const task = TASKS[name];
  if (!task) throw new Error(`There is no task "${name}". The tasks: ${Object.keys(TASKS).join(", ")}.`);
  // Node comes first, because npm leaves out the optional packages that the running version is too old for.
  const node = ensureNode();
  ensurePackages();
  if (task.cluster) ensureCluster();
  if (name === "test") ensureChartTools();
  if (name === "check:image" && args.length === 0) ensureOwnNode();
  process.env.PATH = join(ROOT, "node_modules/.bin") + delimiter + process.env.PATH;
  const steps = [...task.steps.map((step) => [...step, ...args]), ...(task.after ?? [])];
  for (const [script = "", ...rest] of steps) {
    const code = await run(node, [join(ROOT, script), ...rest]);
    if (code !== 0) return code;
  }
  return 0;
}

try {
  process.exitCode = await launch(process.argv.slice(2));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
