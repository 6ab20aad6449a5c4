import { availableParallelism } from "node:os";
import { matchesGlob } from "node:path";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/longest-first.ts";

const REAL = "test/**/*.real.test.ts";
const STRICT = "test/worker/{api,strict}/**/*.test.ts";
const QUICK = { testTimeout: 120_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000, interval: 25 } } };

/** The slowest files, which would take `npm test` past ten minutes. CI runs them too. */
const LONG = [
  "test/simulation/mutants.test.ts",
  "test/simulation/seeds.test.ts",
  "test/simulation/scenarios/{backup,growth,long-runs}.test.ts",
  "test/package/install.real.test.ts",
  "test/controller/example.real.test.ts",
  "test/deploy/chart.real.test.ts",
  "test/real/sets.real.test.ts",
  "test/incidents/incidents.real.test.ts",
  "test/docs/start.real.test.ts",
  "test/real/way-back.real.test.ts",
];

/** `--mode long` runs only the long files, and `--mode all` runs them with the rest. */
function filesOf(mode: string, include: string[], others: string[] = []) {
  if (mode !== "long") return { include, exclude: mode === "all" ? others : [...others, ...LONG] };
  const isAmong = (file: string, patterns: string[]) => patterns.some((pattern) => matchesGlob(file, pattern));
  return { include: LONG.filter((file) => isAmong(file, include) && !isAmong(file, others)) };
}

export default defineConfig(({ mode }) => ({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    // A file waits for about half of its time. The cap is for memory, since a file may start an API server and Chromium.
    maxWorkers: Math.min(2 * availableParallelism(), 8),
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { name: "unit", ...filesOf(mode, ["test/**/*.test.ts"], [REAL, STRICT]), ...QUICK } },
      {
        // The API's tests run under the limits that Cloudflare has and local workerd lacks.
        test: {
          name: "strict",
          ...filesOf(mode, [STRICT]),
          env: { WATCHPOST_STRICT: "1" },
          ...QUICK,
        },
      },
      {
        test: {
          name: "real",
          ...filesOf(mode, [REAL]),
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 90_000, interval: 50 } },
        },
      },
    ],
  },
}));
