import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { follow } from "../../support/event-stream.ts";
import { eventually, item } from "../../support/handles.ts";
import { configMap, pod } from "../../support/objects.ts";
import { addCluster, READ_TOKEN, test } from "../../support/scenario.ts";
import { apiClient } from "../../support/worker.ts";

let made = 0;

async function makeToken(worker, settings) {
  const handle = item(worker, `/v1/tokens/t${++made}`);
  const { token } = await handle.put(settings);
  const api = apiClient(worker.url, token);
  return { ...handle, token, api, read: async (path) => (await api("GET", path)).body };
}

const subjects = ({ items }) => items.map((each) => each.subject ?? (each.object ?? each).metadata.name);

test("shows a token once, stores only its hash, and follows each change at once", async ({ worker, cluster }) => {
  const token = await makeToken(worker, { clusters: [cluster.name] });
  expect(await token.put(await token.get())).toEqual({
    ...{ name: expect.any(String), access: "read", clusters: [cluster.name] },
    status: { phase: "active", createdAt: expect.any(String) },
  });
  expect((await worker.api("GET", "/v1/tokens")).text).not.toMatch(/wp_|hash/);
  for (const file of await readdir(worker.dataDir, { recursive: true }))
    expect(await readFile(join(worker.dataDir, file), "latin1").catch(() => "")).not.toContain(token.token.slice(-32));

  const statusOf = async () => (await token.api("GET", cluster.path)).status;
  expect(await statusOf()).toBe(200);
  expect((await token.request("PATCH", "?dryRun=true", { clusters: ["other"] })).body.changes).toEqual(["clusters"]);
  await token.patch({ clusters: ["other"] });
  expect(await statusOf()).toBe(403);
  await token.patch({ clusters: null, expiresAt: "2020-01-01T00:00:00+01:00" });
  expect(await token.read(cluster.path)).toMatchObject({ status: 401, detail: expect.stringContaining("expired") });
  await token.patch({ expiresAt: null });
  expect(await statusOf()).toBe(200);
  await token.delete();
  expect([await statusOf(), (await token.request("DELETE")).status]).toEqual([401, 404]);
});

test("refuses a scope that could be misread, and names the field", async ({ worker }) => {
  const mistakes = [
    [{ access: "write", namespaces: ["shop"] }, /^namespaces: is only for a token that reads/],
    [{ access: "admin" }, /^access: /],
    [{ namespaces: [] }, /^namespaces: must name a namespace/],
    [{ namespace: ["shop"] }, /^namespace: unknown field/],
    [{ expiresAt: "tomorrow" }, /^expiresAt: must be an RFC 3339 time/],
    [{ watches: Array(2000).fill("a-long-name") }, /16 KiB/],
  ] as const;
  for (const [settings, message] of mistakes) {
    const { status, body } = await worker.api("PUT", "/v1/tokens/bad", settings);
    expect([status, body.detail]).toEqual([400, expect.stringMatching(message)]);
  }
});

/** Whatever is outside the scope of a team's token has "bank" in it. */
async function twoTeams(cluster) {
  const { k8s } = cluster;
  for (const object of [pod("shop/web"), pod("bank/bank-1"), configMap("shop/bank-2"), pod("zoo/cage")])
    k8s.create(object);
  k8s.create({ kind: "Node", metadata: { name: "bank-3" } });
  k8s.fail({ namespace: "bank-4" }, { type: "status", status: 403 }, { times: Number.POSITIVE_INFINITY });
  await cluster.watch({}, "main");
  await cluster.watch({ resource: "configmaps" }, "bank-5");
  await cluster.watch({ resource: "nodes" }, "nodes");
  await (await cluster.addWatch({ namespaces: ["shop", "bank-4"] }, "named")).reaches({
    objects: 1,
    phase: "retrying",
  });
  const filter = "object.metadata.name != 'bank-6' || object.data[object.metadata.name] == ''";
  const hook = await cluster.webhook({ watches: ["main", "bank-5"], retrySeconds: [], filter });
  await cluster.webhook({ watches: ["bank-5"], paused: true }, "bank-7");
  await cluster.request("PUT", "/alerts/bank-10", { watch: "main", when: "object.metadata.namespace == 'bank'" });
  hook.receiver.answer = () => 400;
  for (const object of [
    pod("shop/new"),
    pod("bank/bank-8"),
    configMap("shop/bank-9"),
    pod("bank/bank-6", { data: {} }),
  ])
    k8s.create(object);
  await hook.reaches({ deadLetters: 3, lastFilterError: expect.stringContaining("bank-6") });
  return { clusters: [cluster.name], watches: ["main", "named", "nodes"], namespaces: ["shop", "zoo"] };
}

