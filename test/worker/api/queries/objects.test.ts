import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { names, pod } from "../../../support/objects.ts";
import { addCluster, test } from "../../../support/scenario.ts";

test("orders by namespace and name, and selects", async ({ cluster, k8s }) => {
  k8s.create(pod("a-b/first", { metadata: { labels: { app: "db", rank: "9" } }, status: { phase: "Failed" } }));
  k8s.create(pod("a/web-2", { metadata: { labels: { app: "web", rank: "10" } }, status: { phase: "Running" } }));
  k8s.create(pod("a/web-10", { spec: { priority: 5 } }));
  const watch = await cluster.watch();

  for (const [query, expected] of [
    [{}, ["web-10", "web-2", "first"]],
    [{ namespace: "", labelSelector: "", fieldSelector: "", continue: "" }, ["web-10", "web-2", "first"]],
    [{ namespace: "a" }, ["web-10", "web-2"]],
    [{ namespace: "empty" }, []],
    [{ namespace: "a' OR '1'='1" }, []],
    [{ labelSelector: "app in (web, db),rank>9" }, ["web-2"]],
    [{ labelSelector: "app notin (web)" }, ["web-10", "first"]],
    [{ labelSelector: "!app" }, ["web-10"]],
    [{ fieldSelector: "status.phase!=Running" }, ["web-10", "first"]],
    [{ fieldSelector: "spec.priority=5", namespace: "a" }, ["web-10"]],
  ]) {
    expect([query, await watch.names(query)]).toEqual([query, expected]);
  }
});

test.for(["labelSelector=a in (", "fieldSelector=a", "limit=-1", "limit=many", "continue=nonsense"])(
  "refuses the query %s, and names the parameter",
  async (query, { cluster }) => {
    const { status, body } = await (await cluster.watch()).request("GET", `/objects?${query}`);
    expect([status, body.detail]).toEqual([400, expect.stringContaining(query.split("=")[0])]);
  },
);

test("reads one object, namespaced or not", async ({ cluster, k8s }) => {
  const [web, node] = [k8s.create(pod("shop/web")), k8s.create({ kind: "Node", metadata: { name: "pool:a.1" } })];
  const [pods, nodes] = [await cluster.watch(), await cluster.watch({ resource: "nodes" }, "nodes")];
  expect([await pods.get("/objects/shop/web"), await nodes.get("/objects/pool%3Aa.1")]).toEqual([web, node]);

  k8s.delete(web);
  await cluster.records("deleted shop/web");
  expect((await pods.request("GET", "/objects/shop/web")).status).toBe(404);
});

test("converges when every page is read during changes, and then the events after it", async ({ cluster, k8s }) => {
  for (const name of names(620)) k8s.create(pod(name));
  const watch = await cluster.watch();
  const first = await watch.objects();
  expect([first.items.length, first.metadata.resourceVersion]).toEqual([500, k8s.resourceVersion]);

  const state = new Map(first.items.map((object) => [object.metadata.name, object]));
  for (let token = first.metadata.continue, turn = 0; token; turn++) {
    k8s.delete(pod(`p-000${turn}`));
    k8s.delete(pod(`p-061${turn}`));
    k8s.create(pod(`a-${turn}`));
    k8s.patch("pods", "p-0100", { spec: { turn } });
    await watch.caches(k8s.patch("pods", "p-0600", { spec: { turn } }));
    const { items, metadata } = await watch.objects({ limit: "50", continue: token });
    expect(metadata.sequence).toBe(first.metadata.sequence);
    for (const object of items) state.set(object.metadata.name, object);
    token = metadata.continue;
  }
  for (const { type, data } of await cluster.events(`after=${first.metadata.sequence}`)) {
    if (type.endsWith("deleted")) state.delete(data.object.metadata.name);
    else state.set(data.object.metadata.name, data.object);
  }
  expect(state).toEqual(new Map(k8s.list("pods").map((object) => [object.metadata.name, object])));
});

test("gives no partial answer and no event before the first sync", async ({ cluster, k8s }) => {
  k8s.configure({ streamingList: "unprocessable" });
  for (const name of names(1100)) k8s.create(pod(name));
  k8s.fail({ verb: "list", page: 2 }, { type: "hang" });
  const hook = await cluster.webhook({ existing: true });
  const watch = await cluster.addWatch();
  await eventually(() => expect(k8s.requests.at(-1)).toMatchObject({ page: 2 }));

  for (const tail of ["/objects", "/objects/default/p-0000"]) {
    const { status, headers } = await watch.request("GET", tail);
    expect([status, headers.get("retry-after")]).toEqual([503, expect.stringMatching(/^\d+$/)]);
  }
  expect(await watch.status()).toMatchObject({ phase: "syncing", synced: false });
  expect([await cluster.events(), hook.receiver.requests]).toEqual([[], []]);
});

test("answers from the cache while the cluster is down, and says how old it may be", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  const watch = await cluster.watch();
  k8s.down();
  const { lastContactAt } = await watch.reaches({ phase: "retrying", synced: true });

  for (const tail of ["/objects", "/objects/default/web"]) {
    const { text, headers } = await watch.request("GET", tail);
    expect([text, headers.get("watchpost-last-contact")]).toEqual([expect.stringContaining('"web"'), lastContactAt]);
  }
});

test("queries several clusters in pages, and names those that are stale or not synced", async ({ worker }) => {
  const fleet = await Promise.all([1, 2, 3, 4].map(() => addCluster(worker)));
  const [live, stale, unsynced, unwatched] = fleet;
  for (const { k8s } of fleet) for (const name of names(3)) k8s.create(pod(name));
  await live.watch({}, "fleet");
  await unwatched.watch({}, "other");
  const watch = await stale.watch({}, "fleet");
  for (const { k8s } of [stale, unsynced]) k8s.down();
  await unsynced.addWatch({}, "fleet");
  await watch.reaches({ phase: "retrying" });
  const query = async (rest) => (await worker.api("GET", `/v1/objects?watch=fleet&${rest}`)).body;
  const keys = ({ items }) => items.map(({ cluster, object }) => `${cluster}/${object.metadata.name}`);

  const pages = [await query("limit=2")];
  while (pages.at(-1).metadata.continue) pages.push(await query(`limit=2&continue=${pages.at(-1).metadata.continue}`));
  expect(pages.flatMap(keys)).toEqual([live, stale].flatMap(({ name }) => names(3).map((each) => `${name}/${each}`)));

  const selected = await query("fieldSelector=metadata.name=p-0001");
  expect(keys(selected)).toEqual([`${live.name}/p-0001`, `${stale.name}/p-0001`]);
  expect(selected).toMatchObject({ stale: [{ cluster: stale.name }], unavailable: [{ cluster: unsynced.name }] });
  await Promise.all(fleet.map((each) => each.close()));
});

test("refuses a continue token from before the watch was made again", async ({ cluster, k8s }) => {
  for (const name of ["a", "b"]) k8s.create(pod(name));
  const watch = await cluster.watch();
  const token = (await watch.get("/objects?limit=1")).metadata.continue;
  await watch.request("DELETE");
  await cluster.watch();
  expect((await cluster.request("GET", `/watches/main/objects?continue=${token}`)).status).toBe(410);
});
