/** A backup of a cluster that is busy, and its restore. */
import { deepStrictEqual, strictEqual } from "node:assert";
import { statSync } from "node:fs";
import { join } from "node:path";
import { commandFor } from "../../cli/run.ts";
import { temporaryFolder } from "../../support/worker.ts";
import { type Findings, figure } from "../report.ts";
import { closing, type Run } from "../run.ts";
import { deployCapped, peakMegabytes } from "../subjects/heap.ts";
import { type Deployment, register } from "../subjects/worker.ts";
import { now } from "../timing.ts";

export async function backup(run: Run): Promise<Findings> {
  const [pods, events] = [run.size(100_000), run.size(300_000)];
  const file = join(await temporaryFolder(), "backup");
  const findings: Findings = [];
  const measure = async (deployment: Deployment, args: string[], meanwhile?: () => Promise<unknown>) => {
    const startedAt = now();
    const command = async () => {
      const { code, stderr } = await commandFor(deployment.worker)([...args, file]);
      strictEqual(code, 0, stderr);
      findings.push({ measure: `Time, ${args[0]}`, unit: "ms", watchpost: now() - startedAt });
    };
    const watchpost = await peakMegabytes(deployment, () => Promise.all([command(), meanwhile?.()]));
    findings.push({ measure: `Peak memory, ${args[0]}`, unit: "MB", watchpost });
  };
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deployCapped(), async (deployment) => {
      const { sync, reached, status, digest } = await register(deployment, cluster);
      await sync();
      await reached((await cluster.burst(events)).version);
      const stored = `The database, with ${figure(pods)} pods and ${figure(events)} events`;
      findings.push({ measure: stored, unit: "MB", watchpost: (await status()).storage.bytes / 1e6 });
      let version = 0;
      await measure(deployment, ["backup"], async () => {
        for (let bursts = 0; bursts < 10; bursts++) {
          ({ version } = await cluster.burst(run.size(2000)));
          await reached(version);
        }
      });
      findings.push({ measure: "The file", unit: "MB", watchpost: statSync(file).size / 1e6 });
      const before = await digest();
      await measure(deployment, ["restore", "--force"]);
      await reached(version);
      deepStrictEqual(await digest(), before, "the restored cluster did not catch up");
      return findings;
    }),
  );
}