test("answers a request that names nothing with what is inside the scope, and refuses one that names more", async ({
  worker,
  cluster,
}) => {
  const { read, api } = await makeToken(worker, await twoTeams(cluster));
  const at = `at=${(await cluster.status()).sequence}`;
  const inside = ["new", "web", "cage"];
  const objects = `${cluster.path}/watches/main/objects`;
  expect(subjects(await read(objects))).toEqual(inside);
  expect(subjects(await read(`${objects}?${at}`))).toEqual(inside);
  expect(subjects(await read("/v1/objects?watch=main"))).toEqual(inside);
  const { continue: next } = (await read(`${objects}?limit=2`)).metadata;
  expect(subjects(await read(`${objects}?continue=${next}`))).toEqual(["cage"]);
  expect(subjects(await read(`${cluster.path}/watches/named/objects`))).toEqual(["new", "web"]);
  expect(subjects(await read(`${cluster.path}/events?watch=main`))).toEqual(["shop/new"]);
  expect(subjects(await read(`${cluster.path}/webhooks/hook/dead-letters?limit=1`))).toEqual(["shop/new"]);
  expect(subjects(await read(`${cluster.path}/kube/api/v1/namespaces/zoo/pods`))).toEqual(["cage"]);
  expect((await read(`${cluster.path}/watches`)).items).toMatchObject([
    { name: "main", status: { objects: 3 } },
    { name: "named", namespaces: ["shop"], status: { phase: "live", synced: true, lastError: null } },
  ]);
  expect((await read("/v1/clusters")).items).toMatchObject([{ status: { phase: "live", watches: 2, webhooks: 1 } }]);
  expect(await read("/metrics")).toContain(`watchpost_objects{cluster="${cluster.name}",watch="main"} 3`);

  const outside = [
    ...["main/objects?namespace=bank", "main/objects/bank/bank-1", "bank-5", "absent", "nodes/objects"].map(
      (tail) => `/watches/${tail}`,
    ),
    ...["namespace=bank", "subject=bank/bank-8", "subject=bank-3", "watch=main,bank-5"].map(
      (query) => `/events?${query}`,
    ),
    ...["pods", "pods?watch=true", "nodes", "namespaces/bank/pods", "namespaces/shop/configmaps"].map(
      (tail) => `/kube/api/v1/${tail}`,
    ),
    ...["/webhooks/bank-7", "/webhooks/hook/explain?subject=bank/bank-8", "/checks"],
  ].map((tail) => cluster.path + tail);
  for (const path of [
    ...outside,
    "/v1/clusters/other",
    "/v1/objects?watch=bank-5",
    "/v1/objects?watch=main&namespace=bank",
  ])
    expect([path, (await api("GET", path)).status]).toEqual([path, 403]);
});

