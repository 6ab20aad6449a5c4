import pLimit from "p-limit";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { runProgram } from "../../scripts/cluster/programs.ts";
import { commandFor } from "../cli/run.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { startReceiver } from "../support/receiver.ts";
import { spawnServe, startTestWorker, temporaryFolder } from "../support/worker.ts";
import { collection, configMapsIn, setStage, useClusterAndWorker } from "./stage.ts";
import { widgetsOf } from "./widgets.ts";

const lineOf = ({ kind, metadata: { namespace = "", name, uid, resourceVersion } }) =>
  `${kind} ${namespace}/${name} ${uid} ${resourceVersion}`;

describeReal("a set on a real cluster", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster({ controllers: true });
  });
  afterAll(() => cluster?.close());

  it("keeps an exact inventory through a new CRD, a removed one and a kill -9", async () => {
    const receiver = await startReceiver();
    let serve = await spawnServe();
    onTestFinished(() => serve.close().finally(receiver.close));
    const connect = (names) => commandFor(serve)(["connect", "prod", "-r", names, "--kubeconfig", cluster.kubeconfig]);
    const status = async () => (await serve.api("GET", "/v1/clusters/prod/watches/all")).body.status;
    const [old, fresh] = [widgetsOf(cluster, "old.example.com"), widgetsOf(cluster, "new.example.com")];
    await old.install();
    await old.create("doomed");
    const { code, stderr } = await connect("*,*.new.example.com");
    // The group is granted before it exists, and until then its own set has nothing to record.
    expect(stderr).toContain("watch prod/new-example-com is not live: the set records nothing");
    expect(code).toBe(1);
    await serve.api("DELETE", "/v1/clusters/prod/watches/new-example-com");
    const account = "--as=system:serviceaccount:watchpost:watchpost-prod";
    for (const verb of ["get", "list", "watch"])
      await expect(cluster.kubectl("auth", "can-i", verb, "secrets", account)).rejects.toThrow();
    const skipped = ["componentstatuses", "events", "events.events.k8s.io", "leases.coordination.k8s.io", "secrets"];
    expect((await status()).skipped.map(({ resource }) => resource)).toEqual(skipped);
    const { url, secret } = receiver;
    await serve.api("PUT", "/v1/clusters/prod/webhooks/inventory", { url, secret, watches: ["all"], existing: true });

    const mirror = () => {
      const objects = new Map();
      for (const { type, source, subject, data } of receiver.events.filter((event) => event.subject)) {
        if (type.endsWith("deleted")) objects.delete(source + subject);
        else objects.set(source + subject, lineOf(data.object));
      }
      return [...objects.values()].sort();
    };
    const expectExact = async () => {
      const kinds = (await cluster.kubectl("api-resources", "--verbs=list,watch", "-o", "name")).trim().split("\n");
      const wanted = kinds.filter((kind) => !skipped.includes(kind)).join();
      const { items } = JSON.parse(await cluster.kubectl("get", wanted, "-A", "-o", "json"));
      expect(mirror()).toEqual(items.map(lineOf).sort());
    };

    await fresh.install();
    await fresh.create("first");
    await expect.poll(mirror, { timeout: 60_000 }).toContainEqual(expect.stringContaining("Widget default/first"));
    await serve.kill9();
    await old.uninstall();
    await fresh.create("second");
    await cluster.kubectl("create", "deployment", "web", "--image=example.com/web", "--replicas=3");
    serve = await spawnServe(serve);
    await expect
      .poll(status)
      .toMatchObject({ phase: "live", members: expect.not.arrayContaining([`all.${old.resource}`]) });
    await expect.poll(() => expectExact().catch(String), { interval: 1000 }).toBeUndefined();
    expect(mirror().filter((line) => line.startsWith("Pod default/web-"))).toHaveLength(3);
    expect(receiver.summary()).toContain("deleted default/doomed");
  });

  it("answers kubectl get all, describe and events as the cluster does", async () => {
    const [worker, home] = await Promise.all([startTestWorker(), temporaryFolder()]);
    onTestFinished(() => worker.close());
    const stage = await setStage({ cluster, worker }, "kubectl");
    await cluster.kubectl("create", "namespace", "shop");
    for (const command of [
      "create deployment api --image=example.com/api",
      "expose deployment api --port=80",
      "autoscale deployment api --max=2",
      "create job once --image=example.com/once",
    ])
      await cluster.kubectl("-n", "shop", ...command.split(" "));
    await stage.watch({ resource: "*", include: ["events"] }, "all");

    const server = `--server=${worker.url.replace("//", `//kubectl:${worker.token}@`)}/v1/clusters/kubectl/kube`;
    const withoutAges = (text) => text.replace(/\b\d+s\b/g, "AGE").replace(/ +/g, " ");
    const expectSame = async (command, pattern) => {
      const args = ["-n", "shop", ...command.split(" ")];
      const cached = runProgram("kubectl", ["--kubeconfig=/dev/null", server, "--warnings-as-errors", ...args], home);
      const [actual, expected] = await Promise.all([cached, cluster.kubectl(...args)]);
      expect(withoutAges(actual)).toBe(withoutAges(expected));
      expect(actual).toMatch(pattern);
    };
    // The cache prints the columns of Kubernetes 1.34, and older servers have others for Jobs and autoscalers.
    const output = (await cluster.request("GET", "/version")).minor === "34" ? "wide" : "name";
    for (const [command, pattern] of [
      ["get pods,services,deployments,replicasets -o wide", /pod\/api-.*replicaset.apps\/api-/s],
      [`get all -o ${output}`, /pod\/api-.*service\/api.*deployment.apps\/api.*autoscaling\/api.*job.batch\/once/s],
      ["describe pods,deployments,services", /Events:.*ScalingReplicaSet/s],
      ["events", /SuccessfulCreate +Job\/once/],
      ["events --for deployment/api", /ScalingReplicaSet/],
    ])
      await expect.poll(() => expectSame(command, pattern).catch(String)).toBeUndefined();
  });
});

