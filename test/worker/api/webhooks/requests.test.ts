import jsonPatch from "fast-json-patch";
import { Webhook } from "standardwebhooks";
import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { names, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

test("sends a signed CloudEvent, once the cache shows the change", async ({ cluster, k8s }) => {
  const [watch, hook] = [await cluster.watch(), await cluster.webhook()];
  const cached = [];
  hook.receiver.answer = async () => void cached.push(await watch.get("/objects/default/web"));
  const object = k8s.create(pod("web"));

  const [event] = await hook.receives("added web");
  expect(event).toEqual({
    specversion: "1.0",
    id: expect.stringMatching(/^[^.]+$/),
    source: `/clusters/${cluster.name}/watches/main`,
    type: "dev.watchpost.object.added",
    subject: "default/web",
    time: expect.stringMatching(/^\d{4}-.*\.\d{3}Z$/),
    sequence: expect.stringMatching(/^\d{16}$/),
    datacontenttype: "application/json",
    data: { cause: "watch", object },
  });
  expect(cached).toEqual([object]);
  expect(hook.receiver.requests[0].headers).toMatchObject({
    "content-type": expect.stringMatching(/^application\/cloudevents\+json/),
    "webhook-id": event.id,
  });
  await hook.reaches({
    phase: "idle",
    origin: new URL(hook.receiver.url).origin,
    pending: 0,
    delivered: 1,
    lastError: null,
    acknowledgedThrough: event.sequence,
  });
});

test("returns a generated secret once, and signs with it", async ({ cluster }) => {
  const hook = await cluster.webhook();
  await hook.delete();
  const settings = { url: hook.receiver.url, watches: ["main"] };
  const created = await hook.put(settings);
  expect(created).toMatchObject({ secret: expect.stringMatching(/^whsec_/), timeoutSeconds: 15, mode: "every" });
  expect(created.retrySeconds.slice(0, 3)).toEqual([1, 5, 30]);
  expect(created.retrySeconds.reduce((sum, seconds) => sum + seconds) / 86_400).toBeCloseTo(3, 0);
  hook.receiver.secret = created.secret;

  for (const view of [await hook.put(settings), await hook.get()]) expect(view).not.toHaveProperty("secret");
  expect(await hook.post("/test")).toMatchObject({ ok: true });
});

test("signs with both secrets after a change, however often it is PUT", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  const secret = `whsec_${btoa("the second secret, 24 long")}`;
  await hook.patch({ secret });
  await hook.patch({ secret, timeoutSeconds: 20 });
  k8s.create(pod("web"));

  const [event] = await hook.receives("added web");
  const [{ body, headers }] = hook.receiver.requests;
  expect(new Webhook(secret).verify(body, headers)).toEqual(event);
  expect(headers["webhook-signature"].split(" ")).toHaveLength(2);
});

test("sends one test event and reports the answer, even while paused", async ({ cluster }) => {
  const hook = await cluster.webhook({ paused: true });
  hook.receiver.answerNext(202, 500, "hang");
  expect(await hook.post("/test")).toMatchObject({ ok: true, status: 202, error: null });
  expect(await hook.post("/test")).toMatchObject({ ok: false, status: 500 });
  await hook.patch({ timeoutSeconds: 0.2 });
  expect(await hook.post("/test")).toMatchObject({ ok: false, status: null, error: { reason: "Timeout" } });

  expect(hook.receiver.events).toMatchObject([{ type: "dev.watchpost.test" }]);
  expect(await hook.status()).toMatchObject({ pending: 0, deadLetters: 0 });
});

test("includes the old object and a patch in updates alone", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ include: ["oldObject", "patch"] });
  const before = k8s.create(pod("web", { spec: { a: [1, 2], b: 1 } }));
  const after = k8s.patch("pods", "web", { spec: { a: [2], b: null, "c/d": 1 } });
  k8s.delete(after);

  const [added, { data }, deleted] = await hook.receives("added web", "updated web", "deleted web");
  expect([data.oldObject, jsonPatch.applyPatch(structuredClone(before), data.patch).newDocument]).toEqual([
    before,
    after,
  ]);
  expect([added, deleted].flatMap((event) => [event.data.oldObject, event.data.patch]).filter(Boolean)).toEqual([]);
});

