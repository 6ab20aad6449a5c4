import { expect } from "vitest";
import { follow } from "../../../support/event-stream.ts";
import { eventually } from "../../../support/handles.ts";
import { configMap, names, pod, summarize } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const streamOf = (worker, cluster, query = "") => `${worker.url}${cluster.path}/events?${query}`;

test("lists the events that a webhook gets, in order and in pages", async ({ cluster, k8s }) => {
  k8s.create(pod("old"));
  await cluster.watch();
  const hook = await cluster.webhook();
  const expected = names(5).map((name) => `added ${k8s.create(pod(name)).metadata.name}`);
  const sent = await hook.receives(...expected);

  const first = await cluster.get("/events?limit=3");
  const second = await cluster.get(`/events?limit=3&after=${first.next}`);
  expect([first.items, second.items]).toEqual([sent.slice(0, 3), sent.slice(3)]);
  expect(await cluster.get(`/events?after=${second.next}`)).toEqual({ ...second, items: [] });
  expect(await cluster.events(`after=${first.oldest}`)).toEqual(sent);
  expect(await cluster.events("after=&watch=&limit=")).toEqual(sent);
});

test("selects by watch, in a list and in a stream", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  await cluster.watch({ resource: "configmaps" }, "maps");
  const stream = await follow(streamOf(worker, cluster, "watch=maps"));
  k8s.create(pod("web"));
  await cluster.records("added web");
  k8s.create(configMap("settings"));

  await stream.shows("added settings");
  expect((await cluster.events("watch=main")).map(summarize)).toEqual(["added web"]);
  expect((await cluster.request("GET", "/events?watch=typo")).status).toBe(404);
  stream.leave();
});

test("refuses a position that is malformed or not from this log", async ({ worker, cluster }) => {
  expect((await cluster.request("GET", "/events?after=yesterday")).status).toBe(400);
  expect((await cluster.request("GET", "/events?after=9999999999999999")).status).toBe(410);
  expect((await follow(streamOf(worker, cluster), { "last-event-id": "9999999999999999" })).response.status).toBe(410);
});

test("follows live, and resumes from Last-Event-ID ahead of after", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  k8s.create(pod("earlier"));
  await cluster.records("added earlier");
  const stream = await follow(streamOf(worker, cluster));
  expect(stream.response.headers.get("content-type")).toBe("text/event-stream");
  k8s.create(pod("seen", { spec: { text: "\n\nid: 1\ndata: {}\n\n" } }));
  await stream.shows("added seen");
  stream.leave();
  k8s.create(pod("missed"));

  const resumed = await follow(streamOf(worker, cluster, "after=0"), { "last-event-id": stream.messages[0].id });
  k8s.create(pod("live"));
  await resumed.shows("added missed", "added live");
  resumed.leave();
});

test("carries a burst whole and in order", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const stream = await follow(streamOf(worker, cluster));
  for (const name of names(1200)) k8s.create(pod(name));
  await stream.shows(...names(1200).map((name) => `added ${name}`));
  stream.leave();
});

test("gives the place of a client that left to another", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const streams = [];
  for (const _ of names(100)) streams.push(await follow(streamOf(worker, cluster)));
  expect((await follow(streamOf(worker, cluster))).response.status).toBe(503);

  const [staying, ...leaving] = streams;
  for (const stream of leaving) stream.leave();
  let made = 0;
  await eventually(async () => {
    k8s.create(pod(names(++made).at(-1)));
    const stream = await follow(streamOf(worker, cluster));
    stream.leave();
    expect(stream.response.status).toBe(200);
  });
  await staying.shows(...names(made).map((name) => `added ${name}`));
  staying.leave();
});

test("ends a stream when its cluster is deleted", async ({ worker, cluster }) => {
  const stream = await follow(streamOf(worker, cluster));
  await cluster.delete();
  await expect(stream.ended).resolves.toBeUndefined();
});
