import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createInformer, HandlerError } from "../../src/index.ts";
import { pod } from "../support/objects.ts";
import { MINUTE, setStage, summarize } from "./stage.ts";

const update = (server, name, n) => server.patch("pods", name, { spec: { n } });

describe("handlers", () => {
  it("get the old and the new object, and a deletion's final state", async () => {
    const { server, clock, observe } = setStage();
    const first = server.create(pod("a"));
    const { informer, events } = observe();
    await informer.start();
    const second = update(server, "a", 1);
    server.delete(second);
    await clock.settle();
    const key = "default/a";
    expect(events).toMatchObject([
      { type: "added", key, object: first, cause: "existing" },
      { type: "updated", key, object: second, oldObject: first, cause: "watch" },
      { type: "deleted", key, object: { spec: { n: 1 } }, finalStateUnknown: false, gone: true },
    ]);
  });

  it.each([
    ["throws", () => JSON.parse("{")],
    ["rejects", () => Promise.reject(new SyntaxError("no"))],
  ])("are called again when one %s, and only its object waits", async (_, fail) => {
    const { server, clock, running } = setStage();
    const { informer, errors, take } = await running();
    const handler = vi.fn().mockImplementationOnce(fail);
    informer.on("added", handler);
    server.create(pod("a"));
    update(server, "a", 1);
    server.create(pod("b"));
    await clock.settle();
    expect(take()).toEqual(["added a", "added b"]);
    await clock.advance(100);
    expect(take()).toEqual(["updated a"]);
    expect(handler.mock.calls.map(([event]) => summarize(event))).toEqual(["added a", "added b", "added a"]);
    expect(errors).toEqual([expect.any(HandlerError)]);
    expect(errors[0]).toMatchObject({ key: "default/a", cause: expect.any(SyntaxError) });
  });

  it("are retried ever more slowly, up to five minutes, until they are removed", async () => {
    const { server, clock, running } = setStage();
    const { informer } = await running({ random: () => 0 });
    const times = [];
    const remove = informer.on("added", () => Promise.reject(times.push(clock.now())));
    server.create(pod("a"));
    await clock.advance(20 * MINUTE);
    const waits = times.slice(1).map((time, index) => time - times[index]);
    expect([waits.slice(0, 3), waits.at(-1)]).toEqual([[100, 200, 400], 5 * MINUTE]);
    remove();
    await clock.advance(5 * MINUTE);
    expect([times.length, informer.status.pending]).toEqual([waits.length + 1, 0]);
  });

  it("run for at most `concurrency` objects at once", async () => {
    const { server, clock, running } = setStage();
    const { informer } = await running({ concurrency: 2 });
    const finishers = [];
    informer.on("added", () => new Promise((resolve) => finishers.push(resolve)));
    for (const name of "abcde") server.create(pod(name));
    await clock.settle();
    expect([finishers.length, informer.list().length, informer.status.pending]).toEqual([2, 5, 5]);
    finishers[0]();
    await clock.settle();
    expect(finishers).toHaveLength(3);
  });

  it("leave a bounded backlog when they hang, which still leads to the present state", async () => {
    const { server, clock, running } = setStage();
    const { informer, events } = await running({ backlogLimit: 10, concurrency: 1 });
    const gate = Promise.withResolvers();
    informer.on("added", () => gate.promise);
    for (const name of ["busy", "recreated"]) server.create(pod(name));
    for (let n = 0; n < 300; n++) {
      update(server, "busy", n);
      server.delete(server.create(pod(`passing-${n}`)));
      server.create(pod(server.delete("pods", "recreated").metadata.name));
    }
    await clock.settle();
    expect(informer.status.pending).toBeLessThan(20);
    gate.resolve();
    await clock.settle();
    const replayed = new Map();
    for (const { type, key, object, oldObject } of events) {
      expect(replayed.has(key)).toBe(type !== "added");
      if (oldObject) expect(oldObject).toBe(replayed.get(key));
      if (type === "deleted") replayed.delete(key);
      else replayed.set(key, object);
    }
    expect([...replayed.values()]).toEqual(server.list("pods"));
  });

  it("hold up no other object, and merge none of its events, when those of 10,000 objects throw", async () => {
    const { server, clock, running } = setStage();
    for (let n = 0; n < 10_001; n++) server.create(pod(`bad-${n}`));
    const { informer, take } = await running();
    informer.on("updated", ({ key }) => key.includes("bad") && Promise.reject("no"));
    for (let n = 0; n < 10_001; n++) update(server, `bad-${n}`, 1);
    await clock.settle();
    take();
    server.create(pod("good"));
    update(server, "good", 1);
    server.delete("pods", "good");
    await clock.settle();
    expect(take()).toEqual(["added good", "updated good", "deleted good"]);
  });

  it("take turns with new events when they fail slowly", async () => {
    const { server, clock, running } = setStage();
    const { informer, take } = await running({ concurrency: 1 });
    informer.on("added", () => new Promise((_, reject) => clock.after(1000, () => reject("no"))));
    for (let n = 0; n < 20; n++) server.create(pod(`bad-${n}`));
    await clock.advance(MINUTE);
    take();
    server.create(pod("good"));
    await clock.advance(2000);
    expect(take()).toEqual(["added good"]);
  });

  it("leave a bounded backlog when they refuse objects that come and go", async () => {
    const { server, clock, common } = setStage();
    const informer = createInformer({ ...common, resource: "pods", backlogLimit: 10 });
    onTestFinished(informer.stop);
    informer.on("error", () => {});
    informer.on("added", () => JSON.parse("{"));
    await informer.start();
    for (let n = 0; n < 100; n++) {
      server.create(pod(`passing-${n}`));
      await clock.advance(10);
      server.delete("pods", `passing-${n}`);
    }
    await clock.advance(1000);
    expect(informer.status.pending).toBeLessThanOrEqual(20);
  });

  it("still hear of the deletion of an object that one of them took, past the backlog's limit", async () => {
    const { server, clock, running } = setStage();
    const { informer, take } = await running({ backlogLimit: 1 });
    const remove = informer.on("added", () => JSON.parse("{"));
    server.create(pod("a"));
    await clock.settle();
    server.delete("pods", "a");
    await clock.advance(1000);
    remove();
    await clock.advance(MINUTE);
    expect(take()).toEqual(["added a", "deleted a"]);
  });

  it("have errors logged when nobody listens, and survive a listener that throws", async () => {
    const { server, clock, common } = setStage();
    const [warn, error] = ["warn", "error"].map((name) => vi.spyOn(console, name).mockImplementation(() => {}));
    const informer = createInformer({ ...common, resource: "pods" });
    onTestFinished(() => vi.restoreAllMocks() && informer.stop());
    server.fail({}, { type: "refuse" }, { times: 2 });
    const started = informer.start();
    await clock.settle();
    informer.on("error", () => JSON.parse("{"));
    await clock.advance(5000);
    await started;
    expect(warn.mock.calls).toEqual([[expect.stringContaining("ECONNREFUSED")]]);
    expect(error.mock.calls).toEqual([[expect.any(SyntaxError)]]);
  });
});

