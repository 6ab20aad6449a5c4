import { expect, onTestFinished } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { pod } from "../../../support/objects.ts";
import { test, testAlone } from "../../../support/scenario.ts";

const TABLE = { accept: "application/json;as=Table;v=v1;g=meta.k8s.io,application/json" };
const labelled = (name, app) => pod(name, { metadata: { labels: { app } } });
const listVersion = async (cluster) => (await cluster.get("/kube/api/v1/pods")).metadata.resourceVersion;

/** Opens a watch on `/kube/`, and collects its events. */
async function watchPods({ url, token }, cluster, query, headers = {}) {
  const leaving = new AbortController();
  const response = await fetch(`${url}${cluster.path}/kube/api/v1/pods?watch=true&${query}`, {
    headers: { authorization: `Bearer ${token}`, ...headers },
    signal: leaving.signal,
  });
  const events = [];
  const read = async () => {
    let unfinished = "";
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop();
      events.push(...lines.map((line) => JSON.parse(line)));
    }
  };
  const brief = ({ type, object }) => `${type} ${object.code ?? object.metadata.name ?? ""}`.trim();
  return {
    events,
    ended: read().catch(() => {}),
    leave: () => leaving.abort(),
    shows: (...expected) => eventually(() => expect(events.map(brief)).toEqual(expected)),
  };
}

test("goes on from a list, and from each version that it gave", async ({ worker, cluster, k8s }) => {
  k8s.create(pod("old"));
  await cluster.watch();
  const versions = [await listVersion(cluster)];
  k8s.create(pod("web"));
  k8s.update(labelled("web", "web"));
  k8s.delete(pod("old"));
  const expected = ["ADDED web", "MODIFIED web", "DELETED old"];
  for (const [index, version] of versions.entries()) {
    const watcher = await watchPods(worker, cluster, `resourceVersion=${version}`);
    await watcher.shows(...expected.slice(index));
    if (index === 0) versions.push(...watcher.events.map(({ object }) => object.metadata.resourceVersion));
    watcher.leave();
  }
  expect(versions).toHaveLength(4);
});

test("begins with what exists, streams a list, and ends at its timeout", async ({ worker, cluster, k8s }) => {
  k8s.create(pod("old"));
  await cluster.watch();
  const streaming = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
  const [plain, list] = await Promise.all(
    ["", streaming].map((q) => watchPods(worker, cluster, `${q}&timeoutSeconds=1`)),
  );
  await Promise.all([plain.ended, list.ended]);
  await plain.shows("ADDED old");
  await list.shows("ADDED old", "BOOKMARK");
  expect(list.events[1].object.metadata).toEqual({
    resourceVersion: await listVersion(cluster),
    annotations: { "k8s.io/initial-events-end": "true" },
  });
});

test("adds an object that enters the selector, and deletes one that leaves", async ({ worker, cluster, k8s }) => {
  k8s.create(labelled("web", "no"));
  await cluster.watch();
  const watcher = await watchPods(worker, cluster, "labelSelector=app=yes");
  const [, left] = ["yes", "no", "other"].map((app) => k8s.update(labelled("web", app)));
  k8s.create(labelled("last", "yes"));
  await watcher.shows("ADDED web", "DELETED web", "ADDED last");
  const { resourceVersion } = left.metadata;
  expect(watcher.events[1].object.metadata).toMatchObject({ labels: { app: "yes" }, resourceVersion });
  watcher.leave();
});

test("answers 410 where a relist found a difference, and to a version it never had", async ({
  worker,
  cluster,
  k8s,
}) => {
  k8s.create(pod("gone"));
  const watch = await cluster.watch();
  const from = `resourceVersion=${await listVersion(cluster)}`;
  const open = await watchPods(worker, cluster, from);
  k8s.down();
  k8s.delete(pod("gone"));
  k8s.compact();
  k8s.up();
  await open.ended;
  await open.shows("ERROR 410");
  await watch.reaches({ phase: "live", objects: 0 });
  for (const query of [from, "resourceVersion=x"]) await (await watchPods(worker, cluster, query)).shows("ERROR 410");

  const next = await watchPods(worker, cluster, `resourceVersion=${await listVersion(cluster)}`);
  k8s.create(pod("new"));
  await next.shows("ADDED new");
  next.leave();
});

