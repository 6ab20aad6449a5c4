import { afterAll, beforeAll, it, onTestFinished, vi } from "vitest";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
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
  it.each([
    ["works", "--watch-cache=false"],
    ["error-event", "--watch-cache=true"],
  ])("%s with %s", async (mode, flag) => {
    const cluster = await startCluster({ flags: ["--feature-gates=WatchList=true", flag] });
    onTestFinished(() => cluster.close());
    await streamingLists[mode](cluster.connection);
  });
});
