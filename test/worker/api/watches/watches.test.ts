import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { configMap, deployment, pod, widget } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const labelled = (key, app) => pod(key, { metadata: { labels: { app } } });

test("reads back with its defaults and status", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  expect(await (await cluster.watch()).get()).toEqual({
    name: "main",
    resource: "pods",
    metadataOnly: false,
    drop: ["/metadata/managedFields"],
    redactSecrets: true,
    relistSeconds: 21600,
    status: expect.objectContaining({
      objects: 1,
      resourceVersion: k8s.resourceVersion,
      lastContactAt: expect.stringMatching(/^\d{4}-.*Z$/),
      lastError: null,
    }),
  });
});

test.for([
  ["po", "Pod"],
  ["Pod", "Pod"],
  ["PODS", "Pod"],
  ["Deployments.Apps", "Deployment"],
  ["widgets.v1.example.com", "Widget"],
])("takes the resource %s as kubectl would", async ([resource, kind], { cluster, k8s }) => {
  k8s.install({ kind: "Widget" });
  for (const make of [pod, deployment, widget]) k8s.create(make("one"));
  expect((await (await cluster.watch({ resource })).objects()).items).toMatchObject([{ kind }]);
});

test("refuses to change the resource, but not its letter case", async ({ cluster }) => {
  const watch = await cluster.watch();
  const { status, body } = await watch.request("PATCH", "", { resource: "secrets" });
  expect([400, 409]).toContain(status);
  expect(body.detail).toMatch(/resource/);
  expect((await watch.request("PATCH", "", { resource: "Pods" })).status).toBe(200);
});

test("needs no cluster-wide right for a list of namespaces", async ({ cluster, k8s }) => {
  k8s.fail(
    ({ verb, namespace }) => verb !== "discovery" && !namespace,
    { type: "status", status: 403 },
    { times: 1e9 },
  );
  for (const key of ["a/one", "b/two", "c/three"]) k8s.create(pod(key));
  expect(await (await cluster.watch({ namespaces: ["b", "a", "a"] })).names()).toEqual(["one", "two"]);
});

test("gives every event of two namespaces when one stream runs ahead", async ({ cluster, k8s }) => {
  await cluster.watch({ namespaces: ["slow", "fast"] });
  await eventually(() => expect(k8s.openWatches).toHaveLength(2));
  k8s.silenceWatches({ namespace: "slow" });
  k8s.create(pod("slow/early"));
  k8s.create(pod("fast/late"));
  await cluster.records("added fast/late");
  k8s.dropWatches();
  await cluster.records("added fast/late", "added slow/early");
});

test("sends its selectors on both list and watch", async ({ cluster, k8s }) => {
  const selectors = { labelSelector: "app in (web, api),!old", fieldSelector: "metadata.name!=skip" };
  for (const object of [labelled("one", "web"), labelled("skip", "web"), labelled("two", "db")]) k8s.create(object);
  expect(await (await cluster.watch(selectors)).names()).toEqual(["one"]);
  for (const { query } of [cluster.lists()[0], k8s.openWatches[0].request]) expect(query).toMatchObject(selectors);
});

test("says gone only of an object that no longer exists", async ({ cluster, k8s }) => {
  for (const name of ["relabelled", "removed"]) k8s.create(labelled(name, "web"));
  await cluster.watch({ labelSelector: "app=web" });
  await cluster.watch({}, "all");
  k8s.update(labelled("relabelled", "db"));
  k8s.delete(pod("removed"));

  await eventually(async () => {
    const [selected, all] = [await cluster.events("watch=main"), await cluster.events("watch=all")];
    expect(selected.map(({ type }) => type)).toEqual(Array(2).fill("dev.watchpost.object.deleted"));
    expect([selected[0].data.gone, all[1].data.gone]).toEqual([undefined, true]);
  });
});

test.for([
  ["namespaces", { namespaces: ["a"] }],
  ["a selector", { labelSelector: "app=web" }],
])("narrowing by %s deletes with the cause scope", async ([, narrower], { cluster, k8s }) => {
  k8s.create(labelled("a/in", "web"));
  k8s.create(labelled("b/out", "db"));
  const watch = await cluster.watch();

  await watch.patch(narrower);
  await cluster.records("deleted b/out");
  await watch.reaches({ phase: "live", objects: 1 });
  k8s.create(labelled("a/later", "web"));

  const [{ data }] = await cluster.records("deleted b/out", "added a/later");
  expect([data.cause, data.gone]).toEqual(["scope", undefined]);
});

test.for([
  ["namespaces", { namespaces: ["a"] }, { namespaces: ["a", "b"] }],
  ["all namespaces", { namespaces: ["a"] }, { namespaces: null }],
  ["no selector", { labelSelector: "app=web" }, { labelSelector: null }],
])("what widening to %s gains counts as existing", async ([, narrow, wide], { cluster, k8s }) => {
  k8s.create(labelled("a/in", "web"));
  k8s.create(labelled("b/out", "db"));
  const watch = await cluster.watch(narrow);
  const [plain, eager] = [await cluster.webhook(), await cluster.webhook({ existing: true }, "eager")];
  await eager.receives("added a/in", "synced");

  await watch.patch(wide);
  await watch.reaches({ phase: "live", objects: 2 });
  k8s.delete(pod("b/out"));

  await plain.receives("deleted b/out");
  const events = await eager.receives("added a/in", "synced", "added b/out", "deleted b/out");
  expect(events[2].data.cause).toBe("existing");
});

