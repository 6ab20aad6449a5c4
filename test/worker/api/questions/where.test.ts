import { expect } from "vitest";
import { eventually, item, now } from "../../../support/handles.ts";
import { configMap, names, pod } from "../../../support/objects.ts";
import { addCluster, test } from "../../../support/scenario.ts";

const running = (key: string, ...images: string[]) =>
  pod(key, { spec: { containers: images.map((image, n) => ({ name: `c${n}`, image })) } });
const search = (query: Record<string, unknown>) => String(new URLSearchParams(query));
const ENVOY = 'object.spec.containers.exists(c, c.image.startsWith("envoy:"))';
const IMAGES = "object.spec.containers.map(c, c.image)";

function furnish(k8s) {
  k8s.create(running("shop/a", "web:1", "envoy:1"));
  k8s.create(running("shop/b", "web:1", "web:1"));
  k8s.create(running("bank/c", "pay:1", "envoy:2"));
  k8s.create({ kind: "Pod", metadata: { namespace: "bank", name: "odd" }, spec: {} });
}

test("lists the objects for which where is true, and counts those on which it fails", async ({ cluster, k8s }) => {
  furnish(k8s);
  const watch = await cluster.watch();
  const { items, metadata } = await watch.objects({ where: ENVOY });
  expect(items.map((each) => each.metadata.name)).toEqual(["c", "a"]);
  expect(metadata).toMatchObject({
    failed: 1,
    failure: expect.stringContaining("bank/odd: where: line 1, column 12: no such key: containers"),
  });
  expect((await watch.objects({ where: ENVOY, namespace: "shop" })).metadata.failed).toBe(0);
  expect((await watch.objects({ where: "object.metadata.name" })).metadata.failure).toContain(
    "must give true or false",
  );
});

test("gives the same objects and failures for any limit", async ({ cluster, k8s }) => {
  for (const [n, name] of names(30).entries())
    k8s.create(n % 3 ? running(name, n % 2 ? "envoy:1" : "web:1") : pod(name));
  const watch = await cluster.watch({ resource: "*" });
  for (const limit of ["1", "4", "500"]) {
    let [found, failed, token] = [0, 0, ""];
    do {
      const { items, metadata } = await watch.objects({ where: ENVOY, namespace: "default", limit, continue: token });
      [found, failed, token] = [found + items.length, failed + metadata.failed, metadata.continue];
    } while (token);
    expect([found, failed], limit).toEqual([10, 10]);
  }
});

test("counts each object once for each of its values, now and at a moment", async ({ cluster, k8s }) => {
  furnish(k8s);
  const watch = await cluster.watch();
  const at = await now();
  k8s.delete("pods", "shop/a");
  await cluster.records("deleted shop/a");
  const then = await watch.objects({ countBy: IMAGES, at, limit: "1" });
  expect(then.items).toBeUndefined();
  expect(then.metadata).toMatchObject({ failed: 1, time: at });
  expect(then.counts.map(({ value, count }) => `${count} ${value}`)).toEqual([
    "2 web:1",
    "1 envoy:1",
    "1 envoy:2",
    "1 pay:1",
  ]);
  expect((await watch.objects({ countBy: "object.metadata.namespace", where: ENVOY })).counts).toEqual([
    { value: "bank", count: 1 },
  ]);
  expect((await watch.objects({ countBy: "object.metadata.?labels.app" })).counts).toEqual([]);
});

test.for([
  ["where=object.spec.replicas >", /^where: line 1, column \d+: syntax error/],
  ["where=objekt.kind == 'Pod'", /^where: line 1, column 1: unknown variable objekt\. Use object\./],
  ["countBy=semver(object.kind)", /^countBy: line 1, column \d+: unknown function semver/],
  ["countBy=object.kind&continue=abc", /^continue: cannot be given with countBy/],
  ["where=true&at=yesterday", /^at: must be an RFC 3339 time/],
])("refuses %s", async ([query, message], { worker, cluster }) => {
  await cluster.watch();
  for (const path of [`${cluster.path}/watches/main/objects?`, "/v1/objects?watch=main&"]) {
    const { status, body } = await worker.api("GET", path + query);
    expect([status, body.detail]).toEqual([400, expect.stringMatching(message)]);
  }
});

