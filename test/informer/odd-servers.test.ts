import { describe, expect, it } from "vitest";
import { pod, widget } from "../support/objects.ts";
import { repeatingTwin, rewritingLists, versionedByNewest } from "../support/odd-servers.ts";
import { isWatch, MINUTE, namesOf, setStage } from "./stage.ts";

async function reconnectTwice({ server, clock }) {
  for (const breakOff of [() => server.endWatches(), () => server.dropWatches()]) {
    breakOff();
    await clock.advance(10_000);
  }
}

describe.each(["collection", "page"])("a list with the version of the newest object in its %s", (within) => {
  async function withNewestDeleted(serverOptions = {}) {
    const stage = setStage(serverOptions);
    const { server, clock } = stage;
    const { connection } = versionedByNewest(server, "pods", within);
    for (const name of ["a", "b"]) server.create(pod(name));
    const observed = await stage.running({ connection });
    server.delete(server.create(pod("newest")));
    await clock.advance(2000);
    expect(observed.take().slice(-2)).toEqual(["added newest", "deleted newest"]);
    return { ...stage, ...observed, connection };
  }

  it.each([true, false])("does not bring a deleted object back at a reconnect (bookmarks: %s)", async (bookmarks) => {
    const stage = await withNewestDeleted({ bookmarks });
    const { server, clock, informer, take } = stage;
    await reconnectTwice(stage);
    await clock.advance(10 * MINUTE);
    expect([take(), informer.status.rewinds]).toEqual([[], 0]);
    server.create(pod("later"));
    await clock.advance(5000);
    expect(take()).toEqual(["added later"]);
  });

  it("does not call a change that it missed a rewind", async () => {
    const { server, clock, events, take } = await withNewestDeleted();
    server.down();
    server.delete("pods", "b");
    server.up();
    await clock.advance(MINUTE);
    expect(take()).toEqual(["deleted b"]);
    expect(events.at(-1).cause).not.toBe("rewind");
  });

  it("gives no event after a periodic relist", async () => {
    const { server, clock, running, connection } = await withNewestDeleted({ bookmarks: false });
    const { take } = await running({ connection, relistSeconds: 20 });
    server.delete(server.create(pod("brief")));
    await clock.advance(5 * MINUTE);
    expect(take()).toEqual(["added brief", "deleted brief"]);
  });

  it("gives no event to an informer that resumes from a snapshot", async () => {
    const stage = await withNewestDeleted();
    const { informer, take } = stage.observe({ connection: stage.connection, state: stage.informer.snapshot() });
    void informer.start();
    await stage.clock.advance(10_000);
    await reconnectTwice(stage);
    expect([take(), informer.status.phase]).toEqual([[], "live"]);
  });

  it("is still followed back when the cluster is restored, and then forward", async () => {
    const { server, clock, running } = setStage();
    server.create(pod("a"));
    const { informer, take } = await running({ connection: versionedByNewest(server, "pods", within).connection });
    const backup = server.snapshot();
    for (let n = 0; n < 20; n++) server.patch("pods", "a", { spec: { n } });
    server.create(pod("undone"));
    await clock.advance(2000);
    take();
    server.restore(backup);
    await clock.advance(MINUTE);
    expect(informer.list()).toEqual(server.list("pods"));
    server.create(pod("next"));
    await clock.advance(MINUTE);
    expect(take()).toEqual(["updated a", "deleted undone", "added next"]);
  });
});

describe("a low list version", () => {
  it("is no restore when it comes once, from a cache that lags", async () => {
    const { server, clock, running } = setStage();
    let lagging = 0;
    const { connection } = rewritingLists(server, "pods", ({ metadata }) => {
      if (lagging-- > 0) metadata.resourceVersion = "100";
    });
    server.create(pod("a"));
    const { informer, events, take } = await running({ connection });
    server.down();
    server.patch("pods", "a", { spec: { n: 1 } });
    lagging = 1;
    server.up();
    await clock.advance(MINUTE);
    expect([take(), informer.status.rewinds]).toEqual([["updated a"], 0]);
    expect(events[0].cause).not.toBe("rewind");
  });

  it.each([
    ["a deletion", (server) => server.delete("pods", "a"), ["added a"]],
    ["a creation", (server) => server.create(pod("b")), ["deleted b"]],
    ["an object that came and went", (server) => server.delete(server.create(pod("b"))), []],
  ])("is a restore when the server has forgotten %s", async (_, change, undoing) => {
    const { server, clock, running } = setStage();
    server.create(pod("a"));
    const backup = server.snapshot();
    const { events, take } = await running();
    change(server);
    await clock.advance(2000);
    const seen = take().length;
    server.restore(backup);
    await clock.advance(MINUTE);
    expect(events.slice(seen).map(({ cause }) => cause)).toEqual(undoing.map(() => "rewind"));
    // It has a version that the informer has seen before.
    server.create(pod("next"));
    await clock.advance(1000);
    expect(take()).toEqual([...undoing, "added next"]);
  });
});

