import * as k8s from "@kubernetes/client-node";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { KubeObject } from "../../src/kube/types.ts";
import * as ours from "../../src/node/client-node/index.ts";
import { Cache } from "../../src/node/client-node/list-watch.ts";
import { parsePath } from "../../src/node/client-node/path.ts";
import { type ListWatchOptions, listWatchSource } from "../../src/node/client-node/source.ts";
import { MINUTE, namesOf, setStage } from "../informer/stage.ts";
import { pod, widget } from "../support/objects.ts";

function listWatch(options: ListWatchOptions): Cache<KubeObject> {
  return new Cache((known) => listWatchSource(options, known), { clock: options.clock, random: options.random });
}

const PODS = "/api/v1/namespaces/default/pods";
const labelled = (name, app) => pod(name, { metadata: { labels: { app } } });

/** client-node's own generated clients, answered by the simulator. */
function clientOf(server, Api = k8s.CoreV1Api) {
  const httpApi = k8s.wrapHttpLibrary({
    async send(request) {
      const response = await server.fetch(request.getUrl());
      return new k8s.ResponseContext(response.status, Object.fromEntries(response.headers), response);
    },
  });
  return new Api(
    k8s.createConfiguration({ baseServer: new k8s.ServerConfiguration("https://simulated", {}), httpApi }),
  );
}

function setUp({ query = {}, serverOptions = {}, ...options } = {}) {
  const stage = setStage(serverOptions);
  const api = clientOf(stage.server);
  const list = vi.fn(() => api.listNamespacedPod({ namespace: "default", ...query }));
  const informer = listWatch({ ...stage.common, path: PODS, list, ...options });
  const seen = [];
  const errors = [];
  for (const verb of ["add", "update", "delete"]) informer.on(verb, (o) => seen.push(`${verb} ${o.metadata.name}`));
  informer.on("error", (error) => errors.push(error));
  onTestFinished(informer.stop);
  const start = async () => {
    await informer.start();
    await stage.clock.advance(2000);
  };
  return { ...stage, list, informer, errors, start, take: () => seen.splice(0) };
}

describe("client-node's interface", () => {
  it("has the same verbs and the same number of parameters", () => {
    const { ADD, UPDATE, CHANGE, DELETE, CONNECT, ERROR } = k8s;
    expect({ ...ours }).toMatchObject({ ADD, UPDATE, CHANGE, DELETE, CONNECT, ERROR });
    expect(ours.makeInformer).toHaveLength(k8s.makeInformer.length);
  });

  it("calls add, update, delete, change and connect, until they are taken off", async () => {
    const { server, clock, informer, start, take } = setUp();
    const [change, connect] = [vi.fn(), vi.fn()];
    informer.on("change", change);
    informer.on("connect", connect);
    server.create(pod("a"));
    await start();
    server.patch("pods", "a", { spec: { n: 1 } });
    server.delete("pods", "a");
    await clock.settle();
    informer.off("change", change);
    informer.off("add", () => {});
    server.create(pod("b"));
    await clock.settle();
    expect(take()).toEqual(["add a", "update a", "delete a", "add b"]);
    expect(change).toHaveBeenCalledTimes(3);
    expect(connect.mock.calls).toEqual([[undefined]]);
    expect(informer.latestResourceVersion()).toBe(server.resourceVersion);
    expect(() => informer.on("added", change)).toThrow("Unknown verb: added");
  });

  it("answers with nothing before the start, and with everything after it", async () => {
    const { server, informer } = setUp();
    server.create(pod("a"));
    expect([informer.list(), informer.get("a", "default"), informer.latestResourceVersion()]).toEqual([
      [],
      undefined,
      "",
    ]);
    await informer.start();
    expect([informer.list(), informer.list("default"), informer.list("empty")].map(namesOf)).toEqual([
      ["a"],
      ["a"],
      [],
    ]);
    expect(informer.get("a", "default")).toEqual(server.get("pods", "a"));
  });

  it("keeps one watch when an error handler calls start", async () => {
    const { server, clock, informer, list, errors, start, take } = setUp();
    informer.on("error", () => [informer.start(), informer.start(), clock.after(5000, informer.start)]);
    await start();
    server.fail("watch", { type: "status", status: 403 }, { times: 3 });
    server.endWatches();
    await clock.advance(MINUTE);
    server.create(pod("a"));
    await clock.settle();
    expect(errors.map((error) => error.statusCode)).toEqual([403, 403, 403]);
    expect([server.openWatches.length, list.mock.calls.length, take()]).toEqual([1, 1, ["add a"]]);
  });

  it("resolves a start that a stop interrupts, and leaves no timer", async () => {
    const { clock, informer } = setUp({ list: () => new Promise(() => {}) });
    const started = informer.start();
    await clock.settle();
    await informer.stop();
    await expect(started).resolves.toBeUndefined();
    expect(clock.pendingTimers).toBe(0);
  });

  it.each([
    ["/api/v1/namespaces", { namespace: "", resource: { group: "", plural: "namespaces" } }],
    ["/api/v1/watch/namespaces/shop/pods/", { namespace: "shop", resource: { plural: "pods" } }],
    ["/apis/apps/v1/deployments", { namespace: "", resource: { group: "apps", version: "v1" } }],
    ["/api/v1/pods?labelSelector=a%3Db&fieldSelector=c=d", { labelSelector: "a=b", fieldSelector: "c=d" }],
  ])("reads the path %s", (path, target) => expect(parsePath(path)).toMatchObject(target));

  it.each(["pods", "/api/v1", "/api/v1/namespaces/shop", `${PODS}/web-0`, undefined])("refuses the path %s", (path) =>
    expect(() => parsePath(path)).toThrow("is not the path of a collection"),
  );
});

