import { expect } from "vitest";
import { examineWebhook } from "../../../../src/cli/doctor/webhooks.ts";
import { eventually, item } from "../../../support/handles.ts";
import { configMap, deployment, kubeEvent, names, noise, pod, secret } from "../../../support/objects.ts";
import { recordsOf } from "../../../support/otlp.ts";
import { test, testAlone } from "../../../support/scenario.ts";

const accepted = ({ receiver }) => receiver.requests.filter(({ status }) => status === 200).flatMap(recordsOf);
const sizes = ({ receiver }) => receiver.requests.map((request) => recordsOf(request).length);
const partly = (rejectedLogRecords, errorMessage) => ({
  status: 200,
  body: JSON.stringify({ partialSuccess: { rejectedLogRecords, errorMessage } }),
});

async function stored(hook, count: number) {
  await hook.reaches({ delivered: count });
  return accepted(hook);
}

/** A webhook that has this many new pods to send, and meets these answers first, or those of this script. */
async function backlog(cluster, count: number, answers, settings = {}) {
  await cluster.watch();
  const hook = await cluster.webhook({ format: "otlp", paused: true, ...settings });
  for (const name of names(count)) cluster.k8s.create(pod(name));
  await hook.reaches({ pending: count });
  if (Array.isArray(answers)) hook.receiver.answerNext(...answers);
  else hook.receiver.answer = answers;
  await hook.patch({ paused: false });
  return hook;
}

test("writes each change as a record, with its words, its id and Kubernetes' attributes", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ format: "otlp" });
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: "web-1", uid: "rs-uid" }];
  const web = (labels) => pod("shop/web", { metadata: { labels, ownerReferences }, spec: { nodeName: "node-1" } });
  const { metadata } = k8s.apply(web({ a: "1", b: "1", c: "1", d: "1" }));
  k8s.apply(web({ a: "2", b: "2", c: "2", d: "2" }));
  k8s.delete(web({}));
  const [records, events] = [await stored(hook, 3), await cluster.events()];

  expect(records.map((record) => [record["log.record.uid"], record.eventName])).toEqual(
    events.map(({ id, type }) => [id, type]),
  );
  expect(records[1]).toMatchObject({
    timeUnixNano: `${Date.parse(events[1].time)}000000`,
    observedTimeUnixNano: `${Date.parse(events[1].time)}000000`,
    severityNumber: 9,
    text: expect.stringMatching(/^Pod shop\/web updated in c\d+\n.*labels\.d: 1 → 2$/),
    "service.name": "watchpost",
    "k8s.cluster.name": cluster.name,
    "k8s.namespace.name": "shop",
    "k8s.pod.name": "web",
    "k8s.pod.uid": metadata.uid,
    "k8s.node.name": "node-1",
    "k8s.replicaset.name": "web-1",
    "watchpost.object.kind": "Pod",
  });
  const [{ path, headers, body }] = hook.receiver.requests;
  expect([path, headers["content-type"]]).toEqual(["/hook", "application/json"]);
  expect(() => recordsOf({ body: body.replace("eventName", "eventTitle") })).toThrow();

  await hook.request("POST", "/replay", { since: events[0].time });
  expect((await stored(hook, 6)).slice(3)).toEqual(records);
});

test("sends a sync's objects, alerts and tests, to /v1/logs where the URL has no path", async ({
  worker,
  cluster,
  k8s,
}) => {
  k8s.create(deployment("web"));
  const involvedObject = { apiVersion: "v1", kind: "Pod", name: "web-0" };
  k8s.create(kubeEvent("pull", { type: "Warning", reason: "Failed", involvedObject }));
  await Promise.all([cluster.watch({ resource: "deployments.apps" }), cluster.watch({ resource: "events" }, "events")]);
  const hook = await cluster.webhook({ format: "otlp", watches: ["main", "events"], alerts: ["*"] });
  await hook.patch({ url: new URL(hook.receiver.url).origin, existing: true });
  await item(worker, `${cluster.path}/alerts/bad`).put({ watch: "main", when: "true", severity: "critical" });
  await stored(hook, 3);
  expect(await hook.post("/test")).toMatchObject({ ok: true });

  expect(accepted(hook).sort((a, b) => a.text.localeCompare(b.text))).toMatchObject([
    { "watchpost.cause": "existing", "k8s.deployment.name": "web" },
    { severityText: "WARN", "k8s.pod.name": "web-0" },
    { severityText: "FATAL", "watchpost.alert": "bad", "k8s.deployment.name": "web" },
    { eventName: "dev.watchpost.test" },
  ]);
  expect(new Set(hook.receiver.requests.map(({ path }) => path))).toEqual(new Set(["/v1/logs"]));
});

test("shows safe values, or with showValues all but credentials", async ({ cluster, k8s }) => {
  await Promise.all([cluster.watch({ resource: "configmaps" }), cluster.watch({ resource: "secrets" }, "secrets")]);
  const settings = { format: "otlp", watches: ["main", "secrets"] };
  const hooks = [await cluster.webhook(settings), await cluster.webhook({ ...settings, showValues: true }, "all")];
  for (const n of [1, 2]) {
    k8s.apply(configMap("app", { data: { MODE: `fast-${n}`, DB_PASSWORD: `hunter-${n}` } }));
    k8s.apply(secret("key", { data: { a: btoa(`hunter-${n}`) } }));
  }
  const [safe, masked] = await Promise.all(hooks.map(async (hook) => JSON.stringify(await stored(hook, 4))));
  expect(safe).toContain("data.MODE changed");
  expect(safe).not.toContain("fast-");
  expect(masked).toContain("fast-1 → fast-2");
  expect(safe + masked).not.toMatch(/hunter|aHVudGVy/);
});

