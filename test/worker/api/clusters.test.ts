import { expect } from "vitest";
import { SimulatedApiServer } from "../../../src/testing/index.ts";
import { eventually } from "../../support/handles.ts";
import { pod } from "../../support/objects.ts";
import { CLUSTER_TOKEN, test } from "../../support/scenario.ts";

const uidOf = (k8s) => k8s.get("namespaces", "kube-system").metadata.uid;

test("keeps its state and relists when the server moves behind a path prefix", async ({ cluster, k8s }) => {
  k8s.create(pod("kept"));
  await cluster.watch();
  const gateway = await cluster.serve(({ url, headers, signal }) =>
    url.includes("/k8s/c-1/api") ? k8s.fetch(url.replace("/k8s/c-1", ""), { headers, signal }) : Response.error(),
  );
  k8s.silenceWatches();
  k8s.create(pod("missed"));

  await cluster.put({ server: `${gateway}/k8s/c-1/`, token: CLUSTER_TOKEN });

  expect(await cluster.records("added missed")).toMatchObject([{ data: { cause: "relist" } }]);
  await eventually(() => expect(k8s.openWatches).toHaveLength(1));
});

test("says that a token has expired, and resumes from the checkpoint with a new one", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  k8s.setToken("second");
  k8s.dropWatches();
  await watch.reaches({
    phase: "retrying",
    lastError: { reason: "Unauthorized", message: expect.stringContaining("replace") },
  });
  k8s.create(pod("web"));

  await cluster.patch({ token: "second" });

  expect(await cluster.records("added web")).toMatchObject([{ data: { cause: "watch" } }]);
  await watch.reaches({ phase: "live", lastError: null });
  expect(cluster.lists()).toHaveLength(1);
});

test("holds when another cluster answers, until its UID is accepted", async ({ cluster, k8s }) => {
  k8s.create(pod("ours"));
  const watch = await cluster.watch();
  expect((await cluster.get()).uid).toBe(uidOf(k8s));
  const other = new SimulatedApiServer({ resourceVersion: "9000" });
  other.create(pod("theirs"));

  await cluster.put({ server: await cluster.serve(other.handle), token: CLUSTER_TOKEN });
  await watch.reaches({ phase: "retrying", lastError: { reason: "ClusterChanged" } });
  expect([await cluster.events(), await watch.names()]).toEqual([[], ["ours"]]);

  await cluster.patch({ uid: uidOf(other) });
  await cluster.records("added theirs", "deleted ours");
});

test("checks the UID before a relist on the same address", async ({ cluster, k8s }) => {
  let behind = k8s;
  k8s.create(pod("ours"));
  await cluster.put({ server: await cluster.serve((request) => behind.handle(request)), token: CLUSTER_TOKEN });
  const watch = await cluster.watch();

  behind = new SimulatedApiServer({ resourceVersion: "9000" });
  behind.compact();
  k8s.dropWatches();

  await watch.reaches({ lastError: { reason: "ClusterChanged" } });
  expect(await cluster.events()).toEqual([]);
});

test("works where kube-system is not readable", async ({ cluster, k8s }) => {
  k8s.fail({ name: "kube-system" }, { type: "status", status: 403 }, { times: Infinity });
  await cluster.watch();
  expect(await cluster.get()).not.toHaveProperty("uid");
});

test("renews a ServiceAccount token, and sending the first again does not undo that", async ({ cluster, k8s }) => {
  const iat = Math.floor(Date.now() / 1000);
  const jwt = (seconds) => {
    const claims = { sub: "system:serviceaccount:ops:watchpost", iat, exp: iat + seconds };
    return `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln`;
  };
  const [first, renewed] = [jwt(3600), jwt(7200)];
  const server = await cluster.serve((request) => {
    if (!request.url.endsWith("/namespaces/ops/serviceaccounts/watchpost/token")) return k8s.handle(request);
    k8s.setToken(renewed);
    return Response.json({ kind: "TokenRequest", status: { token: renewed } }, { status: 201 });
  });
  k8s.setToken(first);
  await cluster.put({ server, token: first, renewToken: true });
  await cluster.reaches({ tokenExpiresAt: new Date((iat + 7200) * 1000).toISOString() });

  await cluster.put({ server, token: first, renewToken: true, historySeconds: 60 });

  await cluster.watch();
  expect((await cluster.request("PATCH", "", { token: "opaque" })).body.detail).toMatch(/^renewToken/);
});

test("forgets a deleted cluster, and repeats no id when it is registered again", async ({ worker, cluster, k8s }) => {
  const firstEvent = async (name) => {
    await cluster.watch();
    k8s.create(pod(name));
    return (await cluster.records(`added ${name}`))[0];
  };
  const before = await firstEvent("one");
  await cluster.webhook();

  await cluster.delete();
  await eventually(() => expect(k8s.openWatches).toEqual([]));
  expect((await worker.api("GET", "/v1/clusters")).body.items.map(({ name }) => name)).not.toContain(cluster.name);
  expect((await cluster.request("PUT", "", { server: cluster.server, token: CLUSTER_TOKEN })).status).toBe(201);
  expect(await cluster.status()).toMatchObject({ watches: 0, webhooks: 0 });

  expect((await firstEvent("two")).id).not.toBe(before.id);
  for (const position of [before.id, before.sequence]) {
    expect((await cluster.request("GET", `/events?after=${position}`)).status).toBe(410);
  }
});
