/** Whether large clusters, large objects and a backlog fit in an isolate. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Findings, figure } from "../report.ts";
import { MOST_PODS } from "../rig/pod.ts";
import { type Cluster, closing, type Run } from "../run.ts";
import { deployCapped, peakMegabytes } from "../subjects/heap.ts";
import { checkCache } from "../subjects/subject.ts";
import { type Registered, register } from "../subjects/worker.ts";
import { LARGE_CLUSTER, listPhases, phasesOf } from "./phases.ts";

type Step = [string, () => Promise<unknown>];

/** With several clusters, each step runs in all of them at once. */
function peaks(
  run: Run,
  title: string,
  { count = 1, ...options }: Parameters<Run["cluster"]>[0] & { count?: number },
  stepsOf: (registered: Registered, cluster: Cluster, pods: number) => Step[],
) {
  return closing(deployCapped(), async (deployment) => {
    const clusters = await Promise.all(Array.from({ length: count }, () => run.cluster(options)));
    const steps: Step[] = [];
    for (const [index, cluster] of clusters.entries()) {
      steps.push(...stepsOf(await register(deployment, cluster, `bench-${index}`), cluster, options.pods));
    }
    const findings: Findings = [];
    for (const [name, alike] of Map.groupBy(steps, ([name]) => name)) {
      const watchpost = await peakMegabytes(deployment, () => Promise.all(alike.map(([, step]) => step())));
      console.error(`  ${title}, ${name}: ${figure(watchpost)} MB`);
      findings.push({ measure: `Peak memory, ${title}: ${name}`, unit: "MB", watchpost });
    }
    for (const cluster of clusters) await cluster.close();
    return findings;
  });
}

const listAndRead = (registered: Registered, cluster: Cluster, pods: number): Step[] => [
  ...listPhases(registered, pods),
  ["full read", () => checkCache(registered, cluster)],
];

export function memoryOfMillion(run: Run): Promise<Findings> {
  const pods = Math.min(run.size(1_000_000), MOST_PODS);
  return peaks(run, `${figure(pods)} pods`, { pods }, listAndRead);
}

export function memoryOfClusters(run: Run): Promise<Findings> {
  const pods = run.size(50_000);
  return peaks(run, `three clusters of ${figure(pods)} pods at once`, { pods, count: 3 }, listAndRead);
}

export async function memory(run: Run): Promise<Findings> {
  const [pods, large, events] = [run.size(LARGE_CLUSTER), run.size(200, 2), run.size(10_000)];
  const hung = (registered: Registered, cluster: Cluster): Step[] => {
    const pileUp = async () => {
      await registered.sync();
      await cluster.delayReceiver(Number.POSITIVE_INFINITY);
      await registered.addWebhook();
      await registered.reached((await cluster.burst(events)).version);
      // Time for the webhook to read ahead as far as it will.
      await sleep(2000);
    };
    const recover = () => cluster.delayReceiver(0).then(() => cluster.delivered());
    return [
      ["while it hangs", pileUp],
      ["as it recovers", recover],
    ];
  };
  return [
    ...(await peaks(run, `${figure(pods)} pods`, { pods }, phasesOf)),
    ...(await peaks(run, `a page of ${large} objects of 1 MB, one of 6 MB`, { pods: large, large: true }, phasesOf)),
    ...(await peaks(run, `${figure(events)} events for a hung receiver`, { pods: events }, hung)),
  ];
}
