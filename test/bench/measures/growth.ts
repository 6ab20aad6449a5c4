/** Whether a large cluster slows the work on each object. */
import { ok, strictEqual } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { type Findings, figure } from "../report.ts";
import { keyOf } from "../rig/pod.ts";
import { closing, type Run } from "../run.ts";
import { checkCache } from "../subjects/subject.ts";
import { type Deployment, deploy, register } from "../subjects/worker.ts";
import { percentile, timed } from "../timing.ts";
import { LARGE_CLUSTER, phasesOf } from "./phases.ts";

const LOOKUP_EVERY_MS = 20;

function microsecondsPerPod(run: Run, deployment: Deployment, pods: number, name: string) {
  return closing(run.cluster({ pods }), async (cluster) => {
    const registered = await register(deployment, cluster, name);
    const figures: Record<string, number> = {};
    for (const [phase, step] of phasesOf(registered, cluster, pods)) {
      const file = `growth-${name}-${phase.replace(" ", "-")}`;
      figures[phase] =
        ((await (name === "large" ? run.profiled(file, deployment.inspect, step) : step())) * 1000) / pods;
    }
    await registered.remove();
    return figures;
  });
}

export async function growth(run: Run): Promise<Findings> {
  const sizes = { small: run.size(LARGE_CLUSTER / 10), large: run.size(LARGE_CLUSTER) };
  const { small, large } = await run.alternate(["small", "large"], (side) =>
    closing(deploy({ inspector: run.profile }), async (deployment) => {
      // Cold code would weigh more on the small cluster, and flatter the ratio.
      await microsecondsPerPod(run, deployment, sizes.small, "warm-up");
      return microsecondsPerPod(run, deployment, sizes[side], side);
    }),
  );
  return Object.keys(large).map((phase) => ({
    measure: `Time per pod at ${figure(sizes.large)} against ${figure(sizes.small)}: ${phase} (${figure(large[phase])} and ${figure(small[phase])} µs)`,
    watchpost: large[phase] / small[phase],
  }));
}

export function lookup(run: Run): Promise<Findings> {
  const [pods, events] = [run.size(LARGE_CLUSTER), run.size(50_000)];
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deploy({ inspector: run.profile }), async (deployment) => {
      const registered = await register(deployment, cluster);
      const get = async () => {
        const key = keyOf(Math.floor(Math.random() * pods));
        const { metadata } = await registered.get(key);
        strictEqual(`${metadata.namespace}/${metadata.name}`, key);
      };
      // Requests go out on a schedule. Waiting for each answer would leave a long stall with only one sample.
      const duringBurst = async () => {
        const end = cluster.burst(events).then(({ version }) => registered.reached(version));
        const requests: Promise<number>[] = [];
        while (await Promise.race([end.then(() => false), sleep(LOOKUP_EVERY_MS, true)])) {
          requests.push(timed(get));
          requests.at(-1)?.catch(() => {});
        }
        ok(requests.length > 0, "the burst ended before the first request; raise --scale");
        const times = await Promise.all(requests);
        return { requests: times.length, p50: percentile(times, 0.5), p95: percentile(times, 0.95) };
      };
      await registered.sync();
      for (let warmUp = 0; warmUp < 50; warmUp++) await get();
      const { watchpost } = await run.alternate(["watchpost"], () =>
        run.profiled("lookup", deployment.inspect, duringBurst),
      );
      await checkCache(registered, cluster);
      const measure = `One pod by name among ${figure(pods)}, during a burst, 95th percentile`;
      return [{ measure, unit: "ms", watchpost: watchpost.p95 }];
    }),
  );
}
