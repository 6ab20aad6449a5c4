import { setImmediate } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { pod } from "../support/objects.ts";
import { MINUTE, memoryCheckpoint, namesOf, setStage } from "./stage.ts";

describe("a checkpoint", () => {
  it("repeats after a crash only what was not saved as handled, and lists nothing", async () => {
    const { server, clock, observe, running, lists } = setStage();
    const checkpoint = memoryCheckpoint();
    const { informer } = await running({ checkpoint });
    informer.on("added", ({ key }) => key.endsWith("hangs") && new Promise(() => {}));
    for (const name of ["handled", "hangs"]) server.create(pod(name));
    await clock.advance(1000);
    server.create(pod("unsaved"));
    await clock.settle();
    const next = observe({ checkpoint: checkpoint.crash() });
    server.delete("pods", "handled");
    await next.informer.start();
    await clock.settle();
    expect([next.take(), lists().length]).toEqual([["added hangs", "added unsaved", "deleted handled"], 1]);
  });

  it("is saved only after a change, at a stop too, and again after a failure", async () => {
    const { server, clock, running } = setStage();
    const checkpoint = memoryCheckpoint();
    const { informer, errors } = await running({ checkpoint });
    await clock.advance(20_000);
    expect(checkpoint.save).toHaveBeenCalledTimes(1);
    checkpoint.save.mockRejectedValueOnce(new Error("disk full"));
    server.create(pod("a"));
    await clock.advance(2000);
    expect([namesOf((await checkpoint.load()).objects), errors[0].message]).toEqual([
      ["a"],
      expect.stringContaining("disk full"),
    ]);
    server.create(pod("b"));
    await clock.settle();
    checkpoint.save.mockImplementationOnce((state) => setImmediate().then(() => checkpoint.save(state)));
    // Whoever stops it second waits for the save too.
    void informer.stop();
    await informer.stop();
    expect([namesOf((await checkpoint.load()).objects), clock.pendingTimers]).toEqual([["a", "b"], 0]);
  });

  it("is refused, and kept, if it is another informer's", async () => {
    const { clock, observe, running } = setStage();
    const checkpoint = memoryCheckpoint();
    await (await running({ checkpoint })).informer.stop();
    const { informer, errors } = observe({ checkpoint, resource: "nodes" });
    await expect(informer.start()).rejects.toThrow("the checkpoint is from another informer");
    await clock.advance(MINUTE);
    expect([checkpoint.save.mock.calls.length, informer.status.phase, errors.length]).toEqual([1, "stopped", 1]);
  });

  it("is compared with a list if it is from another server", async () => {
    const [first, second] = [setStage(), setStage()];
    const checkpoint = memoryCheckpoint();
    first.server.create(pod("here"));
    await (await first.running({ checkpoint })).informer.stop();
    for (const name of ["there", "too"]) second.server.create(pod(name));
    const { informer } = second.observe({
      checkpoint,
      connection: { ...second.common.connection, server: "https://other" },
    });
    await informer.start({ catchUp: true });
    expect(namesOf(informer.list())).toEqual(["there", "too"]);
  });

  it("is compared with a list if the transform has changed", async () => {
    const { server, observe, running } = setStage();
    const checkpoint = memoryCheckpoint();
    server.create(pod("same"));
    server.create(pod("differs", { spec: { password: "hunter2" } }));
    await (await running({ checkpoint })).informer.stop();
    const { informer, take } = observe({ checkpoint, transform: ({ spec, ...rest }) => rest });
    await informer.start({ catchUp: true });
    await informer.stop();
    expect(take()).toEqual(["updated differs"]);
    expect(JSON.stringify((await checkpoint.load()).objects)).not.toContain("hunter2");
  });

  it("holds a resync back behind an event that is being saved", async () => {
    const { server, clock, running } = setStage();
    const checkpoint = memoryCheckpoint();
    const { informer, take } = await running({ checkpoint, resyncSeconds: 1 });
    const slow = Promise.withResolvers();
    checkpoint.save.mockReturnValueOnce(slow.promise);
    server.create(pod("a"));
    await clock.advance(1500);
    const whileSaving = [take(), informer.status.pending];
    await clock.settle(slow.resolve());
    expect([whileSaving, take()]).toEqual([[[], 1], ["added a"]]);
  });

  it("gives a loop the objects that it held", async () => {
    const { server, observe, running } = setStage();
    const checkpoint = memoryCheckpoint();
    server.create(pod("a"));
    await (await running({ checkpoint })).informer.stop();
    expect((await observe({ checkpoint }).informer[Symbol.asyncIterator]().next()).value.key).toBe("default/a");
  });
});

it("compares a state from another server with a list", async () => {
  const [first, second] = [setStage(), setStage()];
  first.server.create(pod("here"));
  second.server.create(pod("there"));
  const state = (await first.running()).informer.snapshot();
  const { informer } = await second.running({
    state,
    connection: { ...second.common.connection, server: "https://other" },
  });
  expect(namesOf(informer.list())).toEqual(["there"]);
});

describe("start({ catchUp: true })", () => {
  const changes = {
    nothing: () => {},
    "an update": (server) => server.patch("pods", "a", { spec: { n: 1 } }),
    "a deletion": (server) => server.delete("pods", "a"),
    "a recreation": (server) => [server.delete("pods", "a"), server.create(pod("a"))],
    "expired history": (server) => [server.delete("pods", "a"), server.create(pod("c")), server.compact()],
    "a restore": (server, backup) => server.restore(backup),
    "a failing list": (server) => [
      server.delete("pods", "a"),
      server.fail("list", { type: "status", status: 500 }, { times: 3 }),
    ],
  };

  it.each(Object.keys(changes))("resolves with the server's state after %s", async (change) => {
    const { server, clock, observe, running } = setStage();
    server.create(pod("a"));
    const backup = server.snapshot();
    server.create(pod("b"));
    const { informer: first } = await running();
    await first.stop();
    changes[change](server, backup);
    server.fail("watch", { type: "status", status: 500 });
    if (change !== "a restore") server.create({ kind: "Node", metadata: { name: "moves-the-version" } });
    const { informer } = observe({ state: first.snapshot() });
    let cached = [];
    void informer.start({ catchUp: true }).then(() => (cached = informer.list()));
    await clock.advance(25_000);
    expect(new Set(cached)).toEqual(new Set(server.list("pods")));
  });

  it("adds nothing to a first list, and rejects when stopped", async () => {
    const { server, observe, lists } = setStage();
    const { informer } = observe();
    await informer.start({ catchUp: true });
    expect(lists()).toHaveLength(1);
    await informer.stop();
    server.down();
    const waiting = informer.start({ catchUp: true });
    await informer.stop();
    await expect(waiting).rejects.toThrow(/abort/);
  });
});
