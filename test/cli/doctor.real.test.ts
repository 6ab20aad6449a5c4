import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { spawnServe, startTestWorker, type TestWorker } from "../support/worker.ts";
import { commandFor } from "./run.ts";

describeReal("doctor and a real cluster", () => {
  let cluster: Cluster;
  let worker: TestWorker;
  beforeAll(async () => {
    [cluster, worker] = await Promise.all([startCluster(), startTestWorker()]);
  });
  afterAll(() => Promise.all([worker?.close(), cluster?.close()]));

  async function register(settings: object, watch: object, { api } = worker) {
    const path = "/v1/clusters/prod";
    await api("PUT", path, { server: cluster.server, token: cluster.adminToken, ...settings });
    await api("PUT", `${path}/watches/things`, watch);
    onTestFinished(async () => void (await api("DELETE", path)));
    return async () => (await api("GET", `${path}/watches/things`)).body.status;
  }
  const doctor = () => commandFor(worker)(["doctor"]);

  it("finds nothing wrong with a healthy cluster", async () => {
    await expect.poll(await register({}, { resource: "ns" })).toMatchObject({ phase: "live" });
    expect(await doctor()).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/ok +connection.*\n +ok +streaming.*\n +ok +watch things.*\n\nNo problems\.\n$/),
    });
  });

  it("names a certificate that is not trusted, for the cluster and for a receiver", async () => {
    const env = { NODE_EXTRA_CA_CERTS: undefined };
    const served = await spawnServe({ env });
    onTestFinished(served.close);
    await expect.poll(await register({}, { resource: "pods" }, served)).toMatchObject({ phase: "retrying" });
    await served.api("PUT", "/v1/clusters/prod/webhooks/hook", { url: cluster.server, watches: ["things"] });
    const { code, stdout } = await commandFor(served)(["doctor", "--send-test"]);
    expect(stdout).toMatch(/FAIL +connection: Watchpost does not trust the TLS certificate.*set NODE_EXTRA_CA_CERTS/s);
    expect([code, stdout.match(/FAIL/g).length]).toEqual([1, 2]);
    expect(stdout).toContain("Watchpost does not trust the TLS certificate of the receiver.");
  });

  it("does not blame TLS for a server that is down", async () => {
    const stopped = await serveFetch(() => new Response());
    await stopped.close();
    await register({ server: stopped.url.replace("http", "https") }, { resource: "pods" });
    expect((await doctor()).stdout).toMatch(/FAIL +connection: Watchpost cannot reach the API server at \S+\n/);
  });

  it("names a wrong token", async () => {
    await register({ token: "wrong" }, { resource: "pods" });
    expect((await doctor()).stdout).toContain("connection: The cluster refuses the token");
  });

  it("gives kubectl commands that mend a missing right", async () => {
    const token = await cluster.serviceAccountToken({ name: "powerless", rules: [] });
    const status = await register({ token }, { resource: "deploy", namespaces: ["default"] });
    await expect.poll(status).toMatchObject({ phase: "retrying" });
    const { stdout } = await doctor();
    expect(stdout).toContain("watch things: RBAC does not let this token list and watch deploy.");
    expect(stdout).toMatch(/warn +token: The token expires at .* renewToken is off/);
    for (const [, args] of stdout.matchAll(/^ +kubectl (.*)$/gm)) await cluster.kubectl(...args.split(" "));
    await expect.poll(status).toMatchObject({ phase: "live" });
  });

  it("names a missing CRD", async () => {
    await expect.poll(await register({}, { resource: "widgets.example.com" })).toMatchObject({ phase: "retrying" });
    expect((await doctor()).stdout).toContain('no resource "widgets.example.com": its CRD is missing');
  });

  it("names a proxy that buffers", async () => {
    const proxy = await serveFetch(async ({ url, headers, signal }) => {
      const { pathname, search } = new URL(url);
      const init = { headers: { authorization: headers.get("authorization") }, signal };
      const answer = await cluster.connection.fetch(cluster.server + pathname + search, init);
      return new Response(await answer.text(), { status: answer.status });
    });
    onTestFinished(proxy.close);
    await expect.poll(await register({ server: proxy.url }, { resource: "ns" })).toMatchObject({ synced: true });
    expect(await doctor()).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/FAIL +streaming: A proxy is buffering/),
    });
  });

  it("points at the kubeconfig when serve cannot use it", async () => {
    const first = await spawnServe({ args: ["--kubeconfig", cluster.kubeconfig] });
    await first.close();
    const bare = await spawnServe({ dataDir: first.dataDir });
    onTestFinished(bare.close);
    expect((await commandFor(bare)(["doctor"])).stdout).toContain(
      "Restart it with --kubeconfig FILE --name throwaway.",
    );
  });
});
