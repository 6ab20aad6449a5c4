import { describe, expect, it } from "vitest";
import { FakeClock, SimulatedApiServer, seededRandom } from "../../src/testing/index.ts";
import { clientOf, names, summary, take } from "./client.ts";

const PODS = "/api/v1/pods";
const pod = (name, namespace?) => ({ kind: "Pod", metadata: { name, namespace } });

function setUp(options = {}) {
  const clock = new FakeClock();
  const server = new SimulatedApiServer({ clock, random: seededRandom(1), ...options });
  const api = clientOf(server.connection);
  const create = (...all) => all.map((name) => server.create(pod(name)));
  /** Watches from now, and gathers events and the way that the stream ended. */
  const follow = async (query = `resourceVersion=${server.resourceVersion}`, path = PODS) => {
    const stream = await api.watch(path, `allowWatchBookmarks=true&${query}`);
    const seen = { events: [], end: "open" };
    void (async () => {
      for await (const event of stream) seen.events.push(event);
      return "closed";
    })()
      .catch(() => "broken")
      .then((end) => Object.assign(seen, { end }));
    return async () => {
      await clock.settle();
      return [...summary(seen.events), seen.end];
    };
  };
  return { clock, server, api, create, follow };
}

describe("direct control", () => {
  it("creates, replaces, patches and deletes, and shares no object with the caller", () => {
    const { server } = setUp();
    const created = server.apply({ ...pod("a"), spec: { n: 1 }, status: { phase: "Pending" } });
    created.spec.n = 2;
    expect(server.get("pods", "a")).toMatchObject({ spec: { n: 1 }, status: { phase: "Pending" } });
    expect(server.apply(created).metadata).toMatchObject({ uid: created.metadata.uid, generation: 2 });
    expect(server.patch("pods", "default/a", { status: { phase: "Running" } }).metadata.generation).toBe(2);
    expect(server.update(created).status.phase).toBe("Pending");
    server.delete(created);
    expect(server.list("pods")).toEqual([]);
    expect(server.create(created).metadata.uid).not.toBe(created.metadata.uid);
  });

  it("says what is wrong with a call", () => {
    const { server } = setUp();
    expect(() => server.create({ kind: "Widget" })).toThrow("install()");
    expect(() => server.list("pod")).toThrow('plural name "pod"');
    expect(() => server.delete("pods", "a")).toThrow('pods "a" not found');
    expect(() => server.install({ kind: "Pod", group: "" })).toThrow("already installed");
    expect(() => new SimulatedApiServer({ bookmark: false })).toThrow('"bookmark" is not an option');
  });

  it("keeps namespaces with a common prefix apart", () => {
    const { server } = setUp();
    for (const namespace of ["shop2", "shop", "shop-b", "sho"]) server.create(pod(namespace, namespace));
    expect(names(server.list("pods", "shop"))).toEqual(["shop"]);
  });

  it("gives deletions one version, so a watch from it sees none of them", async () => {
    const { server, api, create, follow } = setUp();
    const pods = create("a", "b", "c");
    const stream = await api.watch(PODS, `resourceVersion=${server.resourceVersion}`);
    server.deleteTogether(pods);
    const versions = (await take(stream, 3)).map(({ object }) => object.metadata.resourceVersion);
    expect(versions).toEqual(Array(3).fill(server.resourceVersion));
    expect(await (await follow())()).toEqual(["open"]);
  });

  it("counts versions past 2^53", () => {
    expect(setUp({ resourceVersion: "9007199254740992" }).create("a")[0].metadata.resourceVersion).toBe(
      "9007199254740995",
    );
  });

  it("expires continue tokens, Exact lists and watches on compaction", async () => {
    const { server, api, create } = setUp({ expiredWatch: "status" });
    const old = `resourceVersion=${create("a", "b", "c")[0].metadata.resourceVersion}`;
    server.delete("pods", "b");
    const token = encodeURIComponent((await api.ok("GET", `${PODS}?limit=1`)).metadata.continue);
    server.compact();
    for (const query of [`continue=${token}`, `${old}&resourceVersionMatch=Exact`, `${old}&watch=true`]) {
      expect((await api.call("GET", `${PODS}?${query}`)).code).toBe(410);
    }
    create("b");
    expect(names(server.list("pods"))).toEqual(["a", "b", "c"]);
  });

  it("goes back to a snapshot, and is silent to a watch until it passes that version", async () => {
    const { server, clock, create, follow } = setUp();
    const kept = create("a");
    const snapshot = server.snapshot();
    create("lost");
    const checkpoint = `resourceVersion=${server.resourceVersion}`;
    const before = await follow(checkpoint);
    server.restore(snapshot);
    expect([await before(), server.list("pods")]).toEqual([["broken"], kept]);
    const after = await follow(checkpoint);
    await clock.advance(60_000);
    create("missed", "seen");
    expect(await after()).toEqual(["ADDED seen", "open"]);
  });

  it("deletes the objects and ends the watches of an uninstalled resource", async () => {
    const { server, api, follow } = setUp();
    const path = "/apis/example.com/v1/widgets";
    server.install({ kind: "Widget" });
    server.create({ kind: "Widget", metadata: { name: "a" } });
    const seen = await follow(undefined, path);
    server.uninstall("widgets.example.com");
    expect([await seen(), (await api.call("GET", path)).code]).toEqual([["DELETED a", "closed"], 404]);
  });

  it("serves a resource with no versions, pages or watch", async () => {
    const { server, api } = setUp();
    const path = "/apis/example.com/v1/readings";
    server.install({ kind: "Reading", versioned: false, ignoresLimit: true });
    for (const name of "ab") server.create({ kind: "Reading", metadata: { name } });
    const { body, text } = await api.call("GET", `${path}?limit=1`);
    expect(body.items).toHaveLength(2);
    expect(text).not.toMatch(/uid|resourceVersion/);
    expect((await api.call("GET", `${path}?watch=true`)).code).toBe(405);
    expect((await api.ok("GET", "/apis/example.com/v1")).resources[0].verbs).not.toContain("watch");
  });

  it("locks out an old token, and leaves its watch open", async () => {
    const { server, api, follow } = setUp({ token: "old" });
    const seen = await follow();
    server.setToken("new");
    expect([(await api.call("GET", PODS)).code, await seen()]).toEqual([401, ["open"]]);
  });
});

