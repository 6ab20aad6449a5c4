/** Questions about a long history, and watchers on `/kube/`. */

import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { type Findings, figure } from "../report.ts";
import { keyOf } from "../rig/pod.ts";
import { eventAt, Timeline } from "../rig/timeline.ts";
import { type Cluster, closing, type Run } from "../run.ts";
import { deployCapped, peakMegabytes } from "../subjects/heap.ts";
import { RELEASES, releasedWorker } from "../subjects/release.ts";
import { type Deployment, deploy, MOST_HISTORY_BYTES, type Registered, register } from "../subjects/worker.ts";
import { percentile, timed, until } from "../timing.ts";

const SAMPLES = { object: 200, events: 100, page: 40, why: 100 };
const WATCHERS = 100;
const below = (limit: number) => Math.floor(Math.random() * limit);
const versionOf = ({ metadata }) => Number(metadata.resourceVersion);

/** Each asks about a random pod at a random moment, and checks the answer against the cluster's own history. */
async function questions({ call }: Deployment, { path }: Registered, pods: number, events: number) {
  const truth = new Timeline(pods);
  const [[first], [last]] = await Promise.all(
    ["asc", "desc"].map(async (order) => (await call("GET", `${path}/events?limit=1&order=${order}`)).items),
  );
  const [from, to] = [Date.parse(first.time), Date.parse(last.time)];
  const moment = () => new Date(from + below(to - from)).toISOString();
  return {
    async object() {
      const index = below(pods);
      const version = versionOf(await call("GET", `${path}/watches/pods/objects/${keyOf(index)}?at=${moment()}`));
      strictEqual(version, truth.versionOfPod(index, eventAt(version)));
    },
    async events() {
      const { items } = await call("GET", `${path}/events?subject=${keyOf(below(pods))}&order=desc&limit=50`);
      ok(items.length >= Math.min(50, Math.floor(events / pods)), "an event is missing");
    },
    async why() {
      const { object } = await call("GET", `${path}/why?resource=pods&subject=${keyOf(below(pods))}`);
      strictEqual(object.kind, "Pod");
    },
    async page() {
      const index = below(pods / 1000) * 1000;
      const query = `namespace=${keyOf(index).split("/")[0]}&at=${moment()}`;
      const { items, metadata } = await call("GET", `${path}/watches/pods/objects?${query}`);
      const event = metadata.sequence - first.sequence + 1;
      const due = Array.from({ length: Math.min(500, pods) }, (_, n) => truth.versionOfPod(index + n, event));
      deepStrictEqual(items.map(versionOf), due);
    },
  };
}

async function p95(count: number, ask: () => Promise<void>) {
  const times: number[] = [];
  while (times.length < count) times.push(await timed(ask));
  return percentile(times, 0.95);
}

/** The slowest way of an event from the API server to a webhook, while `ask` is asked over and over. */
export async function slowestBeside(cluster: Cluster, registered: Registered, ask: () => Promise<void>) {
  let isOver = false;
  const trickle = cluster.trickle(250, 20).then(registered.acknowledged);
  const asking = async () => {
    while (!isOver) await ask();
  };
  await Promise.all([asking(), trickle.finally(() => (isOver = true))]);
  return Math.max(...(await cluster.latencies()));
}

/** It may go on sealing for some time after a burst, which changes the size of history. */
async function fill(deployment: Deployment, cluster: Cluster, events: number) {
  const registered = await register(deployment, cluster, "bench", { historyBytes: MOST_HISTORY_BYTES });
  await registered.sync();
  const { startedAt, version } = await cluster.burst(events);
  const perSecond = (events * 1000) / ((await registered.reached(version)) - startedAt);
  await sleep(30_000);
  const size = async () => (await registered.status()).storage.historyBytes;
  await until("sealing", async () => (await size()) === (await sleep(3000).then(size)));
  return { registered, perSecond };
}

