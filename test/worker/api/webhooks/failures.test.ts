import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { names, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

test.for([503, 404, "reset"])("retries after %s with the same id and content", async (answer, { cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  hook.receiver.answerNext(answer, 204);
  k8s.create(pod("web"));
  k8s.patch("pods", "web", { spec: { n: 1 } });

  await hook.receives("added web", "updated web");
  const [first, second] = hook.receiver.requests;
  expect([second.body, second.headers["webhook-id"]]).toEqual([first.body, first.headers["webhook-id"]]);
  await hook.reaches({ phase: "idle", delivered: 2, lastError: null });
});

test("gives up an attempt after timeoutSeconds", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ timeoutSeconds: 0.2 });
  hook.receiver.answer = () => "hang";
  k8s.create(pod("web"));
  await hook.reaches({ phase: "retrying", pending: 1, lastError: { reason: "Timeout" } });
});

test("does not follow a redirect", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [] });
  hook.receiver.answerNext({ status: 307, headers: { location: "/moved" } });
  k8s.create(pod("web"));
  await hook.reaches({ deadLetters: 1, lastError: { reason: "Redirect" } });
  expect(hook.receiver.requests.map(({ path }) => path)).toEqual(["/hook"]);
});

test.for([
  ["retrySeconds", { retrySeconds: [1.5] }, () => ({})],
  ["Retry-After in seconds", {}, () => ({ "retry-after": "2" })],
  ["Retry-After as a date", {}, () => ({ "retry-after": new Date(Date.now() + 3000).toUTCString() })],
])("waits as long as %s says", async ([, settings, headers], { cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook(settings);
  const times = [];
  hook.receiver.answer = () => (times.push(Date.now()) === 1 ? { status: 429, headers: headers() } : 200);
  k8s.create(pod("web"));
  await hook.receives("added web");
  expect(times[1] - times[0]).toBeGreaterThan(1400);
});

test("holds other objects too during a Retry-After", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook();
  hook.receiver.answerNext({ status: 429, headers: { "retry-after": "3600" } });
  k8s.create(pod("web"));
  await hook.reaches({ phase: "retrying" });
  await watch.caches(k8s.create(pod("other")));
  await hook.post("/test");
  expect([hook.attemptsAt("other"), await hook.fates("other")]).toEqual([[], ["waiting"]]);
});

test("parks an object's events behind the one that failed, while others flow", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  const accept = hook.rejects("bad");
  for (const n of [0, 1, 2]) k8s.apply(pod("bad", { spec: { n } }));
  k8s.create(pod("good"));
  await hook.receives("added good");
  const { acknowledgedThrough } = await hook.reaches({ phase: "retrying", pending: 3 });
  expect(await hook.fates("bad")).toEqual(Array(3).fill("waiting"));
  expect(new Set(hook.attemptsAt("bad").map(({ id }) => id)).size).toBe(1);
  expect(acknowledgedThrough < hook.attemptsAt("bad")[0].sequence).toBe(true);

  accept();
  const [good, ...bad] = await hook.receives("added good", "added bad", "updated bad", "updated bad");
  expect(bad.map(({ data }) => data.object.spec.n)).toEqual([0, 1, 2]);
  await hook.reaches({ phase: "idle", acknowledgedThrough: good.sequence });
});

test("sets an event aside after its last attempt, and sends it when asked", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [0.05, 0.05] });
  const accept = hook.rejects("bad", 500);
  for (const name of ["bad", "good"]) k8s.create(pod(name));
  await hook.reaches({ pending: 0, delivered: 1, deadLetters: 1 });
  const [{ id }, ...repeats] = hook.attemptsAt("bad");
  expect([repeats.length, await hook.fates("bad")]).toEqual([2, ["dead"]]);
  expect((await hook.get("/dead-letters")).items).toMatchObject([{ id, subject: "default/bad", attempts: 3 }]);

  accept();
  expect(await hook.post("/dead-letters/retry")).toEqual({ queued: 1, overtaken: 0 });
  expect(await hook.receives("added bad", "added good")).toMatchObject([{ id }, {}]);
  await hook.reaches({ deadLetters: 0, pending: 0, lastError: null });
  expect(await hook.fates("bad")).toEqual(["delivered"]);
});

test("does not revive a deleted object from a dead letter", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [] });
  hook.receiver.answerNext(400);
  k8s.delete(k8s.patch("pods", "web", { spec: { n: 1 } }));
  await hook.reaches({ deadLetters: 1, delivered: 1 });

  expect(await hook.post("/dead-letters/retry")).toEqual({ queued: 0, overtaken: 1 });
  k8s.create(pod("later"));
  await hook.receives("deleted web", "added later");
});