describe("behaviour", () => {
  it("sends a bookmark each minute and before the timeout", async () => {
    const { server, clock, follow } = setUp();
    const seen = await follow("timeoutSeconds=90");
    await clock.advance(87_999);
    expect(await seen()).toEqual(["BOOKMARK", "open"]);
    await clock.advance(2001);
    expect([await seen(), server.openWatches, clock.pendingTimers]).toEqual([
      ["BOOKMARK", "BOOKMARK", "closed"],
      [],
      0,
    ]);
  });

  it("can do without bookmarks, list versions, aggregated discovery and the end of a streaming list", async () => {
    const { server, clock, api, create, follow } = setUp({ bookmarks: false, streamingList: "never-ends" });
    server.configure({ emptyListVersion: true, aggregatedDiscovery: false });
    create("a");
    const seen = await follow("sendInitialEvents=true&resourceVersionMatch=NotOlderThan");
    await clock.advance(120_000);
    expect(await seen()).toEqual(["ADDED a", "open"]);
    expect((await api.ok("GET", PODS)).metadata.resourceVersion).toBe("");
    const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    expect((await api.ok("GET", "/apis", undefined, { accept })).kind).toBe("APIGroupList");
  });

  const chunksOf = async (options) => {
    const { server, api, create } = setUp(options);
    create("né", "🙂");
    const response = await api.send("GET", `${PODS}?watch=true`);
    server.endWatches();
    return Array.fromAsync(response.body);
  };

  it("sends one chunk per event, or the same bytes in chunks of a given size", async () => {
    const whole = await chunksOf({});
    const single = await chunksOf({ chunkSize: 1 });
    expect(whole).toHaveLength(2);
    expect(single.map((chunk) => [...chunk])).toEqual([...Buffer.concat(whole)].map((byte) => [byte]));
  });

  it("repeats every chunk for the same seed", async () => {
    const run = (seed) => chunksOf({ chunkSize: { max: 9 }, random: seededRandom(seed) });
    expect(await run(1)).toEqual(await run(1));
    expect(await run(1)).not.toEqual(await run(2));
  });

  it.each(["abort", "cancel"])("frees a watch on %s", async (how) => {
    const { server, clock, api } = setUp();
    const stop = new AbortController();
    const reader = (await api.send("GET", `${PODS}?watch=true`, undefined, {}, stop.signal)).body.getReader();
    const read = reader.read().catch((error) => error.name);
    expect(server.openWatches).toMatchObject([{ request: { verb: "watch", resource: "pods" } }]);
    await (how === "abort" ? stop.abort() : reader.cancel());
    expect(await read).toEqual(how === "abort" ? "AbortError" : { done: true });
    expect([server.openWatches, clock.pendingTimers]).toEqual([[], 0]);
  });
});