test("writes a Slack message, in which a cluster's text stays text", async ({ cluster, k8s }) => {
  await cluster.watch();
  const plain = await cluster.webhook({ format: "slack" });
  const custom = await cluster.webhook({ format: "slack", message: "type + ': ' + object.spec.note" }, "custom");
  k8s.create(pod("web", { spec: { note: "<!channel>" } }));
  await Promise.all([plain, custom].map((hook) => hook.reaches({ delivered: 1 })));

  const [first, second] = [plain, custom].map(({ receiver }) => JSON.parse(receiver.requests[0].body).text);
  expect(first).toMatch(/web/);
  expect(second).toMatch(/^added: .*channel/);
  expect(second).not.toContain("<!channel>");
});

test("fills batches from a backlog, and never waits to fill one", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ batch: 10, paused: true });
  const expected = names(25).map((name) => `added ${k8s.create(pod(name)).metadata.name}`);
  await hook.reaches({ pending: 25 });
  await hook.patch({ paused: false });
  await hook.receives(...expected);
  k8s.create(pod("alone"));
  await hook.receives(...expected, "added alone");

  const { requests } = hook.receiver;
  expect(requests.map(({ body }) => JSON.parse(body).length).sort((a, b) => a - b)).toEqual([1, 5, 10, 10]);
  expect(new Set(requests.map(({ headers }) => headers["webhook-id"])).size).toBe(4);
  expect(requests.at(-1).headers["content-type"]).toMatch(/^application\/cloudevents-batch\+json/);
});

test("keeps a batch within 1 MB, unless it is one larger event", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ batch: 100, paused: true });
  for (const name of names(8)) k8s.create(pod(name, { spec: { text: "日".repeat(name === "p-0004" ? 5e5 : 1e5) } }));
  await hook.reaches({ pending: 8 });
  await hook.patch({ paused: false });
  await hook.reaches({ delivered: 8 });

  const shared = hook.receiver.requests.filter(({ events }) => events.length > 1);
  expect(shared).not.toEqual([]);
  expect(Math.max(...shared.map(({ body }) => Buffer.byteLength(body)))).toBeLessThanOrEqual(2 ** 20);
});

test("splits a rejected batch, so that one bad object takes no other with it", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ batch: 64, paused: true, retrySeconds: [] });
  hook.rejects("p-0021");
  for (const name of names(64)) k8s.create(pod(name));
  await hook.reaches({ pending: 64 });
  await hook.patch({ paused: false });

  await hook.reaches({ pending: 0, delivered: 63, deadLetters: 1 });
  expect((await hook.get("/dead-letters")).items).toMatchObject([{ subject: "default/p-0021" }]);
  expect(hook.receiver.requests.length).toBeLessThan(20);
});

test("has one request in flight for an object, while others go ahead", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  const gate = Promise.withResolvers();
  hook.receiver.answer = ({ events }) => (events[0].subject === "default/web" ? gate.promise : 200);
  k8s.create(pod("web"));
  k8s.patch("pods", "web", { spec: { n: 1 } });
  k8s.create(pod("other"));

  await hook.receives("added other");
  await eventually(() => expect(hook.attemptsAt("web")).toHaveLength(1));
  expect(await hook.status()).toMatchObject({ phase: "delivering" });
  gate.resolve(200);
  await hook.receives("added other", "added web", "updated web");
});

test("feeds twelve webhooks from one watch connection", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hooks = await Promise.all(names(12).map((name) => cluster.webhook({}, name)));
  k8s.create(pod("web"));
  for (const hook of hooks) await hook.receives("added web");
  expect([k8s.openWatches.length, cluster.lists().length]).toEqual([1, 1]);
});
