import { expect } from "vitest";
import { commandFor } from "../../../cli/run.ts";
import { eventually } from "../../../support/handles.ts";
import { configMap, pod } from "../../../support/objects.ts";
import { test, testAlone } from "../../../support/scenario.ts";
import { apiClient } from "../../../support/worker.ts";
import { named, stage } from "./stage.ts";

const textOf = async ({ receiver }, n = 0) =>
  eventually(() => JSON.parse(receiver.requests[n].body).text.replaceAll("\u200b", ""));

test("lists a change to what a workload mounts, and says what was not recorded or seen", async ({
  worker,
  cluster,
  k8s,
}) => {
  const { why, editConfig, crash } = await stage({ worker, cluster, k8s });
  expect((await why()).items).toEqual([]);
  k8s.create(configMap("pay/other"));
  const edit = await editConfig();
  await crash();
  const answer = await why();
  expect(answer.items).toEqual([
    {
      object: { apiVersion: "v1", kind: "ConfigMap", namespace: "pay", name: "api-config" },
      relation: "it mounts",
      watch: "all.configmaps",
      type: "updated",
      time: edit.time,
      sequence: edit.sequence,
      before: String(edit.sequence - 1),
      changes: [{ path: 'data["app.conf"] line 3', from: "host=db", to: "host=broken" }],
    },
  ]);
  expect(answer.unrecorded).toContainEqual({ apiVersion: "v1", kind: "Secret", namespace: "pay", name: "db" });
  expect(answer.unwatched).toContain("NetworkPolicy");
  expect(answer.gaps).toContainEqual(expect.objectContaining({ watch: "all.configmaps", from: answer.since }));
  expect((await why(`since=${Number(edit.sequence) + 1}`)).items).toEqual([]);

  const { stdout } = await commandFor(worker)(["why", "deploy", "api", "-n", "pay", "-c", cluster.name]);
  expect(stdout).toMatch(
    /^pay\/api is 0\/1 ready. Changed since .*\n1\. .* ConfigMap pay\/api-config, which it mounts\n +data.*host=db → host=broken\n/,
  );
  expect(stdout).toMatch(/Not recorded, so not ruled out: Secret pay\/db/);
});

test("takes relations as they were at the moment, and ranks what was undone last", async ({ worker, cluster, k8s }) => {
  const { why, change, editConfig } = await stage({ worker, cluster, k8s });
  const scaled = await change("deployments.apps", "pay/api", { spec: { replicas: 0 } });
  const edit = await editConfig();
  await editConfig("db");
  expect((await why()).items.map((item) => [named(item), item.undone])).toEqual([
    ["Deployment api", undefined],
    ["ConfigMap api-config", true],
    ["ConfigMap api-config", true],
  ]);
  k8s.delete("pods", "pay/api-5c-x");
  await change("deployments.apps", "pay/api", { spec: { template: { spec: { volumes: null } } } });
  await eventually(async () => expect((await why()).items.map(named)).toEqual(["Deployment api", "Deployment api"]));
  expect((await why(`until=${edit.sequence}`)).items.map(({ sequence }) => sequence)).toEqual([
    edit.sequence,
    scaled.sequence,
  ]);
});

test("gives related objects in both directions, now and at a moment", async ({ worker, cluster, k8s }) => {
  const { editConfig } = await stage({ worker, cluster, k8s });
  const related = async (query: string) =>
    (await cluster.get(`/related?${query}`)).items.map((item) => `${named(item)}: ${item.relation}`);
  expect(await related("resource=pods&subject=pay/api-5c-x")).toEqual([
    "ReplicaSet api-5c: owns it",
    "Deployment api: owns it",
    "ConfigMap api-config: it mounts",
    "Secret db: it mounts",
    "ServiceAccount default: it runs as",
    "Node node-1: it runs on",
    "Namespace pay: it is in",
  ]);
  expect(await related("resource=cm&subject=pay/api-config")).toContain("Deployment api: mounts it");
  const { sequence } = await editConfig();
  k8s.delete("pods", "pay/api-5c-x");
  await eventually(async () => expect(await related("resource=nodes&subject=node-1")).toEqual([]));
  expect(await related(`resource=nodes&subject=node-1&at=${sequence}`)).toEqual(["Pod api-5c-x: runs on it"]);
});

