import { setTimeout } from "node:timers/promises";
import { newWebSocketRpcSession } from "capnweb";
import { expect, vi } from "vitest";
import { WebSocketServer } from "ws";
import { runAgent } from "../../../src/agent/agent.ts";
import { through } from "../../../src/agent/upstream.ts";
import { FakeClock, SimulatedApiServer } from "../../../src/testing/index.ts";
import { startWire } from "../../agent/wire.ts";
import { commandFor } from "../../cli/run.ts";
import { eventually } from "../../support/handles.ts";
import { names, noise, pod } from "../../support/objects.ts";
import { testAlone as base, READ_TOKEN } from "../../support/scenario.ts";
import { apiClient } from "../../support/worker.ts";

vi.mock("../../../src/serve/log.ts", () => ({ log: () => {} }));

/** The test's cluster has `agent: true`. `agents.start` runs an agent for it, behind `agents.wire`. */
const testAlone = base.extend({
  agents: async ({ worker, cluster, k8s }, use) => {
    const { agentToken: token } = await cluster.put({ agent: true });
    const wire = await startWire(worker.url);
    const ended = new AbortController();
    const start = ({ server = k8s, url = wire.url, agentToken = token, clock = undefined } = {}) => {
      const stopped = new AbortController();
      const { connection } = server;
      const fetch = (url, init) =>
        server.fetch(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${connection.token}` } });
      const running = runAgent({
        name: cluster.name,
        upstream: through({ ...connection, fetch }),
        environment: { WATCHPOST_URL: url, WATCHPOST_AGENT_TOKEN: agentToken },
        signal: AbortSignal.any([stopped.signal, ended.signal]),
        clock,
      });
      return () => Promise.all([stopped.abort(), running]);
    };
    const reach = (expected: object) =>
      eventually(async () => expect((await cluster.get()).status.agent).toMatchObject(expected), 60_000);
    await use({ token, wire, start, reach });
    ended.abort();
    wire.close();
  },
});

const test = testAlone.concurrent;

const metricsOf = async (worker, { name }) =>
  (await worker.api("GET", "/metrics")).text
    .split("\n")
    .filter((line) => line.includes(`{cluster="${name}"}`) && line.includes("_agent_"));

test("shows the agent's token once, and lets it open nothing else", async ({ worker, cluster, agents }) => {
  const route = `${cluster.path}/agent`;
  expect(await cluster.put({ agent: true, historySeconds: 60 })).not.toHaveProperty("agentToken");
  expect(await cluster.get()).toMatchObject({ agent: true, status: { credentials: [], agent: { connected: false } } });
  const asAgent = apiClient(worker.url, agents.token);
  for (const path of [cluster.path, `${cluster.path}/events`, "/v1/clusters", "/v1/clusters/absent/agent"]) {
    expect((await asAgent("GET", path)).status, path).toBe(401);
  }
  expect((await asAgent("GET", route)).body.detail).toContain("this is no WebSocket");
  for (const token of [worker.token, READ_TOKEN, `wpa_${"0".repeat(48)}`]) {
    expect((await apiClient(worker.url, token)("GET", route)).status).toBe(401);
  }
});

test("refuses settings that mix an agent with a direct route", async ({ cluster }) => {
  const refusal = async (method: string, body: object) => (await cluster.request(method, "", body)).body.detail;
  expect(await refusal("PATCH", { agent: true })).toBe("server: does not go with an agent. Remove it");
  expect(await refusal("PUT", { agent: true, token: "abcd" })).toContain("token: does not go with an agent");
  expect(await refusal("PUT", { agent: true, agentToken: "mine" })).toContain("agentToken: is made by Watchpost");
  expect(await refusal("PUT", { agent: false })).toBe("server: is required, unless the cluster has an agent");
  expect(await refusal("PATCH", { agentToken: null })).toBe("agentToken: goes only with agent: true");
});

test("tells no agent from one that cannot reach its API server", async ({ worker, cluster, k8s, agents }) => {
  const doctor = async () => (await commandFor(worker)(["doctor", cluster.name])).stdout;
  const watch = await cluster.addWatch();
  await watch.reaches({ phase: "retrying", lastError: { reason: "NoAgent" } });
  expect(await doctor()).toContain("No agent is connected.");
  expect(await metricsOf(worker, cluster)).toEqual([`watchpost_agent_connected{cluster="${cluster.name}"} 0`]);

  k8s.down();
  agents.start();
  await agents.reach({ connected: true, version: "0.1.0", lastError: { reason: "Unreachable" } });
  expect(await doctor()).toContain("The agent is connected, but cannot reach its API server.");
  expect((await metricsOf(worker, cluster)).map((line) => line.at(-1))).toEqual(["1", "0"]);

  k8s.up();
  await watch.reaches({ phase: "live" });
  await agents.reach({ connected: true, lastError: null });
  expect((await commandFor(worker)(["status", cluster.name])).stdout).toMatch(/agent 0.1.0 \(connected .*live/);
});

test("says so when the API server begins to refuse a connected agent", async ({ cluster, k8s, agents }) => {
  agents.start();
  await cluster.watch();
  k8s.setToken("another");
  k8s.dropWatches();
  await agents.reach({ connected: true, lastError: { reason: "Unauthorized" } });
});

test("gives up a silent link on both sides, and goes on over a new one", async ({ cluster, k8s, agents }) => {
  agents.start();
  await cluster.watch();
  agents.wire.silence();
  k8s.create(pod("a"));
  await eventually(() => expect(cluster.logs().join()).toContain("its link went silent"), 60_000);
  await cluster.records("added a");
  expect(k8s.openWatches).toHaveLength(1);
});

test("reads no further ahead than Watchpost has acknowledged", async ({ cluster, k8s, agents }) => {
  agents.start();
  const watch = await cluster.watch();
  const resume = agents.wire.stall();
  const before = agents.wire.sent;
  for (const name of names(400)) k8s.create(pod(name, { spec: { text: noise(name, 20_000) } }));
  for (let last = 0; last !== agents.wire.sent || last === before; await setTimeout(500)) last = agents.wire.sent;
  expect(agents.wire.sent - before).toBeLessThan(1e6);
  resume();
  await watch.reaches({ objects: 400 });
  expect(agents.wire.sent - before).toBeGreaterThan(4e6);
});

test("ends a deleted watch's request at once, though it is quiet", async ({ cluster, k8s, agents }) => {
  agents.start();
  const watch = await cluster.watch();
  expect(k8s.openWatches).toHaveLength(1);
  await watch.request("DELETE");
  await eventually(() => expect(k8s.openWatches).toEqual([]));
});

test("goes on through a rolling update, with each change once and no list", async ({ cluster, k8s, agents }) => {
  const stopOld = agents.start();
  await cluster.watch();
  const lists = cluster.lists().length;
  agents.start();
  await eventually(() => expect(cluster.logs().filter((line) => line.includes("has connected"))).toHaveLength(2));
  k8s.create(pod("a"));
  await cluster.records("added a");
  await stopOld();
  k8s.create(pod("b"));
  await cluster.records("added a", "added b");
  expect(cluster.lists()).toHaveLength(lists);
});

test("asks an agent in another cluster for nothing but its UID", async ({ cluster, k8s, agents }) => {
  k8s.create(pod("a"));
  const stopRight = agents.start();
  const watch = await cluster.watch();
  const other = new SimulatedApiServer({ token: "other" });
  agents.start({ server: other });
  await eventually(() => expect(cluster.logs().join()).toContain("another cluster answers"));
  k8s.endWatches();
  k8s.create(pod("b"));
  await cluster.records("added b");

  await stopRight();
  await watch.reaches({ objects: 2, lastError: { reason: "ClusterChanged" } });
  await agents.reach({ connected: true, lastError: { reason: "ClusterChanged" } });
  agents.start();
  k8s.create(pod("c"));
  await cluster.records("added b", "added c");
  expect(new Set(other.requests.map(({ name }) => name))).toEqual(new Set(["kube-system"]));
});

test("ends the link when its token is replaced, or the cluster gets a server", async ({ worker, cluster, agents }) => {
  agents.start();
  await agents.reach({ connected: true });
  const { agentToken, status } = await cluster.patch({ agentToken: null });
  expect(status.agent.connected).toBe(false);
  const statusWith = async (token: string) =>
    (await apiClient(worker.url, token)("GET", `${cluster.path}/agent`)).status;
  expect(await statusWith(agents.token)).toBe(401);
  agents.start({ agentToken });
  await agents.reach({ connected: true });

  await cluster.put({ server: cluster.server });
  await eventually(() => expect(cluster.logs().join()).toContain("its token was revoked"));
  expect(await statusWith(agentToken)).toBe(401);
});

test("the agent passes no subresource, whatever it is asked, and dials again when it hears nothing", async ({
  k8s,
  agents,
}) => {
  const server = new WebSocketServer({ port: 0, host: "127.0.0.1" });
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket));
  await eventually(() => expect(server.address()).not.toBeNull());
  const clock = new FakeClock();
  agents.start({ url: `http://127.0.0.1:${server.address().port}`, clock });
  await eventually(() => expect(sockets).toHaveLength(1));
  const agent = newWebSocketRpcSession(sockets[0]);
  k8s.requests.length = 0;
  await expect(async () => agent.get("/api/v1/namespaces/a/pods/b/log", "").answer()).rejects.toThrow("passes only");
  expect(k8s.requests).toEqual([]);
  expect(await agent.get("/api/v1/pods", "application/json").answer()).toMatchObject({ status: 200 });

  await eventually(async () => {
    await clock.advance(10_000);
    expect(sockets.length).toBeGreaterThan(1);
  });
  server.close();
});

testAlone.for(["agent", "link", "Worker"])(
  "loses nothing when the %s dies in a list and in a watch",
  async (victim, { worker, cluster, k8s, agents }) => {
    for (const name of names(50)) k8s.create(pod(name));
    let stop = agents.start();
    const kill = async () => {
      if (victim === "link") return agents.wire.cut();
      if (victim === "Worker") return worker.restart();
      await stop();
      stop = agents.start();
    };
    await agents.reach({ connected: true, lastError: null });
    k8s.configure({ streamingList: "unprocessable" });
    k8s.fail(({ verb, query }) => verb === "list" && query.limit !== "1", { type: "hang", afterBytes: 3000 });
    const watch = await cluster.addWatch();
    await eventually(() => expect(cluster.lists().filter(({ verb }) => verb === "list")).toHaveLength(1));
    await kill();
    await watch.reaches({ phase: "live", objects: 50 });

    const lists = cluster.lists().length;
    k8s.pauseWatches();
    k8s.patch("pods", "p-0000", { spec: { nodeName: "a" } });
    k8s.delete("pods", "p-0001");
    await kill();
    k8s.create(pod("p-0001"));
    await cluster.records("updated p-0000", "deleted p-0001", "added p-0001");
    expect(cluster.lists()).toHaveLength(lists);
  },
);

testAlone("keeps a replaced token out after a restore", async ({ worker, cluster, agents }) => {
  const [command, file] = [commandFor(worker), `${worker.dataDir}/${cluster.name}.backup`];
  expect((await command(["backup", file])).code).toBe(0);
  const { agentToken } = await cluster.patch({ agentToken: null });
  agents.start({ agentToken });
  expect((await command(["restore", file, "--force"])).code).toBe(0);
  await agents.reach({ connected: true });
  expect((await apiClient(worker.url, agents.token)("GET", `${cluster.path}/agent`)).status).toBe(401);
});