test("ends a page that takes too many steps, and refuses a count with too many values", async ({ cluster, k8s }) => {
  for (const name of names(300)) k8s.create(configMap(name, { data: { text: "x".repeat(20) } }));
  const watch = await cluster.watch({ resource: "configmaps" });
  // It pays for a search that it never has to make.
  const costly = `"${"x".repeat(2000)}".lastIndexOf("${"x".repeat(1900)}") == 0 && "${"y".repeat(99)}" == ""`;
  const twice = `[1, 2].exists(n, ${costly})`;
  const first = await watch.objects({ where: twice });
  const second = await watch.objects({ where: twice, continue: first.metadata.continue });
  expect([first.metadata.continue, second.metadata.continue]).toEqual([expect.any(String), undefined]);
  expect(first.metadata.failed + second.metadata.failed).toBe(300);
  const countBy = "lists.range(200).map(n, object.metadata.name + string(n))";
  expect((await watch.request("GET", `/objects?${search({ countBy })}`)).body.detail).toContain("over 50,000 values");
});

test("asks where and countBy of events, in a list and in a stream", async ({ worker, cluster, k8s }) => {
  furnish(k8s);
  await cluster.watch();
  k8s.patch("pods", "shop/a", { spec: { containers: [{ name: "c0", image: "web:2" }] } });
  k8s.patch("pods", "shop/b", { metadata: { labels: { a: "b" } } });
  k8s.delete("pods", "bank/c");
  await cluster.records("updated shop/a", "updated shop/b", "deleted bank/c");
  const where = "object.spec != oldObject.spec";
  for (const more of [{}, { last: 1 }, { order: "desc" }]) {
    const { items, metadata } = await cluster.get(`/events?${search({ where, ...more })}`);
    expect([items.map(({ subject }) => subject), metadata.failed]).toEqual([["shop/a"], 1]);
  }
  expect((await cluster.get("/events?countBy=type&limit=1")).counts).toEqual([
    { value: "updated", count: 2 },
    { value: "deleted", count: 1 },
  ]);
  const stream = await fetch(`${worker.url}${cluster.path}/events?${search({ where, since: 0, until: await now() })}`, {
    headers: { authorization: `Bearer ${worker.token}`, accept: "text/event-stream" },
  });
  const text = await stream.text();
  expect(text.match(/"subject":"[^"]*"/g)).toEqual(['"subject":"shop/a"']);
  expect(text).toMatch(/^: "bank\/c: where/m);
});

test("pays for the length of each value that it counts", async ({ cluster, k8s }) => {
  k8s.create(configMap("a", { data: { text: "x".repeat(20_000) } }));
  const watch = await cluster.watch({ resource: "configmaps" });
  const { metadata } = await watch.objects({ countBy: "lists.range(1000).map(n, object.data.text)" });
  expect(metadata.failure).toContain("more than 100000 steps");
});

test("counts once a change that two watches recorded", async ({ cluster, k8s }) => {
  await cluster.watch();
  await cluster.watch({}, "twice");
  k8s.create(pod("a"));
  await cluster.records("added a", "added a");
  expect((await cluster.get("/events?countBy=type")).counts).toEqual([{ value: "added", count: 1 }]);
});

test("counts and lists the fleet at a time, for a token's share alone", async ({ worker, cluster, k8s }) => {
  const other = await addCluster(worker);
  for (const each of [cluster, other]) {
    furnish(each.k8s);
    await each.watch();
  }
  const at = await now();
  k8s.delete("pods", "shop/a");
  await cluster.records("deleted shop/a");
  const { token } = await item(worker, `/v1/tokens/${cluster.name}`).put({
    clusters: [cluster.name, other.name],
    namespaces: ["shop"],
  });
  const ask = (query: object) =>
    worker.api("GET", `/v1/objects?${search({ watch: "pods", ...query })}`, undefined, {
      authorization: `Bearer ${token}`,
    });
  await eventually(async () => expect((await ask({})).status).toBe(200));

  expect((await ask({ countBy: IMAGES, at })).body).toMatchObject({
    counts: [
      { value: "web:1", count: 4 },
      { value: "envoy:1", count: 2 },
    ],
    metadata: { failed: 0, time: at },
    gaps: [],
  });
  expect((await ask({ countBy: IMAGES })).body.counts[0].count).toBe(3);
  const first = (await ask({ where: ENVOY, at, limit: 1 })).body;
  const second = (await ask({ where: ENVOY, continue: first.metadata.continue })).body;
  expect([...first.items, ...second.items].map((each) => each.cluster)).toEqual([cluster.name, other.name]);
  expect(second.metadata.time).toBe(at);
  expect((await ask({ at: "2020-01-01T00:00:00Z" })).body.unavailable).toHaveLength(2);
  expect((await ask({ at: "2999-01-01T00:00:00Z" })).body.detail).toContain("at: is in the future");
  expect((await ask({ at: "1".repeat(16) })).body.detail).toContain("belongs to one cluster");
  await other.close();
});
