/** Watchpost beside the peer. Each side gets a fresh process and cluster, and the same events to warm up on. */
import { strictEqual } from "node:assert";
import { type Findings, figure } from "../report.ts";
import { type Cluster, closing, type Run } from "../run.ts";
import { startInNode, startPeer } from "../subjects/node.ts";
import { checkCache, type StartSubject, type Subject } from "../subjects/subject.ts";
import { workerSubject } from "../subjects/worker.ts";
import { percentile } from "../timing.ts";

const KEYS = 10_000;
const BURST = 50_000;
const SIDES = ["watchpost", "peer"] as const;
type Side = (typeof SIDES)[number];

function withSubject<T>(
  run: Run,
  { side, batch, pods = run.size(KEYS) }: { side: Side; batch?: number; pods?: number },
  work: (subject: Subject, cluster: Cluster) => Promise<T>,
) {
  const start: StartSubject = side === "watchpost" ? workerSubject(run.profile) : startPeer;
  const webhook = batch ? { batch } : undefined;
  return closing(run.cluster({ pods }), (cluster) =>
    closing(start(cluster, webhook), async (subject) => {
      const result = await work(subject, cluster);
      await checkCache(subject, cluster);
      return result;
    }),
  );
}

async function ingestRate(run: Run, name: string, subject: Subject, cluster: Cluster, burst = BURST) {
  const [warmUp, events] = [run.size(KEYS), run.size(burst)];
  const take = async (count: number) => {
    const { startedAt, version } = await cluster.burst(count);
    return (count * 1000) / ((await subject.reached(version)) - startedAt);
  };
  await take(warmUp);
  const perSecond = await run.profiled(name, subject.inspect, () => take(events));
  strictEqual(await subject.events(), warmUp + events, "events were dropped or repeated");
  return perSecond;
}

export async function ingest(run: Run): Promise<Findings> {
  const rates = async (burst: number) => {
    const { watchpost, peer } = await run.alternate([...SIDES], (side) =>
      withSubject(run, { side }, async (subject, cluster) => ({
        perSecond: await ingestRate(run, `ingest-${burst}-${side}`, subject, cluster, burst),
      })),
    );
    return { watchpost: watchpost.perSecond, peer: peer.perSecond };
  };
  const measure = "Events ingested a second: on disk, against the peer's in memory";
  // A short burst can end before any of it is packed.
  const long = 10 * BURST;
  return [
    { measure, ...(await rates(BURST)) },
    { measure: `The same over a burst of ${figure(run.size(long))} events`, ...(await rates(long)) },
  ];
}

export async function library(run: Run): Promise<Findings> {
  const pods = run.size(KEYS);
  const { library, peer } = await run.alternate(["library", "peer"], (side) =>
    closing(run.cluster({ pods }), (cluster) =>
      closing(startInNode(side, cluster), async (subject) => {
        const perSecond = await ingestRate(run, `library-${side}`, subject, cluster);
        await checkCache(subject, cluster);
        return { perSecond, megabytes: (await subject.retainedBytes()) / 1e6 };
      }),
    ),
  );
  const heap = `The library in Node: heap retained for ${figure(pods)} pods`;
  return [
    {
      measure: "The library in Node: events a second",
      watchpost: library.perSecond,
      peer: peer.perSecond,
    },
    { measure: heap, unit: "MB", watchpost: library.megabytes, peer: peer.megabytes },
  ];
}

/** From the first byte of a burst to the arrival of its last event, so ingest is part of it. */
function deliveryRate(run: Run, side: Side, batch: number, events: number) {
  return withSubject(run, { side, batch }, async (subject, cluster) => {
    const take = async (count: number) => {
      const before = await cluster.received();
      const { startedAt } = await cluster.burst(count);
      const perSecond = (count * 1000) / ((await cluster.delivered()) - startedAt);
      return { perSecond, perRequest: count / ((await cluster.received()).requests - before.requests) };
    };
    await take(run.size(events / 5));
    return run.profiled(`delivery-${batch}-${side}`, subject.inspect, () => take(run.size(events)));
  });
}

export async function delivery(run: Run): Promise<Findings> {
  const { watchpost, peer } = await run.alternate([...SIDES], (side) => deliveryRate(run, side, 1, 20_000));
  const measure = "Events delivered a second, one per request";
  return [{ measure, watchpost: watchpost.perSecond, peer: peer.perSecond }];
}

export async function batches(run: Run): Promise<Findings> {
  const { watchpost, peer } = await run.alternate([...SIDES], (side) => deliveryRate(run, side, 100, 50_000));
  const measure = "Events delivered a second, in batches of up to 100";
  return [{ measure, watchpost: watchpost.perSecond, peer: peer.perSecond }];
}

export async function latency(run: Run): Promise<Findings> {
  const { watchpost, peer } = await run.alternate([...SIDES], (side) =>
    withSubject(run, { side, batch: 1 }, async (subject, cluster) => {
      await cluster.burst(run.size(2000));
      await cluster.delivered();
      await run.profiled(`latency-${side}`, subject.inspect, () => cluster.trickle(run.size(1000, 100), 20, 500));
      await cluster.delivered();
      const latencies = await cluster.latencies();
      return { p50: percentile(latencies, 0.5), p95: percentile(latencies, 0.95) };
    }),
  );
  const row = { unit: "ms", difference: true };
  return [
    { ...row, measure: "Latency at 50 events a second, median", watchpost: watchpost.p50, peer: peer.p50 },
    {
      ...row,
      measure: "The same, 95th percentile",
      watchpost: watchpost.p95,
      peer: peer.p95,
    },
  ];
}

/** Headers count too. Neither side's answers are compressed. */
export async function restart(run: Run): Promise<Findings> {
  const pods = run.size(20_000, 10);
  const bytesRead = (side: Side) =>
    withSubject(run, { side, pods }, async (subject, cluster) => {
      let before = 0;
      let version = 0;
      await subject.restart(async () => {
        ({ version } = await cluster.burst(10));
        before = await cluster.bytesSent();
      });
      // The peer has the changes from its list, and so hears of no update.
      if (side === "watchpost") await subject.reached(version);
      return (await cluster.bytesSent()) - before;
    });
  const measure = `Bytes read from the API server on restart: ${figure(pods)} pods, 10 changed`;
  return [{ measure, watchpost: await bytesRead("watchpost"), peer: await bytesRead("peer") }];
}
