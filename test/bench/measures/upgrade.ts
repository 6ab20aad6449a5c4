/** What it takes to open the data that each release wrote, with a kill on the way. */

import { deepStrictEqual, strictEqual } from "node:assert";
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { type Findings, figure } from "../report.ts";
import { closing, type Run } from "../run.ts";
import { RELEASES, releasedWorker } from "../subjects/release.ts";
import { checkCache } from "../subjects/subject.ts";
import { deploy, type Registered, register } from "../subjects/worker.ts";
import { timed, until } from "../timing.ts";

/** Of every event's id, time and object. */
async function digest({ history }: Registered) {
  const [hash, total] = [createHash("sha256"), { events: 0 }];
  for await (const { id, time, data } of history()) {
    hash.update(JSON.stringify([id, time, data.object]));
    total.events++;
  }
  return { ...total, hash: hash.digest("hex") };
}

async function upgradeFrom(run: Run, format: string, commit: string): Promise<Findings> {
  const [pods, events] = [run.size(10_000), run.size(100_000)];
  const [released, script] = [
    await releasedWorker(commit),
    await bundleWorker("test/bench/subjects/metered-worker.js"),
  ];
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deploy({ script: released }), async ({ worker, ...deployment }) => {
      const registered = await register({ worker, ...deployment }, cluster);
      await registered.sync();
      await registered.reached((await cluster.burst(events)).version);
      const [history, before] = [await digest(registered), (await registered.status()).storage];
      strictEqual(history.events, events, "an event is missing");
      const isOpen = async () => (await worker.api("GET", registered.path)).status === 200;
      const ms = await timed(async () => {
        await worker.restart({ script });
        await Promise.race([isOpen().catch(() => {}), sleep(500)]);
        await worker.restart({ script });
        await until("the upgrade", isOpen);
      });
      const { rowsWritten } = await deployment.call("GET", "/meter");
      await checkCache(registered, cluster);
      deepStrictEqual(await digest(registered), history, "history has changed");
      strictEqual(await cluster.lists(), 1, "the upgrade led to a relist");
      const measure = `Upgrade from ${format} of ${figure(events)} events over ${figure(pods)} pods`;
      return [
        { measure, unit: "s", watchpost: ms / 1000 },
        { measure: "Rows that it writes after the kill", watchpost: rowsWritten },
        { measure: "The database before", unit: "MB", watchpost: before.bytes / 1e6 },
        { measure: "The database after", unit: "MB", watchpost: (await registered.status()).storage.bytes / 1e6 },
      ];
    }),
  );
}

export async function upgrade(run: Run): Promise<Findings> {
  const findings: Findings = [];
  for (const [format, commit] of Object.entries(RELEASES)) findings.push(...(await upgradeFrom(run, format, commit)));
  return findings;
}
