import { describe, expect, it } from "vitest";
import { createClient } from "../../src/kube/client.ts";
import { collectionPath, createResolver, discover } from "../../src/kube/discovery.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";

describe.each([true, false])("discovery (aggregated: %s)", (aggregatedDiscovery) => {
  function setUp() {
    const server = new SimulatedApiServer({ aggregatedDiscovery });
    server.install({ kind: "Widget", shortNames: ["wd", "gadget"] });
    server.install({ kind: "Gadget", group: "tools.example.org", version: "v1beta1", namespaced: false });
    server.install({ kind: "Pod", group: "metrics.example.org" });
    return { server, client: createClient(server.connection) };
  }

  it.each([
    ["/api/v1/namespaces/shop/pods", ["pods", "pod", "Pod", "po", " PODS\n", "pods.v1", "pods.v1."]],
    ["/api/v1/nodes", ["nodes", "no"]],
    [
      "/apis/apps/v1/namespaces/shop/deployments",
      ["deploy", "Deployment", "deployments.apps", "deployments.v1.apps", "Deployment.v1.apps", "deploy.apps"],
    ],
    [
      "/apis/example.com/v1/namespaces/shop/widgets",
      ["widgets", "wd", "Widget.Example.com", "widgets.v1.example.com", "widgets.example"],
    ],
    ["/apis/tools.example.org/v1beta1/gadgets", ["gadget", "gadgets.tools", "gadgets.v1beta1.tools.example.org"]],
    ["/apis/metrics.example.org/v1/namespaces/shop/pods", ["pods.metrics.example.org"]],
  ])("finds %s by each of its names", async (path, names) => {
    const { client } = setUp();
    for (const name of names) expect(collectionPath(await discover(client, name), "shop"), name).toBe(path);
  });

  it.each(["podz", "pods.apps", "widgets.v2.example.com", "pods/status", "."])("finds no %s", (name) =>
    expect(discover(setUp().client, name)).rejects.toMatchObject({ reason: "ResourceNotFound" }),
  );

  it("is not put off by a group that is down", async () => {
    const { server, client } = setUp();
    server.fail(({ path }) => path === "/apis/apps/v1", { type: "status", status: 503 }, { times: Infinity });
    expect(await discover(client, "widgets")).toMatchObject({ kind: "Widget", namespaced: true, watchable: true });
  });

  it("asks once, and does not drift to another group's resource of the same name", async () => {
    const { server, client } = setUp();
    const resolver = createResolver(client, "widgets");
    await resolver.resolve();
    server.requests.length = 0;
    await resolver.resolve();
    expect(server.requests).toEqual([]);
    server.uninstall("widgets");
    server.install({ kind: "Widget", group: "other.org" });
    resolver.forget();
    await expect(resolver.resolve()).rejects.toMatchObject({ reason: "ResourceNotFound" });
  });
});