describe("the shape of objects", () => {
  it("is the watch's for listed objects too", async () => {
    const { server, clock, informer, start } = setUp();
    const content = { spec: { future: 1 }, status: { startTime: "2026-01-01T00:00:00.123456Z" } };
    server.create(pod("listed", content));
    await start();
    server.create(pod("watched", content));
    await clock.settle();
    expect(informer.list()).toStrictEqual(server.list("pods"));
    expect(informer.list()[0]).toMatchObject({ apiVersion: "v1", kind: "Pod" });
  });

  it("has the wire's names for the fields that client-node renames", async () => {
    const { server, common } = setStage();
    server.install({ kind: "NetworkPolicy", plural: "networkpolicies", group: "networking.k8s.io", builtIn: true });
    const spec = { ingress: [{ from: [{ podSelector: {} }] }] };
    server.create({ kind: "NetworkPolicy", metadata: { name: "a" }, spec });
    const list = () => clientOf(server, k8s.NetworkingV1Api).listNetworkPolicyForAllNamespaces();
    const informer = listWatch({ ...common, path: "/apis/networking.k8s.io/v1/networkpolicies", list });
    onTestFinished(informer.stop);
    await informer.start();
    expect((await list()).items[0].spec.ingress[0]).toHaveProperty("_from");
    expect(informer.list()[0].spec).toStrictEqual(spec);
  });

  it("has a kind from discovery when the list names none", async () => {
    const { server, list, informer } = setUp({ path: "/apis/example.com/v1/widgets" });
    server.install({ kind: "Widget" });
    const { metadata } = server.create(widget("a"));
    list.mockResolvedValue({ metadata: { resourceVersion: server.resourceVersion }, items: [{ metadata }] });
    await informer.start();
    expect(informer.list()).toEqual([{ apiVersion: "example.com/v1", kind: "Widget", metadata }]);
  });

  it("gives no update after a replay, a relist or a restore, though client-node's classes lose detail", async () => {
    const { server, clock, informer, outage, list, start, take } = setUp();
    await start();
    const kept = server.create(pod("a", { spec: { future: 1 }, status: { startTime: "2026-01-01T00:00:00.123456Z" } }));
    const backup = server.snapshot();
    server.create(pod("b"));
    await clock.settle();
    take();
    server.fail("watch", { type: "replay" });
    server.dropWatches();
    await clock.advance(5000);
    await outage();
    expect(take()).toEqual([]);
    server.restore(backup);
    await clock.advance(MINUTE);
    expect([take(), list.mock.calls.length]).toEqual([["delete b"], 3]);
    expect(informer.list()).toEqual([kept]);
  });

  it("finds a change to a field that client-node does not know, in a relist and after a restore", async () => {
    const { server, clock, informer, outage, start, take } = setUp();
    const first = server.create(pod("a", { spec: { future: 1 } }));
    server.create(pod("unchanged", { spec: { future: 1 } }));
    const backup = server.snapshot();
    await start();
    take();
    await outage(() => server.patch("pods", "a", { spec: { future: 2 } }));
    expect([take(), informer.get("a", "default").spec.future]).toEqual([["update a"], 2]);
    server.restore(backup);
    await clock.advance(MINUTE);
    expect([take(), informer.get("a", "default")]).toEqual([["update a"], first]);
  });

  it("gives no update when the list has no version", async () => {
    const { server, clock, start, take } = setUp({ serverOptions: { emptyListVersion: true } });
    server.create(pod("a"));
    await start();
    server.dropWatches();
    await clock.advance(5 * MINUTE);
    expect(take()).toEqual(["add a"]);
  });
});