test("makes batches of 100 unless it is told otherwise", async ({ cluster }) => {
  const hook = await backlog(cluster, 130, []);
  expect(await stored(hook, 130)).toHaveLength(130);
  expect(sizes(hook).sort()).toEqual([100, 30]);
  expect(await hook.patch({ batch: 1 })).toMatchObject({ batch: 1 });
  expect(await hook.patch({ batch: null })).toMatchObject({ batch: 100 });
});

test("counts rejected records as lost, also in the answers that come through a relay", async ({ cluster }) => {
  const released = Promise.withResolvers();
  const answer = () => released.promise.then(() => partly("1", "too old"));
  const hook = await backlog(cluster, 30, answer, { batch: 3 });
  await eventually(() => expect(hook.receiver.requests).toHaveLength(10));
  released.resolve(undefined);
  const { lastError } = await hook.reaches({ pending: 0, delivered: 20, lost: 10, deadLetters: 0, attempts: 10 });
  expect(lastError).toMatchObject({ reason: "PartialSuccess", message: expect.stringMatching(/^1 of .*"too old"/) });
  expect(examineWebhook(cluster.name, await hook.get())).toMatchObject([{ reason: "PartialSuccess" }]);

  hook.receiver.answer = undefined;
  cluster.k8s.create(pod("later"));
  await hook.reaches({ delivered: 21, lastError });
  await hook.post("/resync");
  await hook.reaches({ lastError: null });
});

test.for([
  ["a warning", partly(0, "mind the limit"), { delivered: 3, lost: 0, lastError: null }],
  ["an answer that is no JSON", { status: 200, body: "ok" }, { delivered: 3, lost: 0 }],
  ["an answer that is too long to read", partly(2, noise(1, 100_000)), { delivered: 1, lost: 2 }],
  ["a rejection of every record", partly("3", "no"), { delivered: 0, lost: 0, deadLetters: 3 }],
  ...[400, 401, 404, 408, 500].map((status) => [status, status, { delivered: 0, lost: 0, deadLetters: 3 }] as const),
] as const)("makes no second request after %s", async ([, answer, counts], { cluster }) => {
  const hook = await backlog(cluster, 3, [answer]);
  await hook.reaches({ ...counts, pending: 0, attempts: 1 });
});

test.for([429, 502, 503, 504, "reset"])("sends a batch again, whole, after %s", async (answer, { cluster }) => {
  const hook = await backlog(cluster, 3, [answer], { retrySeconds: [3600] });
  await hook.reaches({ phase: "retrying", pending: 3, attempts: 1 });
  await hook.post("/retry");
  expect(await stored(hook, 3)).toEqual(recordsOf(hook.receiver.requests[0]));
  expect(sizes(hook)).toEqual([3, 3]);
});

test.for([429, 504])("waits as long as a %s asks", async (status, { cluster }) => {
  const hook = await backlog(cluster, 3, [{ status, headers: { "retry-after": "7200" } }]);
  const { nextAttemptAt, lastError } = await hook.reaches({ phase: "retrying", pending: 3, attempts: 1 });
  expect(Date.parse(nextAttemptAt) - Date.parse(lastError.at)).toBe(7_200_000);
});

test("halves a batch that is too large, and gives up only a record that is so alone", async ({ cluster }) => {
  const hook = await backlog(cluster, 4, [413, 413, 200, 413], { concurrency: 1 });
  await hook.reaches({ pending: 0, delivered: 3, deadLetters: 1 });
  expect(sizes(hook)).toEqual([4, 2, 2, 1, 1]);
});

test("quotes the server without the key, and not to a token with a narrower scope", async ({ worker, cluster }) => {
  const refusal = { status: 401, body: JSON.stringify({ message: "who is mistyped-key?" }) };
  const hook = await backlog(cluster, 1, [refusal], { headers: { authorization: "Bearer mistyped-key" } });
  const { lastError } = await hook.reaches({ deadLetters: 1 });
  expect(lastError.message).toMatch(/401.*"who is \[hidden\]\?"/);

  const { token } = await item(worker, "/v1/tokens/otlp").put({ access: "read", namespaces: ["default"] });
  await hook.patch({ format: "cloudevents" });
  for (const tail of ["", "/dead-letters"]) {
    const { text } = await hook.request("GET", tail, undefined, { authorization: `Bearer ${token}` });
    expect(text).toContain("Rejected");
    expect(text).not.toContain("who is");
  }
});

testAlone(
  "keeps every refused change across a restart, even one that later ones have passed",
  async ({ worker, cluster, k8s }) => {
    await cluster.watch();
    const hook = await cluster.webhook({ format: "otlp", retrySeconds: [3600] });
    hook.receiver.answerNext(401, 401, 200, 503);
    for (const n of ["1", "2", "3", "4"]) k8s.apply(pod("web", { metadata: { labels: { n } } }));
    await hook.reaches({ deadLetters: 2, delivered: 1, pending: 1, attempts: 4 });
    await worker.restart();
    expect((await hook.request("PATCH", "", { format: "cloudevents" })).body.detail).toContain("wait for a retry");

    expect(await hook.post("/dead-letters/retry")).toEqual({ queued: 2, overtaken: 0 });
    await hook.post("/retry");
    const ids = (await stored(hook, 4)).map((record) => record["log.record.uid"]);
    expect(ids.sort()).toEqual((await cluster.events()).map(({ id }) => id));
    await hook.reaches({ pending: 0, deadLetters: 0, lost: 0, lastError: null });
  },
);
