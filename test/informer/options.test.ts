import { getEventListeners } from "node:events";
import { describe, expect, it } from "vitest";
import { pod } from "../support/objects.ts";
import { MINUTE, namesOf, setStage } from "./stage.ts";

const labelled = (name, labels) => pod(name, { metadata: { labels } });

describe("what is cached", () => {
  it("is found by name and namespace, or by key", async () => {
    const { server, running } = setStage();
    const [web, node] = [server.create(pod("shop/web")), server.create({ kind: "Node", metadata: { name: "n1" } })];
    const [pods, nodes] = [(await running()).informer, (await running({ resource: "nodes" })).informer];
    expect([pods.get("web", "shop"), pods.get("shop/web"), pods.get("web")]).toEqual([web, web, undefined]);
    expect(nodes.get("n1")).toEqual(node);
  });

  it("follows the selectors, and an object that leaves them is not said to be gone", async () => {
    const { server, clock, running } = setStage();
    for (const [name, app] of [
      ["a", "web"],
      ["b", "db"],
      ["c", "web"],
    ])
      server.create(labelled(name, { app }));
    const { informer, events } = await running({ labelSelector: "app=web", fieldSelector: "metadata.name!=c" });
    expect(namesOf(informer.list())).toEqual(["a"]);
    server.patch("pods", "a", { metadata: { labels: { app: "db" } } });
    await clock.settle();
    expect(events).toMatchObject([{ type: "deleted", gone: false }]);
  });

  it.each(["works", "unprocessable"])("is metadata alone if asked (streaming: %s)", async (streamingList) => {
    const { server, clock, running } = setStage({ streamingList });
    server.create(pod("listed", { spec: { n: 1 } }));
    const { informer } = await running({ metadataOnly: true });
    server.create(pod("watched", { spec: { n: 1 } }));
    await clock.settle();
    expect(informer.list()).toEqual(server.list("pods").map(({ spec, ...rest }) => rest));
  });

  it("is what the transform returns, and a change to the rest gives no event", async () => {
    const { server, clock, running } = setStage();
    server.create(pod("a", { spec: { n: 1 } }));
    const { informer, take } = await running({ transform: ({ spec }) => ({ spec }) });
    const { name, namespace, uid, resourceVersion } = server.patch("pods", "a", {
      status: { phase: "Running" },
    }).metadata;
    await clock.settle();
    expect(informer.list()).toEqual([{ spec: { n: 1 }, metadata: { name, namespace, uid, resourceVersion } }]);
    server.patch("pods", "a", { spec: { n: 2 } });
    await clock.settle();
    expect(take()).toEqual(["updated a"]);
  });

  it.each([
    ["a transform throws", { transform: (object) => object.spec.n && object }],
    ["a transform returns nothing", { transform: (object) => object.spec && object }],
    ["an indexer throws", { indexes: { n: (object) => `${object.spec.n}` } }],
  ])("lacks only the one object for which %s", async (_, options) => {
    const { server, clock, running, lists } = setStage();
    server.create(pod("bad"));
    server.create(pod("good", { spec: { n: 1 } }));
    const { informer, errors } = await running(options);
    await clock.advance(10 * MINUTE);
    expect(namesOf(informer.list())).toEqual(["good"]);
    expect(errors[0].message).toContain("cannot store default/bad");
    expect(lists().length).toBeLessThan(15);
  });

  it("is found by indexes that follow each change", async () => {
    const { server, clock, running } = setStage();
    server.create(labelled("a", { x: "1", y: "1" }));
    server.create(labelled("b", { x: "2" }));
    server.create(pod("c"));
    const indexes = { keys: (o) => Object.keys(o.metadata.labels ?? {}), x: (o) => o.metadata.labels?.x };
    const { informer } = await running({ indexes });
    const lookUp = () =>
      [
        ["keys", "x"],
        ["keys", "y"],
        ["x", "1"],
      ].map((by) => namesOf(informer.byIndex(...by)));
    expect(lookUp()).toEqual([["a", "b"], ["a"], ["a"]]);
    server.delete("pods", "a");
    server.patch("pods", "b", { metadata: { labels: { x: "1" } } });
    await clock.settle();
    expect(lookUp()).toEqual([["b"], [], ["b"]]);
    expect(() => informer.byIndex("constructor", "x")).toThrow('the indexes option has no "constructor"');
  });

  it("says when it has caught up with a write", async () => {
    const { server, clock, running } = setStage();
    const { informer } = await running();
    const resume = server.pauseWatches();
    const written = server.create(pod("a"));
    server.delete(written);
    await clock.settle();
    expect(informer.hasSeen(written)).toBe(false);
    resume();
    await clock.settle();
    expect(informer.hasSeen(written)).toBe(true);
  });
});