describeReal("many namespaces on a real cluster", () => {
  const shared = useClusterAndWorker();
  const names = Array.from({ length: 1000 }, (_, n) => `team-${n}`);
  const namespaces = () => collection(shared.cluster, "/api/v1/namespaces");
  const mapsIn = (namespace) => collection(shared.cluster, `/api/v1/namespaces/${namespace}/configmaps`);
  beforeAll(() =>
    pLimit(16).map(names, async (name) => {
      await namespaces().create(name, {}, { labels: { watched: "yes" } });
      await mapsIn(name).create("map");
    }),
  );

  it("follows 1,000 by label on one stream, as they join and leave", async () => {
    const stage = await setStage(shared, "by-label");
    await (await configMapsIn(shared.cluster, "outsider")).create("map");
    await stage.watch({ resource: "configmaps", namespaceSelector: "watched=yes" });
    expect(await stage.status()).toMatchObject({ objects: 1000, namespaces: 1000 });
    const receiver = await stage.webhook();
    await namespaces().patch("outsider", { metadata: { labels: { watched: "yes" } } });
    await namespaces().patch("team-999", { metadata: { labels: { watched: "no" } } });
    await expect.poll(async () => (await stage.read("/watches/main/objects/outsider/map")).status).toBe(200);
    await mapsIn("outsider").patch("map", { data: { step: "2" } });
    await expect.poll(() => receiver.summary().sort()).toEqual(["deleted team-999/map", "updated outsider/map"]);
    expect((await stage.requests()).length).toBeLessThan(15);
  });

  it("follows 200 by name times five kinds with Roles alone, beside one that is forbidden", async () => {
    const granted = names.slice(0, 199);
    const stage = await setStage(shared, "by-name", granted);
    const kinds = ["configmaps", "pods", "services", "serviceaccounts", "deployments"];
    for (const resource of kinds)
      await stage.write("PUT", `/watches/${resource}`, { resource, namespaces: names.slice(0, 200) });
    const receiver = await stage.webhook({ watches: kinds });
    await expect
      .poll(() => stage.statusOf("/watches/configmaps"), { interval: 500 })
      .toMatchObject({ objects: 199, synced: false });
    await mapsIn("team-198").patch("map", { data: { step: "2" } });
    await expect.poll(receiver.summary).toEqual(["updated team-198/map"]);

    const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["list", "watch"] }];
    await shared.cluster.serviceAccountToken({ name: "by-name", rules, namespaces: ["team-199"] });
    await expect.poll(() => stage.statusOf(""), { interval: 500 }).toMatchObject({ phase: "live" });
    expect(await stage.statusOf("/watches/configmaps")).toMatchObject({ objects: 200, synced: true });
  });
});
