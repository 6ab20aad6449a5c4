import { expect } from "vitest";
import { commandFor } from "../../../cli/run.ts";
import { eventually, item, now } from "../../../support/handles.ts";
import { configMap, deployment, names, pod, secret, widget } from "../../../support/objects.ts";
import { addCluster, test } from "../../../support/scenario.ts";

const namespace = (name: string) => ({ kind: "Namespace", metadata: { name, finalizers: ["example.com/a"] } });
const named = ({ object }) => `${object.kind} ${object.name}`;

test("never prints a redacted or dropped value as if it were real", async ({ worker, cluster, k8s }) => {
  k8s.create(secret("shop/db", { data: { password: btoa("hunter2hunter2") } }));
  for (const name of ["live", "gone"]) k8s.create(configMap(`shop/${name}`, { data: { host: "db", key: "k" } }));
  k8s.create(deployment("shop/web", { spec: { replicas: 1 } }));
  k8s.create(pod("shop/done", { status: { phase: "Succeeded" } }));
  await cluster.watch({ resource: "secrets" }, "secrets");
  await cluster.watch({ resource: "configmaps", drop: ["/data/key"] }, "maps");
  await cluster.watch({ resource: "deployments", metadataOnly: true }, "workloads");
  await cluster.watch({ resource: "pods" }, "pods");
  const at = await now();
  k8s.delete("configmaps", "shop/gone");
  await cluster.records("deleted shop/gone");
  k8s.delete("pods", "shop/done");
  await cluster.records("deleted shop/gone", "deleted shop/done");

  const { code, stdout, stderr } = await commandFor(worker)([
    "manifests",
    "-c",
    cluster.name,
    "-n",
    "shop",
    "--at",
    at,
  ]);
  expect(code).toBe(0);

  expect(stdout).not.toMatch(/[\da-f]{32}/);
  expect(stdout.split("\n").filter((line) => /^ {2}name:/.test(line))).toEqual(["  name: gone"]);
  expect(stderr.split("\n").slice(1, -1)).toEqual([
    "warning: ConfigMap shop/gone: The watch drops /data/key. If it had that, it is missing here.",
    "warning: ConfigMap shop/live is left out. The watch drops /data/key, which kubectl apply could remove from the live object.",
    "warning: Secret shop/db is left out. These values are redacted: password. Fill them in.",
    "warning: Deployment shop/web is left out. Only its metadata is recorded.",
    "warning: Pod shop/done is left out. It has finished, and would run again.",
    "warning: not recorded, so not brought back: Namespace shop.",
  ]);
  const alone = await commandFor(worker)(["manifests", "-c", cluster.name, "secret", "shop/db"]);
  expect([alone.code, alone.stderr]).toEqual([1, expect.stringContaining("nothing to apply")]);
});

test("finds the moment before the last deletion began", async ({ cluster, k8s }) => {
  const watch = await cluster.watch({ resource: "configmaps" });
  const ask = (query = "") =>
    cluster.request("GET", `/manifests?resource=cm&subject=default/a&beforeDeletion=true${query}`);
  for (const version of ["1", "2"]) {
    k8s.create(configMap("a", { data: { version }, metadata: { finalizers: ["example.com/a"] } }));
    k8s.delete("configmaps", "default/a");
    k8s.patch("configmaps", "default/a", { data: { version: "changed while it was being deleted" } });
    k8s.patch("configmaps", "default/a", { metadata: { finalizers: null } });
  }
  await watch.caches(k8s.create(configMap("a", { data: { version: "3", added: "1" } })));
  expect((await ask()).body.items).toMatchObject([
    { manifest: { data: { version: "2" } }, present: { data: { version: "3", added: "1" } } },
  ]);
  for (const [query, message] of [
    ["resource=cm&subject=default/b&beforeDeletion=true", 'no deletion of "default/b" is recorded'],
    ["resource=cm&subject=default/b", 'no "default/b" is recorded at that moment'],
    ["resource=cm&subject=a", "Give its namespace too"],
    ["namespace=default&beforeDeletion=true", "needs a watch of namespaces"],
    ["subject=default/a", "resource: is required"],
    ["resource=widgets", "widgets"],
  ]) {
    expect((await cluster.request("GET", `/manifests?${query}`)).body.detail).toContain(message);
  }
});

test("gives a token its own deleted namespace, in order over many pages", async ({ worker, cluster, k8s }) => {
  for (const name of ["shop", "bank"]) k8s.create(namespace(name));
  k8s.create(configMap("bank/other"));
  k8s.create(deployment("shop/web"));
  for (const name of names(600)) k8s.create(configMap(`shop/${name}`));
  await cluster.watch({ resource: "*" }, "all");
  k8s.delete("namespaces", "shop");
  await cluster.records("updated shop");
  k8s.delete("deployments", "shop/web");
  await cluster.records("updated shop", "deleted shop/web");
  const { token } = await item(worker, `/v1/tokens/${cluster.name}`).put({ namespaces: ["shop"] });
  const readAll = async (bearer: string, query: string) => {
    const found = [];
    for (let next = ""; next !== undefined; ) {
      const path = `/manifests?${query}&limit=250&continue=${next}`;
      const { body } = await cluster.request("GET", path, undefined, { authorization: `Bearer ${bearer}` });
      found.push(...(body.items?.map(named) ?? [body.code]));
      next = body.metadata?.continue;
    }
    return found;
  };
  const content = [...names(600).map((name) => `ConfigMap ${name}`), "Deployment web"];
  expect(await readAll(worker.token, "namespace=shop&beforeDeletion=true")).toEqual(["Namespace shop", ...content]);
  await eventually(async () => expect(await readAll(token, "namespace=shop&beforeDeletion=true")).toEqual(content));
  expect(await readAll(token, "resource=cm")).toEqual(content.slice(0, -1));
  for (const query of [
    "namespace=bank&beforeDeletion=true",
    "resource=cm&subject=bank/other",
    "resource=ns&subject=shop",
  ]) {
    expect(await readAll(token, query)).toEqual(["Forbidden"]);
  }
});