describe("starting and stopping", () => {
  it("sends nothing before the start, and resumes after a stop with no list", async () => {
    const { server, clock, observe, lists } = setStage();
    const { informer, take } = observe();
    await clock.advance(1000);
    expect([server.requests, informer.status.phase]).toEqual([[], "stopped"]);
    await informer.start();
    await clock.advance(2000);
    await informer.stop();
    server.create(pod("a"));
    await clock.advance(1000);
    expect([take(), informer.list(), informer.status.phase]).toEqual([[], [], "stopped"]);
    await informer.start();
    await clock.settle();
    expect([take(), lists().length]).toEqual([["added a"], 1]);
  });

  it("keeps one connection when it is started again before a stop has ended", async () => {
    const { server, clock, observe } = setStage();
    const { informer, errors, take } = observe();
    server.create(pod("a"));
    for (let n = 0; n < 5; n++) {
      void informer.start();
      if (n % 2) await clock.settle();
      void informer.stop();
    }
    void informer.start();
    await clock.settle();
    expect([take(), errors, server.openWatches.length]).toEqual([["added a"], [], 1]);
  });

  it.each([
    ["watching", () => {}],
    ["backing off", (server) => server.down()],
    ["waiting for an answer", (server) => [server.fail({}, { type: "hang" }), server.endWatches()]],
    ["retrying a handler", (server) => server.create(pod("a"))],
  ])("leaves no timer, connection or listener when stopped while %s", async (_, cause) => {
    const { server, clock, running } = setStage();
    const { signal } = new AbortController();
    const { informer } = await running({ signal, resyncSeconds: 60, namespaces: ["default", "shop"] });
    informer.on("added", () => Promise.reject(new Error("no")));
    cause(server);
    await clock.advance(3000);
    await informer.stop();
    await clock.settle();
    expect([clock.pendingTimers, server.openWatches, getEventListeners(signal, "abort")]).toEqual([0, [], []]);
  });

  it("rejects a start with the signal's reason, and stays stopped", async () => {
    const { server, clock, observe } = setStage();
    const abort = new AbortController();
    const { informer } = observe({ signal: abort.signal });
    server.down();
    const started = informer.start();
    await clock.settle();
    abort.abort(new Error("shutting down"));
    server.up();
    await expect(started).rejects.toThrow("shutting down");
    await expect(informer.start()).rejects.toThrow("shutting down");
    expect([clock.pendingTimers, server.requests.length]).toEqual([0, 1]);
  });
});

describe("a snapshot", () => {
  const throughJson = (informer) => JSON.parse(JSON.stringify(informer.snapshot()));

  it("resumes with no list, and with only the changes made since", async () => {
    const { server, clock, running, observe, lists } = setStage();
    for (const key of ["a/same", "a/changed", "b/removed"]) server.create(pod(key));
    const state = throughJson((await running({ namespaces: ["a", "b"] })).informer);
    server.patch("pods", "a/changed", { spec: { n: 1 } });
    server.delete("pods", "b/removed");
    const { informer, take } = observe({ namespaces: ["b", "a"], state, indexes: { all: () => "x" } });
    expect(informer.byIndex("all", "x")).toHaveLength(3);
    await informer.start();
    await clock.settle();
    expect([take(), lists().length]).toEqual([["updated a/changed", "deleted b/removed"], 2]);
  });

  it("finds the difference by a list once its history has expired", async () => {
    const { server, running, observe, outage } = setStage();
    for (const name of ["same", "removed"]) server.create(pod(name));
    const state = throughJson((await running()).informer);
    await outage(() => server.delete("pods", "removed"));
    const { informer, take } = observe({ state });
    await informer.start();
    await expect.poll(take).toEqual(["deleted removed"]);
  });

  it("holds the events that handlers had not finished with", async () => {
    const { server, clock, running, observe } = setStage();
    const first = (await running()).informer;
    first.on("added", ({ key }) => key === "default/stuck" && new Promise(() => {}));
    for (const name of ["done", "stuck"]) server.create(pod(name));
    server.delete("pods", "stuck");
    await clock.settle();
    const { informer, take } = observe({ state: throughJson(first) });
    await informer.start();
    await clock.settle();
    expect(take()).toEqual(["added stuck", "deleted stuck"]);
  });

  it("is refused by an informer with another scope, or when damaged", async () => {
    const { running, observe } = setStage();
    const state = throughJson((await running()).informer);
    expect(() => observe({ state, labelSelector: "a=b" })).toThrow("state is from another informer");
    for (const damaged of [JSON.stringify(state), { ...state, objects: undefined }, { ...state, pending: null }]) {
      expect(() => observe({ state: damaged })).toThrow("state must be what snapshot() returned");
    }
  });
});

describe("mistakes", () => {
  it.each([
    [{ resource: " " }, "resource must be a name"],
    [{ resource: undefined }, "resource must be a name"],
    [{ namespaces: "shop" }, "namespaces must be a list"],
    [{ namespaces: [] }, "namespaces must be a list"],
    [{ namespaces: [undefined] }, "namespaces must be a list"],
    [{ namespace: "shop" }, "It takes resource, namespaces"],
    [{ resyncSeconds: 0 }, "resyncSeconds must be a number above 0"],
    [{ concurrency: Number.NaN }, "concurrency must be a number above 0"],
    [{ labelSelector: { app: "web" } }, "labelSelector must be a string"],
    [{ connection: { server: "example.com" } }, "server must be an http or https URL"],
    [{ connection: undefined }, "server must be an http or https URL"],
  ])("refuses %o", (options, message) => expect(() => setStage().observe(options)).toThrow(message));

  it("refuses an unknown event, and a handler that is no function", () => {
    const { informer } = setStage().observe();
    expect(() => informer.on("add", () => {})).toThrow("the events are added, updated, deleted");
    expect(() => informer.on("added")).toThrow("must be a function");
  });

  it.each([
    [{ resource: "nodes", namespaces: ["shop"] }, "cluster-scoped"],
    [{ resource: "podz" }, "kubectl api-resources"],
    [{ fieldSelector: "spec.nothing=1" }, "spec.nothing"],
  ])("says in its status what is wrong with %o", async (options, message) => {
    const { clock, observe } = setStage();
    const { informer } = observe(options);
    void informer.start();
    await clock.settle();
    expect(informer.status.lastError.message).toContain(message);
  });
});
