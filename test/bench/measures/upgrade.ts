/** What it takes to open the data of storage format 1. It needs that release's commit in the clone. */
import { strictEqual } from "node:assert";
import { execFileSync } from "node:child_process";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { ROOT } from "../../../scripts/tools.js";
import { type Findings, figure } from "../report.ts";
import { closing, type Run } from "../run.ts";
import { checkCache } from "../subjects/subject.ts";
import { deploy, register } from "../subjects/worker.ts";
import { timed, until } from "../timing.ts";

const RELEASE = "835598a";

async function releasedWorker(): Promise<string> {
  // Within the checkout, so that it finds the packages.
  const folder = join(ROOT, ".wrangler", RELEASE);
  await mkdir(folder, { recursive: true });
  const input = execFileSync("git", ["archive", RELEASE], { cwd: ROOT, maxBuffer: 2 ** 28 });
  execFileSync("tar", ["-x"], { cwd: folder, input });
  const released = await import(join(folder, "scripts/bundle-worker.js"));
  return released.bundleWorker().finally(() => rm(folder, { recursive: true }));
}

export async function upgrade(run: Run): Promise<Findings> {
  const [pods, events] = [run.size(10_000), run.size(100_000)];
  const [released, script] = [await releasedWorker(), await bundleWorker("test/bench/subjects/metered-worker.js")];
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deploy({ script: released }), async ({ worker, ...deployment }) => {
      const registered = await register({ worker, ...deployment }, cluster);
      await registered.sync();
      await registered.reached((await cluster.burst(events)).version);
      const before = (await registered.status()).storage;
      const isOpen = async () => (await worker.api("GET", registered.path)).status === 200;
      const ms = await timed(() => worker.restart({ script }).then(() => until("the upgrade", isOpen)));
      const { rowsWritten } = await deployment.call("GET", "/meter");
      await checkCache(registered, cluster);
      strictEqual((await Array.fromAsync(registered.history(), () => 0)).length, events, "an event is missing");
      strictEqual(await cluster.lists(), 1, "the upgrade led to a relist");
      return [
        { measure: `Upgrade of ${figure(events)} events over ${figure(pods)} pods`, unit: "s", watchpost: ms / 1000 },
        { measure: "Rows that it writes", watchpost: rowsWritten },
        { measure: "The database before", unit: "MB", watchpost: before.bytes / 1e6 },
        { measure: "The database after", unit: "MB", watchpost: (await registered.status()).storage.bytes / 1e6 },
      ];
    }),
  );
}