/** A namespace's first page at a moment, in the last release. */
export function pastOfRelease(run: Run): Promise<Findings> {
  const [pods, events, commit] = [run.size(100_000), run.size(1_000_000), RELEASES["format 2"]];
  return closing(run.cluster({ pods }), async (cluster) =>
    closing(deploy({ script: await releasedWorker(commit) }), async (deployment) => {
      const { registered, perSecond } = await fill(deployment, cluster, events);
      const { page } = await questions(deployment, registered, pods, events);
      return [
        { measure: `In ${commit}: events ingested a second`, watchpost: perSecond },
        {
          measure: `In ${commit}: the first 500 pods of a namespace at a moment`,
          watchpost: await p95(SAMPLES.page, page),
          unit: "ms",
        },
      ];
    }),
  );
}

function history(run: Run, pods: number, events: number): Promise<Findings> {
  return closing(run.cluster({ pods }), (cluster) =>
    closing(deployCapped(), async (deployment) => {
      const { registered, perSecond } = await fill(deployment, cluster, events);
      const ask = await questions(deployment, registered, pods, events);
      const take = (name: keyof typeof ask) =>
        run.profiled(`past-${pods}-${name}`, deployment.inspect, () => p95(SAMPLES[name], ask[name]));
      const [object, latest, page] = [await take("object"), await take("events"), await take("page")];
      const why = await take("why");
      const peak = await peakMegabytes(deployment, () => Promise.all(Object.values(ask).map((one) => p95(20, one))));
      await registered.addWebhook();
      const stall = await slowestBeside(cluster, registered, ask.page);
      const rows: [string, number, string][] = [
        ["events ingested a second, sealing as it goes", perSecond, ""],
        ["one pod at a moment, 95th percentile", object, "ms"],
        ["a pod's latest events, up to 50", latest, "ms"],
        ["the first 500 pods of a namespace at a moment", page, "ms"],
        ["why for one pod", why, "ms"],
        ["the slowest event to a webhook beside such pages", stall, "ms"],
        ["peak memory with all four at once", peak, "MB"],
      ];
      return rows.map(([what, watchpost, unit]) => {
        const measure = `${figure(events)} events over ${figure(pods)} pods: ${what}`;
        return { measure, watchpost, unit };
      });
    }),
  );
}

export const past = (run: Run) => history(run, run.size(100_000), run.size(1_000_000));

/** Each pod has 50 events, and each of those lies in another segment. */
export const deepPast = (run: Run) => history(run, run.size(20_000), run.size(1_000_000));

export function watchers(run: Run): Promise<Findings> {
  const events = run.size(500);
  return closing(run.cluster({ pods: 1000 }), (cluster) =>
    closing(deploy(), async (deployment) => {
      const { url, token } = deployment.worker;
      const registered = await register(deployment, cluster);
      await registered.sync();
      const [before, { resourceVersion }] = [await cluster.requests(), await registered.status("/watches/pods")];
      const address = `${url}${registered.path}/kube/api/v1/pods?watch=1&resourceVersion=${resourceVersion}`;
      const counts = Array<number>(WATCHERS).fill(0);
      for (const index of counts.keys()) {
        const { body } = await fetch(address, { headers: { authorization: `Bearer ${token}` } });
        const write = (text: string) => {
          counts[index] += text.split("\n").length - 1;
        };
        body
          ?.pipeThrough(new TextDecoderStream())
          .pipeTo(new WritableStream({ write }))
          .catch(() => {});
      }
      const hasAll = () => counts.every((count) => count === events);
      const ms = await timed(() => cluster.burst(events).then(() => until("every watcher", hasAll, 5)));
      const measure = `Requests to the API server while ${WATCHERS} watchers connect and follow ${figure(events)} events`;
      return [
        { measure, watchpost: (await cluster.requests()) - before },
        { measure: "Events a second to all of them together", watchpost: (WATCHERS * events * 1000) / ms },
      ];
    }),
  );
}
