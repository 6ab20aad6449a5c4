/** Real clients follow the API server and the cache side by side, and must see the same. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { CoreV1Api, KubeConfig, makeInformer } from "@kubernetes/client-node";
import { expect, it, onTestFinished } from "vitest";
import { findClusterProgram } from "../../../scripts/tools.js";
import { createInformer } from "../../../src/index.ts";
import { configMapsIn, setStage, useClusterAndWorker } from "../../real/stage.ts";
import { describeReal } from "../../support/real-cluster.ts";
import { temporaryFolder } from "../../support/worker.ts";

describeReal("clients of /kube/", () => {
  const shared = useClusterAndWorker();

  async function stage(name) {
    const { cluster, worker } = shared;
    const [maps, staged, HOME] = [
      await configMapsIn(cluster, name),
      await setStage(shared, name),
      await temporaryFolder(),
    ];
    await maps.create("old", {}, { labels: { app: "web" } });
    await staged.watch({ resource: "configmaps" });
    const base = `${worker.url}/v1/clusters/${name}`;
    const kubectl = (command, at = "") => {
      const server = `${base.replace("//", `//kubectl:${worker.token}@`)}${at}/kube`;
      const target =
        at === "cluster" ? [`--kubeconfig=${cluster.kubeconfig}`] : ["--kubeconfig=/dev/null", `--server=${server}`];
      const child = spawn(findClusterProgram("kubectl"), [...target, "-n", name, ...command.split(" ")], {
        env: { HOME },
      });
      onTestFinished(() => void child.kill());
      let output = "";
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (chunk) => {
          output += chunk;
        });
      }
      const lines = () =>
        output
          .split("\n")
          .slice(0, -1)
          .map((line) => line.replace(/ +\d+s$/, "").replace(/ +/g, " "));
      return { lines, ended: once(child, "close").then(([code]) => [code, ...lines()]) };
    };
    const sides = [
      { server: cluster.server, token: cluster.adminToken },
      { server: `${base}/kube`, token: worker.token },
    ];
    return { ...staged, maps, kubectl, sides };
  }

  /** Changes objects before, during and after a restart of the Worker. */
  async function changeAcrossRestart(maps, seen, [added, updated, deleted]) {
    const expected = [`${added} old`];
    const allSee = async (...more) => {
      expected.push(...more);
      await expect.poll(() => seen).toEqual(seen.map(() => expected));
    };
    await allSee();
    await maps.create("web");
    await allSee(`${added} web`);
    await shared.worker.stop();
    for (const n of ["1", "2"]) await maps.patch("web", { data: { n } });
    await maps.delete("old");
    await shared.worker.restart();
    await maps.create("new");
    await allSee(`${updated} web`, `${updated} web`, `${deleted} old`, `${added} new`);
  }

  it("kubectl get -w prints the same, and ends when the Worker does", async () => {
    const { maps, kubectl } = await stage("get");
    const both = ["cluster", ""].map((side) => kubectl("get cm -w --output-watch-events -l !hidden -o wide", side));
    const printed = () => both.map(({ lines }) => lines());
    await expect.poll(printed).toMatchObject([{ length: 2 }, { length: 2 }]);
    await maps.create("web", { data: { a: "b" } });
    await maps.patch("web", { data: { c: "d" } });
    await maps.patch("web", { metadata: { labels: { hidden: "yes" } } });
    await maps.delete("old");
    const expected = [
      "EVENT NAME DATA AGE",
      "ADDED old 0",
      "ADDED web 1",
      "MODIFIED web 2",
      "DELETED web 2",
      "DELETED old 0",
    ];
    await expect.poll(printed).toEqual([expected, expected]);
    await shared.worker.restart();
    expect((await both[1].ended).slice(1, 7)).toEqual(expected);
  });

  it("kubectl wait sees a change and a deletion that came while the Worker was down", async () => {
    const { maps, kubectl } = await stage("wait");
    await maps.create("web");
    await expect.poll(() => kubectl("get cm web -o name").ended).toEqual([0, "configmap/web"]);
    const commands = ["wait cm/web --for=jsonpath={.data.n}=1", "wait cm/old --for=delete"];
    const waits = commands.map((command) => ["cluster", ""].map((side) => kubectl(`${command} --timeout=90s`, side)));
    await sleep(3000);
    await shared.worker.stop();
    await maps.patch("web", { data: { n: "1" } });
    await maps.delete("old");
    await shared.worker.restart();
    for (const sides of waits) {
      const [real, cached] = await Promise.all(sides.map(({ ended }) => ended));
      expect([cached[0], cached.at(-1)]).toEqual([0, real.at(-1)]);
    }
  });

  it("client-node's informer misses nothing and repeats nothing", async () => {
    const { maps, sides } = await stage("client-node");
    const seen = sides.map(({ server, token }) => {
      const [config, events] = [new KubeConfig(), []];
      const tls = server.startsWith("https") ? { caFile: shared.cluster.caFile } : { skipTLSVerify: true };
      config.loadFromClusterAndUser({ name: "c", server, ...tls }, { name: "u", token });
      const list = () => config.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace: "client-node" });
      const informer = makeInformer(config, "/api/v1/namespaces/client-node/configmaps", list);
      for (const verb of ["add", "update", "delete"])
        informer.on(verb, (map) => events.push(`${verb} ${map.metadata.name}`));
      let retry: NodeJS.Timeout;
      informer.on("error", () => {
        clearTimeout(retry);
        retry = setTimeout(() => informer.start(), 200);
      });
      onTestFinished(() => informer.stop().then(() => clearTimeout(retry)));
      void informer.start();
      return events;
    });
    await changeAcrossRestart(maps, seen, ["add", "update", "delete"]);
  });

  it("Watchpost's own informer misses nothing and repeats nothing", async () => {
    const { maps, sides } = await stage("own");
    const seen = sides.map((connection) => {
      const [informer, events] = [createInformer({ connection, resource: "configmaps", namespaces: ["own"] }), []];
      for (const type of ["added", "updated", "deleted"])
        informer.on(type, ({ object }) => void events.push(`${type} ${object.metadata.name}`));
      onTestFinished(() => informer.stop());
      void informer.start();
      return events;
    });
    await changeAcrossRestart(maps, seen, ["added", "updated", "deleted"]);
  });

  it("names the tool that scaled a Deployment", async () => {
    const { kubectl, watch, read } = await stage("scale");
    await watch({ resource: "deployments" }, "deployments");
    for (const command of [
      "create deploy web --image=web",
      "scale deploy web --replicas=2",
      "set image deploy/web web=new",
    ]) {
      await kubectl(command, "cluster").ended;
    }
    const managers = async () => (await read("/events?watch=deployments")).body.items.map(({ data }) => data.manager);
    await expect.poll(managers).toEqual(["kubectl-create", "kubectl", "kubectl-set"]);
  });

  it("kubectl shows a past moment as the cluster did, and each change names its tool", async () => {
    const { maps, kubectl, read } = await stage("past");
    const [then, at] = [await kubectl("get cm -o yaml", "cluster").ended, new Date().toISOString()];
    await kubectl("label cm old a=b", "cluster").ended;
    await kubectl("annotate cm old a=b --field-manager=helm", "cluster").ended;
    await kubectl("label cm old a-", "cluster").ended;
    await maps.delete("old");
    const managers = async () => (await read("/events?namespace=past")).body.items.map(({ data }) => data.manager);
    await expect.poll(managers).toEqual(["kubectl-label", "helm", undefined, undefined]);
    expect(await kubectl("get cm -o yaml", `/at/${at}`).ended).toEqual(then);
    expect(await kubectl("get cm -o name").ended).toEqual([0]);
  });
});
