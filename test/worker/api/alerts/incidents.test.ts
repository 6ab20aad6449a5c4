import { expect } from "vitest";
import { eventually, item } from "../../../support/handles.ts";
import { configMap, names, noise, pod, widget } from "../../../support/objects.ts";
import { startReceiver } from "../../../support/receiver.ts";
import { test } from "../../../support/scenario.ts";
import { apiClient } from "../../../support/worker.ts";

const ILL = 'object.?data.state.orValue("") == "ill"';
const state = (key: string, value: string, labels = {}, make = pod) =>
  make(key, { metadata: { labels }, data: { state: value } });
const causes = (events) => events.map(({ data }) => data.cause);

const alertFates = async (hook, name: string) =>
  (await hook.get(`/explain?subject=default/${name}`)).items
    .filter(({ alert }) => alert === "bad")
    .map(({ type, outcome, setting }) => `${type.split(".").at(-1)} ${setting ?? outcome}`);

/** The alert `bad` on the watch `main`, and a webhook that gets it. */
async function alerting({ worker, cluster }, settings: object = {}, webhook: object = {}) {
  const hook = await cluster.webhook({ watches: [], alerts: ["bad"], ...webhook });
  const alert = item(worker, `${cluster.path}/alerts/bad`);
  await alert.put({ watch: "main", when: ILL, ...settings });
  return { hook, alert };
}

/** The same with the pod `a`, of which the receiver has been told. */
async function firing(stage, settings: object = {}, webhook: object = {}) {
  stage.k8s.apply(state("a", "ill", { team: "shop" }));
  const watch = await stage.cluster.watch();
  const { hook, alert } = await alerting(stage, settings, webhook);
  await hook.receives("firing a");
  await hook.reaches({ pending: 0 });
  return { watch, hook, alert };
}

test("resolves for those who got the firing, whatever their filters say by then", async ({ worker, cluster, k8s }) => {
  const { hook } = await firing({ worker, cluster, k8s }, {}, { filter: 'object.metadata.labels.team == "shop"' });
  const other = await cluster.webhook(
    { watches: [], alerts: ["*"], filter: 'object.metadata.labels.team == "bank"' },
    "other",
  );
  k8s.apply(state("a", "well", { team: "bank" }));
  await hook.receives("firing a", "resolved a");
  await other.reaches({ pending: 0, delivered: 0 });
  await hook.reaches({ pending: 0 });
  expect([await alertFates(hook, "a"), await alertFates(other, "a")]).toEqual([
    ["firing delivered", "resolved delivered"],
    ["firing alerts", "resolved alerts"],
  ]);
});

test("explains an alert's events for each object of its group", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const { hook, alert } = await alerting({ worker, cluster }, { when: "false", groupBy: '"all"' }, { paused: true });
  const filtered = await cluster.webhook({ alerts: ["*"], filter: "false" }, "filtered");
  for (const name of ["a", "b"]) k8s.apply(state(name, "ill"));
  await item(worker, `${cluster.path}/watches/main`).reaches({ objects: 2 });
  await alert.patch({ when: ILL });
  await alert.reaches({ firing: 1 });
  await filtered.reaches({ pending: 0 });
  for (const name of ["a", "b"]) {
    expect(await alertFates(hook, name)).toEqual(["firing waiting"]);
    expect(await alertFates(filtered, name)).toEqual(["firing filter"]);
  }
  expect(await alertFates(hook, "c")).toEqual([]);
});

test("counts the alerts and webhooks that have lost their watch", async ({ worker, cluster }) => {
  const watch = await cluster.watch();
  await alerting({ worker, cluster }, {}, { watches: ["main"] });
  await cluster.reaches({ failingAlerts: 0, failingWebhooks: 0 });
  await watch.delete();
  await cluster.reaches({ failingAlerts: 1, failingWebhooks: 1 });
});

test("keeps an alert from a team whose filter fails on it, and shows that no webhook took it", async ({
  worker,
  cluster,
  k8s,
}) => {
  const { hook, alert } = await firing(
    { worker, cluster, k8s },
    {},
    { filter: 'object.metadata.labels.team == "shop"' },
  );
  k8s.apply(state("unlabelled", "ill"));
  await hook.reaches({ pending: 0, filterErrors: 1 });
  expect([hook.receiver.summary(), await alert.status()]).toMatchObject([
    ["firing default/a"],
    { firing: 2, unsent: 1 },
  ]);
  const takers = (await alert.get("/instances")).items.map(({ group, webhooks }) => [group, webhooks]);
  expect(Object.fromEntries(takers)).toEqual({ "default/a": ["hook"], "default/unlabelled": [] });
});

test("resolves an alert that the webhook no longer names", async ({ worker, cluster, k8s }) => {
  const { hook, alert } = await firing({ worker, cluster, k8s });
  await hook.patch({ alerts: ["renamed"] });
  await alert.delete();
  expect(causes(await hook.receives("firing a", "resolved a"))).toEqual([undefined, "deleted"]);
});