test("drops fields, and a change to those alone is no event", async ({ cluster, k8s }) => {
  const watch = await cluster.watch({ drop: ["/status", "/metadata/annotations/a~1b"] });
  k8s.create(pod("web", { metadata: { annotations: { "a/b": "1", c: "2" } }, status: { phase: "Pending" } }));
  const cached = await watch.caches(k8s.patch("pods", "web", { status: { phase: "Running" } }));
  expect([cached.status, cached.metadata.annotations]).toEqual([undefined, { c: "2" }]);
  await cluster.records("added web");
});

test("drops managedFields unless told otherwise", async ({ cluster, k8s }) => {
  const web = k8s.create(pod("web", { metadata: { managedFields: [{ manager: "kubectl" }] } }));
  expect((await (await cluster.watch()).caches(web)).metadata).not.toHaveProperty("managedFields");
  expect((await (await cluster.watch({ drop: [] }, "whole")).caches(web)).metadata).toHaveProperty("managedFields");
});

test.for([
  ["drop", { drop: ["/data"] }, { drop: null }],
  ["metadataOnly", { metadataOnly: true }, { metadataOnly: false }],
])("changing %s rewrites the cache with no event", async ([, less, more], { cluster, k8s }) => {
  k8s.create(configMap("settings", { data: { a: "1" } }));
  const watch = await cluster.watch({ resource: "configmaps" });
  const hook = await cluster.webhook({ include: ["patch"] });
  const hasData = (data) =>
    eventually(async () => expect((await watch.get("/objects/default/settings")).data).toEqual(data));

  await watch.patch(less);
  await hasData(undefined);
  await watch.patch(more);
  await hasData({ a: "1" });
  await watch.reaches({ phase: "live" });
  k8s.patch("configmaps", "settings", { data: { a: "2" } });

  const [{ data }] = await hook.receives("updated settings");
  expect(data.patch.map(({ path }) => path).sort()).toEqual(["/data/a", "/metadata/resourceVersion"]);
});

test("asks the server for metadata alone", async ({ cluster, k8s }) => {
  const watch = await cluster.watch({ metadataOnly: true });
  expect(await watch.caches(k8s.create(pod("web", { spec: { nodeName: "n" } })))).not.toHaveProperty("spec");
  for (const { headers } of [cluster.lists()[0], k8s.openWatches[0].request]) {
    expect(headers.accept).toContain("PartialObjectMetadata");
  }
});

test("checks the cache every relistSeconds, and finds nothing where nothing changed", async ({ cluster, k8s }) => {
  k8s.create(pod("steady"));
  await cluster.watch({ relistSeconds: 1 });
  await eventually(() => expect(cluster.lists().length).toBeGreaterThan(2));
  k8s.create(pod("later"));
  await cluster.records("added later");
});

test("follows a CRD that is missing, installed, removed and installed again", async ({ cluster, k8s }) => {
  const watch = await cluster.addWatch({ resource: "widgets.example.com" });
  await watch.reaches({ phase: "retrying", synced: false, lastError: { message: expect.stringContaining("CRD") } });
  k8s.install({ kind: "Widget" });
  await watch.reaches({ phase: "live" });
  k8s.create(widget("first"));
  k8s.uninstall("widgets");
  await watch.reaches({ phase: "retrying", objects: 0 });
  k8s.install({ kind: "Widget" });
  k8s.create(widget("second"));
  await cluster.records("added first", "deleted first", "added second");
});

test("deleting a watch sends no event, and leaves the others alone", async ({ cluster, k8s }) => {
  k8s.create(pod("old"));
  const [doomed, kept] = [await cluster.watch({}, "doomed"), await cluster.watch()];
  const hook = await cluster.webhook({ watches: ["main", "doomed"] });

  await doomed.delete();
  await eventually(() => expect(k8s.openWatches).toHaveLength(1));
  k8s.create(pod("later"));

  expect(await hook.receives("added later")).toMatchObject([{ source: `/clusters/${cluster.name}/watches/main` }]);
  expect(await kept.names()).toEqual(["later", "old"]);
  expect(cluster.lists()).toHaveLength(2);
});

test("starts afresh when a deleted watch's name is used again", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  const hook = await cluster.webhook();
  await (await cluster.watch()).delete();
  const watch = await cluster.watch({ resource: "configmaps" });
  k8s.create(configMap("settings"));
  await hook.receives("added settings");
  expect(await watch.names()).toEqual(["settings"]);
});

test("still reports real changes that were made while its settings changed", async ({ cluster, k8s }) => {
  for (const name of ["steady", "changed", "removed"]) k8s.create(pod(name, { spec: { n: 0 }, status: { n: 0 } }));
  const watch = await cluster.watch();
  const hook = await cluster.webhook();
  k8s.silenceWatches();
  k8s.patch("pods", "changed", { spec: { n: 1 } });
  k8s.delete(pod("removed"));
  k8s.create(pod("new"));

  await watch.patch({ drop: ["/status"] });
  await hook.receives("updated changed", "deleted removed", "added new");
});
