import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { parse } from "yaml";
import { findChartProgram } from "../../scripts/tools.js";
import { testAlone as test } from "../support/scenario.ts";
import { temporaryFolder } from "../support/worker.ts";

const PROMTOOL = findChartProgram("promtool");
const HOUR = 3600;

/** Whether the rule fires at each of these hours after a token was issued, over the Worker's own metrics of it. */
test.skipIf(!PROMTOOL && !process.env.WATCHPOST_REQUIRE_CLUSTER).for([
  [1, { 0.45: false, 0.7: true }],
  [24, { 1: false, 11.9: false, 12.5: true }],
  [168, { 83: false, 145: true }],
])("warns of a token of %i hours only once its renewal is late", async ([hours, fires], { worker, cluster }) => {
  // promtool's clock begins at 0.
  const claims = { sub: "system:serviceaccount:ops:watchpost", iat: 0, exp: hours * HOUR };
  await cluster.patch({ token: `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln` });
  const samples = [...(await worker.api("GET", "/metrics")).text.matchAll(/^(watchpost_token\S+) (\S+)$/gm)];
  const rules = parse(readFileSync("deploy/chart/files/rules.yaml", "utf8"));
  rules.groups[0].rules = rules.groups[0].rules.filter(({ alert }) => alert === "WatchpostTokenExpires");
  const firing = { expr: 'count(ALERTS{alertstate="firing"})' };
  const cases = {
    interval: "1m",
    input_series: samples.map(([, series, value]) => ({ series, values: `${value}+0x${hours * 60}` })),
    promql_expr_test: Object.entries(fires).map(([hour, isFiring]) => ({
      ...firing,
      eval_time: `${Math.round(Number(hour) * 60)}m`,
      exp_samples: isFiring ? [{ labels: "{}", value: 1 }] : [],
    })),
  };
  const folder = await temporaryFolder();
  writeFileSync(join(folder, "rules.json"), JSON.stringify(rules));
  writeFileSync(join(folder, "test.json"), JSON.stringify({ rule_files: ["rules.json"], tests: [cases] }));
  const { stdout } = await promisify(execFile)(PROMTOOL, ["test", "rules", "test.json"], { cwd: folder });
  expect(stdout).toContain("SUCCESS");
});
