import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { configMap, names, noise, pod, summarize } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

test("replays nothing of a deleted watch over what its successor listed", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  const watch = await cluster.watch();
  const mirror = await cluster.webhook({ existing: true }, "mirror");
  await cluster.webhook({ paused: true }, "behind");
  const since = (await cluster.status()).sequence;
  await mirror.receives("added web", "synced");
  k8s.delete(pod("web"));
  await mirror.receives("added web", "synced", "deleted web");
  await watch.delete();
  k8s.create(pod("web"));
  await cluster.watch();
  await mirror.receives("added web", "synced", "deleted web", "added web", "synced");
  await mirror.reaches({ pending: 0 });

  await mirror.request("POST", "/replay", { since });
  await mirror.reaches({ pending: 0 });
  expect(summarize(mirror.receiver.events.findLast(({ subject }) => subject))).toBe("added web");
});

test("sweeps a kind that a set dropped, when its deletions were lost to the budget", async ({ cluster, k8s }) => {
  await cluster.patch({ historyBytes: 5000 });
  k8s.create(configMap("map"));
  const set = await cluster.watch({ resource: "*", exclude: ["ns", "nodes", "deploy"] });
  const mirror = await cluster.webhook({ existing: true });
  await mirror.receives("added map", "synced", "synced");
  await mirror.patch({ paused: true });
  await set.patch({ exclude: ["ns", "nodes", "deploy", "cm"] });
  await set.reaches({ members: ["main.pods"], objects: 0 });
  for (const name of names(40)) k8s.apply(pod("web", { spec: { text: noise(name, 1000) } }));
  await eventually(async () => expect((await mirror.status()).lost).toBeGreaterThan(30));
  await mirror.patch({ paused: false });
  await mirror.reaches({ pending: 0 });
  const ofKind = mirror.receiver.events.filter(({ source }) => source.endsWith("main.configmaps"));
  expect(ofKind.map(summarize)).toEqual(["added map", "synced", "synced"]);
});

test("counts what a change would drop, before it does and when it does", async ({ cluster, k8s }) => {
  k8s.create(pod("gone"));
  const watch = await cluster.watch();
  await cluster.watch({ resource: "configmaps" }, "maps");
  const hook = await cluster.webhook({ watches: ["main", "maps"], retrySeconds: [] });
  hook.rejects("gone");
  k8s.delete(pod("gone"));
  await hook.reaches({ deadLetters: 1 });
  await hook.patch({ paused: true });
  for (const name of names(2)) await watch.caches(k8s.create(pod(name)));

  const dropped = async (of, method: string, tail: string, body?: object) =>
    (await of.request(method, tail, body)).body.dropped;
  expect(await dropped(hook, "PATCH", "?dryRun=true", { watches: ["main"] })).toBeUndefined();
  expect(await dropped(hook, "PATCH", "?dryRun=true", { watches: ["maps"] })).toEqual({ pending: 2, deadLetters: 1 });
  expect(await dropped(hook, "DELETE", "?dryRun=true")).toEqual({ pending: 2, deadLetters: 1 });
  expect(await dropped(watch, "DELETE", "?dryRun=true")).toEqual({ pending: 0, deadLetters: 1 });
  expect(await dropped(hook, "POST", "/resync?dryRun=true")).toEqual({ pending: 0, deadLetters: 1 });
  expect(await hook.status()).toMatchObject({ pending: 2, deadLetters: 1 });
  expect(await dropped(hook, "POST", "/resync")).toEqual({ pending: 0, deadLetters: 1 });
  expect(await dropped(hook, "PATCH", "", { watches: ["maps"] })).toEqual({ pending: 2, deadLetters: 1 });
});