test("names the cause of a wrong question", async ({ worker, cluster, k8s }) => {
  await stage({ worker, cluster, k8s });
  const refusal = async (query: string) => (await cluster.request("GET", `/why?${query}`)).body.detail;
  expect(await refusal("subject=a")).toBe("resource: is required, such as deployments");
  expect(await refusal("resource=pods&subject=a")).toBe("subject: must be namespace/name");
  expect(await refusal("resource=pods&subject=pay/a")).toContain('no Pod "pay/a" is recorded');
  expect(await refusal("resource=nope&subject=pay/a")).toContain('there is no watch "nope"');
});

test("reads objects of any shape, and owners that form a ring", async ({ worker, cluster, k8s }) => {
  const { change } = await stage({ worker, cluster, k8s });
  const spec = { volumes: [null, 3, { configMap: { name: { a: 1 } } }], containers: "none", nodeSelector: 1 };
  const { uid } = k8s.create(pod("pay/odd", { spec, status: { conditions: [null] } })).metadata;
  await change("pods", "pay/odd", {
    metadata: { ownerReferences: [{ apiVersion: "v1", kind: "Pod", name: "odd", uid, controller: true }] },
  });
  for (const route of ["why", "related"]) await cluster.get(`/${route}?resource=pods&subject=pay/odd`);
});

