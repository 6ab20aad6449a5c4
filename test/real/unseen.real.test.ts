import { expect, it } from "vitest";
import { now } from "../support/handles.ts";
import { describeReal } from "../support/real-cluster.ts";
import { collection, setStage, useClusterAndWorker } from "./stage.ts";

describeReal("what happens unseen on a real cluster", () => {
  const shared = useClusterAndWorker();
  const namespaceFor = async (name: string) => {
    await collection(shared.cluster, "/api/v1/namespaces").create(name, {}, { labels: { team: "shop" } });
    return collection(shared.cluster, `/api/v1/namespaces/${name}/configmaps`);
  };

  it("adds what is made with a new namespace, and dates what changed while it was down", async () => {
    const stage = await setStage(shared, "late");
    await stage.watch({ resource: "configmaps", namespaceSelector: "team=shop" });
    const receiver = await stage.webhook();
    const maps = await namespaceFor("first");
    await maps.create("map", { data: { n: "0" } });
    await expect.poll(receiver.summary).toEqual(["added first/map"]);
    await stage.untilDelivered();

    await shared.worker.stop();
    await shared.cluster.kubectl("-n", "first", "patch", "configmap", "map", "-p", '{"data":{"other":"1"}}');
    const during = await now();
    await maps.delete("map");
    await shared.cluster.request("DELETE", "/api/v1/namespaces/first");
    await shared.cluster.request("PUT", "/api/v1/namespaces/first/finalize", { metadata: { name: "first" }, spec: {} });
    await (await namespaceFor("second")).create("map");
    await shared.worker.restart();

    await expect
      .poll(() => receiver.summary().sort())
      .toEqual(["added first/map", "added second/map", "deleted first/map", "updated first/map"]);
    const dataOf = (verb: string) => receiver.events.find(({ type }) => type.endsWith(verb))?.data;
    const { happenedAfter, happenedAt, manager } = dataOf("updated");
    expect([manager, Date.parse(happenedAfter) - 1000 < Date.parse(happenedAt), happenedAt < during]).toEqual([
      "kubectl-patch",
      true,
      true,
    ]);
    expect(dataOf("deleted")).toMatchObject({ cause: "watch", gone: true, happenedAfter });
    expect((await stage.read(`/events?since=${during}&until=${during}`)).body.gaps).toHaveLength(1);
  });

  it("passes no check without a token", async () => {
    const { api } = shared.worker;
    await api("PUT", "/v1/clusters/anonymous", { server: shared.cluster.server });
    expect((await api("GET", "/v1/clusters/anonymous/checks")).body.items).toMatchObject([
      { name: "connection", ok: false },
    ]);
  });
});
