import { execFile } from "node:child_process";
import { once } from "node:events";
import { copyFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { CoordinationV1Api, CoreV1Api, KubeConfig, NetworkingV1Api } from "@kubernetes/client-node";
import * as version1 from "client-node-1";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { makeInformer } from "../../src/node/client-node/index.ts";
import { collection, configMapsIn } from "../real/stage.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { programBeside, runBeside } from "./program-folder.ts";

describeReal("makeInformer on a cluster with a private authority", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster({ ownAuthority: true });
  });
  afterAll(() => cluster?.close());

  function configFor(user = { token: cluster.adminToken }, settings = {}) {
    const config = new KubeConfig();
    const { server, caFile } = cluster;
    config.loadFromClusterAndUser({ name: "c", server, caFile, ...settings }, { name: "u", ...user });
    return config;
  }

  async function follow(config, namespace, query = {}) {
    const list = () => config.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace, ...query });
    const informer = makeInformer(config, `/api/v1/namespaces/${namespace}/configmaps`, list);
    const seen = [];
    for (const verb of ["add", "update", "delete"])
      informer.on(verb, (map) => seen.push(`${verb} ${map.metadata.name}`));
    informer.on("error", () => informer.start());
    onTestFinished(informer.stop);
    await informer.start();
    return { informer, seen };
  }

  async function expectChanges(config, namespace) {
    const maps = await configMapsIn(cluster, namespace);
    const listed = await maps.create("listed", { data: { a: "b" } });
    const { informer, seen } = await follow(config, namespace);
    await maps.create("watched");
    const watched = await maps.patch("watched", { data: { a: "b" } });
    await expect.poll(() => informer.list()).toStrictEqual([listed, watched]);
    await maps.delete("listed");
    await expect.poll(() => seen).toEqual(["add listed", "add watched", "update watched", "delete listed"]);
  }

  it("works with a client certificate", async () =>
    expectChanges(configFor(await cluster.clientCertificate("holder", "system:masters")), "certificate"));

  it("works with an exec plugin", () => {
    const exec = { command: "echo", args: [JSON.stringify({ status: { token: cluster.adminToken } })] };
    return expectChanges(configFor({ exec }), "plugin");
  });

  it("watches through a proxy", async () => {
    const sockets = new Set();
    const proxy = createServer().on("connect", (_request, client) => {
      sockets.add(client);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(client, connect(Number(new URL(cluster.server).port), "127.0.0.1"), client, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    await expectChanges(configFor(undefined, { proxyUrl: `http://127.0.0.1:${proxy.address().port}` }), "proxy");
    // One tunnel is the list function's, and one the watch's.
    expect(sockets.size).toBeGreaterThanOrEqual(2);
  });

  it("writes a listed and a watched NetworkPolicy back unchanged, with client-node 1 and 2", async () => {
    const path = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies";
    const spec = {
      podSelector: {},
      policyTypes: ["Ingress"],
      ingress: [{ from: [{ podSelector: { matchLabels: { a: "b" } } }] }],
    };
    await runBeside("client-node-1");
    for (const [index, library] of [version1, { KubeConfig, NetworkingV1Api }].entries()) {
      const config = new library.KubeConfig();
      config.loadFromFile(cluster.kubeconfig);
      const api = config.makeApiClient(library.NetworkingV1Api);
      const informer = makeInformer(config, path, () => api.listNamespacedNetworkPolicy({ namespace: "default" }));
      onTestFinished(informer.stop);
      await collection(cluster, path).create(`listed-${index}`, { spec });
      await informer.start();
      await collection(cluster, path).create(`watched-${index}`, { spec });
      await expect.poll(() => informer.list()).toHaveLength(2 * index + 2);
      for (const body of informer.list()) {
        await api.replaceNamespacedNetworkPolicy({ namespace: "default", name: body.metadata.name, body });
        expect((await cluster.request("GET", `${path}/${body.metadata.name}`)).spec).toEqual(spec);
      }
    }
  });

  it.each([
    ["makeInformer", "client-node-1"],
    ["createInformer", "client-node-1"],
    ["createInformer", "@kubernetes/client-node"],
  ])("keeps the rules of a deep copy from %s, in a program beside %s", async (way, installed) => {
    const path = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies";
    const ingress = [{ from: [{ podSelector: { matchLabels: { a: "b" } } }] }];
    const name = crypto.randomUUID();
    await collection(cluster, path).create(name, { spec: { podSelector: {}, ingress } });
    const program = await programBeside(installed);
    copyFileSync("test/node/write-back.js", program);
    const source = new URL("../../src", import.meta.url).href;
    await promisify(execFile)(process.execPath, [program, source, cluster.kubeconfig, name, way]);
    expect((await cluster.request("GET", `${path}/${name}`)).spec.ingress).toEqual(ingress);
  });

  it("gives a listed time in microseconds in a form that the server takes back", async () => {
    const path = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    const lease = await collection(cluster, path).create("a", { spec: { renewTime: "2026-01-01T00:00:00.000000Z" } });
    const config = configFor();
    const list = () => config.makeApiClient(CoordinationV1Api).listNamespacedLease({ namespace: "default" });
    const informer = makeInformer(config, path, list);
    onTestFinished(informer.stop);
    await informer.start();
    expect(informer.list()).toStrictEqual([lease]);
  });

  it("reports only the real difference after a restore, though the list function has a selector", async () => {
    const maps = await configMapsIn(cluster, "restore");
    const { seen } = await follow(configFor(), "restore", { labelSelector: "app=web" });
    await maps.create("selected", {}, { labels: { app: "web" } });
    await maps.create("unselected");
    const backup = await cluster.snapshotEtcd();
    // Enough to stay ahead of what the server writes when it starts.
    for (let n = 0; n < 60; n++)
      await collection(cluster, "/api/v1/namespaces/default/configmaps").create(`noise-${n}`);
    await maps.create("lost");
    await expect.poll(() => seen).toHaveLength(3);
    await cluster.restoreEtcd(backup);
    await expect.poll(() => seen).toContain("delete lost");
    await maps.create("next");
    await expect.poll(() => seen.slice(3)).toEqual(["delete lost", "add next"]);
  });
});