describe("a list function that disagrees with the watch", () => {
  it.each([false, true])("deletes only what is gone (list without a version: %s)", async (emptyListVersion) => {
    const { server, clock, informer, outage, start, take } = setUp({ query: { labelSelector: "app=web" } });
    for (const name of ["web", "web-gone"]) server.create(labelled(name, "web"));
    server.create(pod("never-seen"));
    await start();
    for (const name of ["other", "other-gone"]) server.create(pod(name));
    await clock.settle();
    expect(take()).toEqual(["add web", "add web-gone", "add other", "add other-gone"]);
    await outage(() => {
      server.configure({ emptyListVersion });
      for (const name of ["web-gone", "other-gone"]) server.delete("pods", name);
    });
    // A watch with no version to start from sends everything that it selects.
    const extra = emptyListVersion ? ["add never-seen"] : [];
    expect(take()).toEqual(["delete web-gone", "delete other-gone", ...extra]);
    expect(informer.get("other", "default")).toBeDefined();
  });

  it("finds a missed update to a cached object that the function leaves out", async () => {
    const { server, clock, outage, start, take } = setUp({ query: { labelSelector: "app=web" } });
    await start();
    server.create(pod("other"));
    await clock.settle();
    await outage(() => server.patch("pods", "other", { spec: { n: 1 } }));
    expect(take()).toEqual(["add other", "update other"]);
  });

  it("reports nothing for objects that move on or off the one page that it returns", async () => {
    const { server, outage, start, take } = setUp({ query: { limit: 2 } });
    for (const name of ["b", "c", "d"]) server.create(pod(name));
    await start();
    expect(take()).toEqual(["add b", "add c"]);
    await outage(() => server.create(pod("a")));
    expect(take()).toEqual(["add a"]);
    await outage(() => ["a", "b"].map((name) => server.delete("pods", name)));
    expect(take().sort()).toEqual(["delete a", "delete b"]);
  });

  it.each([{ labelSelector: "app=web" }, { path: `${PODS}?fieldSelector=spec.nodeName=n1` }])(
    "does not add again what has left the watch with %o",
    async (options) => {
      const { server, clock, outage, start, take } = setUp(options);
      server.create({ ...labelled("a", "web"), spec: { nodeName: "n1" } });
      await start();
      server.patch("pods", "a", { metadata: { labels: null }, spec: { nodeName: "n2" } });
      await clock.settle();
      await outage();
      expect(take()).toEqual(["add a", "delete a"]);
    },
  );

  it("leaves out of the first list what the path's field selector does", async () => {
    const { server, start, take } = setUp({ path: `${PODS}?fieldSelector=spec.nodeName=n1` });
    for (const nodeName of ["n1", "n2"]) server.create(pod(nodeName, { spec: { nodeName } }));
    await start();
    expect(take()).toEqual(["add n1"]);
  });

  it("checks the cache every six hours with no event and no call of the function", async () => {
    const { server, clock, list, lists, start, take } = setUp({ query: { labelSelector: "app=web" } });
    server.create(labelled("web", "web"));
    server.create(pod("other"));
    await start();
    await clock.advance(361 * MINUTE);
    expect(lists().at(-1).query.resourceVersionMatch).toBe("Exact");
    expect([take(), list.mock.calls.length]).toEqual([["add web"], 1]);
  });

  it("refuses a list that is older than the cache", async () => {
    const { server, clock, list, errors, outage, start, take } = setUp();
    server.create(pod("a"));
    list.mockResolvedValue(await list());
    await start();
    server.patch("pods", "a", { spec: { n: 1 } });
    await clock.settle();
    await outage();
    expect(take()).toEqual(["add a", "update a"]);
    expect(errors.at(-1).message).toContain("gave an older version");
  });
});

describe("a list function that fails", () => {
  it("hands over its own error, and is called again when the server says", async () => {
    const { server, clock, informer, lists, errors } = setUp();
    server.fail("list", { type: "status", status: 429, retryAfter: 20 });
    const started = informer.start();
    await clock.advance(MINUTE);
    await started;
    expect(errors).toEqual([expect.any(k8s.ApiException)]);
    expect(lists()[1].at - lists()[0].at).toBe(20_000);
  });

  it.each([
    ["never answers", () => new Promise(() => {}), "took over 300 s"],
    ["answers with no list", async () => ({ body: { items: [] } }), "must resolve to a list"],
    ["gives a nameless item", async () => ({ kind: "PodList", items: [null] }), "no metadata.name"],
    ["throws at once", () => JSON.parse("{"), "JSON"],
  ])("is reported and called again when it %s", async (_, answer, message) => {
    const { server, clock, informer, list, errors } = setUp();
    server.create(pod("a"));
    list.mockImplementationOnce(answer);
    void informer.start();
    await clock.advance(6 * MINUTE);
    expect(errors.map((error) => error.message)).toEqual([expect.stringContaining(message)]);
    expect(namesOf(informer.list())).toEqual(["a"]);
  });
});
