import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { createClient } from "../../src/kube/client.ts";
import { discover } from "../../src/kube/discovery.ts";
import { type Cluster, describeReal, KUBERNETES_VERSION, startCluster } from "../support/real-cluster.ts";
import { conformance, streamingLists } from "./conformance.ts";

const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
const WIDGETS = {
  metadata: { name: "widgets.example.com" },
  spec: {
    group: "example.com",
    scope: "Namespaced",
    names: { kind: "Widget", plural: "widgets" },
    versions: [{ name: "v1", served: true, storage: true, subresources: { status: {} }, schema }],
  },
};

describeReal("kube-apiserver, held to what the simulator does", () => {
  let cluster: Cluster;

  beforeAll(async () => {
    cluster = await startCluster({ flags: ["--feature-gates=WatchList=false"] });
    await cluster.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", WIDGETS);
    for (const path of ["/apis/example.com/v1", "/apis/example.com/v1/widgets"]) {
      await vi.waitFor(() => cluster.request("GET", path), { timeout: 60_000 });
    }
  });
  afterAll(() => cluster?.close());

  it("has the streaming list mode unprocessable", () => streamingLists.unprocessable(cluster.connection));

  it.each(["deploy", "Widget", "widgets.v1.example.com"])(
    "lets %s be found with no request for each group",
    async (name) => {
      const paths: string[] = [];
      const fetch = (url, init) => {
        paths.push(new URL(url).pathname);
        return cluster.connection.fetch(url, init);
      };
      const client = createClient({ ...cluster.connection, fetch });
      const found = await vi.waitFor(() => discover(client, name), { timeout: 60_000 });
      expect(found).toMatchObject({
        kind: name === "deploy" ? "Deployment" : "Widget",
        version: "v1",
        namespaced: true,
        watchable: true,
      });
      expect(paths.filter((path) => path.startsWith("/apis/"))).toEqual([]);
    },
  );

  conformance(() => ({
    connection: cluster.connection,
    passTime: () => {},
    async expireHistory() {
      await cluster.stopApiServer();
      await cluster.startApiServer();
    },
  }));
});

describeReal("kube-apiserver's other streaming list modes", () => {
  // An older server, such as 1.29, does not send that error.
  const refusing = Number(KUBERNETES_VERSION.split(".")[1]) >= 34 ? [["error-event", "--watch-cache=true"]] : [];

  it.each([["works", "--watch-cache=false"], ...refusing])("%s with %s", async (mode, flag) => {
    const cluster = await startCluster({ flags: ["--feature-gates=WatchList=true", flag] });
    onTestFinished(() => cluster.close());
    await streamingLists[mode](cluster.connection);
  });
});