test("holds every route of the OpenAPI document to what it declares, with every kind of token", async ({
  worker,
  cluster,
}) => {
  const scope = await twoTeams(cluster);
  const other = await addCluster(worker);
  const tokenOf = async (settings) => (await makeToken(worker, settings)).token;
  const [ANY, READ, WRITE] = [
    ["nothing", "share"],
    ["nothing", "share", "read"],
    ["nothing", "share", "read", "audit", "write"],
  ];
  const kinds: [token: string, meets: string[], refusal: number][] = [
    ["", ["nothing"], 401],
    [`wp_${"0".repeat(60)}`, ["nothing"], 401],
    [await tokenOf({ expiresAt: "2020-01-01T00:00:00Z" }), ["nothing"], 401],
    [await tokenOf(scope), ANY, 403],
    [await tokenOf({ watches: ["main"] }), ANY, 403],
    [READ_TOKEN, READ, 403],
    [await tokenOf({}), READ, 403],
    [await tokenOf({ access: "write", clusters: [other.name] }), WRITE, 403],
    [await tokenOf({ access: "write", clusters: [cluster.name] }), WRITE, 403],
    [worker.token, [...WRITE, "admin"], 403],
  ];
  const values = {
    ...{
      cluster: cluster.name,
      watch: "main",
      alert: "named",
      silence: "absent",
      webhook: "hook",
      token: "absent",
      namespace: "shop",
      name: "web",
    },
    ...{ moment: (await cluster.status()).sequence, group: "apps", version: "v1", resource: "pods" },
  };
  const { paths } = (await worker.api("GET", "/openapi.json")).body;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { "x-needs": needs }]) => ({ path, method: method.toUpperCase(), needs })),
  );
  expect(routes.length).toBeGreaterThan(60);
  const QUERIES = {
    "/v1/objects": "?watch=main",
    "/v1/clusters/{cluster}/why": "?resource=pods&subject=shop/new",
    "/v1/clusters/{cluster}/diff": `?from=${values.moment}`,
    "/v1/clusters/{cluster}/manifests": "?resource=pods",
    "/v1/clusters/{cluster}/related": "?resource=pods&subject=shop/new",
    "/v1/clusters/{cluster}/webhooks/{webhook}/explain": "?subject=shop/new",
  };
  for (const [index, [token, meets, refusal]] of kinds.entries()) {
    for (const { path, method, needs } of routes) {
      const isReview = path.endsWith("reviews") || path === "/mcp";
      expect(method === "GET" || isReview || ["audit", "write", "admin"].includes(needs), path).toBe(true);
      // An unknown parameter stops a write once it has been allowed.
      const query = method === "GET" || isReview ? (QUERIES[path] ?? "") : "?stop=1";
      const url = path.replace(/\{(\w+)\}/g, (_, name) => values[name]) + query;
      const { status, text } = await apiClient(worker.url, token)(
        method,
        url,
        method === "GET" ? undefined : { spec: {} },
      );
      const what = `token ${index}: ${method} ${url}: ${text.slice(0, 200)}`;
      if (needs === "agent") expect(status, what).toBe(401);
      else if (!meets.includes(needs) || (index === 7 && path.includes("{cluster}")))
        expect(status, what).toBe(refusal);
      else if (index > 4)
        expect([status === 401, /scope|WATCHPOST_TOKEN/.test(text) && status === 403], what).toEqual([false, false]);
      if (index === 3) expect(text, what).not.toContain("bank");
      if (index === 7) expect(text.replace(`the cluster \\"${cluster.name}\\"`, ""), what).not.toContain(cluster.name);
    }
  }
  await other.close();
});

test("lets a token that manages one cluster reach no other through a binding", async ({ worker, cluster }) => {
  const { api } = await makeToken(worker, { access: "write", clusters: [cluster.name] });
  expect((await api("PUT", `${cluster.path}/watches/pods`, { resource: "pods" })).status).toBe(201);
  const { status, body } = await api("PATCH", cluster.path, { binding: "ANOTHER_CLUSTER" });
  expect([status, body.detail]).toEqual([403, expect.stringContaining("binding")]);
});

test("streams only what is inside the scope, and ends a revoked or narrowed token's streams", async ({
  worker,
  cluster,
  k8s,
}) => {
  await cluster.watch();
  const [revoked, narrowed, kept] = await Promise.all([1, 2, 3].map(() => makeToken(worker, { namespaces: ["shop"] })));
  const open = ({ token }, path = "/events") =>
    follow(worker.url + cluster.path + path, { authorization: `Bearer ${token}` });
  const streams = [await open(revoked), await open(narrowed), await open(kept), await open(worker)];
  const watcher = await open(revoked, "/kube/api/v1/namespaces/shop/pods?watch=true");
  for (const key of ["bank/a", "shop/b"]) k8s.create(pod(key));
  await streams[0].shows("added shop/b");
  await streams[3].shows("added bank/a", "added shop/b");

  await revoked.delete();
  await narrowed.patch({ namespaces: ["zoo"] });
  await Promise.all([streams[0].ended, streams[1].ended, watcher.ended]);
  k8s.create(pod("shop/c"));
  await eventually(() => streams[2].shows("added shop/b", "added shop/c"));
  for (const stream of streams) stream.leave();
});
