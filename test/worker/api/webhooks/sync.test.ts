import { expect } from "vitest";
import { configMap, names, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

test.for(["before", "after"])(
  "sends existing objects only if asked, when it is made %s the watch",
  async (order, { cluster, k8s }) => {
    const existing = names(100).map((name) => `added ${k8s.create(pod(name)).metadata.name}`);
    if (order === "after") await cluster.watch();
    const [plain, eager] = [await cluster.webhook(), await cluster.webhook({ existing: true }, "eager")];
    await cluster.watch();

    const [synced, ...added] = await eager.receives("synced", ...existing);
    expect(eager.receiver.events.at(-1)).toMatchObject({ type: "dev.watchpost.watch.synced" });
    expect(new Set(added.map(({ data }) => `${data.cause} ${data.syncId}`))).toEqual(
      new Set([`existing ${synced.data.syncId}`]),
    );
    k8s.create(pod("later"));
    await plain.receives("added later");
  },
);

test("sends existing objects as they were, and then what changed meanwhile", async ({ cluster, k8s }) => {
  for (const name of ["changed", "removed"]) k8s.create(pod(name, { spec: { n: 0 } }));
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ existing: true, paused: true });
  k8s.patch("pods", "changed", { spec: { n: 1 } });
  k8s.delete(pod("removed"));
  await watch.caches(k8s.create(pod("new")));
  await hook.patch({ paused: false });

  const [added] = await hook.receives(
    "added changed",
    "updated changed",
    "added removed",
    "deleted removed",
    "added new",
    "synced",
  );
  expect(added.data.object.spec.n).toBe(0);
});

test("resyncs with new ids, and ends with one synced for each watch, even an empty one", async ({ cluster, k8s }) => {
  await cluster.watch();
  await cluster.watch({ resource: "configmaps" }, "maps");
  const hook = await cluster.webhook({ watches: ["main", "maps"] });
  k8s.create(pod("web"));
  await hook.receives("added web");

  const { syncId } = await hook.post("/resync");
  const [first, again, ...synced] = await hook.receives("added web", "added web", "synced", "synced");
  expect(again.id).not.toBe(first.id);
  expect([again, ...synced].map(({ data }) => data.syncId)).toEqual([syncId, syncId, syncId]);
  expect(synced.map(({ source }) => source.split("/").at(-1)).sort()).toEqual(["main", "maps"]);
  await hook.reaches({ phase: "idle", acknowledgedThrough: (await cluster.status()).sequence });
});

test.for([
  ["is being retried", {}, { pending: expect.any(Number), phase: "retrying" }],
  ["is a dead letter", { retrySeconds: [] }, { deadLetters: 1 }],
])("withholds synced while an existing object %s", async ([, settings, status], { cluster, k8s }) => {
  for (const name of ["bad", "good"]) k8s.create(pod(name));
  const hook = await cluster.webhook({ existing: true, ...settings });
  const accept = hook.rejects("bad");
  await cluster.watch();
  await hook.reaches(status);
  k8s.create(pod("later"));
  await hook.receives("added good", "added later");

  accept();
  await hook.post("/dead-letters/retry");
  await hook.receives("added good", "added later", "added bad", "synced");
});

test("filters a resync, and keeps it from other webhooks and the event list", async ({ cluster, k8s }) => {
  for (const name of ["wanted", "unwanted"]) k8s.create(pod(name));
  await cluster.watch();
  const hook = await cluster.webhook({ filter: "object.metadata.name == 'wanted'" });
  const other = await cluster.webhook({ existing: true }, "other");
  await hook.post("/resync");
  await hook.receives("added wanted", "synced");

  k8s.create(pod("later"));
  await other.receives("added wanted", "added unwanted", "synced", "added later");
  await cluster.records("added later");
});

test("sends the existing objects of a watch that it names later, and no others again", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  k8s.create(configMap("settings"));
  await cluster.watch();
  await cluster.watch({ resource: "configmaps" }, "maps");
  const hook = await cluster.webhook({ existing: true });
  await hook.receives("added web", "synced");
  await hook.patch({ watches: ["main", "maps"] });
  await hook.receives("added web", "synced", "added settings", "synced");
});

test("sends a resync after the events that were already waiting", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook();
  const accept = hook.rejects("web");
  k8s.create(pod("web", { spec: { n: 0 } }));
  await watch.caches(k8s.patch("pods", "web", { spec: { n: 1 } }));
  await hook.post("/resync");
  await watch.caches(k8s.patch("pods", "web", { spec: { n: 2 } }));
  accept();

  const [, ...events] = await hook.receives("synced", "added web", "updated web", "added web", "updated web");
  expect(events.map(({ data }) => data.object.spec.n)).toEqual([0, 1, 1, 2]);
});

test("does not send a dead letter that a resync has overtaken", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [] });
  hook.receiver.answerNext(400);
  k8s.create(pod("web"));
  await hook.reaches({ deadLetters: 1 });
  await hook.post("/resync");
  await hook.receives("added web", "synced");
  expect(await hook.post("/dead-letters/retry")).toEqual({ queued: 0, overtaken: 1 });
});

test("does not let once keep an object out of a resync, which would have it swept", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ once: { seconds: 3600 } });
  k8s.create(pod("web"));
  await hook.receives("added web");
  await hook.post("/resync");
  await hook.receives("added web", "added web", "synced");
});
