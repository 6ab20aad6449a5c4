import { describe, expect, it } from "vitest";
import { widget } from "../support/objects.ts";
import { proxyJson, proxyPage, rewriting } from "../support/odd-servers.ts";
import { MINUTE, namesOf, setStage } from "./stage.ts";

const ALWAYS = { times: Infinity };
const inGroup = ({ path }) => path.startsWith("/apis/example.com");

function withWidget(serverOptions = {}, traits = {}) {
  const stage = setStage(serverOptions);
  stage.server.install({ kind: "Widget", ...traits });
  stage.server.create(widget("a"));
  return stage;
}

describe.each([true, false])("a resource that was removed unseen (aggregated discovery: %s)", (aggregatedDiscovery) => {
  it.each([
    ["with its group", []],
    ["from a group that stays", ["Gadget"]],
  ])("has its objects deleted when it went %s", async (_, others) => {
    const { server, clock, running, outage } = withWidget({ aggregatedDiscovery });
    for (const kind of others) server.install({ kind });
    const object = server.get("widgets", "a");
    const { informer, events } = await running({ resource: "widgets" });
    await outage(() => server.uninstall("widgets"));
    await clock.advance(5 * MINUTE);
    expect(events).toMatchObject([{ type: "deleted", object, finalStateUnknown: true }]);
    expect([informer.list(), informer.status.lastError.reason]).toEqual([[], "ResourceNotFound"]);
  });

  it("has the objects of a snapshot deleted", async () => {
    const { server, clock, running, observe } = withWidget({ aggregatedDiscovery });
    const resource = "widgets.example.com";
    const state = JSON.parse(JSON.stringify((await running({ resource })).informer.snapshot()));
    server.uninstall("widgets");
    const { informer, take } = observe({ resource, state });
    informer.start().catch(() => {});
    await clock.advance(MINUTE);
    expect([take(), informer.list()]).toEqual([["deleted a"], []]);
  });
});

describe("a resource that was removed", () => {
  it("has its objects deleted in each namespace, and is followed when it comes back", async () => {
    const { server, clock, running, outage } = withWidget();
    server.create(widget("shop/b"));
    const { informer, take } = await running({ resource: "widgets", namespaces: ["default", "shop"] });
    await outage(() => server.uninstall("widgets"));
    expect(take().sort()).toEqual(["deleted a", "deleted shop/b"]);
    server.install({ kind: "Widget" });
    server.create(widget("a"));
    await clock.advance(MINUTE);
    expect([take(), informer.status.phase]).toEqual([["added a"], "live"]);
  });

  it("has its objects deleted where it was polled", async () => {
    const { server, clock, running } = withWidget({}, { watchable: false });
    const { take } = await running({ resource: "widgets" });
    server.uninstall("widgets");
    await clock.advance(2 * MINUTE);
    expect(take()).toEqual(["deleted a"]);
  });
});

describe("a resource that only seems to be gone", () => {
  const NOT_FOUND = { type: "status", status: 404 };

  /** Runs `fault` for ten minutes, and demands that the informer comes through it with its object and no event. */
  async function expectNoDeletion({ server, clock, running }, fault, connection = server.connection) {
    const { informer, take } = await running({ resource: "widgets", connection });
    const mend = fault();
    server.dropWatches();
    await clock.advance(10 * MINUTE);
    expect([take(), namesOf(informer.list()), informer.status.phase]).toEqual([[], ["a"], "retrying"]);
    server.clearFaults();
    mend?.();
    await clock.advance(MINUTE);
    expect([take(), informer.status.phase]).toEqual([[], "live"]);
  }

  it.each([
    ["a proxy's page answers every path with 404", {}, proxyPage(404, "nginx")],
    ["a proxy's page answers the group's paths with 404", inGroup, proxyPage(404, "nginx")],
    ["a gateway's JSON answers them with 404", inGroup, proxyJson(404, "kong", { message: "no Route matched" })],
    ["its aggregated API is unavailable", inGroup, { type: "status", status: 503 }],
    ["discovery is forbidden", { verb: "discovery" }, { type: "status", status: 403 }],
    ["a proxy answers discovery with an empty object", { verb: "discovery" }, proxyJson(200, "envoy", {})],
    ["discovery still lists it", { resource: "widgets" }, NOT_FOUND],
  ])("keeps its objects while %s", async (_, match, fault) => {
    for (const aggregatedDiscovery of [true, false]) {
      const stage = withWidget({ aggregatedDiscovery });
      await expectNoDeletion(stage, () => {
        // This sends the informer back to discovery.
        stage.server.fail({ resource: "widgets" }, NOT_FOUND);
        stage.server.fail(match, fault, ALWAYS);
        stage.server.fail({ resource: "widgets" }, NOT_FOUND, ALWAYS);
      });
    }
  });

  it("keeps its objects while discovery marks its group as stale and lists nothing in it", async () => {
    const stage = withWidget();
    let stale = false;
    const { connection } = rewriting(stage.server, ({ items }, { pathname }) => {
      if (!stale || pathname !== "/apis") return;
      const group = items?.find(({ metadata }) => metadata.name === "example.com");
      if (group) group.versions = [{ version: "v1", freshness: "Stale" }];
    });
    const fault = () => {
      stale = true;
      stage.server.fail(inGroup, NOT_FOUND);
      stage.server.fail(inGroup, { type: "status", status: 503 }, ALWAYS);
      return () => {
        stale = false;
      };
    };
    await expectNoDeletion(stage, fault, connection);
  });

  it("keeps its objects when a server that is starting leaves it out for two seconds", async () => {
    const { server, clock, running } = withWidget();
    let starting = false;
    const { connection } = rewriting(server, (body, { pathname }) => {
      if (starting && pathname === "/apis") Object.assign(body, body.items ? { items: [] } : { groups: [] });
    });
    const { informer, errors, take } = await running({ resource: "widgets", connection });
    starting = true;
    server.fail(inGroup, NOT_FOUND, ALWAYS);
    server.requests.length = 0;
    server.endWatches();
    while (!server.requests.some(({ verb }) => verb === "discovery")) await clock.advance(100);
    await clock.advance(1900);
    starting = false;
    server.clearFaults();
    await clock.advance(MINUTE);
    expect(errors).not.toEqual([]);
    expect([take(), informer.status.phase]).toEqual([[], "live"]);
  });
});
