import { expect, it, onTestFinished } from "vitest";
import { bundleWorker } from "../../scripts/bundle-worker.js";
import { describeReal } from "../support/real-cluster.ts";
import { spawnServe, startTestWorker } from "../support/worker.ts";
import { configMapsIn, setStage, useClusterAndWorker } from "./stage.ts";

describeReal("outages on a real cluster", () => {
  const shared = useClusterAndWorker();

  /** A live watch on a namespace that holds `changed`, `kept` and `removed`, all of them delivered. */
  async function watched(name, worker = shared.worker) {
    const maps = await configMapsIn(shared.cluster, name);
    const stage = await setStage({ ...shared, worker }, name);
    await stage.watch({ resource: "configmaps", namespaces: [name] });
    const receiver = await stage.webhook();
    for (const map of ["changed", "kept"]) await maps.create(map, { data: { step: "1" } });
    const last = await maps.create("removed", { data: { step: "1" } });
    await expect.poll(() => receiver.events).toHaveLength(3);
    await stage.untilDelivered();
    receiver.events.length = 0;

    const before = (await stage.requests()).length;
    return {
      ...{ maps, stage, receiver, checkpoint: last.metadata.resourceVersion },
      newRequests: async () => (await stage.requests()).slice(before).filter(({ kind }) => kind !== "probe"),
      /** The events, with those of each object in the order of their arrival. */
      history: () => receiver.summary().toSorted((a, b) => a.split(" ")[1].localeCompare(b.split(" ")[1])),
      dataOf: (line) => receiver.events[receiver.summary().indexOf(line)].data,
    };
  }

  async function expectResume(name, worker, outage) {
    const { maps, stage, receiver, checkpoint, newRequests, history } = await watched(name, worker);
    await outage(async () => {
      await maps.patch("changed", { data: { step: "2" } });
      await maps.patch("changed", { data: { step: "3" } });
      await maps.create("fleeting");
      await maps.delete("fleeting");
      await maps.delete("removed");
    });

    // Until these have come, the Worker gets no request.
    await expect.poll(() => receiver.events.length).toBeGreaterThanOrEqual(5);
    await stage.untilDelivered();
    expect(history()).toEqual([
      ...[`updated ${name}/changed`, `updated ${name}/changed`],
      ...[`added ${name}/fleeting`, `deleted ${name}/fleeting`, `deleted ${name}/removed`],
    ]);
    expect(new Set(receiver.events.map(({ data }) => data.cause))).toEqual(new Set(["watch"]));
    const requests = await newRequests();
    expect(requests[0]).toMatchObject({ kind: "watch", query: { resourceVersion: checkpoint } });
    expect(requests.filter(({ kind }) => kind !== "watch")).toEqual([]);
  }

  it("resumes after kill -9 with no list and no request, and sends exactly what it missed", async () => {
    let serve = await spawnServe();
    onTestFinished(() => serve.close());
    await expectResume("killed", serve, async (change) => {
      await serve.kill9();
      await expect.poll(() => fetch(`${serve.url}/healthz`).catch(() => "gone")).toBe("gone");
      await change();
      serve = await spawnServe({ dataDir: serve.dataDir, port: serve.port });
    });
  });

  it("is woken by its own alarm where no cron trigger fires", async () => {
    const worker = await startTestWorker({ script: await bundleWorker("test/real/worker-without-cron.ts") });
    onTestFinished(worker.close);
    await expectResume("alarm", worker, async (change) => {
      await worker.stop();
      await change();
      await worker.restart();
    });
  });

  it("answers queries while the server is down, and lists again once its history has expired", async () => {
    const { cluster, worker } = shared;
    const { maps, stage, receiver, checkpoint, newRequests, history, dataOf } = await watched("expired");
    const old = await maps.create("recreated");
    await expect.poll(receiver.summary).toEqual(["added expired/recreated"]);
    await stage.untilDelivered();
    receiver.events.length = 0;

    await worker.stop();
    await maps.patch("changed", { data: { step: "2" } });
    await maps.delete("removed");
    await maps.delete("recreated");
    const recreated = await maps.create("recreated");
    await cluster.stopApiServer();
    await worker.restart();

    await expect.poll(stage.status).toMatchObject({ phase: "retrying", lastError: { reason: "Unreachable" } });
    expect(await stage.cached()).toEqual(["changed", "kept", "recreated", "removed"]);
    const { body, headers } = await stage.read("/watches/main/objects/expired/removed");
    expect(body.metadata.resourceVersion).toBe(checkpoint);
    expect(Date.parse(headers.get("watchpost-last-contact"))).toBeLessThan(Date.now());

    await cluster.startApiServer();
    await stage.untilLive();
    await expect.poll(stage.cached).toEqual(["changed", "kept", "recreated"]);
    await stage.untilDelivered();
    expect(history()).toEqual([
      ...["updated expired/changed", "deleted expired/recreated"],
      ...["added expired/recreated", "deleted expired/removed"],
    ]);
    const inferred = { cause: "relist", finalStateUnknown: true };
    expect(dataOf("deleted expired/removed")).toMatchObject({ ...inferred, object: { data: { step: "1" } } });
    expect(dataOf("deleted expired/recreated")).toMatchObject({
      ...inferred,
      object: { metadata: { uid: old.metadata.uid } },
    });
    expect(dataOf("added expired/recreated").object.metadata.uid).toBe(recreated.metadata.uid);
    const requests = await newRequests();
    expect(requests[0]).toMatchObject({ kind: "watch", query: { resourceVersion: old.metadata.resourceVersion } });
    expect(requests.some(({ kind }) => kind.endsWith("list"))).toBe(true);
  });

  it("rewinds when etcd is restored from a snapshot, and sends later writes", async () => {
    const { maps, stage, receiver, history, dataOf } = await watched("restored");
    const snapshot = await shared.cluster.snapshotEtcd();
    // A server writes as it starts. It must not catch up with the checkpoint that way.
    for (let step = 2; step <= 100; step++) await maps.patch("changed", { data: { step: String(step) } });
    await maps.delete("removed");
    const lost = await maps.create("lost");
    await expect.poll(() => receiver.events).toHaveLength(101);
    receiver.events.length = 0;

    await shared.cluster.restoreEtcd(snapshot);
    await expect.poll(history).toEqual(["updated restored/changed", "deleted restored/lost", "added restored/removed"]);
    expect(receiver.events.map(({ data }) => data.cause)).toEqual(["rewind", "rewind", "rewind"]);
    expect(dataOf("updated restored/changed").object.data).toEqual({ step: "1" });

    const later = await maps.create("later");
    expect(Number(later.metadata.resourceVersion)).toBeLessThan(Number(lost.metadata.resourceVersion));
    await expect.poll(() => receiver.summary().slice(3)).toEqual(["added restored/later"]);
    expect(dataOf("added restored/later").cause).toBe("watch");
    expect(await stage.cached()).toEqual(["changed", "kept", "later", "removed"]);
  });
});
