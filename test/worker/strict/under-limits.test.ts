import { expect } from "vitest";
import { seededRandom } from "../../../src/testing/index.ts";
import { eventually } from "../../support/handles.ts";
import { names, pod } from "../../support/objects.ts";
import { test } from "../../support/scenario.ts";

// A request to the API renews the allowance of subrequests, so tests of that limit wait on the receiver alone.

test("delivers a backlog of several times the allowance, and counts no refusal as an attempt", async ({
  cluster,
  k8s,
}) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [] });
  await hook.receives(...names(220).map((name) => `added ${k8s.create(pod(name)).metadata.name}`));

  await hook.reaches({ attempts: 220, failures: 0, deadLetters: 0 });
  expect((await cluster.get("/strict")).refused).toBeGreaterThan(0);
});

test("opens more streams than one invocation has subrequests or connections", async ({ cluster, k8s }) => {
  const hook = await cluster.webhook({ existing: true, batch: 100 });
  const existing = names(60).map((namespace) => `added ${k8s.create(pod(`${namespace}/web`)).metadata.namespace}/web`);
  const watch = await cluster.addWatch({ namespaces: names(60) });

  await hook.receives(...existing, "synced");
  await eventually(() => expect(k8s.openWatches).toHaveLength(60));
  await watch.reaches({ phase: "live", lastError: null });
  expect((await cluster.get("/strict")).refused).toBeGreaterThan(0);
});

/** Plays events as a receiver would, and demands that each fits its object's history. Gives the versions it ends on. */
function replay(events) {
  const [objects, last] = [new Map(), new Map()];
  for (const event of events) {
    const { subject, type, id, data } = event;
    if (last.get(subject)?.id === id) {
      expect(event).toEqual(last.get(subject));
      continue;
    }
    const { uid, resourceVersion } = data.object.metadata;
    const known = objects.get(subject);
    expect([id, known?.uid]).toEqual([id, type.endsWith("added") ? undefined : uid]);
    if (known && !type.endsWith("deleted"))
      expect(Number(resourceVersion)).toBeGreaterThan(Number(known.resourceVersion));
    if (type.endsWith("deleted")) objects.delete(subject);
    else objects.set(subject, { uid, resourceVersion });
    last.set(subject, event);
  }
  return objects;
}

test.for([1, 2, 3])(
  "loses and reorders nothing under churn and evictions (seed %i)",
  { timeout: 180_000 },
  async (seed, { cluster, k8s }) => {
    const random = seededRandom(seed);
    const watch = await cluster.watch();
    const hooks = [await cluster.webhook(), await cluster.webhook({ batch: 7 }, "batch")];
    const latest = await cluster.webhook({ mode: "latest", include: ["patch"] }, "latest");
    for (const { receiver } of [...hooks, latest]) receiver.answer = () => (random() < 0.05 ? 500 : 200);
    const choose = seededRandom(-seed);
    await cluster.request("PUT", "/strict", { seed, chance: 0.02 });

    for (let round = 0; round < 20; round++) {
      if (round % 7 === 6) k8s.silenceWatches();
      for (let n = 0; n < 10; n++) {
        const name = names(15)[Math.floor(choose() * 15)];
        if (k8s.get("pods", name) && choose() < 0.3) k8s.delete(pod(name));
        else k8s.apply(pod(name, { spec: { round, n } }));
      }
      const marker = k8s.apply(pod("marker", { spec: { round } }));
      if (round % 7 === 6) {
        k8s.compact();
        k8s.dropWatches();
      }
      // These requests also wake the object, which its alarm would do within half a minute.
      await watch.caches(marker);
    }
    await eventually(() =>
      cluster.request("PUT", "/strict", { seed, chance: 0 }).then(({ status }) => expect(status).toBe(200)),
    );
    await watch.reaches({ phase: "live" });
    for (const hook of [...hooks, latest]) await hook.reaches({ phase: "idle", pending: 0, deadLetters: 0, lost: 0 });

    const recorded = await cluster.events();
    const truth = k8s
      .list("pods")
      .map(({ metadata: { name, uid, resourceVersion } }) => [`default/${name}`, { uid, resourceVersion }]);
    for (const events of [recorded, ...[...hooks, latest].map(({ receiver }) => receiver.events)]) {
      expect(replay(events)).toEqual(new Map(truth));
    }
    const ids = (events) => new Set(events.map(({ id }) => id));
    for (const { receiver } of hooks) expect(ids(receiver.events)).toEqual(ids(recorded));
    expect((await cluster.get("/strict")).evictions).toBeGreaterThan(3);
    await eventually(() => expect(k8s.openWatches).toHaveLength(1));
  },
);
