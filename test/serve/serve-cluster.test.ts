import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fetch } from "undici";
import { expect, it, onTestFinished } from "vitest";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { proxyFrom } from "../../src/serve/proxy.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { commandFor } from "../cli/run.ts";
import { item } from "../support/handles.ts";
import { pod } from "../support/objects.ts";
import { startProxy } from "../support/proxy.ts";
import { startReceiver } from "../support/receiver.ts";
import { type SpawnServeOptions, spawnServe, temporaryFolder } from "../support/worker.ts";

async function serve(options: SpawnServeOptions) {
  const served = await spawnServe(options);
  onTestFinished(served.close);
  return served;
}

async function fileWith(name: string, content: unknown, folder?: string) {
  const file = join(folder ?? (await temporaryFolder()), name);
  writeFileSync(file, JSON.stringify(content));
  return file;
}

/** A simulated cluster, and a kubeconfig that knows it by `host`. */
async function simulated(host = "127.0.0.1") {
  const k8s = new SimulatedApiServer();
  const { url, close } = await serveFetch(k8s.handle);
  onTestFinished(close);
  const kubeconfig = await fileWith("kubeconfig", {
    "current-context": "prod",
    contexts: [{ name: "prod", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { server: url.replace("127.0.0.1", host), "insecure-skip-tls-verify": true } }],
    users: [{ name: "u", user: { token: "t" } }],
  });
  return { k8s, kubeconfig };
}

it.for(["--kubeconfig", "--in-cluster"])(
  "stays up with %s while its own cluster has the wrong key, and sets that up once it is deleted",
  async (how) => {
    const [{ kubeconfig }, account] = [await simulated(), await temporaryFolder()];
    for (const name of ["token", "ca.crt"]) await fileWith(name, "unused", account);
    const webhooks = { hook: { url: "http://127.0.0.1:1/", alerts: ["*"] } };
    const config = await fileWith("config", { clusters: { prod: { webhooks } } });
    const args = [...(how === "--kubeconfig" ? [how, kubeconfig] : [how]), "--config", config];
    const env = (key: string) => ({
      KUBERNETES_SERVICE_HOST: "127.0.0.1",
      KUBERNETES_SERVICE_PORT: "1",
      WATCHPOST_SERVICE_ACCOUNT_DIR: account,
      WATCHPOST_ENCRYPTION_KEY: key.repeat(16),
    });
    const first = await serve({ args, env: env("a") });
    await first.close();

    const { api, output } = await serve({ args, env: env("b"), dataDir: first.dataDir });
    expect(output()).toMatch(/"level":"error".*another WATCHPOST_ENCRYPTION_KEY.*tries again/);
    expect([(await api("GET", "/readyz")).status, (await api("GET", "/v1/clusters/prod")).status]).toEqual([200, 503]);
    await api("DELETE", "/v1/clusters/prod");
    await expect.poll(async () => (await api("GET", "/v1/clusters/prod/webhooks/hook")).status).toBe(200);
  },
);

it("exits when its cluster cannot be registered and nothing is stored", async () => {
  const args = ["--kubeconfig", (await simulated()).kubeconfig];
  await expect(serve({ args, env: { WATCHPOST_ENCRYPTION_KEY: "short" } })).rejects.toThrow(/code 1:.*fewer than 16/s);
});

it("pauses a webhook that has left the config file, across a restart too, and none that was never in it", async () => {
  const [{ kubeconfig }, folder] = [await simulated(), await temporaryFolder()];
  const hook = { url: "http://127.0.0.1:1/", alerts: ["*"] };
  const write = (webhooks: object) => fileWith("config", { clusters: { prod: { webhooks } } }, folder);
  const args = ["--kubeconfig", kubeconfig, "--config", await write({ a: hook, b: hook, gone: hook })];
  let served = await serve({ args });
  const paused = async () =>
    (await served.api("GET", "/v1/clusters/prod/webhooks")).body.items.map(({ name, paused }) => `${name} ${paused}`);
  await served.api("PUT", "/v1/clusters/prod/webhooks/other", hook);
  await served.api("DELETE", "/v1/clusters/prod/webhooks/gone");
  await write({ a: hook });
  await expect.poll(paused, { timeout: 10_000 }).toEqual(["a false", "b true", "other false"]);
  await expect.poll(served.output).toMatch(/webhook b is paused, since it has left/);

  await served.close();
  await write({ b: hook });
  served = await serve({ args, dataDir: served.dataDir });
  expect(await paused()).toEqual(["a true", "b false", "other false"]);
});