describe("faults", () => {
  it("fails the requests that match, so many times, and records them all", async () => {
    const { server, api, create } = setUp();
    create("a", "b");
    server.fail({ verb: "list", page: 2 }, { type: "status", status: 429, retryAfter: 7 }, { times: 2 });
    const first = await api.call("GET", `${PODS}?limit=1`);
    const next = () => api.call("GET", `${PODS}?continue=${encodeURIComponent(first.body.metadata.continue)}`);
    expect((await next()).headers.get("retry-after")).toBe("7");
    await next();
    await next();
    expect(server.requests.map(({ status }) => status)).toEqual([200, 429, 429, 200]);
    expect(server.requests[0]).toMatchObject({ page: 1, query: { limit: "1" }, bytesSent: first.text.length });
  });

  it("shows a proxy's page until the fault is withdrawn", async () => {
    const { server, api } = setUp();
    const withdraw = server.fail(({ path }) => path === PODS, { type: "html" }, { times: Infinity });
    expect(await api.call("GET", PODS)).toMatchObject({ code: 502, text: expect.stringContaining("<html>") });
    withdraw();
    expect((await api.call("GET", PODS)).code).toBe(200);
  });

  it("gives a proxy's page the headers and the body that are asked for", async () => {
    const { server } = setUp();
    const headers = { Server: "edge", "Content-Type": "text/plain" };
    server.fail("list", { type: "html", status: 521, headers, body: "origin down" });
    const page = await server.fetch(`${server.connection.server}${PODS}`);
    expect([page.status, await page.text()]).toEqual([521, "origin down"]);
    expect(Object.fromEntries(page.headers)).toEqual({ server: "edge", "content-type": "text/plain" });
  });

  it("refuses connections once, or while it is down", async () => {
    const { server, api, follow } = setUp();
    const refused = () => expect(api.call("GET", PODS)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
    server.fail("list", { type: "refuse" });
    await refused();
    const seen = await follow();
    server.down();
    await refused();
    server.up();
    expect([await seen(), (await api.call("GET", PODS)).code]).toEqual([["broken"], 200]);
  });

  it.each([undefined, 10])("hangs after %s bytes until the client gives up", async (afterBytes) => {
    const { server, clock, api } = setUp();
    const stop = new AbortController();
    server.fail("list", { type: "hang", afterBytes });
    const text = api.send("GET", PODS, undefined, {}, stop.signal).then((response) => response.text());
    await clock.advance(3_600_000);
    stop.abort(new Error("gave up"));
    await expect(text).rejects.toThrow("gave up");
    expect(server.requests[0].bytesSent).toBe(afterBytes ?? 0);
  });

  it("handles a delayed request when the time has passed", async () => {
    const { server, clock, api, create } = setUp();
    server.fail("list", { type: "delay", ms: 100 });
    const list = api.ok("GET", PODS);
    await clock.advance(99);
    create("a");
    await clock.advance(1);
    expect(names((await list).items)).toEqual(["a"]);
  });

  it("cuts a body short, cleanly or not", async () => {
    const { server, api, follow } = setUp();
    server.fail("watch", { type: "close" });
    expect(await (await follow())()).toEqual(["closed"]);
    server.fail("write", { type: "break", afterBytes: 5 });
    await expect(api.call("POST", "/api/v1/namespaces/default/pods", pod("a"))).rejects.toThrow("terminated");
    expect([server.requests.at(-1).bytesSent, names(server.list("pods"))]).toEqual([5, ["a"]]);
  });

  it("puts garbage before an item, in its place, or on an open watch", async () => {
    const { server, api, create } = setUp();
    create("a", "b");
    server.fail("list", { type: "garbage", text: "7", at: 1, replace: true });
    expect((await api.ok("GET", PODS)).items).toMatchObject([{ metadata: { name: "a" } }, 7]);
    server.fail("watch", { type: "garbage", text: "7" });
    const stream = await api.watch(PODS, "");
    server.inject("8");
    expect(await take(stream, 4)).toMatchObject([7, { type: "ADDED" }, { type: "ADDED" }, 8]);
  });

  it("replays old events on the next watch only", async () => {
    const { server, create, follow } = setUp();
    create("a", "b", "c");
    server.fail("watch", { type: "replay", last: 2 });
    expect(await (await follow())()).toEqual(["ADDED b", "ADDED c", "open"]);
    expect(await (await follow())()).toEqual(["open"]);
  });

  it("keeps a silenced watch open past its timeout, until it is dropped", async () => {
    const { server, clock, create, follow } = setUp();
    const seen = await follow("timeoutSeconds=90");
    server.silenceWatches();
    create("a");
    await clock.advance(600_000);
    expect(await seen()).toEqual(["open"]);
    server.dropWatches();
    expect(await seen()).toEqual(["broken"]);
  });

  it("lets one namespace lag", async () => {
    const { server, follow } = setUp();
    const slow = await follow(undefined, "/api/v1/namespaces/slow/pods");
    const fast = await follow(undefined, "/api/v1/namespaces/fast/pods");
    const resume = server.pauseWatches({ namespace: "slow" });
    for (const namespace of ["slow", "fast"]) server.create(pod("a", namespace));
    server.bookmark();
    expect([await slow(), await fast()]).toEqual([["open"], ["ADDED a", "BOOKMARK", "open"]]);
    resume();
    expect(await slow()).toEqual(await fast());
  });
});
