/** Fifty clusters in one deployment: do two bad ones disturb the rest? */
import { type Findings, figure, table } from "../report.ts";
import { type Cluster, closing, type Run } from "../run.ts";
import { checkCache } from "../subjects/subject.ts";
import { type Deployment, deploy, type Registered, register } from "../subjects/worker.ts";
import { percentile, until } from "../timing.ts";

const CLUSTERS = 50;
const EVERY_MS = 1000;
const SLOW_MS = 2000;
const BACKLOG = 100;

interface Member {
  cluster: Cluster;
  registered: Registered;
}

async function join(run: Run, deployment: Deployment, name: string): Promise<Member> {
  const cluster = await run.cluster({ pods: run.size(200) });
  const registered = await register(deployment, cluster, name);
  await registered.sync();
  await registered.addWebhook();
  return { cluster, registered };
}

/** Each gets a backlog first, so that its webhook has work for as long as the trouble lasts. */
async function spoil(slow: Member, failing: Member) {
  await slow.cluster.delayReceiver(SLOW_MS);
  await failing.cluster.delayReceiver(Number.POSITIVE_INFINITY);
  for (const { cluster, registered } of [slow, failing])
    await registered.reached((await cluster.burst(BACKLOG)).version);
  await slow.cluster.impair({ delayMs: SLOW_MS });
  await failing.cluster.impair({ failing: true });
  await until("the failure to show", async () => (await failing.registered.status()).phase === "retrying");
}

async function takeRound(run: Run, deployment: Deployment, members: Member[], troubled: boolean) {
  const [slow, failing, ...others] = members;
  const events = run.size(20, 3);
  if (troubled) await spoil(slow, failing);
  await run.profiled(`fleet-${troubled ? "troubled" : "healthy"}`, deployment.inspect, () =>
    Promise.all(members.map(({ cluster }, i) => cluster.trickle(events, EVERY_MS, (i * EVERY_MS) / CLUSTERS))),
  );
  for (const { cluster } of others) await cluster.delivered();
  const latencies = (await Promise.all(others.map(({ cluster }) => cluster.latencies()))).flat();
  for (const { cluster } of troubled ? [slow, failing] : [])
    await Promise.all([cluster.impair({}), cluster.delayReceiver(0)]);
  for (const { cluster } of [slow, failing]) await cluster.delivered();
  const [p50, p95, max] = [0.5, 0.95, 1].map((fraction) => percentile(latencies, fraction));
  return { sent: others.length * events, arrived: latencies.filter(Number.isFinite).length, p50, p95, max };
}

export function fleet(run: Run): Promise<Findings> {
  return closing(deploy({ inspector: run.profile }), async (deployment) => {
    const members: Member[] = [];
    while (members.length < CLUSTERS) members.push(await join(run, deployment, `cluster-${members.length}`));
    for (const { cluster } of members) await cluster.burst(run.size(40)).then(() => cluster.delivered());
    const { healthy, troubled } = await run.alternate(["healthy", "troubled"], (side) =>
      takeRound(run, deployment, members, side === "troubled"),
    );
    for (const { cluster, registered } of members) await checkCache(registered, cluster).finally(cluster.close);

    const row = (title: string, { sent, arrived, p50, p95, max }: typeof healthy) => [
      title,
      `${figure(arrived)} of ${figure(sent)}`,
      ...[p50, p95, max].map((ms) => `${figure(ms)} ms`),
    ];
    return [
      `### ${CLUSTERS} clusters in one deployment`,
      table(
        [
          `The other ${CLUSTERS - 2}, while two are`,
          "Events delivered",
          "Median latency",
          "95th percentile",
          "Longest",
        ],
        [row("healthy", healthy), row("slow and failing", troubled)],
      ),
      [
        `Each cluster has one event a second. The slow one's API server and receiver answer after ${SLOW_MS / 1000} s.`,
        "The failing one's API server answers 500, and its receiver hangs. Once mended, both delivered every event.",
        "Local workerd runs all the clusters on one thread.",
      ].join("\n"),
    ];
  });
}