test("puts in a firing alert what changed before its condition held, and no value in its message", async ({
  worker,
  cluster,
  k8s,
}) => {
  const { editConfig, change, crash, alert } = await stage({ worker, cluster, k8s });
  const hook = await cluster.webhook({ watches: [], alerts: ["*"] });
  const [safe, masked] = await Promise.all(
    [false, true].map((showValues) =>
      cluster.webhook({ watches: [], alerts: ["*"], format: "slack", showValues }, `chat-${showValues}`),
    ),
  );
  await alert({ forSeconds: 1 });
  const edit = await editConfig("broken\npassword=hunter3hunter3");
  await crash();
  await change("deployments.apps", "pay/api", { spec: { replicas: 2 } });
  const [firing] = await hook.receives("firing pay/api-5c-x");
  expect(firing.data.causes).toMatchObject([{ sequence: edit.sequence, relation: "it mounts" }]);
  expect(await textOf(safe)).toMatch(
    /\nChanged before, at .* UTC: ConfigMap pay\/api-config, which it mounts\ndata\["app.conf"\] line.* changed$/,
  );
  expect(await textOf(masked)).toContain("host=broken");
  expect(await textOf(masked)).not.toContain("hunter");

  await change("pods", "pay/api-5c-x", { status: { phase: "Running" } });
  const [, resolved] = await hook.receives("firing pay/api-5c-x", "resolved pay/api-5c-x");
  expect(resolved.data).not.toHaveProperty("causes");
  const history = async (...more: string[]) =>
    (await commandFor(worker)(["history", "-c", cluster.name, "--causes", "--alerts", ...more])).stdout;
  expect(
    (await history())
      .split("\n")
      .filter((line) => /^\d/.test(line))
      .map((line) => line.split("  ").slice(1, 4).join(" ")),
  ).toEqual([
    "all.configmaps pay/api-config updated",
    "all.deployments.apps pay/api updated",
    "alert crash Deployment pay/api firing",
    "alert crash Deployment pay/api resolved",
  ]);
  const markdown = await history("-o", "markdown");
  expect(markdown).toMatch(/\n- \*\*.*\*\* `all.configmaps` `pay\/api-config` updated\n {2}- `data/);
  expect(markdown).not.toContain("hunter");
});

test("says so when nothing changed, and names a node's workloads", async ({ worker, cluster, k8s }) => {
  const { change, crash, alert } = await stage({ worker, cluster, k8s });
  const chat = await cluster.webhook({ watches: [], alerts: ["*"], format: "slack", ratePerSecond: 100 });
  await alert();
  await crash();
  expect(await textOf(chat)).toMatch(
    /\nNo related change is recorded in the hour before\nNot recorded, so not ruled out: Secret pay\/db.*\nNot seen: /,
  );
  await change("pods", "pay/api-5c-x", { status: { phase: "Running" } });
  await textOf(chat, 1);
  await alert({ watch: "nodes" });
  await change("nodes", "node-1", { status: { phase: "Failed" } });
  expect(await textOf(chat, 2)).toContain("\nOn it: Deployment pay/api\n");
});

test.for([{ namespaces: ["pay"] }, { watches: ["all.pods", "all.configmaps"] }])(
  "gives a token for %j no cause from outside",
  async (scope, { worker, cluster, k8s }) => {
    const { editConfig, change, crash, alert, tokenFor } = await stage({ worker, cluster, k8s });
    await alert();
    await change("nodes", "node-1", { spec: { taints: [{ key: "outside", effect: "NoSchedule" }] } });
    await editConfig();
    await crash();
    const api = apiClient(worker.url, await tokenFor(scope));
    const [whole] = await eventually(async () => [(await cluster.events("alert=*"))[0].data]);
    expect(whole.causes.map(named)).toEqual(["ConfigMap api-config", "Node node-1"]);
    const { body: events } = await api("GET", `${cluster.path}/events?alert=*`);
    const { body: why } = await api("GET", `${cluster.path}/why?resource=pods&subject=pay/api-5c-x`);
    expect([events.items[0].data.causes, why.items].map((items) => items.map(named))).toEqual(
      Array(2).fill(["ConfigMap api-config"]),
    );
    const { body: related } = await api("GET", `${cluster.path}/related?resource=pods&subject=pay/api-5c-x`);
    expect(JSON.stringify([events.items[0].data.gaps, why, related])).not.toMatch(/node/i);
    expect((await api("GET", `${cluster.path}/why?resource=nodes&subject=node-1`)).status).toBe(403);
  },
);

testAlone(
  "finds a cause that was made while Watchpost was down, and read after the trouble",
  async ({ worker, cluster, k8s }) => {
    const { alert } = await stage({ worker, cluster, k8s });
    const hook = await cluster.webhook({ watches: [], alerts: ["*"] });
    await alert();
    await worker.stop();
    k8s.patch("configmaps", "pay/api-config", { data: { late: "yes" } });
    k8s.patch("pods", "pay/api-5c-x", { status: { phase: "Failed" } });
    k8s.fail({ resource: "configmaps", verb: "watch" }, { type: "delay", ms: 1000 });
    await worker.restart();
    const [firing] = await hook.receives("firing pay/api-5c-x");
    expect(firing.data.causes).toMatchObject([{ object: { name: "api-config" }, happenedAfter: expect.any(String) }]);
  },
);

testAlone("merges every cluster's history", async ({ worker, cluster, k8s }) => {
  const { editConfig } = await stage({ worker, cluster, k8s });
  await worker.api("PUT", "/v1/clusters/second", { server: cluster.server, token: k8s.connection.token });
  await worker.api("PUT", "/v1/clusters/second/watches/cm", { resource: "cm" });
  await eventually(async () => expect((await worker.api("GET", "/v1/clusters/second")).body.status.phase).toBe("live"));
  for (const host of ["a", "b"]) await editConfig(host);
  await eventually(async () => {
    const { stdout } = await commandFor(worker)(["history", "cm", "--all-clusters"]);
    expect([...stdout.matchAll(/→ host=(\w)/g)].map(([, host]) => host)).toEqual(["a", "a", "b", "b"]);
    expect(stdout).toMatch(/ second {2}cm {2}pay\/api-config/);
  });
  await worker.api("DELETE", "/v1/clusters/second");
});
