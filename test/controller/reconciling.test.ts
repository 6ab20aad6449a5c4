import { getEventListeners } from "node:events";
import { describe, expect, it, vi } from "vitest";
import { HandlerError } from "../../src/index.ts";
import { MINUTE } from "../informer/stage.ts";
import { configMap, widget } from "../support/objects.ts";
import { FINALIZER, setUp } from "./stage.ts";

const markSeen = ({ metadata }, context) =>
  context.updateStatus((current) => {
    current.status = { seen: metadata.generation };
  });

describe("what leads to a reconcile", () => {
  it("is a new generation, and not the controller's own status or finalizer", async () => {
    const { server, clock, reconcile, start, writes } = setUp({
      reconcile: markSeen,
      finalizer: { name: FINALIZER, cleanup() {} },
    });
    server.create(widget("a"));
    await start();
    server.patch("widgets", "a", { metadata: { labels: { a: "b" } } });
    await clock.advance(MINUTE);
    expect(reconcile).toHaveBeenCalledTimes(1);
    server.patch("widgets", "a", { spec: { size: 2 } });
    await clock.advance(MINUTE);
    expect(reconcile).toHaveBeenCalledTimes(2);
    expect(writes()).toEqual(["PATCH widgets 200", "PATCH widgets/status 200", "PATCH widgets/status 200"]);
  });

  it('is any change with the trigger "any", and that still comes to rest', async () => {
    const { server, clock, reconcile, start, writes } = setUp({ reconcile: markSeen, trigger: "any" });
    server.create(widget("a"));
    await start();
    await clock.advance(MINUTE);
    expect([reconcile.mock.calls.length, writes().length]).toEqual([2, 1]);
  });

  it("is a change of content for a kind with no generation", async () => {
    const { server, clock, reconcile, start } = setUp({ resource: "configmaps" });
    server.create(configMap("a"));
    await start();
    for (const patch of [{ metadata: { labels: { a: "b" } } }, { data: { a: "b" } }]) {
      server.patch("configmaps", "a", patch);
      await clock.settle();
    }
    expect(reconcile.mock.calls.map(([map]) => map.data)).toEqual([undefined, { a: "b" }]);
  });

  it("is requeueAfter, a resync or enqueue", async () => {
    const { server, clock, controller, reconcile, start } = setUp({ resyncSeconds: 60 });
    reconcile.mockReturnValueOnce({ requeueAfter: 5000 });
    server.create(widget("a"));
    await start();
    const counts = [];
    for (const ms of [4999, 1, 55_000]) counts.push(await clock.advance(ms).then(() => reconcile.mock.calls.length));
    controller.enqueue("a", "default");
    controller.enqueue("default/missing");
    await clock.settle();
    expect([...counts, reconcile.mock.calls.length]).toEqual([1, 2, 3, 4]);
  });

  it("is a restore, even to the same generation", async () => {
    const { server, clock, start } = setUp({ reconcile: markSeen });
    server.create(widget("a"));
    const backup = server.snapshot();
    await start();
    server.restore(backup);
    await clock.advance(MINUTE);
    expect(server.get("widgets", "a").status).toEqual({ seen: 1 });
  });
});

describe("a reconcile", () => {
  it("is retried after a throw, with a fresh copy of the object as it is by then", async () => {
    const { server, clock, reconcile, errors, start } = setUp();
    reconcile.mockImplementationOnce((object) => {
      object.spec.size = "spoilt";
      server.patch("widgets", "a", { status: { ready: true } });
      throw new Error("not yet");
    });
    server.create(widget("a", { spec: { size: 1 } }));
    await start();
    await clock.advance(100);
    expect(reconcile.mock.calls[1][0]).toMatchObject({ spec: { size: 1 }, status: { ready: true } });
    expect(errors).toEqual([expect.any(HandlerError)]);
  });

  it("is one of at most four at once, and is told of a stop, which waits for it", async () => {
    const abort = new AbortController();
    const ended = vi.fn();
    const { server, clock, controller, reconcile, errors, start } = setUp({
      signal: abort.signal,
      reconcile: (_, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject)).finally(ended),
    });
    for (const name of "abcdef") server.create(widget(name));
    await start();
    await controller.stop();
    expect([reconcile.mock.calls.length, ended.mock.calls.length, errors]).toEqual([4, 4, []]);
    expect([clock.pendingTimers, getEventListeners(abort.signal, "abort")]).toEqual([0, []]);

    reconcile.mockClear().mockImplementation(() => {});
    await start();
    expect(reconcile).toHaveBeenCalledTimes(6);
    abort.abort();
    await clock.settle();
    expect([clock.pendingTimers, server.openWatches]).toEqual([0, []]);
  });

  it.each([
    [{ trigger: "spec" }, "trigger must be"],
    [{ concurrency: 0 }, "concurrency must be"],
    [{ finalizer: FINALIZER }, "finalizer needs a name and a cleanup"],
    [{ owns: [{}] }, "resource must be"],
  ])("never begins with %o", (options, message) => expect(() => setUp(options)).toThrow(message));
});