test.for([[["example.com/a"]], [[]]])(
  "brings back all of a namespace that was deleted in an outage, with the finalizers %j",
  async ([finalizers], { cluster, k8s }) => {
    k8s.create({ kind: "Namespace", metadata: { name: "shop", finalizers } });
    k8s.create(configMap("shop/a", { data: { v: "1" } }));
    const maps = await cluster.watch({ resource: "configmaps" });
    const spaces = await cluster.watch({ resource: "namespaces" }, "spaces");
    await maps.caches(k8s.patch("configmaps", "shop/a", { data: { v: "2" } }));
    k8s.down();
    await Promise.all([maps, spaces].map((watch) => watch.reaches({ phase: "retrying" })));
    k8s.delete("namespaces", "shop");
    k8s.delete("configmaps", "shop/a");
    k8s.compact();
    k8s.up();
    // New settings connect at once, so the ConfigMap mostly goes from the log before its namespace does.
    await maps.patch({ relistSeconds: 999 });
    await eventually(async () => expect(await cluster.events()).toHaveLength(3));
    const { items, gaps } = await cluster.get("/manifests?namespace=shop&beforeDeletion=true");
    expect(items.map(({ object, manifest }) => manifest.data ?? object.kind)).toEqual(["Namespace", { v: "2" }]);
    expect(gaps).not.toEqual([]);
  },
);

test("takes nothing for deleted or recorded that a watch merely does not hold", async ({ cluster, k8s }) => {
  k8s.create(configMap("shop/a", { metadata: { labels: { on: "1" } }, data: { key: "k", big: "x".repeat(300_000) } }));
  k8s.create(pod("shop/p", { spec: { volumes: [{ name: "v", secret: { secretName: "db" } }] } }));
  await cluster.watch({ resource: "configmaps", labelSelector: "on", drop: ["/data/key"] });
  await cluster.watch({ resource: "secrets", namespaces: ["bank"] }, "secrets");
  await cluster.watch({ resource: "pods" }, "pods");
  const at = await now();
  k8s.patch("configmaps", "shop/a", { metadata: { labels: null } });
  await cluster.records("deleted shop/a");
  k8s.patch("pods", "shop/p", { status: { phase: "Succeeded" } });
  k8s.delete("pods", "shop/p");
  await cluster.records("deleted shop/a", "updated shop/p", "deleted shop/p");
  const { items, unrecorded } = await cluster.get(`/manifests?namespace=shop&at=${at}`);
  expect(items).toMatchObject([
    {
      unfit: expect.stringContaining("could remove from the live object"),
      notes: [expect.stringContaining("too large")],
    },
    { unfit: expect.stringContaining("would run again") },
  ]);
  expect(unrecorded.map(({ kind }) => kind)).toEqual(["Namespace", "Secret"]);
});

test("finds an object by the name of a resource whose CRD has been removed", async ({ cluster, k8s }) => {
  k8s.install({ kind: "Widget" });
  k8s.create(widget("shop/w", { spec: { size: 1 } }));
  const all = await cluster.watch({ resource: "*.example.com" }, "all");
  const at = await now();
  k8s.uninstall("widgets.example.com");
  await all.reaches({ members: [] });
  for (const moment of [`at=${at}`, "beforeDeletion=true"]) {
    const { items } = await cluster.get(`/manifests?resource=widgets&subject=shop/w&${moment}`);
    expect(items).toMatchObject([{ manifest: { spec: { size: 1 } } }]);
  }
});

test("compares two clusters, less what always differs", async ({ worker, cluster }) => {
  const other = await addCluster(worker);
  for (const [n, { k8s, watch }] of [cluster, other].entries()) {
    const template = {
      metadata: n
        ? { annotations: { "kubectl.kubernetes.io/restartedAt": "now" }, labels: { a: "b" } }
        : { labels: { a: "b" } },
    };
    k8s.install({ kind: "Service", group: "" });
    k8s.create(namespace("shop"));
    k8s.create(deployment("shop/web", { spec: { replicas: n + 1, template }, status: { replicas: n } }));
    k8s.create({ kind: "Service", metadata: { namespace: "shop", name: "web" }, spec: { clusterIP: `10.0.0.${n}` } });
    k8s.create(configMap(`shop/only-${n}`));
    k8s.create(configMap("shop/kube-root-ca.crt", { data: { "ca.crt": `${n}` } }));
    k8s.create(secret("shop/db", { data: { password: btoa("hunter2hunter2") } }));
    k8s.create(pod(`shop/bare-${n}`));
    await watch({ resource: "*", include: ["secrets"], exclude: n ? ["pods"] : [] }, "all");
  }
  const [a, b] = [cluster.name, other.name];
  const { stdout, stderr } = await commandFor(worker)(["diff", "-n", "shop", "--clusters", `${a},${b}`]);
  expect(stdout.split("\n")).toEqual([
    `ConfigMap shop/only-0  only in ${a}`,
    `ConfigMap shop/only-1  only in ${b}`,
    `Deployment shop/web  differs (${a} → ${b})`,
    "    spec.replicas: 1 → 2",
    "",
  ]);
  expect(stderr).toContain(`in cluster ${b}: these are not recorded, and so not compared: pods.`);
  expect(stderr).toContain("only what is recorded of secrets is compared");
  await other.close();
});
