import { afterAll, beforeAll, expect, it } from "vitest";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";

describeReal("a throwaway cluster", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster();
  });
  afterAll(() => cluster?.close());

  it("grants a ServiceAccount only its rules, and logs its requests", async () => {
    const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["list"] }];
    const token = await cluster.serviceAccountToken({ name: "reader", rules, namespaces: ["default"] });
    for (const path of [CONFIG_MAPS, "/api/v1/configmaps"]) {
      await (await fetch(cluster.server + path, { headers: { authorization: `Bearer ${token}` } })).text();
    }
    await expect
      .poll(() => cluster.auditLog({ user: "system:serviceaccount:default:reader", verb: "list" }))
      .toMatchObject([{ code: 200 }, { code: 403 }]);
  });

  it("goes back to a snapshot of etcd", async () => {
    await cluster.request("POST", CONFIG_MAPS, { metadata: { name: "before" } });
    const snapshot = await cluster.snapshotEtcd();
    await cluster.request("POST", CONFIG_MAPS, { metadata: { name: "after" } });
    await cluster.restoreEtcd(snapshot);
    expect(await cluster.kubectl("get", "configmaps", "-o", "name")).toBe("configmap/before\n");
  });
});
