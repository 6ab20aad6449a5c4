import { describe, expect, it } from "vitest";
import { pod, widget } from "../support/objects.ts";
import { isList, isWatch, MINUTE, namesOf, setStage } from "./stage.ts";

describe("the connection", () => {
  it.each([1, 7, { max: 40 }])("gives the exact text in chunks of %o bytes", async (chunkSize) => {
    const { server, clock, running } = setStage({ chunkSize });
    const spec = { text: 'é 漢字 🙂 \u2028 "\\\n' };
    server.create(pod("listed", { spec }));
    const { informer } = await running();
    server.create(pod("watched", { spec }));
    await clock.settle();
    expect(informer.list().map((object) => object.spec)).toEqual([spec, spec]);
  });

  it("notices silence within two minutes, and loses nothing", async () => {
    const { server, clock, running } = setStage();
    const { errors, take } = await running({ random: () => 0.999 });
    server.silenceWatches();
    server.create(pod("a"));
    await clock.advance(2 * MINUTE);
    expect([take(), errors.map(({ reason }) => reason)]).toEqual([["added a"], ["Timeout"]]);
  });

  it("stays resumable through a quiet hour in which history is compacted", async () => {
    const { server, clock, running, lists } = setStage();
    const { errors, take } = await running();
    for (let round = 0; round < 12; round++) {
      server.create({ kind: "ConfigMap", metadata: { name: `noise-${round}` } });
      await clock.advance(5 * MINUTE);
      server.compact();
    }
    server.create(pod("a"));
    await clock.advance(1000);
    expect([take(), errors, lists().length]).toEqual([["added a"], [], 1]);
  });

  it("says that the token has expired, and resumes once an async function gives another", async () => {
    const { server, clock, running, lists } = setStage({ token: "first" });
    let token = "first\n";
    const { informer, take } = await running({ connection: { ...server.connection, token: async () => token } });
    server.setToken("second");
    server.endWatches();
    server.create(pod("a"));
    await clock.advance(MINUTE);
    expect(informer.status).toMatchObject({ phase: "retrying", lastError: { reason: "Unauthorized" } });
    token = "second";
    await clock.advance(MINUTE);
    expect(informer.status).toMatchObject({ phase: "live", lastError: null });
    expect([take(), lists().length]).toEqual([["added a"], 1]);
  });

  it("retries a token function that rejects, and a first connection that is refused", async () => {
    const { server, clock, observe } = setStage();
    const answers = [() => Promise.reject(new Error("the vault is sealed"))];
    const { informer, errors } = observe({ connection: { ...server.connection, token: () => answers.pop()?.() } });
    server.fail({}, { type: "refuse" });
    const started = informer.start();
    await clock.advance(5000);
    await started;
    expect(errors.map(({ message }) => message)).toEqual([
      expect.stringContaining("the vault is sealed"),
      expect.stringContaining("ECONNREFUSED"),
    ]);
  });

  it("waits as long as Retry-After asks", async () => {
    const { server, clock, running } = setStage();
    const { informer } = await running();
    server.fail("watch", { type: "status", status: 429, retryAfter: 45 });
    server.endWatches();
    await clock.settle();
    const sent = server.requests.length;
    await clock.advance(44_999);
    expect([server.requests.length, informer.status.lastError.reason]).toEqual([sent, "TooManyRequests"]);
    await clock.advance(2000);
    expect(informer.status.phase).toBe("live");
  });

  it.each([
    [{}, { type: "status", status: 403 }, "Forbidden", "Grant list and watch"],
    [{}, { type: "html" }, "BadResponse", "not from Kubernetes"],
    [{}, { type: "html", status: 200 }, "BadResponse", "not from Kubernetes"],
    ["watch", { type: "close" }, "WatchClosed", "closed at once"],
    ["watch", { type: "status", status: 410 }, "Expired", "expired"],
  ])("backs off with a clear status when %o always gets %o", async (match, fault, reason, remedy) => {
    const { server, clock, running } = setStage();
    const { informer, take } = await running();
    server.fail(match, fault, { times: Infinity });
    server.endWatches();
    server.requests.length = 0;
    await clock.advance(10 * MINUTE);
    const lastError = { reason, message: expect.stringContaining(remedy) };
    expect(informer.status).toMatchObject({ phase: "retrying", lastError });
    // At most three requests for each try, and a try every 15 to 30 s.
    expect(server.requests.length).toBeLessThan(120);
    server.clearFaults();
    server.create(pod("a"));
    await clock.advance(MINUTE);
    expect([take(), informer.status.phase]).toEqual([["added a"], "live"]);
  });

  it("follows a CRD that is missing, installed, removed and installed again", async () => {
    const { server, clock, observe } = setStage();
    const { informer, take } = observe({ resource: "widgets" });
    void informer.start();
    for (const version of ["v1", "v2"]) {
      await clock.advance(MINUTE);
      expect(informer.status.lastError.reason).toBe("ResourceNotFound");
      server.install({ kind: "Widget", version });
      server.create(widget(version));
      await clock.advance(MINUTE);
      server.uninstall("widgets");
    }
    await clock.settle();
    expect(take()).toEqual(["added v1", "deleted v1", "added v2", "deleted v2"]);
  });
});

