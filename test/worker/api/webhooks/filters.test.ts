import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { configMap, deployment, kubeEvent, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

test("gets only the watches that it names, from when it names them", async ({ cluster, k8s }) => {
  await cluster.watch();
  const maps = await cluster.watch({ resource: "configmaps" }, "maps");
  const hook = await cluster.webhook({ watches: ["main", "typo"] });
  await maps.caches(k8s.create(configMap("unnamed")));
  expect(await hook.fates("unnamed")).toEqual(["watches"]);
  expect(await hook.status()).toMatchObject({ missingWatches: ["typo"] });

  await hook.patch({ watches: ["main", "maps"] });
  k8s.create(configMap("named"));
  await hook.receives("added named");
});

test("sends only the types asked for", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ types: ["deleted"] });
  k8s.create(pod("web"));
  k8s.delete(k8s.patch("pods", "web", { spec: { n: 1 } }));
  await hook.receives("deleted web");
  await hook.reaches({ pending: 0 });
  expect(await hook.fates("web")).toEqual(["types", "types", "delivered"]);
});

test("triggers on a new generation and the start of deletion", async ({ cluster, k8s }) => {
  k8s.create(deployment("api", { metadata: { finalizers: ["example.com/hold"] }, spec: { replicas: 1 } }));
  await cluster.watch({ resource: "deployments" });
  const hook = await cluster.webhook({ trigger: "generation" });
  const change = (patch) => k8s.patch("deployments.apps", "api", patch);
  change({ status: { replicas: 1 } });
  change({ metadata: { labels: { a: "b" } } });
  change({ spec: { replicas: 2 } });
  k8s.delete(deployment("api"));
  change({ status: { replicas: 0 } });
  change({ metadata: { finalizers: null } });

  const [scaled, deleting] = await hook.receives("updated api", "updated api", "deleted api");
  expect(scaled.data.object.spec.replicas).toBe(2);
  expect(deleting.data.object.metadata).toHaveProperty("deletionTimestamp");
});

test.for([
  ["events", kubeEvent, { count: 2 }],
  ["configmaps", configMap, { data: { a: "2" } }],
])("triggers on the content of %s, which have no generation", async ([resource, make, change], { cluster, k8s }) => {
  k8s.create(make("one"));
  await cluster.watch({ resource });
  const hook = await cluster.webhook({ trigger: "generation" });
  k8s.patch(resource, "one", { metadata: { labels: { a: "b" } } });
  k8s.delete(k8s.patch(resource, "one", change));
  expect(await hook.receives("updated one", "deleted one")).toMatchObject([{ data: { object: change } }, {}]);
});

test("triggers on a change at any of its pointers", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  await cluster.watch();
  const hook = await cluster.webhook({ trigger: ["/status/phase", "/metadata/labels/a~1b"] });
  k8s.patch("pods", "web", { status: { podIP: "new" } });
  k8s.patch("pods", "web", { status: { phase: "Running" } });
  k8s.patch("pods", "web", { metadata: { labels: { "a/b": "1" } } });
  await hook.receives("updated web", "updated web");
  await hook.reaches({ pending: 0 });
  expect(await hook.fates("web")).toEqual(["existing", "trigger", "delivered", "delivered"]);
});

test("filters over object, oldObject and type, with integers as integers", async ({ cluster, k8s }) => {
  await cluster.watch();
  const filter = "oldObject == null ? type == 'deleted' && object.spec.n == 9 : object.spec.n == oldObject.spec.n + 1";
  const hook = await cluster.webhook({ filter });
  for (const n of [1, 2, 9]) k8s.apply(pod("web", { spec: { n } }));
  k8s.delete(pod("web"));
  await hook.receives("updated web", "deleted web");
  await hook.reaches({ pending: 0, filterErrors: 0 });
  expect(await hook.fates("web")).toEqual(["filter", "delivered", "filter", "delivered"]);
});

test("takes a filter that fails as false, and counts it", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ filter: "object.spec.ready" });
  k8s.create(pod("no-spec"));
  k8s.create(pod("no-boolean", { spec: { ready: "yes" } }));
  k8s.create(pod("ready", { spec: { ready: true } }));
  await hook.receives("added ready");
  await hook.reaches({ filterErrors: 2, pending: 0 });
});

test("sends once for each UID and key", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ once: { seconds: 3600, key: "object.status.reason" } });
  for (const [n, reason] of ["Crash", "Crash", "OOM", "Crash"].entries())
    k8s.apply(pod("web", { status: { reason, n } }));
  k8s.delete(pod("web"));
  k8s.create(pod("web", { status: { reason: "Crash" } }));
  await hook.receives("added web", "updated web", "added web");
  await hook.reaches({ pending: 0 });
  expect(await hook.fates("web")).toEqual(["delivered", "once", "delivered", "once", "once", "delivered"]);
});

test("sends again when the time of once has passed", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ once: { seconds: 0.5 } });
  let n = 0;
  await eventually(() => {
    k8s.apply(pod("web", { spec: { n: n++ } }));
    expect(hook.receiver.events.length).toBeGreaterThan(1);
  });
  const [first, second] = hook.receiver.events;
  expect(Date.parse(second.time) - Date.parse(first.time)).toBeGreaterThanOrEqual(500);
});

test("merges waiting updates into the newest, with the oldest oldObject", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ mode: "latest", paused: true, include: ["oldObject"] });
  for (const n of [0, 1, 2, 3]) k8s.apply(pod("web", { spec: { n } }));
  const recorded = await cluster.records("added web", ...Array(3).fill("updated web"));
  await hook.patch({ paused: false });

  const [, merged] = await hook.receives("added web", "updated web");
  expect(merged).toMatchObject({
    id: recorded[3].id,
    data: { object: { spec: { n: 3 } }, oldObject: { spec: { n: 0 } } },
  });
  await hook.reaches({ pending: 0 });
  expect(await hook.fates("web")).toEqual(["delivered", "mode", "mode", "delivered"]);
});

test("merges neither an update that was attempted, nor across a deletion", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ mode: "latest" });
  const accept = hook.rejects("web");
  const set = (n) => k8s.apply(pod("web", { spec: { n } }));
  set(1);
  await hook.reaches({ phase: "retrying" });
  [2, 3].map(set);
  k8s.delete(pod("web"));
  await watch.caches([4, 5, 6].map(set).at(-1));
  accept();

  const events = await hook.receives("updated web", "updated web", "deleted web", "added web", "updated web");
  expect(events.map(({ data }) => data.object.spec.n)).toEqual([1, 3, 3, 4, 6]);
});

test("explains an object that it never saw as nothing, and wants a subject", async ({ cluster }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  expect(await hook.fates("absent")).toEqual([]);
  expect((await hook.request("GET", "/explain")).body.detail).toMatch(/^subject/);
});

test("takes * in a trigger for every item of a list", async ({ cluster, k8s }) => {
  const web = (image: string, replicas: number) =>
    pod("web", { spec: { replicas, containers: [{ image: "proxy" }, { image }] } });
  k8s.apply(web("web:1", 1));
  await cluster.watch();
  const hook = await cluster.webhook({ trigger: ["/spec/containers/*/image"] });
  for (const object of [web("web:1", 2), web("web:2", 2)]) k8s.apply(object);
  const [{ data }] = await hook.receives("updated web");
  expect(data.object.spec.containers[1].image).toBe("web:2");
});
