/** The rows that Cloudflare would bill. Each `setAlarm` counts as one. These wait for real heartbeats. */
import { ok, strictEqual } from "node:assert";
import { type Findings, figure } from "../report.ts";
import { type Cluster, closing, type Run } from "../run.ts";
import { deployMetered, type Reading, type Rows } from "../subjects/metered.ts";
import { checkCache } from "../subjects/subject.ts";
import { type Registered, register } from "../subjects/worker.ts";
import { until } from "../timing.ts";

interface Metered {
  cluster: Cluster;
  registered: Registered;
  meter(): Promise<Reading>;
  /** The reading just after the next heartbeat. */
  heartbeat(): Promise<Reading>;
  /** The reading once every event is delivered and a heartbeat has trimmed all history. */
  trimmed(): Promise<Reading>;
}

const LONE_MS = 350;
const DAY_MS = 86_400_000;

/** A cluster with one watch and one webhook, which keeps history for a second. */
function metered<T>(run: Run, pods: number, work: (metered: Metered) => Promise<T>) {
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deployMetered(), async (deployment) => {
      const registered = await register(deployment, cluster, "bench", { historySeconds: 1 });
      const { meter } = deployment;
      const heartbeat = async () => {
        const before = await meter();
        await until("a heartbeat", async () => (await meter()).heartbeats > before.heartbeats, 250);
        return meter();
      };
      const trimmed = async () => {
        await cluster.delivered();
        await until("trimming", () =>
          heartbeat().then(async () => (await registered.status()).storage.historyBytes === 0),
        );
        return meter();
      };
      await registered.sync();
      await registered.addWebhook();
      ok((await trimmed()).written >= pods, "the meter missed the first list");
      const result = await work({ cluster, registered, meter, heartbeat, trimmed });
      await checkCache(registered, cluster);
      strictEqual((await registered.status("/webhooks/hook")).pending, 0);
      return result;
    }),
  );
}

const per = (count: number, before: Rows, after: Rows): Rows => ({
  written: (after.written - before.written) / count,
  read: (after.read - before.read) / count,
});

const wholeLife = (events: number, send: (cluster: Cluster) => Promise<unknown>) => async (context: Metered) => {
  const before = await context.meter();
  await send(context.cluster);
  await context.trimmed();
  // A relist writes the keys that still wait in memory.
  await context.registered.relist();
  return per(events, before, await context.meter());
};

async function measureUsage(run: Run) {
  const [pods, inBurst, alone] = [run.size(10_000), run.size(20_000), run.size(400, 60)];
  // Each has a workerd of its own and mostly waits, so they run side by side.
  const [burst, lone, relist, idle] = await Promise.all([
    metered(
      run,
      pods,
      wholeLife(inBurst, (cluster) => cluster.burst(inBurst)),
    ),
    // Each lone event has a key of its own, which is the costliest case.
    metered(
      run,
      alone,
      wholeLife(alone, (cluster) => cluster.trickle(alone, LONE_MS)),
    ),
    metered(run, pods, async ({ registered, meter }) => {
      const before = await meter();
      await registered.relist();
      return { ...per(1, before, await meter()), bytesPerPod: (await registered.status()).storage.bytes / pods };
    }),
    metered(run, 100, async ({ meter, heartbeat }) => {
      const before = await meter();
      let after = before;
      while (after.heartbeats < before.heartbeats + run.size(12, 3)) after = await heartbeat();
      const days = (after.at - before.at) / DAY_MS;
      return { ...per(days, before, after), heartbeats: (after.heartbeats - before.heartbeats) / days, days };
    }),
  ]);
  return { pods, burst, lone, relist, idle };
}

const usages = new WeakMap<Run, ReturnType<typeof measureUsage>>();

/** Measured once in a run. `idle` is for a day, `relist` for one list of `pods`, and the others for an event. */
export function usageOf(run: Run) {
  const usage = usages.get(run) ?? measureUsage(run);
  usages.set(run, usage);
  return usage;
}

export async function rows(run: Run): Promise<Findings> {
  const { pods, burst, lone, relist, idle } = await usageOf(run);
  const seconds = figure(idle.days * 86_400);
  return [
    {
      measure: "Rows written over an event's life, one webhook, in a burst",
      watchpost: burst.written,
    },
    { measure: `The same for events ${LONE_MS} ms apart`, watchpost: lone.written },
    {
      measure: `Rows written for a relist of ${figure(pods)} unchanged pods, and the two settings changes around it`,
      watchpost: relist.written,
    },
    { measure: `Rows written in an idle day, one watch, scaled up from ${seconds} s`, watchpost: idle.written },
  ];
}
