import { describe, expect, it } from "vitest";
import { Pod } from "./pod.ts";
import { type Json, ownedBy, presetStage, type Stage } from "./stage.ts";

/** The API server leaves most counts out when they are 0. */
const counted = (counts: Record<string, number>) => Object.fromEntries(Object.entries(counts).filter(([, n]) => n > 0));

/** Writes `web` with the default strategy, under which a quarter of its pods may be unavailable. */
function deployment({ server }: Stage, { wanted = 8, created = wanted, available, ...rest }: Json) {
  const { progress = "NewReplicaSetAvailable", isRefused } = rest;
  const conditions = [
    { type: "Available", status: available >= wanted - Math.floor(wanted / 4) ? "True" : "False" },
    { type: "Progressing", status: progress === "ProgressDeadlineExceeded" ? "False" : "True", reason: progress },
    ...(isRefused ? [{ type: "ReplicaFailure", status: "True", reason: "FailedCreate" }] : []),
  ];
  const status = { ...counted({ replicas: created, availableReplicas: available }), conditions };
  return server.apply({ kind: "Deployment", metadata: { name: "web" }, spec: { replicas: wanted }, status });
}

function statefulSet(
  { server }: Stage,
  { wanted = 3, created = wanted, ready, updated = created, revision = "1" }: Json,
) {
  const status = {
    ...counted({ readyReplicas: ready, updatedReplicas: updated }),
    ...{ replicas: created, availableReplicas: ready, currentRevision: "1", updateRevision: revision },
  };
  return server.apply({ kind: "StatefulSet", metadata: { name: "web" }, spec: { replicas: wanted }, status });
}

function daemonSet({ server }: Stage, { nodes = 6, created = nodes, available }: Json) {
  const status = {
    desiredNumberScheduled: nodes,
    currentNumberScheduled: created,
    ...counted({ numberAvailable: available }),
  };
  return server.apply({ kind: "DaemonSet", metadata: { name: "web" }, spec: {}, status });
}

function node({ server }: Stage, status: string, spec = {}) {
  const conditions = [
    { type: "MemoryPressure", status: status === "Unknown" ? status : "False" },
    { type: "Ready", status },
  ];
  server.apply({ kind: "Node", metadata: { name: "worker" }, spec, status: { conditions } });
}

function job(stage: Stage, name: string, type: "Failed" | "Complete", owner?: Json) {
  const conditions = [type === "Failed" ? "FailureTarget" : "SuccessCriteriaMet", type].map((type) => ({
    type,
    status: "True",
    lastTransitionTime: stage.time(),
  }));
  return stage.server.create({ kind: "Job", metadata: { name, ...(owner && ownedBy(owner)) }, status: { conditions } });
}

