import { cp, rm } from "node:fs/promises";
import { describe, expect } from "vitest";
import { follow } from "../../../support/event-stream.ts";
import { eventually } from "../../../support/handles.ts";
import { configMap, pod, summarize } from "../../../support/objects.ts";
import { test, testAlone } from "../../../support/scenario.ts";
import { temporaryFolder } from "../../../support/worker.ts";

/** The status that a position gets from a list, from a stream, and from a stream that reconnects. */
async function answersTo(position, { worker, cluster }, query = "") {
  const url = `${worker.url}${cluster.path}/events?${query}`;
  const streams = [await follow(`${url}&after=${position}`), await follow(url, { "last-event-id": position })];
  for (const stream of streams) stream.leave();
  const list = await cluster.request("GET", `/events?${query}&after=${position}`);
  return [list.status, ...streams.map(({ response }) => response.status)];
}

const [GONE, SERVED] = [Array(3).fill(410), Array(3).fill(200)];
const withCause = (event) => `${summarize(event)} (${event.data.cause})`;

describe("a reader that mirrors a watch", () => {
  const labelled = (key, app) => pod(key, { metadata: { labels: { app } } });

  test.for([
    ["a namespace more", { namespaces: ["default"] }, { namespaces: ["default", "shop"] }],
    ["all namespaces", { namespaces: ["default"] }, { namespaces: null }],
    ["a wider label selector", { labelSelector: "app=web" }, { labelSelector: "app in (web,db)" }],
    ["no field selector", { fieldSelector: "metadata.name=web" }, { fieldSelector: null }],
  ])("is given the objects that came with %s", async ([, narrow, wide], { worker, cluster, k8s }) => {
    for (const object of [labelled("web", "web"), labelled("shop/db", "db")]) k8s.create(object);
    const watch = await cluster.watch(narrow);
    const { sequence } = (await watch.objects()).metadata;
    const open = await follow(`${worker.url}${cluster.path}/events`);
    await watch.patch(wide);
    await watch.reaches({ phase: "live", objects: 2 });
    await watch.caches(k8s.patch("pods", "shop/db", { spec: { n: 1 } }));

    const events = await cluster.events(`watch=main&after=${sequence}`);
    expect(events.map(withCause)).toEqual(["added shop/db (existing)", "updated shop/db (watch)"]);
    const resumed = await follow(`${worker.url}${cluster.path}/events`, { "last-event-id": sequence });
    for (const stream of [open, resumed]) {
      await stream.shows("added shop/db", "updated shop/db");
      expect(stream.messages.map(({ event }) => event)).toEqual(events);
      stream.leave();
    }
  });

  test("gets back, page by page, what a narrower scope had taken", async ({ cluster, k8s }) => {
    for (const key of ["web", "shop/a", "shop/b"]) k8s.create(pod(key));
    const watch = await cluster.watch();
    let after = (await watch.objects()).metadata.sequence;
    await watch.patch({ namespaces: ["default"] });
    await watch.reaches({ phase: "live", objects: 1 });
    await watch.patch({ namespaces: null });
    await watch.reaches({ phase: "live", objects: 3 });

    const read = [];
    for (let pages = 0; pages < 6; pages++) {
      const { items, next } = await cluster.get(`/events?limit=1&after=${after}`);
      read.push(...items.map(withCause));
      after = next;
    }
    expect(read).toEqual([
      "deleted shop/a (scope)",
      "deleted shop/b (scope)",
      "added shop/a (existing)",
      "added shop/b (existing)",
    ]);
  });

  test("is answered 410 once the watch has been deleted and made again", async ({ worker, cluster, k8s }) => {
    k8s.create(pod("removed"));
    const watch = await cluster.watch();
    const { sequence: before } = (await watch.objects()).metadata;
    await watch.delete();
    k8s.delete(pod("removed"));
    await cluster.watch();

    expect(await answersTo(before, { worker, cluster }, "watch=main")).toEqual(GONE);
    expect(await answersTo(before, { worker, cluster })).toEqual(GONE);
    const { sequence: since } = (await watch.objects()).metadata;
    await watch.caches(k8s.create(pod("later")));
    expect((await cluster.events(`watch=main&after=${since}`)).map(summarize)).toEqual(["added later"]);
  });

  test("has its stream ended when the watch is deleted and made again", async ({ worker, cluster, k8s }) => {
    k8s.create(pod("removed"));
    const watch = await cluster.watch();
    const stream = await follow(`${worker.url}${cluster.path}/events?watch=main`);
    let ended = false;
    void stream.ended.then(() => {
      ended = true;
    });
    await watch.delete();
    k8s.delete(pod("removed"));
    await cluster.watch();
    k8s.create(pod("later"));

    await eventually(() => expect(ended || stream.messages.length > 0).toBe(true));
    stream.leave();
    expect(stream.messages.map(({ event }) => summarize(event))).toEqual([]);
  });

  test("goes on when another watch is deleted and made again", async ({ cluster, k8s }) => {
    const other = await cluster.watch();
    const maps = await cluster.watch({ resource: "configmaps" }, "maps");
    const { sequence } = (await maps.objects()).metadata;
    await other.delete();
    await cluster.watch();
    await maps.caches(k8s.create(configMap("settings")));

    expect((await cluster.events(`watch=maps&after=${sequence}`)).map(summarize)).toEqual(["added settings"]);
  });
});