describe("a name that a list repeats", () => {
  async function withTwins({ traits = { versioned: false }, metadata = {} } = {}) {
    const stage = setStage({ streamingList: "unprocessable" });
    stage.server.install({ kind: "Widget", ...traits });
    for (const name of ["other", "twin"]) stage.server.create(widget(name, { spec: { copy: "first" } }));
    const { connection } = repeatingTwin(stage.server, metadata);
    const observed = stage.observe({ resource: "widgets", connection, relistSeconds: 30 });
    void observed.informer.start();
    await stage.clock.advance(2000);
    return { ...stage, ...observed };
  }

  it.each([
    ["no UID and no version", {}],
    ["another UID", { metadata: { uid: "second" } }],
    ["another version", { traits: { watchable: false }, metadata: { resourceVersion: "7" } }],
    ["another version, where there is a watch", { traits: {}, metadata: { resourceVersion: "7" } }],
  ])("is added once, and gives no event while the list stays the same, with %s", async (_, options) => {
    const { clock, informer, take } = await withTwins(options);
    await clock.advance(5 * MINUTE);
    expect([take(), namesOf(informer.list())]).toEqual([
      ["added other", "added twin"],
      ["other", "twin"],
    ]);
  });

  it("shows as a warning in the status", async () => {
    const { clock, informer } = await withTwins();
    await clock.advance(MINUTE);
    expect(informer.status).toMatchObject({ phase: "live", lastError: { message: expect.stringContaining("twin") } });
  });

  it("hides no change of another object, nor its own deletion", async () => {
    const { server, clock, take } = await withTwins();
    take();
    server.patch("widgets", "other", { spec: { n: 1 } });
    await clock.advance(MINUTE);
    for (const name of ["other", "twin"]) {
      server.delete("widgets", name);
      await clock.advance(MINUTE);
    }
    expect(take()).toEqual(["updated other", "deleted other", "deleted twin"]);
  });

  it("gives no event when it comes again on a later page", async () => {
    const { server, clock, running } = setStage();
    server.install({ kind: "Widget", watchable: false });
    for (let n = 0; n < 501; n++) server.create(widget(`w-${n}`));
    const metadata = { namespace: "default", name: "w-0" };
    const text = JSON.stringify({ metadata, spec: { copy: "second" } });
    server.fail({ verb: "list", page: 2 }, { type: "garbage", text }, { times: Infinity });
    const { informer, take } = await running({ resource: "widgets" });
    await clock.advance(MINUTE);
    expect([take(), informer.list().length]).toEqual([[], 501]);
  });
});

describe("a field that the server leaves out", () => {
  const only = (object, fields) => ({
    metadata: Object.fromEntries(["namespace", "name", ...fields].map((field) => [field, object.metadata[field]])),
  });

  /** The next watch sends `line` in place of its first event. */
  function sendInstead(server, line) {
    server.fail(isWatch, { type: "garbage", text: JSON.stringify(line), replace: true });
    server.endWatches();
  }

  it.each([[[]], [["resourceVersion"]], [["uid"]]])(
    "does not hide a deletion that has only a name, a namespace and %j",
    async (fields) => {
      const stage = setStage();
      const { server, clock } = stage;
      server.create(pod("a"));
      const { informer, events, take } = await stage.running();
      server.silenceWatches();
      sendInstead(server, { type: "DELETED", object: only(server.delete("pods", "a"), fields) });
      await clock.advance(2000);
      expect([take(), informer.list()]).toEqual([["deleted a"], []]);
      expect(events[0].object.metadata.name).toBe("a");
      await reconnectTwice(stage);
      expect(take()).toEqual([]);
    },
  );

  it("does not hide the deletion of an object that was listed with no UID", async () => {
    const { server, clock, running } = setStage({ streamingList: "unprocessable" });
    const { connection } = rewritingLists(server, "pods", ({ items }) => {
      for (const item of items) item.metadata.uid = undefined;
    });
    for (const name of ["changed", "removed"]) server.create(pod(name));
    const { take } = await running({ connection });
    server.delete("pods", "removed");
    server.patch("pods", "changed", { spec: { n: 1 } });
    await clock.settle();
    expect(take()).toEqual(["deleted removed", "updated changed"]);
  });

  it("does not make an update with no UID into another object", async () => {
    const { server, clock, running } = setStage();
    server.create(pod("a"));
    const { take } = await running();
    server.silenceWatches();
    const changed = server.patch("pods", "a", { spec: { n: 1 } });
    sendInstead(server, { type: "MODIFIED", object: { ...changed, ...only(changed, ["resourceVersion"]) } });
    await clock.advance(2000);
    expect(take()).toEqual(["updated a"]);
  });

  it("gives no event when a relist has no UID for an object that a watch brought", async () => {
    const { server, clock, running } = setStage({ streamingList: "unprocessable" });
    const { connection } = rewritingLists(server, "pods", ({ items }) => {
      for (const item of items) item.metadata.uid = undefined;
    });
    const { take } = await running({ connection, relistSeconds: 20 });
    server.create(pod("a"));
    await clock.advance(MINUTE);
    expect(take()).toEqual(["added a"]);
  });

  it.each([
    ["another UID", { name: "a", uid: "of-an-earlier-a" }],
    ["an older version", { name: "a", resourceVersion: "1" }],
    ["another namespace", { name: "a", namespace: "elsewhere" }],
    ["an unknown name", { name: "b" }],
  ])("does not let a deletion with %s remove an object", async (_, metadata) => {
    const { server, clock, running } = setStage();
    server.create(pod("a"));
    const { informer, take } = await running();
    server.inject(JSON.stringify({ type: "DELETED", object: { metadata: { namespace: "default", ...metadata } } }));
    await clock.advance(2000);
    expect([take(), namesOf(informer.list())]).toEqual([[], ["a"]]);
  });
});
