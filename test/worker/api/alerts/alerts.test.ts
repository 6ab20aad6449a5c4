import { expect } from "vitest";
import { follow } from "../../../support/event-stream.ts";
import { ageOut, eventually, item } from "../../../support/handles.ts";
import { configMap, deployment, kubeEvent, names, pod, secret } from "../../../support/objects.ts";
import { test, testAlone } from "../../../support/scenario.ts";
import { apiClient } from "../../../support/worker.ts";

const FAILED = 'object.?status.phase.orValue("") == "Failed"';
const phase = (name: string, value: string, metadata = {}) => pod(name, { metadata, status: { phase: value } });
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});

/** An alert on the watch `main`, and a webhook that gets it. */
async function alerting({ worker, cluster }, settings: object = {}, webhook: object = {}) {
  const hook = await cluster.webhook({ watches: [], alerts: ["bad"], ...webhook });
  const alert = item(worker, `${cluster.path}/alerts/bad`);
  await alert.put({ watch: "main", when: FAILED, ...settings });
  return { hook, alert };
}

test("fires for an object that is already there, and resolves the same instance", async ({ worker, cluster, k8s }) => {
  k8s.apply(phase("old", "Failed"));
  k8s.apply(phase("fine", "Running"));
  await cluster.watch();
  const { hook, alert } = await alerting(
    { worker, cluster },
    { summary: "{{ owner.name }} is {{ object.status.phase }}" },
  );
  const [firing] = await hook.receives("firing old");
  const owner = { apiVersion: "v1", kind: "Pod", namespace: "default", name: "old" };
  expect(firing).toMatchObject({
    type: "dev.watchpost.alert.firing",
    source: `/clusters/${cluster.name}/alerts/bad`,
    data: {
      alert: "bad",
      group: "default/old",
      summary: "old is Failed",
      count: 1,
      subjects: ["default/old"],
      owner,
      events: [],
    },
  });
  const { instance, since } = firing.data;
  expect(await alert.status()).toMatchObject({ phase: "active", pending: 0, firing: 1 });
  expect((await alert.get("/instances")).items).toMatchObject([{ state: "firing", instance, since, count: 1 }]);
  expect((await worker.api("GET", "/metrics")).text).toContain(
    `watchpost_alert_firing{cluster="${cluster.name}",alert="bad"} 1`,
  );

  k8s.apply(phase("old", "Running"));
  const [, resolved] = await hook.receives("firing old", "resolved old");
  expect(resolved.data).toMatchObject({ instance, since, cause: "cleared", object: { status: { phase: "Running" } } });
});

test("gives alerts to readers only when they ask", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const { hook } = await alerting({ worker, cluster });
  const other = await cluster.webhook({}, "objects");
  const stream = await follow(`${worker.url}${cluster.path}/events?alert=*`);
  k8s.apply(phase("a", "Failed"));
  await hook.receives("firing a");
  const typesOf = async (query: string) => (await cluster.events(query)).map(({ type }) => type.split(".").at(-1));
  expect(await typesOf("")).toEqual(["added"]);
  expect(await typesOf("alert=bad")).toEqual(["firing"]);
  expect(await typesOf("alert=other")).toEqual([]);
  expect(await typesOf("alert=*&watch=main&subject=default/a")).toEqual(["added", "firing"]);
  expect(await typesOf("alert=*&last=1")).toEqual(["firing"]);
  await eventually(() => expect(stream.messages).toMatchObject([{ event: { type: "dev.watchpost.alert.firing" } }]));
  await other.receives("added a");
  stream.leave();
});

test("groups by the topmost owner, with its Events, and resolves with the last", async ({ worker, cluster, k8s }) => {
  k8s.install({ kind: "ReplicaSet", group: "apps" });
  const web = k8s.apply(deployment("web"));
  const set = k8s.apply({ kind: "ReplicaSet", metadata: { namespace: "default", name: "web-1", ...ownedBy(web) } });
  const pods = ["a", "b", "c"].map((name) => k8s.apply(phase(name, "Failed", ownedBy(set))));
  const involvedObject = { kind: "Pod", name: "a", uid: pods[0].metadata.uid };
  k8s.apply(kubeEvent("a.1", { involvedObject, type: "Warning", reason: "BackOff", message: "again", count: 4 }));
  k8s.apply(kubeEvent("a.2", { involvedObject: { ...involvedObject, uid: "an-earlier-one" }, reason: "Old" }));
  await Promise.all([cluster.watch(), cluster.watch({ resource: "events" }, "events")]);
  const { hook, alert } = await alerting({ worker, cluster }, { groupBy: "owner.name", forSeconds: 3600 });
  await alert.reaches({ pending: 1 });
  // The owner is learnt only after the pods were judged.
  await cluster.watch({ resource: "replicasets", metadataOnly: true }, "sets");
  await alert.patch({ forSeconds: 0 });
  const [{ data }] = await hook.receives("firing a");
  expect(data).toMatchObject({ group: "web", count: 3, owner: { kind: "Deployment", name: "web" } });
  expect(data.events).toMatchObject([{ reason: "BackOff", message: "again", count: 4 }]);

  k8s.delete(set);
  await eventually(async () => expect(await cluster.events("watch=sets")).toHaveLength(1));
  k8s.apply(phase("b", "Failed", { ...ownedBy(set), labels: { going: "yes" } }));
  k8s.delete(pods[0]);
  await eventually(async () =>
    expect((await alert.get("/instances")).items).toMatchObject([{ group: "web", count: 2 }]),
  );
  for (const each of pods.slice(1)) k8s.delete(each);
  await hook.receives("firing a", "resolved a");
});

