import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { ROOT } from "../../../scripts/tools.js";
import { temporaryFolder } from "../../support/worker.ts";

it("is part of what wrangler deploys from a checkout", { timeout: 180_000 }, async () => {
  const outdir = await temporaryFolder();
  const wrangler = join(ROOT, "node_modules/wrangler/bin/wrangler.js");
  await promisify(execFile)(process.execPath, [wrangler, "deploy", "--dry-run", "--outdir", outdir], {
    cwd: ROOT,
    env: { ...process.env, WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true" },
  });
  const deployed = await readFile(join(outdir, "worker.js"), "utf8");
  expect(["Sign in to Watchpost", "color-scheme:light dark"].filter((text) => !deployed.includes(text))).toEqual([]);
});