test("withdraws what is open when its webhook is deleted, paused or not", async ({ worker, cluster, k8s }) => {
  const { hook } = await firing({ worker, cluster, k8s });
  await hook.patch({ paused: true });
  await hook.delete();
  const [opened, closed] = await hook.receives("firing a", "resolved a");
  expect(closed.data).toMatchObject({ cause: "withdrawn", instance: opened.data.instance });
  expect([closed.data.object.data, await cluster.events("alert=*")]).toMatchObject([undefined, [{ id: opened.id }]]);
});

test("withdraws what is open when the cluster is deleted, though the receiver is down", async ({
  worker,
  cluster,
  k8s,
}) => {
  const { hook } = await firing({ worker, cluster, k8s });
  const mend = hook.rejects("a", 503);
  await cluster.delete();
  const listed = (await worker.api("GET", "/v1/clusters")).body.items.map(({ name }) => name);
  expect([(await cluster.request("GET")).status, listed.includes(cluster.name)]).toEqual([404, false]);
  expect((await cluster.request("PUT", "", { server: cluster.server })).status).toBe(201);
  expect(await cluster.status()).toMatchObject({ watches: 0, webhooks: 0 });
  mend();
  expect(causes(await hook.receives("firing a", "resolved a"))).toEqual([undefined, "withdrawn"]);
});

test("tells a new URL what is firing, and the old one when it ends", async ({ worker, cluster, k8s }) => {
  const { hook } = await firing({ worker, cluster, k8s });
  const moved = await startReceiver({ secret: hook.receiver.secret });
  await hook.patch({ url: moved.url });
  await eventually(() => expect(moved.summary()).toEqual(["firing default/a"]));
  expect(hook.receiver.events).toHaveLength(1);
  k8s.apply(state("a", "well"));
  const [, closed] = await hook.receives("firing a", "resolved a");
  await eventually(() => expect(moved.summary()).toEqual(["firing default/a", "resolved default/a"]));
  expect([closed.data.cause, closed.data.object.data, moved.events[1].data.object.data]).toEqual([
    "cleared",
    undefined,
    { state: "well" },
  ]);
  await moved.close();
});

test("tells a webhook that is made later what is firing, once", async ({ worker, cluster, k8s }) => {
  const { hook } = await firing({ worker, cluster, k8s });
  const late = await cluster.webhook({ watches: [], alerts: ["*"] }, "late");
  await late.patch({ concurrency: 2 });
  k8s.apply(state("a", "well"));
  const events = await late.receives("firing a", "resolved a");
  expect(events.map(({ data }) => data.instance)).toEqual(Array(2).fill(hook.receiver.events[0].data.instance));
});

test("goes on firing while its watch is replaced by one that is slow to list", async ({ worker, cluster, k8s }) => {
  const { watch, hook, alert } = await firing({ worker, cluster, k8s });
  k8s.fail({ resource: "pods" }, { type: "delay", ms: 1500 });
  await cluster.addWatch({ resource: "*" }, "all");
  await alert.patch({ watch: "all" });
  await watch.delete();
  await alert.reaches({ phase: "active", firing: 1 });
  expect(hook.receiver.summary()).toEqual(["firing default/a"]);
  k8s.apply(state("a", "well"));
  expect(causes(await hook.receives("firing a", "resolved a"))).toEqual([undefined, "cleared"]);
});

test("keeps an instance firing under a new groupBy, until its trouble is over", async ({ worker, cluster, k8s }) => {
  const { hook, alert } = await firing({ worker, cluster, k8s });
  await alert.patch({ groupBy: "object.metadata.labels.team" });
  await alert.reaches({ phase: "active" });
  k8s.apply(state("b", "ill", { team: "shop" }));
  const [, grouped] = await hook.receives("firing a", "firing b");
  expect(grouped.data).toMatchObject({ group: "shop", count: 1 });
  k8s.apply(state("a", "well", { team: "shop" }));
  await hook.receives("firing a", "firing b", "resolved a");
});

test("hides no new trouble in a group from before groupBy changed", async ({ worker, cluster, k8s }) => {
  const { hook, alert } = await firing({ worker, cluster, k8s }, { groupBy: "object.metadata.namespace" });
  await alert.patch({ groupBy: null });
  await alert.reaches({ phase: "active" });
  k8s.apply(state("b", "ill"));
  await hook.receives("firing a", "firing b");
});

test.for(["made again", "renamed"])(
  "leaves an incident open for a webhook that is %s, and closes it once",
  async (how, { worker, cluster, k8s }) => {
    const { hook } = await firing({ worker, cluster, k8s });
    const { url, secret } = hook.receiver;
    const next = item(worker, `${cluster.path}/webhooks/${how === "renamed" ? "next" : "hook"}`);
    hook.receiver.answer = ({ events }) => (events[0].data.cause === "withdrawn" ? 503 : 200);
    if (how === "made again") await hook.delete();
    await next.put({ url, secret, alerts: ["bad"] });
    await next.reaches({ pending: 0, delivered: 1 });
    if (how === "renamed") await hook.delete();
    hook.receiver.answer = undefined;
    k8s.apply(state("a", "well"));
    await next.reaches({ pending: 0, delivered: 2 });
    expect(causes(hook.receiver.events)).toEqual([undefined, undefined, "cleared"]);
  },
);