test("keeps an instance through new settings, and resolves all when it is deleted", async ({
  worker,
  cluster,
  k8s,
}) => {
  for (const name of names(300)) k8s.apply(phase(name, "Failed"));
  await cluster.watch();
  const { hook, alert } = await alerting({ worker, cluster }, { resolveSeconds: 3600 }, { batch: 100 });
  await alert.reaches({ firing: 300 });
  const page = await alert.get("/instances?limit=200");
  expect((await alert.get(`/instances?continue=${page.metadata.continue}`)).items).toHaveLength(100);
  await alert.patch({ when: `${FAILED} && true`, summary: "other words" });
  await alert.reaches({ phase: "active", firing: 300 });
  await alert.delete();
  const all = await hook.receives(...names(300).flatMap((name) => [`firing ${name}`, `resolved ${name}`]));
  expect(all[1].data).toMatchObject({ cause: "deleted", instance: all[0].data.instance });
  expect((await hook.status()).missingAlerts).toEqual(["bad"]);
});

test("resolves when its watch is deleted, and outlasts the watch's history", async ({ worker, cluster, k8s }) => {
  k8s.apply(phase("a", "Failed"));
  const watch = await cluster.watch();
  const { hook, alert } = await alerting({ worker, cluster }, {}, { paused: true });
  await alert.reaches({ firing: 1 });
  await watch.delete();
  await alert.reaches({ phase: "waiting", firing: 0, missingWatch: true });
  await hook.reaches({ pending: 2 });
  await hook.patch({ paused: false });
  const [, { data }] = await hook.receives("firing a", "resolved a");
  expect(data.object).toMatchObject({ kind: "Pod", metadata: { name: "a" } });
});

test("counts and shows an expression that fails, and still sends what it can", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const settings = {
    when: 'object.status.phase == "Failed"',
    groupBy: "object.spec.team",
    summary: "{{ object.nope }}",
  };
  const { hook, alert } = await alerting({ worker, cluster }, settings);
  await alert.reaches({ phase: "active" });
  k8s.apply(pod("bare"));
  const { lastError } = await alert.reaches({ errors: 1, firing: 0 });
  expect(lastError.message).toMatch(/^when failed on default\/bare: no such key: status/);
  k8s.apply(phase("a", "Failed"));
  const [{ data }] = await hook.receives("firing a");
  expect(data).toMatchObject({ group: "default/a", summary: "bad: Pod default/a" });
  await alert.reaches({ errors: 3 });

  await alert.patch({ when: 'object.?status.phase.orValue("") == "Failed"', groupBy: null, summary: null });
  await alert.reaches({ phase: "active", errors: 0, lastError: null });
});

test("fires beside an alert that spends its whole budget on each object", async ({ worker, cluster, k8s }) => {
  for (const name of names(2000)) k8s.apply(pod(name, { spec: { list: Array(200).fill(1) } }));
  await cluster.watch();
  const slow = item(worker, `${cluster.path}/alerts/slow`);
  await slow.put({ watch: "main", when: "object.spec.list.exists(a, object.spec.list.exists(b, a > b))" });
  const { hook } = await alerting({ worker, cluster });
  k8s.apply(phase("a", "Failed"));
  await hook.receives("firing a");
  expect(await slow.status()).toMatchObject({
    phase: "waiting",
    lastError: { message: expect.stringContaining("steps") },
  });
});

test.for([
  [{ groupBy: "oldObject == null" }, /^groupBy: line 1, column 1: unknown variable oldObject. Use object or owner/],
  [{ when: "type == null" }, /^when: line 1, column 1: unknown variable type. Use .*oldObject/],
  [{ summary: "a\n b {{ 1 + }}" }, /^summary: line 2, column \d+: syntax error/],
  [{ forSeconds: "5m" }, /^forSeconds:/],
  [{ watch: undefined }, /^watch: is required/],
])("refuses %j", async ([settings, detail], { cluster }) => {
  const answer = await cluster.request("PUT", "/alerts/bad", { watch: "main", when: "true", ...settings });
  expect(answer).toMatchObject({ status: 400, body: { detail: expect.stringMatching(detail) } });
});

