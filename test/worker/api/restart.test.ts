import { expect } from "vitest";
import { follow } from "../../support/event-stream.ts";
import { eventually } from "../../support/handles.ts";
import { names, noise, pod } from "../../support/objects.ts";
import { testAlone as test } from "../../support/scenario.ts";

test("gives just the changes made while it was stopped, with no list and no request", async ({
  worker,
  cluster,
  k8s,
}) => {
  for (const name of ["steady", "removed"]) k8s.create(pod(name));
  await cluster.watch();
  const hook = await cluster.webhook();
  const { next } = await cluster.get("/events");
  await worker.stop();
  k8s.create(pod("new"));
  k8s.delete(pod("removed"));
  await worker.restart();

  await hook.receives("added new", "deleted removed");
  const stream = await follow(`${worker.url}${cluster.path}/events`, { "last-event-id": next });
  await stream.shows("added new", "deleted removed");
  stream.leave();
  expect(cluster.lists()).toHaveLength(1);
});

test("keeps its settings, and answers from the cache while the cluster is down", async ({ worker, cluster, k8s }) => {
  k8s.create(pod("web"));
  const watch = await cluster.watch({ namespaces: ["default"], drop: ["/status"] });
  const hook = await cluster.webhook({ batch: 3, filter: "true" });
  const settings = () =>
    Promise.all([cluster, watch, hook].map(async (each) => ({ ...(await each.get()), status: 0 })));
  const before = await settings();
  k8s.down();
  await worker.restart();

  expect(await settings()).toEqual(before);
  const { body, headers } = await watch.request("GET", "/objects");
  expect([body.items.length, headers.get("watchpost-last-contact")]).toEqual([1, expect.stringMatching(/Z$/)]);
});

test("keeps parked events, dead letters and requests in flight, with their ids", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const hooks = [
    await cluster.webhook({}, "parked"),
    await cluster.webhook({ retrySeconds: [] }, "dead"),
    await cluster.webhook({}, "in-flight"),
  ];
  const [parked, dead, inFlight] = hooks;
  parked.rejects("web");
  dead.rejects("web");
  inFlight.receiver.answer = () => "hang";
  k8s.delete(k8s.create(pod("web")));
  await parked.reaches({ phase: "retrying", pending: 2 });
  await dead.reaches({ deadLetters: 2 });
  await eventually(() => expect(inFlight.attemptsAt("web")).toHaveLength(1));
  const recorded = await cluster.events();
  await worker.stop();
  for (const { receiver } of hooks) receiver.answer = undefined;
  await worker.restart();

  for (const hook of [parked, inFlight]) expect(await hook.receives("added web", "deleted web")).toEqual(recorded);
  expect((await dead.get("/dead-letters")).items).toHaveLength(2);
  await dead.post("/dead-letters/retry");
  await eventually(() => expect(dead.receiver.events.at(-1)).toEqual(recorded[1]));
});

test("stays paused, disabled or held by Retry-After", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const hooks = [
    await cluster.webhook({ paused: true }, "paused"),
    await cluster.webhook({}, "disabled"),
    await cluster.webhook({}, "retrying"),
  ];
  const [paused, disabled, retrying] = hooks;
  disabled.receiver.answerNext(410);
  retrying.receiver.answerNext({ status: 503, headers: { "retry-after": "3600" } });
  k8s.create(pod("web"));
  await disabled.reaches({ phase: "disabled" });
  await retrying.reaches({ phase: "retrying" });
  await worker.restart();

  const witness = await cluster.webhook({}, "witness");
  k8s.create(pod("later"));
  await witness.receives("added later");
  for (const { reaches, path } of hooks) await reaches({ phase: path.split("/").at(-1), pending: 2, delivered: 0 });
  await paused.patch({ paused: false });
  await disabled.patch({});
  for (const hook of [paused, disabled]) await hook.receives("added web", "added later");
});

test("remembers what once has sent, and the secret before a change", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ once: { seconds: 3600 } });
  k8s.create(pod("web"));
  await hook.reaches({ delivered: 1 });
  await hook.patch({ secret: `whsec_${btoa("the second secret, 24 long")}` });
  await worker.restart();

  k8s.patch("pods", "web", { spec: { n: 1 } });
  k8s.create(pod("later"));
  await hook.receives("added web", "added later");
});

test("does not repeat what acknowledgedThrough has passed", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  k8s.create(pod("web"));
  const [{ sequence }] = await hook.receives("added web");
  await hook.reaches({ acknowledgedThrough: sequence });
  await worker.restart();

  k8s.patch("pods", "web", { spec: { n: 1 } });
  await hook.receives("added web", "updated web");
});

test("finishes a sync that was under way, in batches, and sends one synced", async ({ worker, cluster, k8s }) => {
  for (const name of names(300)) k8s.create(pod(name));
  const hook = await cluster.webhook({ existing: true, batch: 10 });
  const { receiver } = hook;
  receiver.answer = () => (receiver.events.length < 100 ? 200 : "hang");
  await cluster.watch();
  await eventually(() => expect(receiver.events.length).toBeGreaterThanOrEqual(100));
  await worker.stop();
  receiver.answer = undefined;
  await worker.restart();

  await hook.reaches({ phase: "idle", pending: 0 });
  const distinct = (pick) => new Set(receiver.events.map(pick)).size;
  expect([distinct((e) => e.id), distinct((e) => e.subject), distinct((e) => e.data.syncId)]).toEqual([301, 301, 1]);
  expect(receiver.summary().indexOf("synced")).toBe(receiver.events.length - 1);
});

test("remembers what was lost, and where history begins", async ({ worker, cluster, k8s }) => {
  await cluster.patch({ historyBytes: 5000 });
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ paused: true });
  await watch.caches(
    names(100)
      .map((n) => k8s.apply(pod("web", { spec: { text: noise(n, 200) } })))
      .at(-1),
  );
  await eventually(async () => expect((await cluster.status()).storage.historyBytes).toBeLessThanOrEqual(5000));
  const state = async () => [await hook.status(), { ...(await cluster.get("/events")), gaps: undefined }];
  const before = await state();
  await worker.restart();

  expect(await state()).toEqual(before);
  expect(before[0].lost).toBeGreaterThan(0);
});

test("discards a first list that a restart cut short", async ({ worker, cluster, k8s }) => {
  k8s.configure({ streamingList: "unprocessable" });
  for (const name of names(1100)) k8s.create(pod(name));
  k8s.fail({ verb: "list", page: 2 }, { type: "hang" });
  const watch = await cluster.addWatch();
  await eventually(() => expect(k8s.requests.at(-1)).toMatchObject({ page: 2 }));
  await worker.stop();
  k8s.delete(pod("p-0000"));
  await worker.restart();

  await watch.reaches({ phase: "live", objects: 1099 });
  k8s.create(pod("later"));
  await cluster.records("added later");
});

test("completes changes to a watch that were made while its cluster was down", async ({ worker, cluster, k8s }) => {
  k8s.create(pod("in", { metadata: { labels: { app: "web" } }, spec: { n: 1 } }));
  k8s.create(pod("out"));
  const watch = await cluster.watch();
  k8s.down();
  await watch.patch({ labelSelector: "app=web", drop: ["/spec"] });
  await worker.restart();
  k8s.up();

  await watch.reaches({ phase: "live", objects: 1 });
  k8s.create(pod("later", { metadata: { labels: { app: "web" } } }));
  expect(await cluster.records("deleted out", "added later")).toMatchObject([{ data: { cause: "scope" } }, {}]);
  expect(await watch.get("/objects/default/in")).not.toHaveProperty("spec");
});