describe("a resync", () => {
  it("hands over each cached object, and asks the server nothing", async () => {
    const { server, clock, running } = setStage();
    const object = server.create(pod("a"));
    const { events } = await running({ resyncSeconds: 10 });
    server.requests.length = 0;
    await clock.advance(20_000);
    const event = { type: "updated", key: "default/a", object, oldObject: object, cause: "resync" };
    expect([events, server.requests]).toEqual([[event, event], []]);
  });

  it("never puts an old version after a new one, or anything after a deletion", async () => {
    const { server, clock, running } = setStage();
    server.create(pod("a", { spec: { n: 0 } }));
    const { informer, events } = await running({ resyncSeconds: 1 });
    informer.on("updated", () => new Promise((resolve) => clock.after(1700, resolve)));
    for (let n = 1; n <= 10; n++) {
      await clock.advance(n * 450);
      update(server, "a", n);
    }
    server.delete("pods", "a");
    await clock.advance(MINUTE);
    const versions = events.map(({ object }) => object.spec.n);
    expect(versions).toEqual(versions.toSorted((a, b) => a - b));
    expect(events.filter(({ cause }) => cause === "resync").length).toBeGreaterThan(1);
    expect([events.filter(({ cause }) => cause === "watch").length, events.at(-1).type]).toEqual([11, "deleted"]);
  });
});

describe("iteration", () => {
  it("starts the informer, yields what exists and then each change, and ends at a stop", async () => {
    const { server, observe } = setStage();
    server.create(pod("a"));
    const { informer } = observe();
    const script = [() => update(server, "a", 1), () => server.delete("pods", "a"), informer.stop];
    const seen = [];
    for await (const event of informer) {
      seen.push(summarize(event));
      await script.shift()();
    }
    expect(seen).toEqual(["added a", "updated a", "deleted a"]);
  });

  it("begins with the cache when it joins late, and leaves the informer running after a break", async () => {
    const { server, clock, running } = setStage();
    server.create(pod("a"));
    const { informer, take } = await running();
    const seen = [];
    for await (const event of informer) if (seen.push(summarize(event))) break;
    server.create(pod("b"));
    await clock.settle();
    expect([seen, take()]).toEqual([["added a"], ["added b"]]);
  });

  it("holds up no handler when it is slow, and has its events merged", async () => {
    const { server, clock, running } = setStage();
    server.create(pod("a"));
    const { informer, events } = await running({ backlogLimit: 2 });
    const loop = informer[Symbol.asyncIterator]();
    for (let n = 1; n <= 50; n++) update(server, "a", n);
    await clock.settle();
    expect(events).toHaveLength(50);
    const [first, second] = await Promise.all([loop.next(), loop.next()]);
    expect(second.value).toMatchObject({ type: "updated", oldObject: first.value.object, object: { spec: { n: 50 } } });
  });

  it("ends a waiting loop when the signal aborts, and a later one at once", async () => {
    const abort = new AbortController();
    const { informer } = await setStage().running({ signal: abort.signal });
    const waiting = Array.fromAsync(informer);
    abort.abort();
    expect([await waiting, await Array.fromAsync(informer)]).toEqual([[], []]);
  });
});
