import { expect, onTestFinished, test } from "vitest";
import { serveFetch } from "../../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../../src/testing/index.ts";
import { item, watchHandle } from "../../support/handles.ts";
import { pod } from "../../support/objects.ts";
import { startTestWorker } from "../../support/worker.ts";

/** A Worker with the default rule on URLs. A stand-in takes the place of its network, and records what is asked. */
async function startGuarded(options = {}) {
  const asked = [];
  const record = ({ url }) => {
    asked.push(url);
    return new Response(null, { status: 204 });
  };
  const settings = { WATCHPOST_ALLOW_PRIVATE_URLS: undefined };
  const worker = await startTestWorker({ settings, outbound: record, ...options });
  const loopback = await serveFetch(record);
  onTestFinished(() => Promise.all([worker.close(), loopback.close()]));
  return { worker, asked, port: new URL(loopback.url).port, cluster: item(worker, "/v1/clusters/prod") };
}

test("answers 503 and says why when no token is configured", async () => {
  const { worker } = await startGuarded({ settings: { WATCHPOST_TOKEN: undefined } });
  for (const authorization of ["", "Bearer ", "Bearer undefined"]) {
    const { status, body } = await worker.api("GET", "/v1/clusters", undefined, { authorization });
    expect([status, body.detail]).toEqual([503, expect.stringContaining("WATCHPOST_TOKEN")]);
  }
  expect((await fetch(`${worker.url}/healthz`)).status).toBe(200);
});

test("refuses a private or plain-text URL, however it is spelt, and sends it nothing", async () => {
  const { cluster, asked, port } = await startGuarded();
  const hosts = ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]", "localhost", "LocalHost."];
  await cluster.put({ server: "https://cluster.example" });

  for (const url of [...hosts.map((host) => `https://${host}:${port}`), "http://cluster.example"]) {
    const answers = [
      await cluster.request("PUT", "", { server: url }),
      await cluster.request("PATCH", "", { server: url }),
      await cluster.request("PUT", "/webhooks/hook", { url, watches: ["main"] }),
    ];
    for (const { status, body } of answers) {
      expect([url, status, body.detail]).toEqual([url, 400, expect.stringContaining("WATCHPOST_ALLOW_PRIVATE_URLS")]);
    }
  }
  await cluster.request("PUT", "/webhooks/hook", { url: "https://receiver.example/hook", watches: ["main"] });
  await cluster.post("/webhooks/hook/test");
  expect(asked).toEqual(["http://receiver.example/hook"]);
});

test("does not take its own way to the network for a cluster's binding", async () => {
  const { cluster, port } = await startGuarded({ outbound: undefined });
  const settings = { server: `http://127.0.0.1:${port}`, binding: "WATCHPOST_NETWORK" };
  expect((await cluster.request("PUT", "", settings)).body.detail).toMatch(/^binding/);
});

test("reaches a private server through a binding, and only through it", async () => {
  const k8s = new SimulatedApiServer();
  const { worker, cluster, asked, port } = await startGuarded({ serviceBindings: { TUNNEL: k8s.handle } });
  const server = `http://127.0.0.1:${port}`;
  for (const binding of ["ABSENT", "WATCHPOST_TOKEN", "CLUSTERS"]) {
    expect((await cluster.request("PUT", "", { server, binding })).body.detail).toMatch(/^binding/);
  }
  await cluster.put({ server, binding: "TUNNEL" });
  const watch = watchHandle(worker, `${cluster.path}/watches/main`);
  await watch.put({ resource: "pods" });
  await watch.reaches({ phase: "live" });

  await watch.caches(k8s.create(pod("web")));
  expect((await cluster.request("PATCH", "", { binding: null })).body.detail).toMatch(/^server/);
  expect(asked).toEqual([]);
});
