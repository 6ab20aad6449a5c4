import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { findChartProgram } from "../../scripts/tools.js";
import { isFailure } from "../../src/kube/sets.ts";
import { collection } from "../real/stage.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { type Receiver, startReceiver } from "../support/receiver.ts";
import { apiClient, TEST_TOKEN, temporaryFolder } from "../support/worker.ts";
import { canSandbox, podOf } from "./pod.ts";

const [HELM, PROMTOOL] = ["helm", "promtool"].map(findChartProgram);
const lacks = (program?: string) => !program && !process.env.WATCHPOST_REQUIRE_CLUSTER;
const run = async (program: string, args: string[], input?: string) => {
  const running = promisify(execFile)(program, args);
  running.child.stdin.end(input);
  return (await running).stdout;
};

describeReal("the chart", { skip: lacks(HELM) }, () => {
  let [cluster, receiver, folder]: [Cluster, Receiver, string] = [];
  const helm = (values: object, ...args: string[]) => {
    writeFileSync(join(folder, "values.json"), JSON.stringify(values));
    const where = ["watchpost", "deploy/chart", "-n", "watchpost", "--kubeconfig", cluster.kubeconfig];
    return run(HELM, [...args, ...where, "-f", join(folder, "values.json")]);
  };
  const rendered = async (values: object) =>
    parseAllDocuments(await helm(values, "template")).map((document) => document.toJS());
  const may = (...request: string[]) =>
    cluster.kubectl("auth", "can-i", ...request, "--as=system:serviceaccount:watchpost:watchpost").then(
      () => true,
      () => false,
    );
  /** The values that the manual gives. */
  const values = parse(/^```yaml\n(.*?)^```$/ms.exec(readFileSync("docs/guides/self-hosting.md", "utf8"))[1]);

  beforeAll(async () => {
    [cluster, receiver, folder] = await Promise.all([
      startCluster({ controllers: true }),
      startReceiver(),
      temporaryFolder(),
    ]);
    await cluster.kubectl("apply", "-f", join(process.cwd(), "deploy/namespace.yaml"));
    const stringData = {
      WATCHPOST_TOKEN: TEST_TOKEN,
      WATCHPOST_ENCRYPTION_KEY: "k".repeat(32),
      HOOK_URL: receiver.url,
      HOOK_SECRET: receiver.secret,
    };
    await collection(cluster, "/api/v1/namespaces/watchpost/secrets").create("watchpost", { stringData });
    await helm(values, "install");
  });
  afterAll(() => Promise.all([cluster?.close(), receiver?.close()]));

  /** The controller manager makes it, so it has passed the restricted standard. */
  const admittedPod = async () => {
    const pods = async () => (await cluster.request("GET", "/api/v1/namespaces/watchpost/pods")).items;
    await expect.poll(pods).toHaveLength(1);
    return (await pods())[0].spec;
  };

  it("is admitted under the restricted standard, with rights to just the watched kinds", async () => {
    expect((await admittedPod()).containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
    const requests = [
      ["watch", "deployments.apps", "-A"],
      ["list", "secrets", "-n", "watchpost"],
      ["list", "nodes"],
      ["patch", "deployments.apps"],
    ];
    expect(await Promise.all(requests.map((request) => may(...request)))).toEqual([true, false, false, false]);
  });

  it("grants named namespaces a Role each, and refuses a resource whose rights it cannot tell", async () => {
    const watches = {
      a: { resource: "Widgets.v1.example.com", namespaces: ["shop"] },
      b: { resource: "*.example.org" },
    };
    const roles = (await rendered({ watches })).filter((each) => each?.rules);
    expect(
      roles.map(({ kind, rules }) => [kind, rules.map(({ apiGroups, resources }) => `${resources}.${apiGroups}`)]),
    ).toEqual([
      [
        "ClusterRole",
        [
          "namespaces.",
          "customresourcedefinitions.apiextensions.k8s.io",
          "*.example.org",
          "customresourcedefinitions.apiextensions.k8s.io",
        ],
      ],
      ["Role", ["widgets.example.com"]],
    ]);
    for (const resource of ["deploy", "widgets"])
      await expect(rendered({ watches: { a: { resource } } })).rejects.toThrow(/watches.a: the chart cannot tell/);
  });

  it.skipIf(!canSandbox)(
    "runs its pod's command through a new config, a bad one, a new token, a kill and a SIGTERM",
    async () => {
      const pod = podOf(cluster, "watchpost", await admittedPod());
      let served = await pod.start();
      onTestFinished(() => served.kill9());
      const status = async (path = "") => (await served.api("GET", `/v1/clusters/prod${path}`)).body.status;
      const maps = collection(cluster, "/api/v1/namespaces/default/configmaps");
      await expect.poll(() => status()).toMatchObject({ phase: "live" });
      expect((await fetch(`${served.url}/readyz`)).status).toBe(200);
      await cluster.kubectl("create", "deployment", "hello", "--image=example.com/app", "--replicas=0");
      await expect.poll(receiver.summary).toContain("added default/hello");

      const more = {
        watches: { maps: { resource: "configmaps", namespaces: ["default"] } },
        webhooks: { first: { ...values.webhooks.first, watches: ["maps"] } },
      };
      const upgrade = (changed: object) => helm({ ...values, ...more, ...changed }, "upgrade").then(pod.sync);
      await upgrade({ prune: true });
      await expect.poll(() => status("/watches/maps")).toMatchObject({ phase: "live" });
      await expect
        .poll(async () => (await served.api("GET", "/v1/clusters/prod/webhooks/first")).body.watches)
        .toEqual(["maps"]);
      await upgrade({ alerts: { bad: { watch: "maps", when: "objet" } } });
      await expect
        .poll(served.output)
        .toMatch(/watchpost\.yaml:\d+: clusters\.prod\.alerts\.bad\.when: line 1, column 1: unknown variable/);

      // A new account of the same name voids the old token.
      await cluster.kubectl("-n", "watchpost", "delete", "serviceaccount", "watchpost");
      await cluster.kubectl("-n", "watchpost", "create", "serviceaccount", "watchpost");
      await pod.sync();
      await cluster.stopApiServer();
      await cluster.startApiServer();
      await maps.create("after-rotation");
      await expect.poll(receiver.summary).toContain("added default/after-rotation");

      // The next run has the same process id, and the config is still bad.
      await expect.poll(() => status("/webhooks/first")).toMatchObject({ pending: 0 });
      await served.kill9();
      await maps.create("while-down");
      const answer = Promise.withResolvers<number>();
      receiver.answer = () => answer.promise;
      served = await pod.start();
      await expect.poll(() => receiver.requests.at(-1).body).toContain("while-down");
      const exited = once(served.child, "exit");
      process.kill(served.pid, "SIGTERM");
      setTimeout(answer.resolve, 300, 200);
      expect(await exited).toEqual([0, null]);
      served = await pod.start();
      await maps.create("last");
      await expect.poll(receiver.summary).toContain("added default/last");
      expect(receiver.summary().filter((line) => line.includes("while-down"))).toHaveLength(1);

      const data = pod.folderOf("data");
      const files = readdirSync(data, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
      const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
      expect([
        stored.includes("after-rotation"),
        stored.includes(receiver.secret),
        served.output().includes(receiver.secret),
      ]).toEqual([true, false, false]);
      if (!lacks(PROMTOOL)) await run(PROMTOOL, ["check", "metrics"], (await served.api("GET", "/metrics")).text);
    },
  );

  describe("with no values", () => {
    const namespace = "preset";
    const release = (...args: string[]) =>
      run(HELM, [...args, "watchpost", "deploy/chart", "-n", namespace, "--kubeconfig", cluster.kubeconfig]);
    const isAllowed = async (request: string) => {
      const [verb, group, resource, subresource] = request.split(/[ /]/);
      const user = `system:serviceaccount:${namespace}:watchpost`;
      const spec = { user, resourceAttributes: { verb, group, resource, subresource, namespace } };
      const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
      return (await cluster.request("POST", path, { spec })).status.allowed;
    };

    beforeAll(async () => {
      const definitions = collection(cluster, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
      for (const [kind, group] of [
        ["Widget", "example.com"],
        ["SigningKey", "dex.coreos.com"],
      ]) {
        const plural = `${kind.toLowerCase()}s`;
        const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
        await definitions.create(`${plural}.${group}`, {
          spec: { group, names: { kind, plural }, scope: "Namespaced", versions },
        });
        await vi.waitUntil(async () => (await cluster.kubectl("api-versions")).includes(group), { timeout: 60_000 });
      }
      await release("install", "--create-namespace");
    });

    it("may read the cluster, but no Secret, no group with credentials and no subresource", async () => {
      const granted = ["watch /pods", "list /events", "watch example.com/widgets"];
      const refused = [
        ...["get", "list", "watch"].map((verb) => `${verb} /secrets`),
        ...["list dex.coreos.com/signingkeys", "list coordination.k8s.io/leases", "get /nodes/proxy", "get /pods/log"],
        ...["get example.com/widgets/console", "create /serviceaccounts/token", "patch apps/deployments"],
      ];
      await expect.poll(() => Promise.all(granted.map(isAllowed))).not.toContain(false);
      for (const request of refused) expect(await isAllowed(request), request).toBe(false);
    });

    it.skipIf(!canSandbox)("records every kind, alerts Slack with a link, and hands out a token", async () => {
      const slack = await startReceiver();
      onTestFinished(slack.close);
      const stringData = { WATCHPOST_TOKEN: TEST_TOKEN, SLACK_URL: slack.url };
      await collection(cluster, `/api/v1/namespaces/${namespace}/secrets`).create("watchpost", { stringData });
      const more = {
        slack: { enabled: true },
        webhooks: { slack: { secret: slack.secret } },
        ingress: { enabled: true, host: "watchpost.example.com" },
        tokens: { shop: { namespaces: ["shop"] } },
        alerts: { "failed-job": false, mine: { watch: "configmaps", when: 'object.metadata.name == "trouble"' } },
      };
      writeFileSync(join(folder, "more.json"), JSON.stringify(more));
      const notes = await release("upgrade", "-f", join(folder, "more.json"));
      const { spec } = await cluster.request("GET", `/apis/apps/v1/namespaces/${namespace}/deployments/watchpost`);
      const pod = podOf(cluster, namespace, spec.template.spec);
      const served = await pod.start();
      onTestFinished(() => served.kill9());
      const get = async (path: string) => (await served.api("GET", `/v1/clusters/local/${path}`)).body;

      await expect.poll(async () => (await get("watches/all")).status.phase).toBe("live");
      const { members, skipped } = (await get("watches/all")).status;
      expect(members).toEqual(expect.arrayContaining(["all.events", "all.widgets.example.com"]));
      expect(skipped.filter(isFailure)).toEqual([]);
      const alerts = (await get("alerts")).items.map(({ name }) => name);
      expect([alerts.includes("crash-loop"), alerts.includes("failed-job")]).toEqual([true, false]);
      await collection(cluster, `/api/v1/namespaces/${namespace}/configmaps`).create("trouble");
      await expect
        .poll(() => slack.requests.find(({ body }) => body.includes("trouble"))?.body)
        .toContain("https://watchpost.example.com/");

      const [, script] = /sh -c '(.*)'/.exec(notes);
      const command = script.replace("NAME", "shop").replace("/etc/watchpost", pod.folderOf("config"));
      const printed = await run("env", [
        ...[`WATCHPOST_URL=${served.url}`, `WATCHPOST_TOKEN=${TEST_TOKEN}`],
        ...["sh", "-c", `watchpost() { "$0" src/cli/main.ts "$@"; }; ${command}`, process.execPath],
      ]);
      const token = printed.trim().split(/\s/).at(-1);
      await expect
        .poll(async () => (await apiClient(served.url, token)("GET", "/v1/access")).body)
        .toMatchObject({ access: "read", namespaces: ["shop"] });
    });
  });

  it.skipIf(lacks(PROMTOOL))("has rules that promtool accepts, over metrics that exist", async () => {
    const all = await rendered({
      prometheusRule: { enabled: true, labels: { release: "a" } },
      serviceMonitor: { enabled: true },
    });
    const [{ spec, metadata }, monitor] = ["PrometheusRule", "ServiceMonitor"].map((kind) =>
      all.find((each) => each?.kind === kind),
    );
    expect([metadata.labels.release, monitor.spec.endpoints[0].authorization.credentials.name]).toEqual([
      "a",
      "watchpost",
    ]);
    writeFileSync(join(folder, "rules.json"), JSON.stringify(spec));
    expect(await run(PROMTOOL, ["check", "rules", join(folder, "rules.json")])).toContain("7 rules found");
    const declared = readFileSync("worker/cluster/metrics.ts", "utf8");
    for (const [, name] of JSON.stringify(spec).matchAll(/watchpost_(\w+)/g))
      expect(declared).toContain(`  ${name}: [`);
  });
});
