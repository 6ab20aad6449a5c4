import { describe, expect, it } from "vitest";
import { names, pod } from "../support/objects.ts";
import { isList, isWatch, MINUTE, namesOf, setStage } from "./stage.ts";

describe("no false event", () => {
  it("ignores older versions that a new stream replays", async () => {
    const { server, clock, running } = setStage();
    server.create(pod("a", { spec: { n: 0 } }));
    server.delete(server.create(pod("short-lived")));
    const newest = server.patch("pods", "a", { spec: { n: 1 } });
    const { informer, take } = await running();
    server.fail("watch", { type: "replay" });
    server.dropWatches();
    await clock.advance(5000);
    expect(server.requests.findLast(isWatch).bytesSent).toBeGreaterThan(0);
    expect([take(), informer.list()]).toEqual([[], [newest]]);
  });

  it("takes no event and no checkpoint from the objects that open a watch after a list with no version", async () => {
    const { server, clock, running } = setStage({ emptyListVersion: true, streamingList: "unprocessable" });
    for (const name of ["b", "a"]) server.create(pod(name));
    const { informer, take } = await running();
    expect(server.requests.findLast(isWatch).bytesSent).toBeGreaterThan(0);
    expect(informer.snapshot().checkpoints[0][1].resourceVersion).toBeUndefined();
    server.dropWatches();
    server.delete("pods", "b");
    await clock.advance(5000);
    expect(take()).toEqual(["deleted b"]);
  });

  it("keeps one connection when an error handler calls start again and again", async () => {
    const { server, clock, running } = setStage();
    const { informer, errors, take } = await running();
    informer.on("error", () => [informer.start(), informer.start(), informer.start()]);
    server.fail("watch", { type: "refuse" }, { times: 2 });
    server.dropWatches();
    await clock.advance(20_000);
    server.create(pod("a"));
    await clock.settle();
    expect([errors.length, server.openWatches.length, take()]).toEqual([3, 1, ["added a"]]);
  });

  it("gives no event for a relist that finds nothing new, in which it lists exactly at the checkpoint", async () => {
    const { server, clock, running, lists } = setStage();
    server.create(pod("a"));
    const { take, errors } = await running({ relistSeconds: 100 });
    await clock.advance(150_000);
    expect(lists().map(({ query }) => query.resourceVersionMatch)).toEqual(["NotOlderThan", "Exact"]);
    expect([take(), errors, server.openWatches.length]).toEqual([[], [], 1]);
  });

  it("gives a listed and a watched object the same shape", async () => {
    const { server, clock, running } = setStage({ streamingList: "unprocessable" });
    server.create(pod("listed"));
    const { informer } = await running();
    server.create(pod("watched"));
    await clock.settle();
    expect(informer.list()).toStrictEqual(server.list("pods"));
    expect(informer.list()).toMatchObject(Array(2).fill({ apiVersion: "v1", kind: "Pod" }));
  });
});

describe("the cache comes first", () => {
  it("lists a full namespace and an empty one right after the start", async () => {
    const { server, observe } = setStage({ streamingList: "unprocessable" });
    for (const name of names(1100)) server.create(pod(`full/${name}`));
    const { informer } = observe();
    await informer.start();
    expect([namesOf(informer.list("full")), informer.list("empty")]).toEqual([names(1100), []]);
  });

  it("shows the whole first list, of every namespace, to the first handler", async () => {
    const { server, clock, observe } = setStage({ chunkSize: 50 });
    for (const key of ["quick/a", "quick/b", "slow/c"]) server.create(pod(key));
    server.fail({ namespace: "slow" }, { type: "delay", ms: 3000 });
    const { informer, take } = observe({ namespaces: ["quick", "slow"] });
    const views = [];
    informer.on("added", () => views.push(namesOf(informer.list())));
    void informer.start();
    await clock.advance(2000);
    expect([take(), informer.status.synced]).toEqual([[], false]);
    expect(() => informer.list("quick")).toThrow("Await start() first");
    await clock.advance(2000);
    expect(views).toEqual(Array(3).fill(["a", "b", "c"]));
  });
});

