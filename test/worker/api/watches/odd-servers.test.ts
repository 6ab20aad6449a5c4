import { describe, expect } from "vitest";
import manifest from "../../../../package.json" with { type: "json" };
import { SimulatedApiServer } from "../../../../src/testing/index.ts";
import { eventually } from "../../../support/handles.ts";
import { configMap, names, pod, widget } from "../../../support/objects.ts";
import { proxyPage } from "../../../support/odd-servers.ts";
import { CLUSTER_TOKEN, test } from "../../../support/scenario.ts";

const ALWAYS = { times: Infinity };

test("reports a deletion that has only a name and a namespace", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  const watch = await cluster.watch();
  k8s.inject(JSON.stringify({ type: "DELETED", object: { metadata: { namespace: "default", name: "web" } } }));
  k8s.create(pod("later"));

  await eventually(async () => expect(await watch.names()).toContain("later"));
  expect(await watch.names()).toEqual(["later"]);
  await cluster.records("deleted web", "added later");
});

test("deletes nothing when it is another cluster that lacks the resource", async ({ cluster, k8s }) => {
  const other = new SimulatedApiServer({ token: CLUSTER_TOKEN });
  let answering = k8s;
  const server = await cluster.serve((request) => {
    const answer = answering.handle(request);
    // The route changes after the cluster's identity has been checked, just as the watch comes back.
    if (k8s.requests.some(({ resource, status }) => resource === "widgets" && status === 404)) answering = other;
    return answer;
  });
  await cluster.patch({ server, token: CLUSTER_TOKEN });
  k8s.install({ kind: "Widget" });
  k8s.create(widget("kept"));
  const watch = await cluster.watch({ resource: "widgets" });
  k8s.fail({ resource: "widgets" }, { type: "status", status: 404 });
  k8s.dropWatches();

  await watch.reaches({ lastError: { reason: "ClusterChanged" } });
  expect([await watch.names(), await cluster.events()]).toEqual([["kept"], []]);
});

describe("behind a proxy", () => {
  test("watches again after one 405", async ({ cluster, k8s }) => {
    const watch = await cluster.watch();
    k8s.fail("watch", proxyPage(405, "nginx"));
    k8s.dropWatches();
    await eventually(() => expect(k8s.requests.map(({ status }) => status)).toContain(405));
    k8s.create(pod("web"));

    expect(await cluster.records("added web")).toMatchObject([{ data: { cause: "watch" } }]);
    await watch.reaches({ phase: "live" });
  });

  test("does not wait out the Retry-After of an edge's error page", async ({ cluster, k8s }) => {
    await cluster.watch();
    k8s.fail("watch", proxyPage(530, "cloudflare", { "retry-after": "120" }));
    k8s.dropWatches();
    k8s.create(pod("web"));

    await cluster.records("added web");
    expect(k8s.requests.map(({ status }) => status)).toContain(530);
  });

  test("names its release in the User-Agent of every request", async ({ cluster, k8s }) => {
    k8s.configure({ streamingList: "unprocessable" });
    k8s.create(pod("web"));
    await cluster.watch();
    await cluster.get("/checks");

    expect(new Set(k8s.requests.map(({ verb }) => verb))).toEqual(new Set(["discovery", "get", "list", "watch"]));
    const agents = new Set(k8s.requests.map(({ headers }) => headers["user-agent"]));
    expect([...agents]).toEqual([`watchpost/${manifest.version}`]);
  });

  test.for([403, 521])("names who sent a %i page, in the status and the checks", async (status, { cluster, k8s }) => {
    k8s.fail({}, proxyPage(status, "some-edge"), ALWAYS);
    const watch = await cluster.addWatch();
    const { lastError } = await watch.reaches({ phase: "retrying" });
    const [check] = (await cluster.get("/checks")).items;

    for (const { message } of [lastError, check]) {
      expect(message).toContain("some-edge");
      // This Worker is not on Cloudflare, so the address 127.0.0.1 is not at fault either.
      expect(message).not.toMatch(/RBAC|grant|IP address/i);
    }
  });
});

describe("while lists hang", () => {
  const hanging = (k8s) => k8s.requests.filter(({ verb, resource }) => verb === "list" && resource === "widgets");

  /** Each list of widgets stalls, as when their conversion webhook does not answer. */
  function hangWidgets(k8s, afterBytes?: number) {
    k8s.configure({ streamingList: "unprocessable" });
    k8s.install({ kind: "Widget" });
    k8s.fail({ verb: "list", resource: "widgets" }, { type: "hang", afterBytes }, ALWAYS);
  }

  test.for([
    ["before their headers", undefined],
    ["in their bodies", 10],
  ])("syncs a watch beside one whose twelve lists hang %s", async ([, afterBytes], { cluster, k8s }) => {
    hangWidgets(k8s, afterBytes);
    k8s.create(configMap("settings"));
    const stuck = await cluster.addWatch({ resource: "widgets", namespaces: names(12) }, "stuck");
    await eventually(() => expect(hanging(k8s)).not.toEqual([]));

    const maps = await cluster.watch({ resource: "configmaps" });
    expect([await maps.names(), (await stuck.status()).phase]).toEqual([
      ["settings"],
      expect.not.stringMatching("live"),
    ]);
  });

  test("lets a watch relist beside four watches that hang", async ({ cluster, k8s }) => {
    hangWidgets(k8s);
    k8s.create(pod("web"));
    await cluster.watch();
    for (const name of names(4)) await cluster.addWatch({ resource: "widgets" }, name);
    await eventually(() => expect(hanging(k8s)).not.toEqual([]));
    k8s.silenceWatches();
    k8s.delete(pod("web"));
    k8s.compact();
    k8s.dropWatches();

    await cluster.records("deleted web");
  });

  test("does not call a watch live that waits for its list after a 410", async ({ cluster, k8s }) => {
    k8s.configure({ streamingList: "unprocessable" });
    const watch = await cluster.watch();
    // A change proves the watch, so that its end is no failure.
    await watch.caches(k8s.create(pod("web")));
    k8s.fail(({ verb, query }) => verb === "list" && query.limit !== "1", { type: "hang" }, ALWAYS);
    const before = cluster.lists().length;
    k8s.inject(JSON.stringify({ type: "ERROR", object: { kind: "Status", code: 410, reason: "Expired" } }));
    await eventually(() => expect(cluster.lists().length).toBeGreaterThan(before));

    await watch.reaches({ phase: expect.not.stringMatching("live") });
    expect((await watch.request("GET", "/objects")).headers.get("watchpost-stale")).toBe("true");
  });

  test("does not call a watch live whose reconnect gets no answer", async ({ cluster, k8s }) => {
    const watch = await cluster.watch();
    await watch.caches(k8s.create(pod("web")));
    k8s.fail({}, { type: "hang" }, ALWAYS);
    k8s.endWatches();

    await watch.reaches({ phase: expect.not.stringMatching("live") });
    expect(k8s.openWatches).toEqual([]);
  });
});
