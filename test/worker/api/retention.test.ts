import { expect } from "vitest";
import { follow } from "../../support/event-stream.ts";
import { ageOut, eventually } from "../../support/handles.ts";
import { names, noise, pod, summarize } from "../../support/objects.ts";
import { test } from "../../support/scenario.ts";

const bulky = (name, n) => pod(name, { spec: { n, text: noise(`${name} ${n}`, 2000) } });

test("drops history after historySeconds, keeps the objects, and answers 410", async ({ worker, cluster, k8s }) => {
  const watch = await cluster.watch();
  const { next } = await cluster.get("/events");
  for (const n of [0, 1]) k8s.apply(bulky("web", n));
  await cluster.records("added web", "updated web");
  await ageOut(cluster, async () => expect(await cluster.events()).toEqual([]));

  expect((await cluster.request("GET", `/events?after=${next}`)).status).toBe(410);
  expect((await follow(`${worker.url}${cluster.path}/events`, { "last-event-id": next })).response.status).toBe(410);
  expect(await cluster.events(`after=${(await watch.objects()).metadata.sequence}`)).toEqual([]);

  const hook = await cluster.webhook({ existing: true, include: ["oldObject"] });
  k8s.apply(bulky("web", 2));
  const [, { data }] = await hook.receives("added web", "updated web", "synced");
  expect(data.oldObject.spec.n).toBe(1);
});

test("keeps what a paused webhook or a dead letter needs, when the history around it expires", async ({
  cluster,
  k8s,
}) => {
  const watch = await cluster.watch();
  const dead = await cluster.webhook({ retrySeconds: [], include: ["oldObject"], types: ["updated"] }, "dead");
  const accept = dead.rejects("web");
  for (const n of [0, 1]) k8s.apply(bulky("web", n));
  await dead.reaches({ deadLetters: 1 });
  const held = await cluster.webhook({ paused: true }, "held");
  await watch.caches(k8s.create(pod("waiting")));
  await ageOut(cluster, async () => expect(await cluster.events()).toEqual([]));

  accept();
  await dead.post("/dead-letters/retry");
  expect(await dead.receives("updated web")).toMatchObject([{ data: { oldObject: { spec: { n: 0 } } } }]);
  await held.patch({ paused: false });
  await held.receives("added waiting");
});

test("keeps storage flat while objects come and go", async ({ cluster, k8s }) => {
  await cluster.patch({ historyBytes: 250_000 });
  await cluster.watch();
  const hook = await cluster.webhook({ batch: 100, types: ["deleted"], once: { seconds: 0.001 } });
  const sizes = [];
  for (let round = 1; round <= 18; round++) {
    for (const name of names(25)) k8s.delete(k8s.create(bulky(`${name}-${round}`, round)));
    await hook.reaches({ delivered: round * 25, lost: 0 });
    sizes.push((await cluster.status()).storage.bytes);
  }
  expect(Math.max(...sizes.slice(12))).toBeLessThan(Math.max(...sizes.slice(0, 6)) * 1.25);
});

test("counts what a forgotten webhook loses over the budget, and goes on watching", async ({ cluster, k8s }) => {
  await cluster.patch({ historyBytes: 50_000 });
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ paused: true });
  await watch.caches(
    names(100)
      .map((n) => k8s.apply(bulky("web", n)))
      .at(-1),
  );
  await eventually(async () => expect((await cluster.status()).storage.historyBytes).toBeLessThanOrEqual(50_000));
  const { lost, pending } = await hook.reaches({ lastError: { message: expect.stringContaining("historyBytes") } });
  expect([lost + pending, pending > 0]).toEqual([100, true]);

  await hook.patch({ paused: false });
  const events = await hook.receives(...Array(pending).fill("updated web"));
  expect(events.map(({ data }) => data.object.spec.n)).toEqual(names(100).slice(lost));
  await hook.reaches({ lost, pending: 0, lastError: { reason: "Overflow" } });
});

test("sends a resync after an overflow, where existing is set", async ({ cluster, k8s }) => {
  await cluster.patch({ historyBytes: 50_000 });
  k8s.create(pod("removed"));
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ existing: true });
  await hook.receives("added removed", "synced");
  await hook.patch({ paused: true });
  k8s.delete(pod("removed"));
  k8s.create(pod("quiet"));
  await watch.caches(
    names(100)
      .map((n) => k8s.apply(bulky("busy", n)))
      .at(-1),
  );
  await hook.reaches({ lastError: { reason: "Overflow" } });
  hook.receiver.events.length = 0;

  await hook.patch({ paused: false });
  await hook.reaches({ phase: "idle", pending: 0 });
  const { events } = hook.receiver;
  const { syncId } = events.findLast(({ type }) => type.endsWith("synced")).data;
  const resynced = events.filter(({ data }) => data.syncId === syncId).map(summarize);
  expect(resynced.sort()).toEqual(["added busy", "added quiet", "synced"]);
});

test("does not count current objects against the budget", async ({ cluster, k8s }) => {
  await cluster.patch({ historyBytes: 50_000 });
  const existing = names(200).map((name) => `added ${k8s.create(bulky(name, 0)).metadata.name}`);
  const hook = await cluster.webhook({ existing: true, batch: 50 });
  await cluster.watch();
  await hook.receives(...existing, "synced");
  expect(await hook.status()).toMatchObject({ lost: 0 });
});

test("does not revive an object from a dead letter when its deletion was lost", async ({ cluster, k8s }) => {
  await cluster.patch({ historyBytes: 50_000 });
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ existing: true, retrySeconds: [] });
  await hook.receives("synced");
  const accept = hook.rejects("web");
  k8s.create(pod("web"));
  await hook.reaches({ deadLetters: 1 });
  await hook.patch({ paused: true });
  k8s.delete(pod("web"));
  await watch.caches(
    names(100)
      .map((n) => k8s.apply(bulky("busy", n)))
      .at(-1),
  );
  await hook.reaches({ lastError: { reason: "Overflow" } });
  accept();
  await hook.patch({ paused: false });
  await hook.reaches({ phase: "idle", pending: 0 });

  expect(await hook.post("/dead-letters/retry")).toMatchObject({ queued: 0 });
});