describe("a start from a copy of the data folder", () => {
  /** Copies the folder, and gives a function that stops the Worker, makes `changes` and starts it from the copy. */
  async function backUp(worker) {
    const copy = await temporaryFolder();
    await worker.stop();
    await cp(worker.dataDir, copy, { recursive: true });
    await worker.restart();
    return async (changes) => {
      await worker.stop();
      changes();
      await rm(worker.dataDir, { recursive: true });
      await cp(copy, worker.dataDir, { recursive: true });
      await worker.restart();
    };
  }

  /** Leaves no sign of a pod in the cluster, so that its events cannot come again. */
  function erase(k8s, name) {
    k8s.delete(pod(name));
    k8s.compact();
  }

  testAlone("uses no id or sequence twice, however often it is made", async ({ worker, cluster, k8s }) => {
    await cluster.watch();
    const hook = await cluster.webhook();
    const restore = await backUp(worker);
    k8s.create(pod("first"));
    await hook.receives("added first");
    await restore(() => erase(k8s, "first"));
    k8s.create(pod("second"));
    await hook.receives("added first", "added second");
    await restore(() => erase(k8s, "second"));
    k8s.create(pod("third"));

    const events = await hook.receives("added first", "added second", "added third");
    const sequences = events.map(({ sequence }) => sequence);
    expect(new Set(events.map(({ id }) => id)).size).toBe(3);
    expect(sequences).toEqual([...new Set(sequences)].sort());
  });

  testAlone("answers 410 to a position that the copy lacks, and serves the rest", async ({ worker, cluster, k8s }) => {
    const watch = await cluster.watch();
    k8s.create(pod("kept"));
    const [kept] = await cluster.records("added kept");
    const restore = await backUp(worker);
    k8s.create(pod("lost"));
    const [, lost] = await cluster.records("added kept", "added lost");
    await restore(() => erase(k8s, "lost"));
    expect(await answersTo(lost.sequence, { worker, cluster })).toEqual(GONE);

    // Now the head is past that position again.
    for (const name of ["a", "b"]) await watch.caches(k8s.create(pod(name)));
    for (const position of [lost.sequence, lost.id])
      expect(await answersTo(position, { worker, cluster })).toEqual(GONE);
    expect(await answersTo(kept.sequence, { worker, cluster })).toEqual(SERVED);
    expect((await cluster.events(`after=${kept.sequence}`)).map(summarize)).toEqual(["added a", "added b"]);
  });
});

testAlone("keeps each position over a restart, and counts last in events", async ({ worker, cluster, k8s }) => {
  const watch = await cluster.watch();
  for (const name of ["a", "b"]) await watch.caches(k8s.create(pod(name)));
  const { next: before } = await cluster.get("/events");
  await worker.restart();
  const { next: idle } = await cluster.get(`/events?after=${before}`);
  for (const name of ["c", "d"]) await watch.caches(k8s.create(pod(name)));

  const read = async (query) => (await cluster.events(query)).map(({ data }) => data.object.metadata.name).join();
  expect([await read(`after=${before}`), await read(`after=${idle}`)]).toEqual(["c,d", "c,d"]);
  expect([await read("last=1"), await read("last=3"), await read("last=100")]).toEqual(["d", "b,c,d", "a,b,c,d"]);
});
