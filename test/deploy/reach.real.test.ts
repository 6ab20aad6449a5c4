import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { ROOT } from "../../scripts/tools.js";
import { manifestsFor } from "../../src/cli/connect/manifests.ts";
import { commandFor } from "../cli/run.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { startReceiver } from "../support/receiver.ts";
import { startTestWorker, type TestWorker } from "../support/worker.ts";

const IN_CLUSTER = "https://kubernetes.default.svc";
const MAPS = "/api/v1/namespaces/default/configmaps";
const deployFile = (name: string) => join(ROOT, "deploy", name);
const documents = (name: string) => parseAllDocuments(readFileSync(deployFile(name), "utf8")).map((d) => d.toJS());

describeReal("reaching a cluster", () => {
  let cluster: Cluster;
  let other: Cluster;
  let worker: TestWorker;
  const tunnelled: { host: string; headers: Headers }[] = [];

  /** Stands in for Workers VPC: it goes to one server, whatever the URL's host. */
  async function tunnel(request: Request) {
    const { method, url, headers, signal } = request;
    const { host, pathname, search } = new URL(url);
    tunnelled.push({ host, headers });
    const kept = [...headers].filter(([name]) => ["authorization", "accept", "content-type"].includes(name));
    const init = { method, headers: kept, body: (await request.text()) || undefined, signal };
    const answer = await cluster.connection.fetch(cluster.server + pathname + search, init);
    return new Response(answer.body, { status: answer.status });
  }

  beforeAll(async () => {
    const adminToken = "accepted-by-both";
    [cluster, other, worker] = await Promise.all([
      startCluster({ adminToken }),
      startCluster({ adminToken }),
      startTestWorker({ serviceBindings: { CLUSTER_API: tunnel } }),
    ]);
    await cluster.kubectl("apply", "--validate=strict", "-f", deployFile("namespace.yaml"));
  });
  afterAll(() => Promise.all([worker?.close(), cluster?.close(), other?.close()]));

  const status = async (path: string) => (await worker.api("GET", `/v1/clusters/${path}`)).body.status;
  const createMap = (where: Cluster, name: string, test: string) =>
    where.request("POST", MAPS, { metadata: { name, labels: { test } } });

  /** Watches the ConfigMaps that are labelled for this test, and sends them to a receiver. */
  async function follow(name: string) {
    const receiver = await startReceiver();
    const path = `/v1/clusters/${name}`;
    onTestFinished(() => worker.api("DELETE", path).then(receiver.close));
    await worker.api("PUT", `${path}/watches/labelled`, { resource: "configmaps", labelSelector: `test=${name}` });
    await worker.api("PUT", `${path}/webhooks/hook`, {
      url: receiver.url,
      secret: receiver.secret,
      watches: ["labelled"],
    });
    await expect.poll(() => status(name)).toMatchObject({ phase: "live" });
    return receiver;
  }

  describe("deploy/", () => {
    it("has a tunnel that the API server accepts under the restricted pod standard", async () => {
      await cluster.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", deployFile("cloudflared.yaml"));
      const { spec } = documents("cloudflared.yaml")[0].spec.template;
      const create = (spec) =>
        cluster.request("POST", "/api/v1/namespaces/watchpost/pods", { metadata: { name: "t" }, spec });
      await expect(create({ ...spec, securityContext: {} })).rejects.toThrow("PodSecurity");
      expect(await create(spec)).toMatchObject({ kind: "Pod" });
    });

    it("has the RBAC that connect creates", () => {
      const resources = [
        { group: "", plural: "pods", namespaced: true },
        { group: "apps", plural: "deployments", namespaced: true },
      ];
      const [, ...created] = manifestsFor({ namespace: "watchpost", name: "watchpost-prod" }, resources);
      expect(documents("rbac.yaml")).toEqual(
        created.map((m) => ({ ...m, metadata: { ...m.metadata, labels: undefined } })),
      );
    });

    it("has RBAC that is enough for the example settings", async () => {
      await cluster.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", deployFile("rbac.yaml"));
      const token = await cluster.kubectl("-n", "watchpost", "create", "token", "watchpost-prod");
      await worker.api("PUT", "/v1/clusters/prod", { server: cluster.server, token, renewToken: true });
      const receiver = await startReceiver();
      onTestFinished(() => worker.api("DELETE", "/v1/clusters/prod").then(receiver.close));
      const env = { ROLLOUTS_URL: receiver.url, SLACK_URL: receiver.url };
      expect(await commandFor(worker)(["apply", "-f", deployFile("watchpost.yaml")], { env })).toMatchObject({
        code: 0,
      });
      await expect
        .poll(() => status("prod"))
        .toMatchObject({ phase: "live", watches: 2, webhooks: 2, lastError: null });
    });
  });

  it("watches and renews through a service binding, with the extra headers", async () => {
    const route = ["--server", IN_CLUSTER, "--binding", "CLUSTER_API", "-H", "CF-Access-Client-Id: id.access"];
    const connected = await commandFor(worker)([
      "connect",
      "bound",
      "-r",
      "cm",
      "--kubeconfig",
      cluster.kubeconfig,
      ...route,
    ]);
    expect(connected.code, connected.stderr).toBe(0);
    const receiver = await follow("bound");
    await createMap(cluster, "tunnelled", "bound");
    await expect.poll(receiver.summary).toEqual(["added default/tunnelled"]);
    await expect.poll(() => worker.logs.find((line) => /token renewed/.test(line) && /bound/.test(line))).toBeDefined();
    const seen = new Set(tunnelled.map(({ host, headers }) => `${host} ${headers.get("cf-access-client-id")}`));
    expect([...seen]).toEqual(["kubernetes.default.svc id.access"]);
  });

  describe("renewToken", () => {
    const reading = { apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"] };

    it("renews at once, and keeps the new token when the original is sent again or the Worker restarts", async () => {
      const renewing = { apiGroups: [""], resources: ["serviceaccounts/token"], verbs: ["create"] };
      await cluster.serviceAccountToken({ name: "renewing", rules: [reading, renewing] });
      const token = await cluster.kubectl("create", "token", "renewing");
      const settings = { server: IN_CLUSTER, binding: "CLUSTER_API", token, renewToken: true };
      await worker.api("PUT", "/v1/clusters/renewing", settings);
      await expect
        .poll(() => worker.logs.find((line) => /token renewed/.test(line) && /renewing/.test(line)))
        .toBeDefined();

      await worker.api("PUT", "/v1/clusters/renewing", { ...settings, historySeconds: 600 });
      await worker.restart();
      tunnelled.length = 0;
      const receiver = await follow("renewing");
      await createMap(cluster, "renewed", "renewing");
      await expect.poll(receiver.summary).toEqual(["added default/renewed"]);
      const used = [...new Set(tunnelled.map(({ headers }) => headers.get("authorization")))];
      expect(used).toHaveLength(1);
      expect(used[0]).not.toBe(`Bearer ${token.trim()}`);
      expect(worker.logs.join()).not.toContain(used[0].split(".")[2]);
    });

    it("says at once that the account may not renew, and watches meanwhile", async () => {
      const token = await cluster.serviceAccountToken({ name: "mortal", rules: [reading] });
      await worker.api("PUT", "/v1/clusters/mortal", { server: cluster.server, token, renewToken: true });
      await follow("mortal");
      await expect.poll(() => status("mortal")).toMatchObject({ phase: "live", lastError: { reason: "Forbidden" } });
      expect((await commandFor(worker)(["doctor", "mortal"])).stdout).toMatch(
        /FAIL +token: The token cannot be renewed/,
      );
    });
  });

  it("holds when a mistyped URL leads to another cluster, until uid accepts it", async () => {
    const path = "/v1/clusters/typo";
    const pointAt = ({ server, adminToken }: Cluster) => worker.api("PUT", path, { server, token: adminToken });
    const cached = async () => (await worker.api("GET", `${path}/watches/labelled/objects`)).body.items;
    await createMap(cluster, "ours", "typo");
    await createMap(other, "theirs", "typo");
    await pointAt(cluster);
    const receiver = await follow("typo");
    const held = { phase: "retrying", lastError: { reason: "ClusterChanged" } };

    await pointAt(other);
    await expect.poll(() => status("typo")).toMatchObject(held);
    expect(await cached()).toMatchObject([{ metadata: { name: "ours" } }]);
    await pointAt(cluster);
    await createMap(cluster, "later", "typo");
    await expect.poll(receiver.summary).toEqual(["added default/later"]);

    await pointAt(other);
    await expect.poll(() => status("typo")).toMatchObject(held);
    const { stdout } = await commandFor(worker)(["doctor", "typo"]);
    await worker.api("PATCH", path, { uid: /set uid to (\S+)/.exec(stdout)[1] });
    await expect
      .poll(() => receiver.summary().slice(1).sort())
      .toEqual(["added default/theirs", "deleted default/later", "deleted default/ours"]);
  });
});