describe("what is intended gives no alert:", () => {
  it("a rollout of 30 minutes, in which some pod is always pending, unready and terminating", async () => {
    const stage = await presetStage();
    const web = deployment(stage, { available: 8 });
    const metadata = ownedBy(stage.server.create({ kind: "ReplicaSet", metadata: { name: "web-1", ...ownedBy(web) } }));
    const old = Array.from({ length: 16 }, (_, n) => new Pod(stage, `web-old-${n}`, { metadata }).run());
    const fresh: Pod[] = [];
    for (const [n, pod] of old.entries()) {
      deployment(stage, { created: 10, available: 6, progress: "ReplicaSetUpdated" });
      fresh.push(new Pod(stage, `web-new-${n}`, { metadata }).create());
      fresh[n - 1]?.start();
      fresh[n - 2]?.probe(true);
      pod.delete();
      old[n - 1]?.exit(143).remove();
      await stage.minutes(2);
    }
    expect(stage.said()).toEqual([]);
  });

  it.for<[string, (stage: Stage, step: number) => unknown]>([
    [
      "a drain of one node after another",
      (stage) => [7, 8].map((created) => deployment(stage, { created, available: 7 })),
    ],
    [
      "a StatefulSet that starts its pods in turn",
      (stage, n) => statefulSet(stage, { wanted: 10, created: n + 1, ready: n }),
    ],
    [
      "a StatefulSet's rollout",
      (stage, n) => statefulSet(stage, { wanted: 10, ready: 9, updated: n + 1, revision: "2" }),
    ],
    ["six nodes that reboot two at a time", (stage) => daemonSet(stage, { available: 4 })],
    ["a DaemonSet that selects no node", (stage) => daemonSet(stage, { nodes: 0, available: 0 })],
    [
      "a scale to zero, even of a rollout that was stuck",
      (stage) => {
        deployment(stage, { wanted: 0, available: 0, progress: "ProgressDeadlineExceeded" });
        statefulSet(stage, { wanted: 0, ready: 0 });
      },
    ],
  ])("%s", async ([, write]) => {
    const stage = await presetStage();
    for (let step = 0; step < 10; step++) {
      write(stage, step);
      await stage.minutes(3);
    }
    expect(stage.said()).toEqual([]);
  });

  it("a cordoned node that is shut down, with the pods that it had and one that a DaemonSet makes for it", async () => {
    const stage = await presetStage();
    const metadata = ownedBy(daemonSet(stage, { available: 5 }));
    const [daemon, evicted] = [new Pod(stage, "web-a", { metadata }).run(), new Pod(stage, "api").run()];
    node(stage, "Unknown", { unschedulable: true });
    for (const pod of [daemon, evicted]) pod.condition("Ready", "False");
    new Pod(stage, "web-b", { metadata }).schedule();
    await stage.minutes(5);
    evicted.condition("DisruptionTarget", "True", "DeletionByTaintManager").delete();
    await stage.minutes(16);
    expect(stage.said()).toEqual([]);
  });
});

describe("workload-unavailable", () => {
  it.for<[string, typeof deployment | typeof daemonSet, object, string]>([
    ["a Deployment whose pods are all refused", deployment, { created: 0, available: 0, isRefused: true }, "0 of 8"],
    [
      "a Deployment that a quota keeps a pod short",
      deployment,
      { created: 7, available: 7, isRefused: true },
      "7 of 8",
    ],
    ["a Deployment with one pod down", deployment, { available: 7 }, "7 of 8"],
    ["a rollout below its minimum", deployment, { available: 5, progress: "ReplicaSetUpdated" }, "5 of 8"],
    ["a StatefulSet with one pod down", statefulSet, { ready: 2 }, "2 of 3"],
    ["a StatefulSet whose first pod does not start", statefulSet, { created: 1, ready: 0 }, "0 of 3"],
    [
      "a StatefulSet whose new pod is refused",
      statefulSet,
      { created: 2, ready: 2, updated: 0, revision: "2" },
      "2 of 3",
    ],
    ["a DaemonSet whose new pod is refused", daemonSet, { created: 5, available: 5 }, "5 of 6"],
    ["a DaemonSet with most pods down", daemonSet, { available: 2 }, "2 of 6"],
  ])("fires after 15 minutes for %s", async ([, write, trouble, counts]) => {
    const stage = await presetStage();
    write(stage, trouble);
    await stage.minutes(14.9);
    expect(stage.said()).toEqual([]);
    await stage.minutes(0.2);
    write(stage, { wanted: 8, nodes: 8, available: 8, ready: 8 });
    await stage.seconds(1);
    expect(stage.said()).toEqual(["firing workload-unavailable web", "resolved workload-unavailable web"]);
    expect(stage.posted[0].data.summary).toContain(`${counts} pods are available.`);
  });
});

it("fires stuck-rollout when the deadline has passed, and resolves it when the rollout goes on", async () => {
  const stage = await presetStage();
  const said = [];
  for (const progress of ["ReplicaSetUpdated", "ProgressDeadlineExceeded", "ReplicaSetUpdated"]) {
    deployment(stage, { created: 10, available: 6, progress });
    await stage.minutes(10);
    said.push(stage.said().at(-1));
  }
  expect(said).toEqual([undefined, "firing stuck-rollout web", "resolved stuck-rollout web"]);
  expect(stage.said()).toHaveLength(2);
});

