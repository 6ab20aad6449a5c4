/** How long a cluster with a long history takes to answer after a restart. */
import { strictEqual } from "node:assert";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { type Findings, figure } from "../report.ts";
import { versionOfEvent } from "../rig/timeline.ts";
import { closing, type Run } from "../run.ts";
import { checkCache } from "../subjects/subject.ts";
import { type Deployment, deploy, MOST_HISTORY_BYTES, type Registered, register } from "../subjects/worker.ts";
import { timed, until } from "../timing.ts";

const LOADED = "the script is loaded";

/**
 * The clock starts when workerd has loaded the Worker's script, which logs a line to say so. Once `restart` has
 * resolved it would be too late, because the cron handler has woken the cluster by then.
 */
async function firstRequest({ worker }: Deployment, request: () => Promise<unknown>) {
  await worker.stop();
  const earlier = worker.logs.length;
  const loaded = until("workerd", () => worker.logs.includes(LOADED, earlier), 2);
  const [ms] = await Promise.all([loaded.then(() => timed(request)), worker.restart()]);
  return { ms };
}

/** What workerd still has to do after it has loaded the script. */
const withNoCluster = (script: string) =>
  closing(deploy({ script }), (deployment) => firstRequest(deployment, () => deployment.call("GET", "/healthz")));

async function checkRetained(registered: Registered, events: number) {
  let found = 0;
  for await (const { data } of registered.history()) {
    strictEqual(Number(data.object.metadata.resourceVersion), versionOfEvent(++found), "an event is missing");
  }
  strictEqual(found, events, "not every event was retained");
}

export async function startup(run: Run): Promise<Findings> {
  const [pods, events] = [run.size(100_000), run.size(1_000_000)];
  const script = `${await bundleWorker()}\nconsole.log("${LOADED}");`;
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deploy({ script }), async (deployment) => {
      const registered = await register(deployment, cluster, "bench", { historyBytes: MOST_HISTORY_BYTES });
      await registered.sync();
      await registered.reached((await cluster.burst(events)).version);
      const afterBurst = await firstRequest(deployment, registered.status);
      await checkRetained(registered, events);
      const { later, empty } = await run.alternate(["later", "empty"], (side) =>
        side === "later" ? firstRequest(deployment, registered.status) : withNoCluster(script),
      );
      await checkCache(registered, cluster);
      strictEqual(await cluster.lists(), 1, "a restart led to a relist");
      const row = { unit: "ms" };
      const measure = `Start-up with ${figure(events)} retained events over ${figure(pods)} pods: the first request`;
      return [
        { ...row, measure, watchpost: later.ms },
        { ...row, measure: "The same when it was killed just as the last event was in", watchpost: afterBurst.ms },
        { measure: "Of that, workerd's own: the same for /healthz, with no cluster", unit: "ms", watchpost: empty.ms },
      ];
    }),
  );
}
