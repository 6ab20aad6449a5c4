import { defineConfig } from "vitest/config";

const REAL = "test/**/*.real.test.ts";
const STRICT = "test/worker/strict/**/*.test.ts";
const QUICK = { testTimeout: 120_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000, interval: 25 } } };

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    // Most files start a workerd or an API server of their own, which need a core too.
    maxWorkers: 2,
    projects: [
      { test: { name: "unit", include: ["test/**/*.test.ts"], exclude: [REAL, STRICT], ...QUICK } },
      {
        // The API's tests once more, under the limits that Cloudflare has and local workerd lacks.
        test: {
          name: "strict",
          include: ["test/worker/api/**/*.test.ts", STRICT],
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