describe("failed-job", () => {
  const nightly = (stage: Stage, lastSuccessfulTime?: string) =>
    stage.server.apply({ kind: "CronJob", metadata: { name: "nightly" }, status: { lastSuccessfulTime } });

  it("fires for a Job that has failed, until it is deleted, and not for one that is complete", async () => {
    const stage = await presetStage();
    const failed = job(stage, "migrate", "Failed");
    job(stage, "seed", "Complete");
    await stage.minutes(1);
    stage.server.delete(failed);
    await stage.seconds(1);
    expect(stage.said()).toEqual(["firing failed-job migrate", "resolved failed-job migrate"]);
  });

  it("fires once for a CronJob's failures, resolves when a run succeeds, and fires for the next failure", async () => {
    const stage = await presetStage();
    const owner = nightly(stage, stage.time(-3600));
    for (const name of ["nightly-1", "by-hand"]) {
      job(stage, name, "Failed", owner);
      await stage.minutes(1);
    }
    stage.machine.crash();
    await stage.minutes(1);
    expect(stage.said()).toEqual(["firing failed-job nightly"]);
    job(stage, "nightly-2", "Complete", owner);
    nightly(stage, stage.time());
    await stage.minutes(1);
    expect(stage.said()).toEqual(["firing failed-job nightly", "resolved failed-job nightly"]);
    job(stage, "nightly-3", "Failed", owner);
    await stage.seconds(1);
    expect(stage.said().slice(2)).toEqual(["firing failed-job nightly"]);
  });

  it("says nothing of a failure that a later run had made good before Watchpost came", async () => {
    const stage = await presetStage(async (stage) => {
      job(stage, "nightly-1", "Failed", nightly(stage));
      await stage.minutes(1);
      nightly(stage, stage.time());
    });
    await stage.minutes(2);
    expect(stage.said()).toEqual([]);
  });
});

it("fires volume-pending for each claim that lacks a volume, but not for one that waits for its first pod", async () => {
  const stage = await presetStage();
  const claim = (name: string, phase: string, spec: object, annotations = {}) =>
    stage.server.apply({ kind: "PersistentVolumeClaim", metadata: { name, annotations }, spec, status: { phase } });
  const [fast, provisioner] = [{ storageClassName: "fast" }, { "volume.kubernetes.io/storage-provisioner": "csi" }];
  claim("unused", "Pending", fast);
  claim("bound", "Bound", { ...fast, volumeName: "a" }, provisioner);
  claim("classless", "Pending", {});
  claim("lost", "Lost", { ...fast, volumeName: "b" });
  claim("named", "Pending", { ...fast, volumeName: "c" });
  claim("slow", "Pending", fast, provisioner);
  await stage.minutes(14.9);
  expect(stage.said()).toEqual([]);
  await stage.minutes(0.2);
  expect(stage.said().sort()).toEqual(["classless", "lost", "named", "slow"].map((n) => `firing volume-pending ${n}`));
  claim("slow", "Bound", { ...fast, volumeName: "d" }, provisioner);
  await stage.seconds(1);
  expect(stage.said().slice(4)).toEqual(["resolved volume-pending slow"]);
});

describe("node-not-ready", () => {
  it.for(["False", "Unknown"])(
    "is the one alert for a node whose readiness is %s, and for its pods",
    async (status) => {
      const stage = await presetStage();
      node(stage, status);
      const pod = new Pod(stage, "api").run().condition("Ready", "False");
      await stage.minutes(4.9);
      expect(stage.said()).toEqual([]);
      pod.condition("DisruptionTarget", "True", "DeletionByTaintManager").delete();
      await stage.minutes(12);
      node(stage, "True");
      await stage.minutes(2.1);
      expect(stage.said()).toEqual(["firing node-not-ready worker", "resolved node-not-ready worker"]);
    },
  );

  it("says nothing of a reboot, or of a node that an autoscaler removes", async () => {
    const stage = await presetStage();
    node(stage, "Unknown");
    await stage.minutes(3);
    node(stage, "True");
    await stage.minutes(10);
    node(stage, "Unknown", { taints: [{ key: "ToBeDeletedByClusterAutoscaler", effect: "NoSchedule" }] });
    await stage.minutes(10);
    expect(stage.said()).toEqual([]);
  });
});