test("never retries an older dead letter after a newer one", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [] });
  const accept = hook.rejects("web");
  for (const n of [0, 1, 2]) k8s.apply(pod("web", { spec: { n } }));
  await hook.reaches({ deadLetters: 3 });
  accept();
  await hook.post("/dead-letters/retry");

  await hook.reaches({ pending: 0, deadLetters: 0 });
  const versions = hook.receiver.events.map(({ data }) => data.object.spec.n);
  expect([versions, versions.at(-1)]).toEqual([versions.toSorted(), 2]);
});

test("lists dead letters in pages, and discards them", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [] });
  hook.receiver.answer = () => 400;
  for (const name of names(5)) k8s.create(pod(name));
  await hook.reaches({ deadLetters: 5 });

  const first = await hook.get("/dead-letters?limit=3");
  const second = await hook.get(`/dead-letters?limit=3&continue=${first.metadata.continue}`);
  expect([...first.items, ...second.items].map(({ subject }) => subject.split("/")[1])).toEqual(names(5));
  expect(await hook.delete("/dead-letters")).toEqual({ discarded: 5 });
  expect((await hook.get("/dead-letters")).items).toEqual([]);
});

test("backs off as a whole while the receiver is down, and then sends everything", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: Array(200).fill(0.5) });
  hook.receiver.answer = () => 503;
  const expected = names(200).map((name) => `added ${k8s.create(pod(name)).metadata.name}`);
  await hook.reaches({ phase: "retrying", pending: 200 });
  await eventually(() => expect(hook.attemptsAt("p-0000").length).toBeGreaterThan(1));
  expect(hook.receiver.requests.length).toBeLessThan(100);

  hook.receiver.answer = undefined;
  await hook.receives(...expected);
  await hook.reaches({ phase: "idle", deadLetters: 0 });
});

test("is disabled by 410, and keeps its events until it is PUT again", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [] });
  hook.receiver.answerNext(410);
  k8s.create(pod("web"));
  await hook.reaches({ phase: "disabled", lastError: { reason: "Gone" } });
  k8s.delete(k8s.patch("pods", "web", { spec: { n: 1 } }));
  await hook.reaches({ phase: "disabled", pending: 3, deadLetters: 0 });
  expect(hook.receiver.requests).toHaveLength(1);

  await hook.put(await hook.get());
  await hook.receives("added web", "updated web", "deleted web");
});

test("holds events while paused, and then sends all in order", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  await hook.patch({ paused: true });
  for (const n of names(30)) k8s.apply(pod("web", { spec: { n } }));
  await hook.reaches({ phase: "paused", pending: 30 });
  expect(hook.receiver.requests).toEqual([]);

  await hook.patch({ paused: false });
  const events = await hook.receives("added web", ...Array(29).fill("updated web"));
  expect(events.map(({ data }) => data.object.spec.n)).toEqual(names(30));
});

test("tries a corrected URL at once, without waiting out the delay", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [3600] });
  hook.receiver.answer = ({ path }) => (path === "/hook" ? 404 : 200);
  k8s.create(pod("web"));
  await hook.reaches({ phase: "retrying" });
  await hook.patch({ url: `${hook.receiver.url}/right` });
  await hook.receives("added web");
});

test("still sends the waiting events of a watch that was deleted", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ paused: true });
  await watch.caches(k8s.create(pod("web")));
  await watch.delete();
  await hook.patch({ paused: false });
  await hook.receives("added web");
});

test("leaves nothing of a deleted webhook to one of the same name", async ({ cluster, k8s }) => {
  await cluster.watch();
  const first = await cluster.webhook({ retrySeconds: [] });
  first.receiver.answerNext(400, "hang");
  for (const name of ["dead", "in-flight"]) k8s.create(pod(name));
  await first.reaches({ deadLetters: 1, pending: 1 });
  await first.delete();

  const second = await cluster.webhook();
  k8s.create(pod("later"));
  await second.receives("added later");
  await second.reaches({ deadLetters: 0, pending: 0, delivered: 1, failures: 0 });
});

test("sends nothing more of a watch that is taken out", async ({ cluster, k8s }) => {
  await cluster.watch();
  await cluster.watch({ resource: "secrets" }, "main-secrets");
  const hook = await cluster.webhook({ watches: ["main", "main-secrets"], retrySeconds: [3600] });
  hook.receiver.answer = () => 500;
  k8s.create({ kind: "Secret", metadata: { name: "key" } });
  k8s.create(pod("web"));
  await hook.reaches({ failures: 2 });

  hook.receiver.answer = undefined;
  await hook.patch({ watches: ["main"] });
  await hook.reaches({ pending: 0, deadLetters: 0 });
  await hook.receives("added web");
});

test("is not disabled by a late 410 from its old URL", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  const moved = Promise.withResolvers();
  hook.receiver.answer = ({ path }) => (path === "/hook" ? moved.promise.then(() => 410) : 200);
  k8s.create(pod("web"));
  await eventually(() => expect(hook.receiver.requests).toHaveLength(1));
  await hook.patch({ url: `${hook.receiver.url}/new` });
  moved.resolve();
  await hook.receives("added web");
});
