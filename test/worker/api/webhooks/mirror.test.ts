import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { pod, summarize } from "../../../support/objects.ts";
import type { ReceivedEvent } from "../../../support/receiver.ts";
import { test } from "../../../support/scenario.ts";

const WANTED = "!has(object.spec) || !has(object.spec.unwanted)";
const isSynced = ({ type }: ReceivedEvent) => type.endsWith(".synced");

/** The subjects that a receiver holds if it keeps a mirror as the docs describe. */
function mirrorOf(events: ReceivedEvent[]) {
  const rows = new Map<string, string>();
  for (const { type, subject = "", sequence = "" } of events) {
    if (type.endsWith(".deleted")) rows.delete(subject);
    else if (!type.endsWith(".synced")) rows.set(subject, sequence);
    else for (const [key, last] of rows) if (last < sequence) rows.delete(key);
  }
  return [...rows.keys()].sort();
}

/** Waits for some more attempts at an object, which gives whatever is not held back its turn. */
function failsAgain(hook, name: string) {
  const wanted = hook.attemptsAt(name).length + 4;
  return eventually(() => expect(hook.attemptsAt(name).length).toBeGreaterThanOrEqual(wanted));
}

async function settles(hook, syncs: number) {
  await eventually(() => expect(hook.receiver.events.filter(isSynced)).toHaveLength(syncs));
  await hook.reaches({ pending: 0 });
  return hook.receiver.events;
}

test.for([
  ["one event", 1],
  ["several events", 3],
])("sends synced for a watch made again after %s still failing from before", async ([, events], { cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ existing: true });
  await hook.receives("synced");
  const accept = hook.rejects("web");
  for (let n = 0; n < events; n++) await watch.caches(k8s.apply(pod("web", { spec: { n } })));
  await hook.reaches({ phase: "retrying" });
  await watch.delete();
  k8s.delete(pod("web"));
  k8s.create(pod("kept"));
  await cluster.watch();
  await failsAgain(hook, "web");
  accept();

  expect(mirrorOf(await settles(hook, 2))).toEqual(["default/kept"]);
});

test("sends synced after a failing event of an object that the filter now leaves out", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ filter: WANTED });
  const accept = hook.rejects("web");
  k8s.create(pod("web"));
  await watch.caches(k8s.patch("pods", "web", { spec: { unwanted: true } }));
  await hook.reaches({ phase: "retrying" });
  await hook.post("/resync");
  await failsAgain(hook, "web");
  accept();

  expect((await settles(hook, 1)).map(summarize)).toEqual(["added web", "synced"]);
});

test("sends synced after a deletion that is failing", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  await cluster.watch();
  const hook = await cluster.webhook();
  const accept = hook.rejects("web");
  k8s.delete(pod("web"));
  await hook.reaches({ phase: "retrying" });
  await hook.post("/resync");
  await failsAgain(hook, "web");
  accept();

  expect((await settles(hook, 1)).map(summarize)).toEqual(["deleted web", "synced"]);
});

test("sends synced after an older event whose request has no answer yet", async ({ cluster, k8s }) => {
  k8s.create(pod("kept"));
  await cluster.watch();
  const hook = await cluster.webhook({ types: ["added"] });
  const slow = Promise.withResolvers<number>();
  hook.receiver.answer = ({ events }) => (events[0].subject === "default/web" ? slow.promise : 200);
  k8s.delete(k8s.create(pod("web")));
  await cluster.records("added web", "deleted web");
  await hook.post("/resync");
  await hook.reaches({ delivered: expect.toSatisfy((count) => count > 0) });
  // A round trip, in which a `synced` that did not wait would arrive.
  await hook.post("/test");
  slow.resolve(200);

  const events = (await settles(hook, 1)).filter(({ type }) => !type.endsWith(".test"));
  expect(mirrorOf(events)).toEqual(["default/kept"]);
});

test.for([
  ["was deleted", { types: ["added"] }, (k8s) => k8s.delete(pod("web"))],
  ["no longer passes the filter", { filter: WANTED }, (k8s) => k8s.apply(pod("web", { spec: { unwanted: true } }))],
])("lets a sync overtake the dead letter of an object that %s", async ([, settings, change], { cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [], ...settings });
  hook.receiver.answerNext(400);
  k8s.create(pod("web"));
  await hook.reaches({ deadLetters: 1 });
  change(k8s);
  await watch.caches(k8s.create(pod("kept")));
  await hook.post("/resync");
  await settles(hook, 1);

  expect((await hook.get("/dead-letters")).items).toMatchObject([{ subject: "default/web", overtaken: true }]);
  expect(await hook.post("/dead-letters/retry")).toEqual({ queued: 0, overtaken: 1 });
  expect(mirrorOf(await settles(hook, 1))).toEqual(["default/kept"]);
});

test("sends synced once an older event has failed for the last time, and overtakes it", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ types: ["added"] });
  const accept = hook.rejects("web");
  k8s.delete(k8s.create(pod("web")));
  await cluster.records("added web", "deleted web");
  await hook.post("/resync");
  await failsAgain(hook, "web");
  await hook.patch({ retrySeconds: [] });
  await hook.reaches({ deadLetters: 1 });
  await settles(hook, 1);

  accept();
  expect(await hook.post("/dead-letters/retry")).toEqual({ queued: 0, overtaken: 1 });
});

test("still retries a dead letter that is newer than the last sync", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ existing: true, retrySeconds: [] });
  await hook.receives("synced");
  hook.receiver.answerNext(400);
  k8s.create(pod("web"));
  await hook.reaches({ deadLetters: 1 });

  expect(await hook.post("/dead-letters/retry")).toEqual({ queued: 1, overtaken: 0 });
  await hook.receives("synced", "added web");
});

test.for([
  ["existing", { existing: true, once: { seconds: 3600 } }],
  ["existing, with a key", { existing: true, once: { seconds: 3600, key: "object.metadata.name" } }],
  ["a resync", { once: { seconds: 3600 } }],
])("leaves the period of once to the first real change after %s", async ([, settings], { cluster, k8s }) => {
  k8s.create(pod("web"));
  const watch = await cluster.watch();
  const hook = await cluster.webhook(settings);
  if (!settings.existing) await hook.post("/resync");
  await hook.receives("added web", "synced");
  for (const n of [1, 2]) await watch.caches(k8s.patch("pods", "web", { spec: { n } }));
  await hook.reaches({ pending: 0 });

  expect(hook.receiver.events.slice(2)).toMatchObject([{ data: { object: { spec: { n: 1 } } } }]);
});

test("leaves the period of once to the first real change after a wider watch", async ({ cluster, k8s }) => {
  k8s.create(pod("shop/web"));
  const watch = await cluster.watch({ namespaces: ["default"] });
  const hook = await cluster.webhook({ existing: true, once: { seconds: 3600 } });
  await watch.patch({ namespaces: ["default", "shop"] });
  await eventually(() => expect(hook.receiver.summary()).toContain("added shop/web"));
  await watch.caches(k8s.patch("pods", "shop/web", { spec: { n: 1 } }));
  await hook.reaches({ pending: 0 });

  expect(hook.receiver.summary()).toContain("updated shop/web");
});
