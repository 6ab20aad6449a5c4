import { describe, expect, it } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { pod, widget } from "../support/objects.ts";
import { proxyJson, proxyPage } from "../support/odd-servers.ts";
import { isList, isWatch, MINUTE, setStage } from "./stage.ts";

const ALWAYS = { times: Infinity };

describe.each([
  ["a proxy's page", proxyPage(405, "nginx")],
  ["a Status", { type: "status", status: 405 }],
])("a watch that %s refuses with 405", (_, refusal) => {
  /** Only a watch brings a change with no time passing. */
  async function expectWatching({ server, clock }, { informer, take }) {
    take();
    const { name } = server.create(pod(`after-${server.resourceVersion}`)).metadata;
    await clock.settle();
    expect([take(), server.openWatches.length, informer.status.phase]).toEqual([[`added ${name}`], 1, "live"]);
  }

  it.each([1, 2])("is opened again, with no list, after %i in a row", async (times) => {
    const stage = setStage();
    const observed = await stage.running();
    stage.server.fail("watch", refusal, { times });
    stage.server.endWatches();
    await stage.clock.advance(10_000);
    await expectWatching(stage, observed);
    expect(stage.lists()).toHaveLength(1);
  });

  it("is live again though the list that was to stand in for it failed", async () => {
    const stage = setStage({ streamingList: "unprocessable" });
    const observed = await stage.running();
    stage.server.fail("watch", refusal, { times: 3 });
    stage.server.fail(isList, { type: "status", status: 500 });
    stage.server.endWatches();
    await stage.clock.advance(MINUTE);
    expect(observed.errors.at(-1).code).toBe(500);
    await expectWatching(stage, observed);
  });

  it("is opened when the refusal was of the first streaming list", async () => {
    const stage = setStage();
    stage.server.fail("watch", refusal);
    const observed = stage.observe();
    void observed.informer.start();
    await stage.clock.advance(10_000);
    await expectWatching(stage, observed);
  });

  it("does not count refusals between which a watch worked", async () => {
    const stage = setStage();
    const observed = await stage.running();
    for (let round = 0; round < 5; round++) {
      stage.server.fail("watch", refusal);
      stage.server.endWatches();
      await stage.clock.advance(10_000);
      await expectWatching(stage, observed);
    }
  });

  it("polls with a warning while refusals last", async () => {
    const { server, clock, running } = setStage();
    const { informer, take } = await running();
    server.fail("watch", refusal, ALWAYS);
    server.endWatches();
    await clock.advance(5 * MINUTE);
    server.create(pod("a"));
    await clock.advance(MINUTE);
    expect(take()).toEqual(["added a"]);
    expect(informer.status.lastError).toMatchObject({ message: expect.stringMatching(/poll/i) });
  });

  it("goes back to watching when refusals end after an hour", async () => {
    const stage = setStage();
    const observed = await stage.running();
    const mend = stage.server.fail("watch", refusal, ALWAYS);
    stage.server.endWatches();
    await stage.clock.advance(60 * MINUTE);
    mend();
    await stage.clock.advance(15 * MINUTE);
    await expectWatching(stage, observed);
  });
});

describe("a passing error", () => {
  it.each([proxyPage(502, "nginx"), { type: "break", afterBytes: 10 }])(
    "does not end streaming lists for good: %o",
    async (fault) => {
      const { server, clock, observe, outage, lists } = setStage();
      server.create(pod("a"));
      server.fail(isList, fault);
      const { informer, take } = observe();
      void informer.start();
      await clock.advance(120 * MINUTE);
      await outage(() => server.delete("pods", "a"));
      expect([take(), lists().at(-1).verb]).toEqual([["added a", "deleted a"], "watch"]);
    },
  );
});

