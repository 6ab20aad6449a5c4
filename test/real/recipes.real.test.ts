import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, it, onTestFinished } from "vitest";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { tether } from "../../src/serve/tether.js";
import { describeReal } from "../support/real-cluster.ts";
import { startReceiver } from "../support/receiver.ts";
import { temporaryFolder } from "../support/worker.ts";
import { collection, setStage, useClusterAndWorker } from "./stage.ts";
import { widgetsOf } from "./widgets.ts";

describeReal("the recipes", () => {
  const shared = useClusterAndWorker();

  /** Runs a recipe's receiver and settings as they are, behind a relay that records each request. */
  async function cook(name, env) {
    const file = `docs/examples/recipes/${name}`;
    const relay = await startReceiver();
    onTestFinished(relay.close);
    const child = spawn(
      process.execPath,
      ["--no-warnings", "--import", "./test/package/examples-hook.ts", `${file}.js`],
      {
        env: { ...process.env, ...env, PORT: "0", WEBHOOK_SECRET: relay.secret },
      },
    );
    tether(child);
    onTestFinished(() => void child.kill());
    const [port] = /\d+/.exec(await once(child.stdout, "data"));
    const forward = async ({ body, headers }) => {
      const signed = Object.entries(headers).filter(([header]) => header.startsWith("webhook-"));
      return (await fetch(`http://127.0.0.1:${port}`, { method: "POST", headers: signed, body })).status;
    };
    relay.answer = forward;

    const stage = await setStage(shared, name);
    const { watch, webhook, alert } = JSON.parse(await readFile(`${file}.json`, "utf8"));
    await stage.watch(watch, name);
    await stage.write("PUT", `/webhooks/${name}`, { ...webhook, url: relay.url, secret: relay.secret });
    if (alert) await stage.write("PUT", `/alerts/${name}`, alert);
    return {
      ...{ relay, stage, forward },
      untilDelivered: () =>
        expect.poll(() => stage.statusOf(`/webhooks/${name}`)).toMatchObject({ pending: 0, filterErrors: 0 }),
      /** Sends each request again, and one with an altered body. */
      async repeatAndAlter() {
        for (const request of relay.requests) expect(await forward(request)).toBe(204);
        expect(await forward({ ...relay.requests[0], body: `${relay.requests[0].body} ` })).toBe(401);
      },
    };
  }

  it("alerts Slack once for each crash-looping pod", async () => {
    const alerts = [];
    let failures = 1;
    const slack = await serveFetch(async (request) => {
      if (failures-- > 0) return new Response("try later", { status: 503 });
      alerts.push((await request.json()).text);
      return new Response("ok");
    });
    onTestFinished(slack.close);
    const { untilDelivered, repeatAndAlter } = await cook("crash-loop", { SLACK_URL: slack.url });

    const pods = collection(shared.cluster, "/api/v1/namespaces/default/pods");
    const container = (name) => ({ name, image: "example.com/app" });
    const report = (pod, state, restartCount, list = "containerStatuses") => {
      const status = { ...container(list === "containerStatuses" ? "app" : "init"), state, restartCount };
      return pods.patch(`${pod}/status`, { status: { [list]: [status] } });
    };
    const backingOff = { waiting: { reason: "CrashLoopBackOff" } };
    for (const pod of ["web", "api.internal", "healthy"]) {
      await pods.create(pod, { spec: { initContainers: [container("init")], containers: [container("app")] } });
    }
    await report("healthy", { waiting: { reason: "ContainerCreating" } }, 0);
    await report("healthy", { running: {} }, 0);
    for (const restarts of [1, 2, 3]) {
      await report("web", { running: {} }, restarts);
      await report("web", backingOff, restarts);
    }
    await report("api.internal", backingOff, 1, "initContainerStatuses");

    const expected = ["Pod default/api.\u200binternal: crash loop firing", "Pod default/web: crash loop firing"];
    await expect.poll(() => alerts.toSorted()).toEqual(expected);
    await untilDelivered();
    await repeatAndAlter();
    expect(alerts.toSorted()).toEqual(expected);
  });

  it("keeps an inventory exact, from its bootstrap to a sweep", async () => {
    const deployments = collection(shared.cluster, "/apis/apps/v1/namespaces/default/deployments");
    const labels = { app: "shop" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "app", image: "example.com/app" }] } };
    const deploy = (name) => deployments.create(name, { spec: { selector: { matchLabels: labels }, template } });
    for (const name of ["a", "b", "c"]) await deploy(name);
    const DATABASE = join(await temporaryFolder(), "inventory.sqlite");
    const { relay, stage, forward, untilDelivered, repeatAndAlter } = await cook("inventory", { DATABASE });
    const db = new DatabaseSync(DATABASE, { timeout: 30_000 });
    onTestFinished(() => db.close());
    const query = db.prepare(
      "SELECT subject || '=' || (object ->> '$.spec.replicas') AS line FROM inventory WHERE source LIKE '%.deployments.apps' ORDER BY 1",
    );
    const inventory = () => query.all().map(({ line }) => line);
    const syncs = () =>
      relay.events.filter(({ subject, source }) => !subject && source.endsWith(".deployments.apps")).length;

    await expect.poll(syncs).toBe(1);
    expect(inventory()).toEqual(["default/a=1", "default/b=1", "default/c=1"]);
    await deployments.patch("a", { spec: { replicas: 3 } });
    await deployments.delete("b");
    await expect.poll(inventory).toEqual(["default/a=3", "default/c=1"]);
    await repeatAndAlter();
    expect(inventory()).toEqual(["default/a=3", "default/c=1"]);

    // The receiver loses a deletion that it has acknowledged.
    await untilDelivered();
    relay.answerNext(200);
    await deployments.delete("c");
    await expect.poll(relay.summary).toContain("deleted default/c");
    expect(inventory()).toContain("default/c=1");

    // An object that is made during the sync must outlive the sweep.
    const made = Promise.withResolvers();
    relay.answer = (request) => made.promise.then(() => forward(request));
    await stage.write("POST", "/webhooks/inventory/resync");
    made.resolve(await deploy("d"));
    await expect.poll(syncs).toBe(2);
    await expect.poll(inventory).toEqual(["default/a=3", "default/d=1"]);
    await untilDelivered();
    const { objects } = await stage.statusOf("/watches/inventory");
    expect(objects).toBeGreaterThan(100);
    expect(db.prepare("SELECT count(*) AS n FROM inventory").get().n).toBe(objects);
  });

  it("reconciles each generation once, and is not woken by its own status writes", async () => {
    const { cluster } = shared;
    const widgets = widgetsOf(cluster, "example.com");
    await widgets.install();
    await widgets.create("door", { spec: { colour: "red" } });
    const rules = [
      { apiGroups: ["example.com"], resources: ["widgets"], verbs: ["get"] },
      { apiGroups: ["example.com"], resources: ["widgets/status"], verbs: ["patch"] },
      { apiGroups: [""], resources: ["configmaps"], verbs: ["create", "patch"] },
    ];
    const env = {
      KUBE_SERVER: cluster.server,
      KUBE_TOKEN: await cluster.serviceAccountToken({ name: "widgets", rules }),
    };
    const { relay, stage, untilDelivered, repeatAndAlter } = await cook("reconciler", env);
    const expectReconciled = async (observedGeneration, colour) => {
      // Once the cache shows the status write, the webhook has had its chance to send it.
      await expect
        .poll(async () => (await stage.read("/watches/reconciler/objects/default/door")).body.status)
        .toEqual({ observedGeneration });
      await untilDelivered();
      expect((await cluster.request("GET", "/api/v1/namespaces/default/configmaps/widget-door")).data).toEqual({
        colour,
      });
    };

    await expectReconciled(1, "red");
    await widgets.patch("door", { metadata: { labels: { owner: "nobody" } } });
    await widgets.patch("door", { spec: { colour: "blue" } });
    await expectReconciled(2, "blue");

    expect(relay.summary()).toEqual(["added default/door", "synced", "updated default/door"]);
    await repeatAndAlter();
    expect(await cluster.auditLog({ user: "system:serviceaccount:default:widgets", verb: "patch" })).toHaveLength(4);
  });
});
