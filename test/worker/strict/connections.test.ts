import { expect } from "vitest";
import { eventually } from "../../support/handles.ts";
import { names, pod } from "../../support/objects.ts";
import { test, testAlone } from "../../support/scenario.ts";

const STREAMS = 40;
const ALWAYS = { times: Infinity };
const ofWideWatch = ({ resource }) => resource === "configmaps";

/** How many requests found the object's six connections taken, and had to wait in the platform's queue. */
const queuedByPlatform = async (cluster) => (await cluster.get("/strict")).queued;

testAlone("delivers ahead of the streams that reconnect after a restart", async ({ worker, cluster, k8s }) => {
  const main = await cluster.watch();
  const wide = await cluster.watch({ resource: "configmaps", namespaces: names(STREAMS) }, "wide");
  const hook = await cluster.webhook({ paused: true, timeoutSeconds: 1, retrySeconds: [] });
  await main.caches(k8s.create(pod("web")));
  await worker.stop();
  // Any wait behind one of these is longer than the webhook's timeout.
  const speedUp = k8s.fail(ofWideWatch, { type: "delay", ms: 2000 }, ALWAYS);
  k8s.requests.length = 0;
  await worker.restart();
  await eventually(() => expect(k8s.requests.some(ofWideWatch)).toBe(true));
  await hook.patch({ paused: false });

  expect(await hook.reaches({ pending: 0 })).toMatchObject({ delivered: 1, attempts: 1, failures: 0 });
  expect(k8s.requests.filter(ofWideWatch).length).toBeLessThan(STREAMS / 2);
  speedUp();
  await wide.reaches({ phase: "live", lastError: null });
  expect([k8s.openWatches.length, await queuedByPlatform(cluster)]).toEqual([STREAMS + 1, 0]);
});

test("has at most six requests waiting for headers while streams reconnect", async ({ cluster, k8s }) => {
  const wide = await cluster.watch({ resource: "configmaps", namespaces: names(20) });
  k8s.fail(ofWideWatch, { type: "delay", ms: 150 }, ALWAYS);
  k8s.requests.length = 0;
  k8s.dropWatches();

  await eventually(() => expect(k8s.openWatches).toHaveLength(20));
  await wide.reaches({ phase: "live" });
  expect(await queuedByPlatform(cluster)).toBe(0);
});

test("counts checks and test events among the six, and times each from its start", async ({ cluster, k8s }) => {
  const hook = await cluster.webhook({ timeoutSeconds: 1 });
  k8s.fail(({ path }) => path === "/version", { type: "delay", ms: 1500 }, { times: 6 });
  const checks = names(8).map(() => cluster.get("/checks"));
  await eventually(() => expect(k8s.requests).not.toEqual([]));
  const tests = await Promise.all(names(4).map(() => hook.post("/test")));

  expect(tests.map(({ error }) => error)).toEqual(Array(4).fill(null));
  expect((await Promise.all(checks)).map(({ items }) => items[0].ok)).toEqual(Array(8).fill(true));
  expect(await queuedByPlatform(cluster)).toBe(0);
});