it("reports a kubeconfig's server that is down as unreachable, with the cause", async () => {
  const stopped = await serveFetch(() => new Response());
  await stopped.close();
  const kubeconfig = await fileWith("kubeconfig", {
    "current-context": "prod",
    contexts: [{ name: "prod", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { server: stopped.url, "insecure-skip-tls-verify": true } }],
    users: [{ name: "u", user: { token: "t" } }],
  });
  const served = await serve({ args: ["--kubeconfig", kubeconfig] });
  const watch = item(served, "/v1/clusters/prod/watches/main");
  await watch.put({ resource: "pods" });
  await watch.reaches({ lastError: { reason: "Unreachable", message: expect.stringContaining("ECONNREFUSED") } });
  const { stdout } = await commandFor(served)(["doctor"]);
  expect(stdout).toContain('connection: "watchpost serve" cannot reach the API server.');
});

it("reaches clusters and receivers through the environment's proxy, but for loopback and NO_PROXY", async () => {
  const [proxy, { k8s, kubeconfig }, receiver] = [
    await startProxy(),
    await simulated("kube.test"),
    await startReceiver(),
  ];
  const other = new SimulatedApiServer();
  const direct = await serveFetch(other.handle);
  onTestFinished(() => Promise.all([receiver.close(), direct.close()]));
  const served = await serve({
    args: ["--kubeconfig", kubeconfig],
    env: { HTTP_PROXY: proxy.address, HTTPS_PROXY: `http://${proxy.address}`, NO_PROXY: "exempt.test, 0.0.0.0" },
  });
  const at = (path: string) => item(served, `/v1/clusters/${path}`);
  await at("other").put({ server: direct.url.replace("127.0.0.1", "other.test") });
  for (const cluster of ["prod", "other"]) {
    await at(`${cluster}/watches/main`).put({ resource: "pods" });
    await expect.poll(at(`${cluster}/watches/main`).status, { timeout: 10_000 }).toMatchObject({ phase: "live" });
  }
  const hook = (name: string, url: string) =>
    at(`prod/webhooks/${name}`).put({ url, secret: receiver.secret, watches: ["main"] });
  await hook("far", receiver.url.replace("127.0.0.1", "receiver.test"));
  await hook("near", receiver.url);
  k8s.create(pod("a"));
  await expect.poll(receiver.summary).toEqual(["added default/a", "added default/a"]);
  for (const { headers } of receiver.requests) expect(Object.keys(headers).join()).not.toMatch(/mf-|watchpost-/);

  // This address leads to this machine, and does not count as loopback.
  await hook("exempt", receiver.url.replace("127.0.0.1", "0.0.0.0"));
  await hook("down", "https://down.test:1/secret-path");
  const errorOf = async (name: string) => (await at(`prod/webhooks/${name}`).post("/test")).error;
  expect(await errorOf("exempt")).toBeNull();
  expect(await errorOf("down")).toMatchObject({
    reason: "Unreachable",
    message: expect.stringMatching(/Proxy response \(502\)/),
  });
  expect([...proxy.asked].sort()).toEqual(["down.test", "kube.test", "other.test", "receiver.test"]);
  expect(served.output()).not.toMatch(/secret-path|Uncaught/);

  await at("other/watches/main").delete();
  await expect.poll(() => other.openWatches).toEqual([]);
});

it.for([
  [{ HTTP_PROXY: "PROXY" }, ["0.0.0.0"]],
  [{ http_proxy: "PROXY", no_proxy: "10.0.0.0/8,fd00::/8" }, ["0.0.0.0"]],
  [{ HTTP_PROXY: "PROXY", NO_PROXY: "a.test,0.0.0.0/8" }, []],
  [{ HTTPS_PROXY: "PROXY" }, []],
])("with %j, asks the proxy for %j", async ([environment, expected]) => {
  const [proxy, target] = [await startProxy(), await serveFetch(() => new Response("here"))];
  onTestFinished(target.close);
  const dispatcher = proxyFrom(JSON.parse(JSON.stringify(environment).replace('"PROXY"', `"${proxy.address}"`)))();
  const response = await fetch(target.url.replace("127.0.0.1", "0.0.0.0"), { dispatcher });
  expect([await response.text(), [...proxy.asked]]).toEqual(["here", expected]);
});

it.for(["cron", "network"])("does not offer its helper Worker %s on the public port", async (name) => {
  const served = await serve({ env: { HTTP_PROXY: (await startProxy()).address } });
  const response = await fetch(`${served.url}/healthz`, { headers: { "mf-route-override": name } });
  expect(response.status).toBe(404);
});

it("names a proxy setting that is no URL, and not its password", async () => {
  const failure = await serve({ env: { HTTPS_PROXY: "http://me:hunter2@[" } }).catch((error) => error.message);
  expect(failure).toMatch(/HTTPS_PROXY must be a URL/);
  expect(failure).not.toContain("hunter2");
});