describe("changes that the watch missed", () => {
  it("reports a recreated object as deleted, then added", async () => {
    const { server, running, outage } = setStage();
    const old = server.create(pod("a"));
    const { events } = await running();
    await outage(() => [server.delete(old), server.create(pod("a"))]);
    expect(events).toMatchObject([
      { type: "deleted", object: old, finalStateUnknown: true, gone: true },
      { type: "added", object: server.get("pods", "a"), cause: "relist" },
    ]);
  });

  it.each(["event", "status"])(
    "reports a deletion with the last known object after 410 as an %s",
    async (expiredWatch) => {
      const { server, running, outage } = setStage({ expiredWatch });
      const object = server.create(pod("a", { spec: { n: 1 } }));
      const { events } = await running();
      await outage(() => server.delete(server.patch("pods", "a", { spec: { n: 2 } })));
      expect(events).toEqual([
        { type: "deleted", key: "default/a", object, finalStateUnknown: true, gone: true, cause: "relist" },
      ]);
    },
  );

  it("follows a restored cluster back, and then forward", async () => {
    const { server, clock, running } = setStage({ resourceVersion: "990" });
    for (const name of ["same", "changed", "removed"]) server.create(pod(name));
    const backup = server.snapshot();
    for (let n = 0; n < 200; n++) server.patch("pods", "changed", { spec: { n } });
    server.delete("pods", "removed");
    server.create(pod("late"));
    const { informer, events, take } = await running();
    server.restore(backup);
    await clock.advance(MINUTE);
    expect(take()).toEqual(["updated changed", "added removed", "deleted late"]);
    expect(events.map(({ cause }) => cause)).toEqual(["rewind", "rewind", "rewind"]);
    server.create(pod("next"));
    await clock.settle();
    expect([take(), informer.status.rewinds]).toEqual([["added next"], 1]);
  });

  it("notices a restore that only a refused exact list reveals", async () => {
    const { server, clock, running } = setStage();
    const backup = server.snapshot();
    server.create(pod("late"));
    const { events } = await running({ relistSeconds: 60 });
    const restoresFirst = ({ query }) => {
      if (query.resourceVersionMatch !== "Exact") return false;
      server.restore(backup);
      return true;
    };
    server.fail(restoresFirst, { type: "status", status: 410 });
    await clock.advance(2 * MINUTE);
    expect(events).toMatchObject([{ type: "deleted", key: "default/late", cause: "rewind" }]);
  });

  it.each([
    [
      { verb: "list", page: 2 },
      { type: "status", status: 410 },
    ],
    [
      { verb: "list", page: 2 },
      { type: "break", afterBytes: 500 },
    ],
    [isList, { type: "close", afterBytes: 5000 }],
  ])("deletes nothing when a relist fails with %o %o", async (match, fault) => {
    const { server, running, outage } = setStage({ streamingList: "unprocessable" });
    for (const name of names(600)) server.create(pod(name));
    const { informer, errors, take } = await running();
    server.fail(match, fault);
    await outage(() => server.delete("pods", "p-0001"));
    expect([take(), informer.list().length, errors.length]).toEqual([["deleted p-0001"], 599, 2]);
  });

  it("lists in one response when pages keep expiring", async () => {
    const { server, clock, observe } = setStage({ streamingList: "unprocessable" });
    for (const name of names(600)) server.create(pod(name));
    server.fail({ verb: "list", page: 2 }, { type: "status", status: 410 }, { times: Infinity });
    const { informer } = observe();
    void informer.start();
    await clock.advance(10_000);
    expect(informer.list()).toHaveLength(600);
  });

  it("reports each of three deletions that share a version, though the stream breaks after the first", async () => {
    const { server, clock, running, lists } = setStage();
    const pods = ["a", "b", "c"].map((name) => server.create(pod(name)));
    const { informer, events, take } = await running();
    const beforeBreak = [];
    informer.on("error", () => beforeBreak.push(events.length));
    server.fail("watch", { type: "break", afterBytes: JSON.stringify(pods[0]).length + 60 });
    server.dropWatches();
    server.deleteTogether(pods);
    await clock.advance(10_000);
    expect(beforeBreak).toEqual([0, 1]);
    expect([take(), lists().length]).toEqual([["deleted a", "deleted b", "deleted c"], 1]);
  });

  it("loses nothing of one namespace when another's stream runs ahead", async () => {
    const { server, clock, running } = setStage();
    const { take } = await running({ namespaces: ["ahead", "behind"] });
    server.pauseWatches({ namespace: "behind" });
    for (const key of ["behind/a", "ahead/b", "elsewhere/c"]) server.create(pod(key));
    await clock.settle();
    server.dropWatches();
    await clock.advance(5000);
    expect(take()).toEqual(["added ahead/b", "added behind/a"]);
  });
});
