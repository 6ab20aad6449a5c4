import { expect } from "vitest";
import { eventually, item, now } from "../../../support/handles.ts";
import { configMap, deployment, names, pod } from "../../../support/objects.ts";
import { test, testAlone } from "../../../support/scenario.ts";

const OWNED = {
  ownerReferences: [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: "r", uid: "1", controller: true }],
};
const brief = ({ object, type, changes, unmatched }) =>
  [
    type,
    unmatched && "or unmatched",
    object.kind,
    object.name,
    ...changes.map(({ path, from, to }) => `${path}:${from}>${to}`),
  ]
    .filter(Boolean)
    .join(" ");

/** Waits for a diff with just these items, and gives it. */
const differs = (cluster, query: string, expected: string[]) =>
  eventually(async () => {
    const diff = await cluster.get(`/diff?${query}`);
    expect(diff.items.map(brief)).toEqual(expected);
    return diff;
  });

test("gives the net difference, without status, bookkeeping or what controllers make", async ({ cluster, k8s }) => {
  for (const name of ["back", "edited", "gone", "remade"]) k8s.create(configMap(`shop/${name}`, { data: { a: "1" } }));
  k8s.create(deployment("shop/web", { spec: { replicas: 1 } }));
  await cluster.watch({ resource: "*" }, "all");
  await cluster.watch({ resource: "configmaps" }, "twice");
  const from = await now();
  k8s.create(pod("shop/web-1", { metadata: OWNED }));
  k8s.patch("deployments", "shop/web", { status: { replicas: 1 }, metadata: { finalizers: ["x"] } });
  for (const a of ["2", "1"]) k8s.patch("configmaps", "shop/back", { data: { a } });
  for (const a of ["2", "3"]) k8s.patch("configmaps", "shop/edited", { data: { a } });
  k8s.create(configMap("shop/brief"));
  for (const name of ["brief", "gone", "remade"]) k8s.delete("configmaps", `shop/${name}`);
  for (const key of ["shop/remade", "shop/new", "bank/other"]) k8s.create(configMap(key, { data: { a: "1" } }));
  const expected = [
    "updated ConfigMap edited data.a:1>3",
    "deleted ConfigMap gone",
    "added ConfigMap new",
    "recreated ConfigMap remade",
  ];
  expect(await differs(cluster, `from=${from}&namespace=shop`, expected)).toMatchObject({ gaps: [], incomplete: [] });
  await differs(cluster, `from=${from}&resource=pods`, ["added Pod web-1"]);

  const to = await now();
  k8s.patch("configmaps", "shop/edited", { data: { a: "4" } });
  await differs(cluster, `from=${to}`, ["updated ConfigMap edited data.a:3>4"]);
  expect((await differs(cluster, `from=${from}&to=${to}&namespace=shop`, expected)).made).toBe(1);
  expect((await cluster.request("GET", `/diff?from=${to}&to=${from}`)).body.detail).toBe(
    "to: is before from. Swap them",
  );
  expect((await cluster.request("GET", "/diff?from=2020-01-01T00:00:00Z")).status).toBe(410);
  expect((await cluster.request("GET", "/diff?from=2999-01-01T00:00:00Z")).body.detail).toBe("from: is in the future");
});

test("takes no change of a watch's scope or form for a change of an object", async ({ cluster, k8s }) => {
  for (const key of ["shop/a", "bank/b"])
    k8s.create(configMap(key, { metadata: { labels: { on: "1" } }, data: { a: "1" } }));
  k8s.create(configMap("lab/c", { metadata: { labels: { on: "1" } } }));
  k8s.create(pod("shop/p"));
  const maps = await cluster.watch({ resource: "configmaps", namespaces: ["shop", "bank"], labelSelector: "on" });
  const pods = await cluster.watch({ resource: "pods" }, "pods");
  const from = await now();
  await maps.patch({ namespaces: ["shop", "lab"] });
  await pods.patch({ drop: ["/spec"] });
  await cluster.watch({ resource: "deployments" }, "late");
  await eventually(async () => expect(await maps.names()).toEqual(["c", "a"]));
  k8s.patch("configmaps", "shop/a", { metadata: { labels: { on: null } } });
  const { incomplete } = await differs(cluster, `from=${from}`, ["deleted or unmatched ConfigMap a"]);
  expect(incomplete.map(({ watch }) => watch).sort()).toEqual(["late", "main", "main", "pods"]);
  expect(incomplete.at(-1).detail).toContain("only what it held at both moments");
});

test("lets the widest watch that saw both moments tell of an object, and refuses a page once one has gone", async ({
  cluster,
  k8s,
}) => {
  for (const name of ["a", "b"]) k8s.create(configMap(name));
  await cluster.watch({ resource: "configmaps", labelSelector: "on" }, "chosen");
  const main = await cluster.watch({ resource: "configmaps" });
  const from = await now();
  for (const name of ["a", "b"]) k8s.patch("configmaps", `default/${name}`, { metadata: { labels: { on: "1" } } });
  await cluster.watch({ resource: "*" }, "all");
  await differs(
    cluster,
    `from=${from}`,
    ["a", "b"].map((name) => `updated ConfigMap ${name} metadata.labels.on:undefined>1`),
  );
  const { metadata } = await cluster.get(`/diff?from=${from}&limit=1`);
  await main.delete();
  expect((await cluster.request("GET", `/diff?from=${from}&continue=${metadata.continue}`)).status).toBe(410);
});

test("shows a token only its share, and masks on request", async ({ worker, cluster, k8s }) => {
  for (const key of ["shop/a", "bank/b"]) k8s.create(configMap(key, { data: { password: "old-secret" } }));
  await cluster.watch({ resource: "*" }, "all");
  const from = await now();
  k8s.create({ kind: "Node", metadata: { name: "n" } });
  for (const key of ["shop/a", "bank/b"]) k8s.patch("configmaps", key, { data: { password: "new-secret" } });
  const hidden = (name: string) => `updated ConfigMap ${name} data.password:[hidden]>[hidden]`;
  await differs(cluster, `from=${from}&masked=true`, [hidden("b"), hidden("a"), "added Node n"]);
  const { token } = await item(worker, `/v1/tokens/${cluster.name}`).put({ namespaces: ["shop"] });
  const ask = (path: string) => cluster.request("GET", path, undefined, { authorization: `Bearer ${token}` });
  await eventually(async () =>
    expect((await ask(`/diff?from=${from}`)).body.items.map(({ object }) => object.name)).toEqual(["a"]),
  );
  for (const query of ["namespace=bank", "resource=nodes"]) {
    expect((await ask(`/diff?from=${from}&${query}`)).status, query).toBeGreaterThanOrEqual(403);
  }
});

testAlone("pages through many changes across a restart", async ({ worker, cluster, k8s }) => {
  for (const name of names(1200)) k8s.create(configMap(name, { data: { a: "1" } }));
  const watch = await cluster.watch({ resource: "configmaps" });
  const from = await now();
  let last: object;
  for (const [n, name] of names(1200).entries())
    if (n % 2) last = k8s.patch("configmaps", `default/${name}`, { data: { a: "2" } });
  await watch.caches(last);
  const first = await cluster.get(`/diff?from=${from}&limit=350`);
  await worker.restart();
  await watch.caches(k8s.patch("configmaps", "default/p-1198", { data: { a: "2" } }));
  const second = await cluster.get(`/diff?from=${from}&limit=350&continue=${first.metadata.continue}`);
  expect([...first.items, ...second.items].map(({ object }) => object.name)).toEqual(
    names(1200).filter((_, n) => n % 2),
  );
  expect(second.metadata).toEqual({});
});