test("sends a resolved that is a dead letter again at a resync, in its place", async ({ worker, cluster, k8s }) => {
  const { hook } = await firing({ worker, cluster, k8s }, {}, { retrySeconds: [] });
  const mend = hook.rejects("a");
  k8s.apply(state("a", "well"));
  await hook.reaches({ deadLetters: 1 });
  mend();
  await hook.post("/resync");
  await hook.receives("firing a", "resolved a");
  await hook.reaches({ deadLetters: 0, lastError: null });
});

test("does not call it mended when its objects are no longer watched", async ({ worker, cluster, k8s }) => {
  const { watch, hook } = await firing({ worker, cluster, k8s });
  await watch.patch({ namespaces: ["other"] });
  expect(causes(await hook.receives("firing a", "resolved a"))).toEqual([undefined, "unwatched"]);
});

test("resolves the alerts of a kind that is uninstalled", async ({ worker, cluster, k8s }) => {
  k8s.install({ kind: "Widget" });
  k8s.apply(state("a", "ill", {}, widget));
  await cluster.watch({ resource: "widgets.example.com" });
  const { hook } = await alerting({ worker, cluster }, { resolveSeconds: 2 });
  await hook.receives("firing a");
  k8s.uninstall("widgets.example.com");
  await hook.receives("firing a", "resolved a");
});

test("loses no resolved and no alert that still fires to the history budget", async ({ worker, cluster, k8s }) => {
  await cluster.patch({ historyBytes: 5000 });
  const busy = await cluster.watch({ resource: "configmaps" }, "busy");
  const { hook, alert } = await firing({ worker, cluster, k8s });
  await hook.patch({ paused: true });
  for (const object of [state("a", "well"), state("b", "ill")]) k8s.apply(object);
  await eventually(async () =>
    expect((await alert.get("/instances")).items).toMatchObject([{ group: "default/b", state: "firing" }]),
  );
  for (const name of names(40)) await busy.caches(k8s.apply(configMap("map", { data: { text: noise(name, 1000) } })));
  await hook.reaches({ lastError: { reason: "Overflow" } });
  await hook.patch({ paused: false });
  await hook.receives("firing a", "resolved a", "firing b");
  await hook.reaches({ pending: 0, lastError: null });
  expect((await hook.request("POST", "/resync")).status).toBe(202);
});

test("does not wait for a bookmark after a reconnect, while other namespaces are busy", async ({
  worker,
  cluster,
  k8s,
}) => {
  k8s.configure({ bookmarks: false });
  for (const name of ["shop", "busy"]) k8s.create({ kind: "Namespace", metadata: { name, labels: { team: name } } });
  const watch = await cluster.watch({ namespaceSelector: "team=shop" });
  const { hook } = await alerting({ worker, cluster });
  k8s.down();
  await watch.reaches({ phase: "retrying" });
  k8s.apply(state("shop/a", "ill"));
  const churn = () => k8s.apply(state("busy/b", `${Math.random()}`));
  const timer = setInterval(churn, 100);
  churn();
  k8s.up();
  await hook.receives("firing shop/a").finally(() => clearInterval(timer));
});

test("shows a token for one watch no alert that speaks of another", async ({ worker, cluster, k8s }) => {
  for (const object of [state("a", "ill"), state("private", "ill", {}, configMap), state("solo/b", "ill")])
    k8s.apply(object);
  await cluster.watch({ resource: "*" }, "main");
  await cluster.watch({}, "pods");
  const { alert } = await alerting({ worker, cluster }, { groupBy: "object.metadata.namespace", forSeconds: 0.5 });
  await alert.reaches({ firing: 2 });
  const reader = async (watch: string) => {
    const { token } = (
      await worker.api("PUT", `/v1/tokens/${cluster.name}-${watch.replace(".", "-")}`, { watches: [watch] })
    ).body;
    return async (tail: string) => (await apiClient(worker.url, token)("GET", cluster.path + tail)).body.items;
  };
  const groupsFor = async (watch: string) =>
    (await (await reader(watch))("/events?alert=*")).map(({ data }) => data.group).sort();
  expect([await groupsFor("main.pods"), await groupsFor("main.configmaps"), await groupsFor("main")]).toEqual([
    ["solo"],
    [],
    ["default", "solo"],
  ]);

  await alert.patch({ watch: "pods" });
  await alert.reaches({ phase: "active", firing: 2 });
  expect(await (await reader("pods"))("/alerts/bad/instances")).toEqual([]);
});