describe.each(["not json", "null", '{"type":"ADDED","object":{"metadata":{}}}'])("the entry %s", (text) => {
  it("is reported in a watch, and the change that it hid still arrives", async () => {
    const { server, clock, running } = setStage();
    const { errors, take } = await running();
    server.fail("watch", { type: "garbage", text, replace: true });
    server.endWatches();
    await clock.settle();
    for (const name of ["hidden", "next"]) server.create(pod(name));
    await clock.settle();
    expect([take(), errors.map(({ reason }) => reason)]).toEqual([["added next"], ["InvalidObject"]]);
    await clock.advance(5000);
    expect(take()).toEqual(["added hidden"]);
  });

  it.each(["works", "unprocessable"])("is no deletion in a relist (streaming: %s)", async (streamingList) => {
    const { server, running, outage } = setStage({ streamingList });
    for (const name of ["a", "b"]) server.create(pod(name));
    const { errors, take } = await running();
    server.fail(isList, { type: "garbage", text, replace: true });
    await outage(() => ["a", "b"].map((name) => server.patch("pods", name, { spec: { n: 1 } })));
    expect([take(), errors.at(-1).reason]).toEqual([["updated b", "updated a"], "InvalidObject"]);
  });

  it("does not bring back an object that it hid, and that went after the list", async () => {
    const { server, running, outage } = setStage();
    server.create(pod("a"));
    const { take } = await running();
    server.fail(isList, { type: "garbage", text, replace: true });
    const goesWhenAskedFor = ({ query }) =>
      query.fieldSelector === "metadata.name=a" && server.delete(server.patch("pods", "a", { spec: { n: 1 } }));
    server.fail(goesWhenAskedFor, { type: "delay", ms: 1 });
    await outage();
    expect(take()).toEqual(["deleted a"]);
  });
});

describe("ways to list", () => {
  it.each([
    ["works", 0],
    ["error-event", 1],
    ["unprocessable", 1],
    ["never-ends", 1],
  ])("gets every object once where a streaming list %s", async (streamingList, paged) => {
    const { server, clock, observe, lists, outage } = setStage({ streamingList });
    for (const name of ["a", "b"]) server.create(pod(name));
    const { informer, errors, take } = observe();
    void informer.start();
    await clock.advance(5000);
    expect([take(), errors]).toEqual([["added a", "added b"], []]);
    await outage(() => server.delete("pods", "a"));
    expect(take()).toEqual(["deleted a"]);
    // A server that has failed at it once is not asked again.
    expect(lists().map(({ verb }) => verb)).toEqual(paged ? ["watch", "list", "list"] : ["watch", "watch"]);
  });

  it.each([{ watchable: false }, { versioned: false }, { watchable: false, ignoresLimit: true }])(
    "polls a resource with %o",
    async (traits) => {
      const { server, clock, running } = setStage();
      server.install({ kind: "Widget", ...traits });
      for (const name of ["same", "changed", "removed"]) server.create(widget(name));
      const { informer, take } = await running({ resource: "widgets" });
      server.patch("widgets", "changed", { spec: { n: 1 } });
      server.delete("widgets", "removed");
      server.create(widget("new"));
      await clock.advance(30_000);
      expect(take()).toEqual(["updated changed", "added new", "deleted removed"]);
      await clock.advance(5 * MINUTE);
      expect([take(), informer.status.phase, server.requests.filter(isWatch)]).toEqual([[], "live", []]);
    },
  );

  it("turns to polling when a watch gets 405", async () => {
    const { server, clock, running } = setStage();
    server.fail("watch", { type: "status", status: 405 }, { times: Infinity });
    const { informer } = await running();
    server.create(pod("a"));
    await clock.advance(30_000);
    expect([namesOf(informer.list()), informer.status.phase]).toEqual([["a"], "live"]);
  });
});
