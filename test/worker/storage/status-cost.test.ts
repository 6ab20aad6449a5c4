import { afterAll, beforeAll, expect, it } from "vitest";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { names, pod } from "../../support/objects.ts";
import { addCluster, type TestCluster } from "../../support/scenario.ts";
import { startTestWorker, type TestWorker } from "../../support/worker.ts";

const BACKLOGS = { small: 100, large: 2000 };
/** For a heartbeat that falls within a reading. One pass over the larger backlog is far more. */
const SPARE_ROWS = 500;

let worker: TestWorker;

beforeAll(async () => {
  worker = await startTestWorker({ script: await bundleWorker("test/bench/subjects/metered-worker.js") });
});
afterAll(() => worker.close());

async function rowsRead(path: string) {
  const meter = async () => (await worker.api("GET", "/meter")).body.rowsRead;
  const before = await meter();
  expect((await worker.api("GET", path)).status).toBe(200);
  return (await meter()) - before;
}

/** Builds a cluster for each backlog in turn, and compares the rows that the first `GET` after that reads. */
async function costsTheSame(build: (cluster: TestCluster, backlog: number) => Promise<string>) {
  const rows: number[] = [];
  for (const backlog of Object.values(BACKLOGS)) {
    const cluster = await addCluster(worker);
    try {
      rows.push(await rowsRead(await build(cluster, backlog)));
      const { items } = await cluster.get("/webhooks");
      expect(new Set(items.map(({ status }) => status.pending))).toEqual(new Set([backlog]));
    } finally {
      await cluster.close();
    }
  }
  expect(rows[1]).toBeLessThanOrEqual(rows[0] + SPARE_ROWS);
}

async function pauseBehind(cluster: TestCluster, backlog: number) {
  const watch = await cluster.watch();
  const hooks = await Promise.all(names(5).map((name) => cluster.webhook({ paused: true }, name)));
  await watch.caches(
    names(backlog)
      .map((n) => cluster.k8s.apply(pod("web", { spec: { n } })))
      .at(-1),
  );
  return hooks;
}

it.for([
  ["the metrics", () => "/metrics"],
  ["the list of webhooks", ({ path }) => `${path}/webhooks`],
  ["one webhook", ({ path }) => `${path}/webhooks/p-0000`],
])("reads no more rows for %s when the backlog is larger", ([, pathIn]) =>
  costsTheSame(async (cluster, backlog) => {
    await pauseBehind(cluster, backlog);
    return pathIn(cluster);
  }),
);

it("reads no more rows for the first scrape after a restart when the backlog is larger", () =>
  costsTheSame(async (cluster, backlog) => {
    await pauseBehind(cluster, backlog);
    await worker.restart();
    await cluster.reaches({ phase: "live" });
    return "/metrics";
  }));

it("reads no more rows for a scrape when more events wait behind one that failed", () =>
  costsTheSame(async (cluster, backlog) => {
    await cluster.watch();
    const hook = await cluster.webhook({ retrySeconds: [3600] });
    hook.rejects("bad");
    for (const n of names(backlog)) cluster.k8s.apply(pod("bad", { spec: { n } }));
    cluster.k8s.create(pod("good"));
    await hook.reaches({ delivered: 1 });
    return "/metrics";
  }));

it("reads no more rows for a scrape when a paused sync has more objects to send", () =>
  costsTheSame(async (cluster, backlog) => {
    // The `synced` event is the last of the backlog.
    for (const name of names(backlog - 1)) cluster.k8s.create(pod(name));
    await cluster.webhook({ existing: true, paused: true });
    await cluster.watch();
    return "/metrics";
  }));
