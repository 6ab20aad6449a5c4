import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { runProgram } from "../../../scripts/cluster/programs.ts";
import { collection, configMapsIn, useClusterAndWorker } from "../../real/stage.ts";
import { widgetsOf } from "../../real/widgets.ts";
import { describeReal } from "../../support/real-cluster.ts";
import { temporaryFolder } from "../../support/worker.ts";

const BASE = "/v1/clusters/prod";
const COMPARED = [
  "get configmaps -n shop -o json",
  "get cm -n shop --chunk-size=2 -o json",
  "get cm -n shop --chunk-size=0 -o yaml",
  "get cm -n shop -l tier!=0,tier -o name",
  "get cm -n shop --field-selector metadata.name!=map-1 -o name",
  "get cm map-3 -n shop -o json",
  "get cm -n empty -o json",
  "get cm absent -n shop --ignore-not-found",
  "get wd -A -o json",
  "get namespace shop -o json",
  "get secrets -n shop -l app=web -o name",
];

describeReal("kubectl on the cache while the cluster is down", () => {
  const shared = useClusterAndWorker();
  const fromCluster = new Map();
  let home: string;

  function kubectl(command, { token = shared.worker.token, cluster = "prod" } = {}) {
    const server = `${shared.worker.url.replace("//", `//kubectl:${token}@`)}/v1/clusters/${cluster}/kube`;
    return runProgram("kubectl", ["--kubeconfig=/dev/null", `--server=${server}`, ...command.split(" ")], home);
  }

  beforeAll(async () => {
    const { cluster, worker } = shared;
    home = await temporaryFolder();
    const maps = await configMapsIn(cluster, "shop");
    for (const n of [0, 1, 2, 3, 4])
      await maps.create(`map-${n}`, { data: { n: `${n}` } }, { labels: { tier: `${n % 2}` } });
    const secrets = collection(cluster, "/api/v1/namespaces/shop/secrets");
    for (const app of ["web", "db"]) await secrets.create(app, {}, { labels: { app } });
    const widgets = widgetsOf(cluster, "example.com");
    await widgets.install();
    await widgets.create("door", { spec: { colour: "red" } });
    const containers = [{ name: "web", image: "web" }];
    await collection(cluster, "/api/v1/namespaces/shop/serviceaccounts").create("web");
    await collection(cluster, "/api/v1/namespaces/shop/pods").create("web", {
      spec: { containers, serviceAccountName: "web" },
    });
    await collection(cluster, "/api/v1/namespaces/shop/services").create("web", { spec: { ports: [{ port: 80 }] } });

    const watches = {
      [`${BASE}/watches/maps`]: { resource: "configmaps" },
      [`${BASE}/watches/namespaces`]: { resource: "namespaces" },
      [`${BASE}/watches/web`]: { resource: "secrets", namespaces: ["shop"], labelSelector: "app=web" },
      [`${BASE}/watches/widgets`]: { resource: "widgets" },
      "/v1/clusters/no-core/watches/widgets": { resource: "widgets" },
      "/v1/clusters/no-events/watches/pods": { resource: "pods" },
      "/v1/clusters/no-events/watches/services": { resource: "services" },
    };
    for (const path of [BASE, "/v1/clusters/no-core", "/v1/clusters/no-events"]) {
      await worker.api("PUT", path, { server: cluster.server, token: cluster.adminToken });
    }
    for (const [path, settings] of Object.entries(watches)) await worker.api("PUT", path, settings);
    for (const command of COMPARED) fromCluster.set(command, await cluster.kubectl(...command.split(" ")));
    const untilAll = async (phase) => {
      const phases = () =>
        Promise.all(Object.keys(watches).map(async (path) => (await worker.api("GET", path)).body.status.phase));
      await vi.waitUntil(async () => (await phases()).every((found) => found === phase), { timeout: 90_000 });
    };
    await untilAll("live");
    await cluster.stopApiServer();
    await worker.restart();
    await untilAll("retrying");
  });

  it.each(COMPARED)("prints what the cluster did for: %s", async (command) => {
    expect(await kubectl(command)).toBe(fromCluster.get(command));
  });

  it("discovers the watched resources and no others", async () => {
    const names = (await kubectl("api-resources --verbs=list -o name")).trim().split("\n");
    expect(names.toSorted()).toEqual(["configmaps", "namespaces", "secrets", "widgets.example.com"]);
    expect(await kubectl("api-resources -o name", { cluster: "no-core" })).toBe("widgets.example.com\n");
    expect(await kubectl("version")).toContain("Server Version: v0.0.0-watchpost");
  });

  it("prints a table, and warns that it may be old", async () => {
    expect(await kubectl("get widgets -A")).toMatch(/^NAMESPACE +NAME +AGE\ndefault +door +\w+\n$/);
    await expect(kubectl("get widgets --warnings-as-errors")).rejects.toThrow(
      /Warning: .*last heard from the cluster at 2/,
    );
  });

  it.each([
    ["pod", "events"],
    ["service", "endpointslices"],
  ])("warns that the description of a %s lacks its %s, which are not watched", async (kind, missing) => {
    const described = kubectl(`describe ${kind} web -n shop --warnings-as-errors`, { cluster: "no-events" });
    await expect(described).rejects.toMatchObject({
      stdout: expect.stringMatching(/^Name: +web/),
      stderr: expect.stringContaining(`Warning: no watch follows "${missing}"`),
    });
  });

  it("says what may be done", async () => {
    expect(await kubectl("auth can-i watch secrets -n shop")).toBe("yes\n");
    for (const question of ["watch secrets -A", "delete secrets -n shop"]) {
      await expect(kubectl(`auth can-i ${question}`)).rejects.toMatchObject({ stdout: "no\n" });
    }
  });

  it("gets an object that a watch with a selector has", async () => {
    expect(await kubectl("get secret web -n shop -o name")).toBe("secret/web\n");
  });

  it.each([
    ["get cm absent -n shop", '(NotFound): configmaps "absent" not found'],
    [
      "get secrets -A -l app=web",
      '(Forbidden): no watch of secrets covers this request in full: "web" has only the namespaces shop',
    ],
    ["get secrets -n shop", "has only the objects with the labels app=web"],
    ["get secret db -n shop --ignore-not-found", "(Forbidden)"],
    ["get pods", 'doesn\'t have a resource type "pods"'],
    ["get cm map-0 -n shop --subresource=status", "serves only discovery, get, list and watch"],
    ["delete cm map-0 -n shop", "(MethodNotAllowed): Watchpost's cache is read-only"],
    ["label cm map-0 -n shop a=b", "read-only"],
    ["create configmap new", "read-only"],
  ])("explains its refusal of: %s", async (command, message) => {
    await expect(kubectl(command)).rejects.toThrow(message);
  });

  it("takes --token over HTTPS", async () => {
    const { cluster, worker } = shared;
    const { certFile, keyFile } = await cluster.clientCertificate("watchpost", "proxies");
    const proxy = createServer({ cert: await readFile(certFile), key: await readFile(keyFile) }, (socket) =>
      pipeline(socket, connect(Number(new URL(worker.url).port), "127.0.0.1"), socket, () => {}),
    );
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const server = `--server=https://127.0.0.1:${proxy.address().port}${BASE}/kube`;
    const flags = [
      "--kubeconfig=/dev/null",
      server,
      `--token=${worker.token}`,
      `--certificate-authority=${cluster.caFile}`,
    ];
    expect(await runProgram("kubectl", [...flags, "get", "widgets", "-o", "name"], home)).toBe(
      "widget.example.com/door\n",
    );
  });

  it("refuses a wrong token", async () => {
    await expect(kubectl("get cm", { token: "wrong" })).rejects.toThrow("You must be logged in");
  });
});