test("refuses a version that a restored cluster gave twice, in a watch made since", async ({
  worker,
  cluster,
  k8s,
}) => {
  const backup = k8s.snapshot();
  const { resourceVersion } = k8s.create(pod("lost")).metadata;
  const watch = await cluster.watch();
  expect(await listVersion(cluster)).toBe(resourceVersion);
  await watch.delete();
  k8s.restore(backup);
  expect(k8s.create(pod("other")).metadata.resourceVersion).toBe(resourceVersion);
  await cluster.watch();
  await (await watchPods(worker, cluster, `resourceVersion=${resourceVersion}`)).shows("ERROR 410");
});

test("lists at an exact version, and refuses one that it has not reached", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  const { resourceVersion } = k8s.create(pod("first")).metadata;
  await watch.caches(k8s.create(pod("second")));
  const list = async (query) => (await cluster.request("GET", `/kube/api/v1/pods?resourceVersion=${query}`)).body;
  expect(await list(`${resourceVersion}&resourceVersionMatch=Exact`)).toMatchObject({
    metadata: { resourceVersion },
    items: [{ metadata: { name: "first" } }],
  });
  expect((await list(`${resourceVersion}&resourceVersionMatch=NotOlderThan`)).items).toHaveLength(2);
  expect(await list("99999999999")).toMatchObject({
    code: 504,
    details: { causes: [{ reason: "ResourceVersionTooLarge" }] },
  });
});

test("gives tables, in a list and in a watch", async ({ worker, cluster, k8s }) => {
  const status = {
    phase: "Running",
    containerStatuses: [{ restartCount: 0, state: { terminated: { reason: "OOMKilled" } } }],
  };
  k8s.create(pod("web", { spec: { containers: [{ name: "web" }] }, status }));
  await cluster.watch();
  const { body } = await cluster.request("GET", "/kube/api/v1/pods", undefined, TABLE);
  expect(body.columnDefinitions.slice(0, 3).map(({ name }) => name)).toEqual(["Name", "Ready", "Status"]);
  const watcher = await watchPods(worker, cluster, "timeoutSeconds=1", TABLE);
  await watcher.ended;
  for (const { rows } of [body, watcher.events[0].object]) {
    expect(rows.map(({ cells }) => cells.slice(0, 3))).toEqual([["web", "0/1", "OOMKilled"]]);
  }
});

test("serves a hundred watchers with no request to the API server", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const before = k8s.requests.length;
  const watchers = await Promise.all(Array.from({ length: 100 }, () => watchPods(worker, cluster, "")));
  k8s.create(pod("web"));
  for (const watcher of watchers) await watcher.shows("ADDED web").finally(watcher.leave);
  expect(k8s.requests.slice(before)).toEqual([]);
});

test("ends a watcher whose watch is narrowed or deleted", async ({ worker, cluster }) => {
  const watch = await cluster.watch();
  const all = await watchPods(worker, cluster, "");
  await watch.patch({ labelSelector: "app=web" });
  await all.shows("ERROR 410");
  await watch.reaches({ phase: "live" });
  const some = await watchPods(worker, cluster, "labelSelector=app=web");
  await watch.delete();
  await some.shows("ERROR 410");
});

testAlone("resumes across a restart", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const version = await listVersion(cluster);
  await worker.stop();
  k8s.create(pod("missed"));
  await worker.restart();
  const watcher = await watchPods(worker, cluster, `resourceVersion=${version}`);
  onTestFinished(watcher.leave);
  await watcher.shows("ADDED missed");
});
