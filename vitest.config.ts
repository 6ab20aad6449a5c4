import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/longest-first.ts";

const REAL = "test/**/*.real.test.ts";
const STRICT = "test/worker/{api,strict}/**/*.test.ts";
const QUICK = { testTimeout: 120_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000, interval: 25 } } };

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    // A file waits for about half of its time. The cap is for memory, since a file may start an API server and Chromium.
    maxWorkers: Math.min(2 * availableParallelism(), 8),
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { name: "unit", include: ["test/**/*.test.ts"], exclude: [REAL, STRICT], ...QUICK } },
      {
        // The API's tests run under the limits that Cloudflare has and local workerd lacks.
        test: {
          name: "strict",
          include: [STRICT],
          env: { WATCHPOST_STRICT: "1" },
          ...QUICK,
        },
      },
      {
        test: {
          name: "real",
          include: [REAL],
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 90_000, interval: 50 } },
        },
      },
    ],
  },
});