describe("a finalizer", () => {
  function withFinalizer() {
    const cleanup = vi.fn();
    return { cleanup, ...setUp({ finalizer: { name: FINALIZER, cleanup }, trigger: "any" }) };
  }

  it("is written once, before the first reconcile", async () => {
    const { server, clock, reconcile, start, writes } = withFinalizer();
    server.create(widget("new", { metadata: { finalizers: ["other.org/x"] } }));
    server.create(widget("has-it", { metadata: { finalizers: [FINALIZER] } }));
    await start();
    for (const size of [1, 2, 3]) await clock.settle(server.patch("widgets", "new", { spec: { size } }));
    expect(writes()).toEqual(["PATCH widgets 200"]);
    for (const [{ metadata }] of reconcile.mock.calls) expect(metadata.finalizers).toContain(FINALIZER);
    expect(server.get("widgets", "new").metadata.finalizers).toEqual(["other.org/x", FINALIZER]);
  });

  it("is not written to an object that is being deleted", async () => {
    const { server, reconcile, cleanup, start, writes } = withFinalizer();
    server.delete(server.create(widget("a", { metadata: { finalizers: ["other.org/x"] } })));
    await start();
    expect([writes(), reconcile.mock.calls, cleanup.mock.calls]).toEqual([[], [], []]);
  });

  it("stays until the cleanup has neither thrown nor asked for more time", async () => {
    const { server, clock, cleanup, start } = withFinalizer();
    cleanup.mockRejectedValueOnce(new Error("busy")).mockResolvedValueOnce({ requeueAfter: 5000 });
    server.create(widget("a"));
    await start();
    server.delete("widgets", "a");
    await clock.advance(4000);
    expect(server.get("widgets", "a").metadata.finalizers).toEqual([FINALIZER]);
    await clock.advance(MINUTE);
    expect([server.get("widgets", "a"), cleanup.mock.calls.length]).toEqual([undefined, 3]);
  });

  it.each([[[]], [["other.org/x"]]])("is cleaned up once while the watch lags, beside %j", async (finalizers) => {
    const { server, clock, controller, cleanup, errors, start } = withFinalizer();
    server.create(widget("a", { metadata: { finalizers } }));
    await start();
    cleanup.mockImplementation(() => void server.pauseWatches());
    server.delete("widgets", "a");
    await clock.settle();
    controller.enqueue("default/a");
    await clock.settle();
    expect([cleanup.mock.calls.length, errors]).toEqual([1, []]);
    expect(server.get("widgets", "a")?.metadata.finalizers ?? []).toEqual(finalizers);
  });

  it("is put back when it is removed before any watch has shown it", async () => {
    const { server, clock, start, outage } = setUp({ finalizer: { name: FINALIZER, cleanup() {} } });
    server.create(widget("a"));
    server.fail("write", { type: "delay", ms: 2000 });
    await start();
    server.pauseWatches();
    await clock.advance(2000);
    await outage(() => server.patch("widgets", "a", { metadata: { finalizers: null } }));
    expect(server.get("widgets", "a").metadata.finalizers).toEqual([FINALIZER]);
  });

  it("is put back when someone removes it", async () => {
    const { server, clock, start } = setUp({ finalizer: { name: FINALIZER, cleanup() {} } });
    server.create(widget("a"));
    await start();
    server.patch("widgets", "a", { metadata: { finalizers: null } });
    await clock.settle();
    expect(server.get("widgets", "a").metadata.finalizers).toEqual([FINALIZER]);
  });
});
