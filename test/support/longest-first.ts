import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Files that take about half a minute or more. Those that compute are spread among those that wait. */
const LONGEST = [
  "install.real.test.ts",
  "example.real.test.ts",
  "seeds.test.ts",
  "under-limits.test.ts",
  "serve-cluster.test.ts",
  "following.real.test.ts",
  "one-command.real.test.ts",
  "start.real.test.ts",
  "outages.real.test.ts",
  "mutants.test.ts",
  "full-database.test.ts",
  "dashboard.real.test.ts",
  "unseen.real.test.ts",
  "connect.real.test.ts",
  "restart.test.ts",
  "chart.real.test.ts",
  "sets.real.test.ts",
  "one-message.real.test.ts",
  "serve.test.ts",
  "read.test.ts",
  "restore-access.test.ts",
  "apply.test.ts",
  "agent.test.ts",
  "requests.test.ts",
  "load.test.ts",
];

function rank({ moduleId }: TestSpecification) {
  const listed = LONGEST.findIndex((name) => moduleId.endsWith(`/${name}`));
  if (listed >= 0) return listed;
  return LONGEST.length + (/\.real\.test\.ts$|\/test\/simulation\//.test(moduleId) ? 0 : 1);
}

/** Keeps a run from ending on one long file. vitest goes project by project, and knows no times in a fresh checkout. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
