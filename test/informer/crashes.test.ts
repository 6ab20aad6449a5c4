/** What handlers hear from a program that was killed, and from the one that takes up its checkpoint. */
import { appendFileSync, copyFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { fileCheckpoint } from "../../src/node/file-checkpoint.ts";
import { pod } from "../support/objects.ts";
import { temporaryFolder } from "../support/worker.ts";
import { memoryCheckpoint, setStage } from "./stage.ts";

async function checkpointInFile(folder = undefined) {
  const file = join(folder ?? (await temporaryFolder()), "pods");
  const next = await temporaryFolder();
  return {
    ...fileCheckpoint(file),
    file,
    crash() {
      if (existsSync(file)) copyFileSync(file, join(next, "pods"));
      return checkpointInFile(next);
    },
  };
}

/** Resolves to the checkpoint as it was when a handler first heard of such an event. */
const crashAt = (informer, type, checkpoint) =>
  new Promise((resolve) => {
    const remove = informer.on(type, () => {
      resolve(checkpoint.crash());
      remove();
    });
  });

function expireHistory(server) {
  server.create({ kind: "Node", metadata: { name: "moves-the-version" } });
  server.compact();
}

async function resumed({ observe, clock }, options) {
  const next = observe(options);
  const started = next.informer.start({ catchUp: true });
  await vi.waitUntil(async () => Promise.race([started.then(() => true), clock.advance(100)]));
  return next;
}

describe.each([
  ["a file", checkpointInFile],
  ["a store with only load and save", memoryCheckpoint],
])("after a crash, with %s", (_, newCheckpoint) => {
  it.each(["the first list", "the watch"])("reports the deletion of what %s had just added", async (source) => {
    const stage = setStage();
    const { server } = stage;
    const checkpoint = await newCheckpoint();
    const { informer } = stage.observe({ checkpoint });
    const crashed = crashAt(informer, "added", checkpoint);
    if (source === "the watch") await informer.start();
    server.create(pod("a"));
    await informer.start();
    const left = await crashed;
    await informer.stop();
    server.delete("pods", "a");
    expireHistory(server);
    expect((await resumed(stage, { checkpoint: left })).take()).toEqual(["added a", "deleted a"]);
  });

  it("reports that the update which was just heard has been undone", async () => {
    const stage = setStage();
    const { server } = stage;
    const checkpoint = await newCheckpoint();
    server.create(pod("a", { metadata: { labels: { n: "1" } } }));
    const { informer } = await stage.running({ checkpoint });
    const crashed = crashAt(informer, "updated", checkpoint);
    server.patch("pods", "a", { metadata: { labels: { n: "2" } } });
    const left = await crashed;
    await informer.stop();
    server.patch("pods", "a", { metadata: { labels: { n: "1" } } });
    expireHistory(server);
    const { events } = await resumed(stage, { checkpoint: left });
    expect(events.slice(-2).map(({ object }) => object.metadata.labels.n)).toEqual(["2", "1"]);
  });

  it("resumes with the server's versions, even of a change that gave no event", async () => {
    const stage = setStage();
    const { server } = stage;
    const options = { checkpoint: await newCheckpoint(), transform: ({ spec, ...rest }) => rest };
    server.create(pod("a"));
    const { informer } = stage.observe(options);
    await informer.start();
    const crashed = crashAt(informer, "added", options.checkpoint);
    const { metadata } = server.patch("pods", "a", { spec: { n: 1 } });
    server.create(pod("b"));
    const next = await resumed(stage, { ...options, checkpoint: await crashed });
    expect(next.informer.get("default/a").metadata).toEqual(metadata);
  });
});

it("does not merge away the deletion of an object that a handler may have heard of before the crash", async () => {
  const stage = setStage();
  const { server, clock } = stage;
  const checkpoint = memoryCheckpoint();
  const { informer } = await stage.running({ checkpoint });
  informer.on("added", () => new Promise(() => {}));
  for (const name of ["a", "b"]) server.create(pod(name));
  await clock.advance(1000);
  const next = stage.observe({ checkpoint: checkpoint.crash(), backlogLimit: 1, concurrency: 1 });
  const slow = Promise.withResolvers();
  next.informer.on("added", () => slow.promise);
  server.delete("pods", "b");
  await next.informer.start({ catchUp: true });
  await clock.settle(slow.resolve());
  expect(next.take()).toEqual(["added a", "added b", "deleted b"]);
});

it("adds to a file without writing all of it, and passes over an addition that was cut short", async () => {
  const stage = setStage();
  const file = await checkpointInFile();
  const checkpoint = { ...file, save: vi.fn(file.save) };
  const { informer } = stage.observe({ checkpoint });
  await informer.start();
  const crashed = crashAt(informer, "added", checkpoint);
  stage.server.create(pod("a"));
  const left = await crashed;
  expect(checkpoint.save).toHaveBeenCalledTimes(1);
  appendFileSync(left.file, '{"events":[{"type":"add');
  expect((await resumed(stage, { checkpoint: left })).take()).toEqual(["added a"]);
});

it("resumes from a file of version 0.1.0", async () => {
  const stage = setStage();
  const kept = stage.server.create(pod("kept"));
  const { resourceVersion } = stage.server;
  const scope = { resource: "pods", namespaces: [""], labelSelector: "", fieldSelector: "", metadataOnly: false };
  const checkpoints = [["", { resourceVersion, latest: resourceVersion, listedAt: stage.clock.now() }]];
  const header = { version: 1, scope, checkpoints, server: stage.common.connection.server, objects: 1, pending: 0 };
  const checkpoint = await checkpointInFile();
  writeFileSync(checkpoint.file, `${JSON.stringify(header)}\n${JSON.stringify(kept)}\n`);
  stage.server.create(pod("new"));
  expect((await resumed(stage, { checkpoint, transform: (object) => object })).take()).toEqual(["added new"]);
});