describe("Retry-After", () => {
  const PAUSE = { "retry-after": "120" };

  async function phaseSoonAfter(fault, match = isWatch) {
    const { server, clock, running } = setStage();
    const { informer, errors } = await running();
    server.fail(match, fault);
    server.endWatches();
    await clock.advance(5000);
    expect(errors).toHaveLength(1);
    return informer.status.phase;
  }

  it.each([502, 504, 520, 521, 522, 523, 524, 525, 526, 530])("is ignored on an edge's %i page", async (status) => {
    expect(await phaseSoonAfter(proxyPage(status, "cloudflare", PAUSE))).toBe("live");
  });

  it.each([
    ["JSON", proxyJson(530, "cloudflare", { status: 530, message: "Tunnel error", retry_after: 120 }, PAUSE)],
    ["plain text", { ...proxyPage(521, "cloudflare", { ...PAUSE, "content-type": "text/plain" }), body: "error 521" }],
    ["a date", proxyPage(521, "cloudflare", { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" })],
  ])("is ignored on an edge's error with %s, whichever request gets it", async (_, fault) => {
    expect([await phaseSoonAfter(fault), await phaseSoonAfter(fault, "list")]).toEqual(["live", "live"]);
  });

  it.each([
    ["Kubernetes' own 503", { type: "status", status: 503, retryAfter: 120 }],
    ["Kubernetes' own 504", { type: "status", status: 504, retryAfter: 120 }],
    ["a proxy's 429", proxyPage(429, "nginx", PAUSE)],
    ["a proxy's 503", proxyPage(503, "nginx", PAUSE)],
  ])("is obeyed on %s", async (_, fault) => {
    expect(await phaseSoonAfter(fault)).toBe("retrying");
  });
});

describe("the User-Agent", () => {
  const agentsOf = ({ requests }) => [...new Set(requests.map(({ headers }) => headers["user-agent"]))];

  it("names the release in discovery, lists and watches", async () => {
    const { server, running } = setStage({ streamingList: "unprocessable" });
    server.install({ kind: "Widget" });
    server.create(widget("a"));
    await running({ resource: "widgets" });
    expect(new Set(server.requests.map(({ verb }) => verb))).toEqual(new Set(["discovery", "list", "watch"]));
    expect(agentsOf(server)).toEqual([`watchpost/${manifest.version}`]);
  });

  it("gives way to one in the connection's headers", async () => {
    const { server, running } = setStage();
    await running({ connection: { ...server.connection, headers: { "User-Agent": "my-operator/2" } } });
    expect(agentsOf(server)).toEqual(["my-operator/2"]);
  });
});

describe("the message of a refusal", () => {
  async function messageFor(fault, match = { resource: "pods" }) {
    const { server, clock, observe } = setStage();
    server.fail(match, fault, ALWAYS);
    const { informer } = observe();
    informer.start().catch(() => {});
    await clock.advance(5000);
    return informer.status.lastError.message;
  }

  it.each([
    ["403 page", proxyPage(403, "cloudflare")],
    ["403 in JSON", proxyJson(403, "awselb/2.0", { message: "Forbidden" })],
    ["521 page", proxyPage(521, "cloudflare")],
    ["526 page", proxyPage(526, "cloudflare")],
  ])("names the proxy that sent a %s, and does not blame RBAC", async (_, fault) => {
    for (const message of [await messageFor(fault), await messageFor(fault, {})]) {
      expect(message).toContain(fault.headers.server);
      expect(message).not.toMatch(/RBAC|grant/i);
    }
  });

  it.each([403, 522])("says that a proxy sent a %i page with no Server header", async (status) => {
    const message = await messageFor({ type: "html", status });
    expect(message).toMatch(/proxy/i);
    expect(message).not.toMatch(/RBAC|grant/i);
  });

  it("still asks for rights when Kubernetes' own 403 comes through a proxy", async () => {
    const status = { kind: "Status", apiVersion: "v1", status: "Failure", reason: "Forbidden", code: 403 };
    const fault = proxyJson(403, "cloudflare", { ...status, message: "pods is forbidden" });
    expect(await messageFor(fault)).toContain("Grant list and watch");
  });
});
