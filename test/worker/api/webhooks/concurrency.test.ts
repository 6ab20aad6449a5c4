import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { names, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

// Under the strict limits, all but four of a cluster's requests go through relays.

/** Keeps the receiver from answering until the returned function is called. */
function hold({ receiver }) {
  const released = Promise.withResolvers<undefined>();
  receiver.answer = () => released.promise;
  return () => released.resolve(undefined);
}

test.for([
  [16, {}],
  [1, { concurrency: 1 }],
  [64, { concurrency: 64 }],
])("has %i requests in flight with %j, and one for each object", async ([most, settings], { cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook(settings);
  const release = hold(hook);
  for (const name of names(70)) k8s.create(pod(name));
  await watch.caches(names(70).map((name) => k8s.apply(pod(name, { spec: { n: 1 } })))[69]);
  await eventually(() => expect(hook.receiver.requests.length).toBeGreaterThanOrEqual(most));
  await hook.reaches({ pending: 140 });

  expect(hook.receiver.requests.map(({ events }) => events[0].type)).toEqual(
    Array(most).fill("dev.watchpost.object.added"),
  );
  release();
  await hook.receives(...names(70).flatMap((name) => [`added ${name}`, `updated ${name}`]));
  await hook.reaches({ attempts: 140, failures: 0 });
});

test.for([0, 65, 1.5, "8"])("refuses a concurrency of %j", async (concurrency, { cluster }) => {
  const hook = await cluster.webhook();
  const { status, text } = await hook.request("PATCH", "", { concurrency });
  expect([status, text]).toEqual([400, expect.stringContaining("concurrency")]);
});

test("keeps one receiver and the watch going beside eight receivers that begin to hang together", async ({
  cluster,
  k8s,
}) => {
  const watch = await cluster.watch();
  const others = [];
  for (const name of names(8)) others.push(await cluster.webhook({ timeoutSeconds: 300, concurrency: 8 }, name));
  for (const other of others) other.receiver.answer = () => "hang";
  for (const name of names(20)) k8s.create(pod(`early-${name}`));
  await eventually(() => expect(others.map(({ receiver }) => receiver.requests.length)).toEqual(Array(8).fill(8)));
  await watch.reaches({ objects: 20 });

  const quick = await cluster.webhook();
  k8s.dropWatches();
  await quick.receives(...names(100).map((name) => `added ${k8s.create(pod(name)).metadata.name}`));
});

test.for([
  [{ status: 410 }, { phase: "disabled", lastError: { reason: "Gone" } }],
  [{ status: 302, headers: { location: "/elsewhere" } }, { lastError: { reason: "Redirect" } }],
  [{ status: 502, headers: { server: "edge" } }, { lastError: { message: expect.stringContaining('proxy ("edge")') } }],
  ["hang", { lastError: { reason: "Timeout" } }],
  ["reset", { lastError: { message: expect.stringContaining("cannot reach") } }],
])("reports the answer %j when the cluster's own connections are taken", async ([answer, status], { cluster, k8s }) => {
  await cluster.watch();
  const slow = await cluster.webhook({ timeoutSeconds: 300 }, "slow");
  hold(slow);
  for (const name of names(4)) k8s.create(pod(name));
  await eventually(() => expect(slow.receiver.requests).toHaveLength(4));
  const hook = await cluster.webhook({
    timeoutSeconds: answer === "hang" ? 0.5 : 15,
    retrySeconds: [3600],
    headers: { "x-team": "shop" },
  });
  hook.receiver.answer = () => answer;
  k8s.create(pod("web"));

  await hook.reaches({ failures: 1, ...status });
  expect(hook.receiver.requests).toMatchObject([{ path: "/hook", headers: { "x-team": "shop" } }]);
});