test("judges the members of a set, and never shows a Secret's values", async ({ worker, cluster, k8s }) => {
  k8s.apply(secret("a", { data: { key: btoa("hunter2-hunter2") } }));
  k8s.apply(configMap("a", { data: { key: "x" } }));
  await cluster.watch({ resource: "*", include: ["secrets"], redactSecrets: false });
  const { hook } = await alerting({ worker, cluster }, { when: "has(object.data)", summary: "{{ object.data.key }}" });
  const events = await hook.receives("firing a", "firing a");
  expect(events.map(({ data }) => data.group).sort()).toEqual(["configmaps/default/a", "secrets/default/a"]);
  expect(JSON.stringify(events)).not.toContain(btoa("hunter2-hunter2"));
});

test("filters alerts on a webhook with watches too", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const filter = 'object.metadata.namespace == "shop"';
  const { hook, alert } = await alerting({ worker, cluster }, {}, { filter });
  const mixed = await cluster.webhook({ alerts: ["*"], filter, types: ["deleted"] }, "mixed");
  for (const name of ["a", "shop/b"]) k8s.apply(phase(name, "Failed"));
  await alert.reaches({ firing: 2 });
  await Promise.all([hook.receives("firing shop/b"), mixed.receives("firing shop/b")]);
});

test("shows a share only the alerts that lie within it", async ({ worker, cluster, k8s }) => {
  for (const name of ["shop/a", "pay/b"]) k8s.apply(phase(name, "Failed"));
  await cluster.watch();
  const { alert } = await alerting({ worker, cluster });
  const across = item(worker, `${cluster.path}/alerts/across`);
  await across.put({ watch: "main", when: FAILED, groupBy: '"all"' });
  await Promise.all([alert.reaches({ firing: 2 }), across.reaches({ firing: 1 })]);
  const seenBy = async (name: string, scope: object) => {
    const { token } = (await worker.api("PUT", `/v1/tokens/${cluster.name}-${name}`, scope)).body;
    const get = async (tail: string) => (await apiClient(worker.url, token)("GET", cluster.path + tail)).body;
    const { items } = await get("/events?alert=*");
    return [
      items.map(({ data }) => data.group).sort(),
      (await get("/alerts")).items.length,
      (await get("/alerts/bad/instances")).status,
    ];
  };
  expect(await seenBy("shop", { namespaces: ["shop"] })).toEqual([["shop/a"], 0, 403]);
  expect(await seenBy("other", { watches: ["other"] })).toEqual([[], 0, 403]);
  expect(await seenBy("main", { watches: ["main"] })).toEqual([["all", "pay/b", "shop/a"], 2, undefined]);
});

test("keeps an alert that its webhook has parked when history is trimmed, and replays", async ({
  worker,
  cluster,
  k8s,
}) => {
  await cluster.watch();
  const { hook } = await alerting({ worker, cluster }, {}, { retrySeconds: [] });
  const mend = hook.rejects("a");
  k8s.apply(phase("a", "Failed"));
  await hook.reaches({ deadLetters: 1 });
  await ageOut(cluster, async () => expect(await cluster.events("alert=*")).toEqual([]));
  await cluster.patch({ historySeconds: 3600 });
  mend();
  await hook.post("/dead-letters/retry");
  await hook.receives("firing a");
  const { sequence } = await cluster.status();
  k8s.apply(phase("a", "Running"));
  await hook.receives("firing a", "resolved a");
  await hook.request("POST", "/replay", { since: String(Number(sequence) + 1) });
  const [, first, again] = await hook.receives("firing a", "resolved a", "resolved a");
  expect(again).toEqual({ ...first, data: { ...first.data, replayed: true } });
});

testAlone(
  "keeps its timer across a restart, and says nothing until the watch has caught up",
  async ({ worker, cluster, k8s }) => {
    for (const name of ["mended", "stays"]) k8s.apply(phase(name, "Failed"));
    await cluster.watch();
    const { hook, alert } = await alerting({ worker, cluster }, { forSeconds: 3600 });
    await alert.reaches({ pending: 2 });
    const { since } = (await alert.get("/instances")).items.find(({ group }) => group === "default/stays");
    k8s.down();
    k8s.apply(phase("mended", "Running"));
    await worker.restart();
    await alert.patch({ forSeconds: 0 });
    await alert.reaches({ phase: "waiting", pending: 2 });
    k8s.up();
    await alert.reaches({ pending: 0, firing: 1 });
    expect((await hook.receives("firing stays"))[0].data.since).toBe(since);
  },
);
