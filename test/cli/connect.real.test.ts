import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { widgetsOf } from "../real/widgets.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { startTestWorker, type TestWorker, temporaryFolder } from "../support/worker.ts";
import { commandFor } from "./run.ts";

describeReal("connect", () => {
  let cluster: Cluster;
  let worker: TestWorker;
  beforeAll(async () => {
    [cluster, worker] = await Promise.all([startCluster(), startTestWorker()]);
    for (const name of ["shop", "no"]) await cluster.request("POST", "/api/v1/namespaces", { metadata: { name } });
  });
  afterAll(() => Promise.all([worker?.close(), cluster?.close()]));

  const connect = (args: string) =>
    commandFor(worker)(["connect", ...args.split(" "), "--kubeconfig", cluster.kubeconfig]);
  const read = async (path: string) => (await worker.api("GET", `/v1/clusters/${path}`)).body;

  /** What the account may do in a namespace, beyond what any account may. */
  async function rights(name: string, namespace: string) {
    const of = async (account: string) => {
      const as = `--as=system:serviceaccount:watchpost:${account}`;
      const listing = await cluster.kubectl("auth", "can-i", "--list", "-n", namespace, as);
      return listing.split("\n").map((line) => line.replace(/ +/g, " ").trim());
    };
    const [own, common] = await Promise.all([of(`watchpost-${name}`), of("nobody")]);
    return own.filter((line) => !common.includes(line)).sort();
  }
  const IDENTIFY = "namespaces [] [kube-system] [get]";

  it("grants only reading the named resources, and starts their watches", async () => {
    const { code, stdout, stderr } = await connect("prod -r po,Deployment,pods");
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/prod\/deployments +deployments.apps +live.*\nprod\/pods +pods +live/);
    expect(await rights("prod", "watchpost")).toEqual([
      "deployments.apps [] [] [get list watch]",
      IDENTIFY,
      "pods [] [] [get list watch]",
      "serviceaccounts/token [] [watchpost-prod] [create]",
    ]);
    expect(await read("prod")).toMatchObject({ renewToken: true, status: { phase: "live", lastError: null } });
    await expect.poll(() => worker.logs.join()).toContain("token renewed");
  });

  it("applies the preset where no resource is named, with rights for all of it and none for Secrets", async () => {
    const { code, stdout, stderr } = await connect("whole --slack http://127.0.0.1:1/hook");
    expect(code, stderr).toBe(0);
    expect(stdout).toContain("records every kind but secrets and leases. It has 11 alerts, sent to slack.");
    const { members, skipped } = (await read("whole/watches/all")).status;
    expect([members.includes("all.events"), skipped.filter(({ reason }) => reason === "Forbidden")]).toEqual([
      true,
      [],
    ]);
    expect((await rights("whole", "shop")).filter((line) => /^(secrets|\*|\*\.\*) /.test(line))).toEqual([]);
    const phases = async () => (await read("whole/alerts")).items.map(({ status }) => status.phase);
    await expect.poll(phases).toEqual(Array(11).fill("active"));
    await worker.api("DELETE", "/v1/clusters/whole");
  });

  it("narrows an earlier run to Roles, and keeps the settings that it has no say in", async () => {
    await connect("narrow -r pods,secrets");
    await worker.api("PATCH", "/v1/clusters/narrow", { historySeconds: 60 });
    await worker.api("PATCH", "/v1/clusters/narrow/watches/pods", { labelSelector: "app=web" });
    const { code, stdout, stderr } = await connect("narrow -r pods -n shop");
    expect(code, stderr).toBe(0);
    expect(stdout).toContain("ClusterRoleBinding watchpost:watchpost-narrow:read deleted");
    expect(stderr).toContain('may not read all of watch "secrets"');
    await expect.poll(() => rights("narrow", "default")).toEqual([IDENTIFY]);
    expect(await rights("narrow", "shop")).toEqual([IDENTIFY, "pods [] [] [get list watch]"]);
    expect(await read("narrow")).toMatchObject({ historySeconds: 60 });
    expect(await read("narrow/watches/pods")).toMatchObject({ namespaces: ["shop"], labelSelector: "app=web" });
  });

  it("adds to the rights with --add, for a CRD that is not installed yet too", async () => {
    await connect("more -r pods -n shop");
    const { code, stderr } = await connect("more --add -r widgets.later.example.com");
    expect([code, stderr]).toEqual([
      0,
      expect.stringMatching(/^warning: the cluster has no widgets.later.example.com yet[^\n]*\n$/),
    ]);
    await connect("more --add -r cm -n shop");
    expect((await rights("more", "shop")).map((line) => line.split(/[ .]/)[0])).toEqual([
      "configmaps",
      "customresourcedefinitions",
      "namespaces",
      "pods",
      "widgets",
    ]);
    await widgetsOf(cluster, "later.example.com").install();
    await expect.poll(() => read("more")).toMatchObject({ status: { phase: "live", watches: 3 } });
    expect((await worker.api("GET", "/metrics")).text).toMatch(
      /^watchpost_token_expiry_timestamp_seconds\{cluster="more"\} \d{10}$/m,
    );
  });

  it.skipIf(process.platform !== "linux")("asks on a terminal before it takes rights back", async () => {
    await connect("asks -r pods,secrets");
    const onTerminal = commandFor(worker, [
      "sh",
      "-c",
      'exec script -qec "$*" /dev/null',
      "sh",
      process.execPath,
      "src/cli/main.ts",
    ]);
    const answer = (input: string) =>
      onTerminal(["connect", "asks", "-r", "pods", "--kubeconfig", cluster.kubeconfig], { input });
    expect(await answer("n\n")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/watch "secrets".*\[y\/N\].*Nothing was changed/s),
    });
    expect(await rights("asks", "shop")).toContain("secrets [] [] [get list watch]");
    expect((await answer("y\n")).code).toBe(0);
    await expect.poll(() => rights("asks", "shop")).not.toContain("secrets [] [] [get list watch]");
  });

  it("says at once that a self-hosted Watchpost needs both the private address and the CA", async () => {
    const closed = await startTestWorker({ settings: { WATCHPOST_ALLOW_PRIVATE_URLS: undefined } });
    onTestFinished(closed.close);
    const { stderr } = await commandFor(closed)(["connect", "-r", "pods", "--kubeconfig", cluster.kubeconfig]);
    expect(stderr).toContain("NODE_EXTRA_CA_CERTS=ca.pem watchpost serve --allow-private-urls");
  });

  it("watches a cluster-scoped resource beside namespaced ones, and two that share a name", async () => {
    const { stdout } = await connect("mixed -r nodes,events,events.events.k8s.io -n shop -o json");
    expect(JSON.parse(stdout).watches.map((w) => [w.name, w.namespaces, w.status.phase])).toEqual([
      ["events", ["shop"], "live"],
      ["events-events-k8s-io", ["shop"], "live"],
      ["nodes", undefined, "live"],
    ]);
  });

  const skipped = async (name: string, reason: string) =>
    (await read(`${name}/watches/all`)).status.skipped.filter((each) => each.reason === reason);

  it("grants a set all that it watches, and Secrets only when they are named", async () => {
    const secrets = ["auth", "can-i", "list", "secrets", "--as=system:serviceaccount:watchpost:watchpost-every"];
    const { code, stderr } = await connect("every -r *");
    expect(code, stderr).toBe(0);
    expect((await read("every/watches/all")).status.members).toContain("all.deployments.apps");
    expect(await skipped("every", "Forbidden")).toEqual([]);
    await expect(cluster.kubectl(...secrets)).rejects.toThrow();

    await connect("every -r *,secrets");
    expect((await read("every/watches/secrets")).status.phase).toBe("live");
    await worker.api("DELETE", "/v1/clusters/every");
  });

  it("grants a set Roles alone in named namespaces", async () => {
    const { code, stderr } = await connect("own -r * -n shop");
    expect(code, stderr).toBe(0);
    expect(await skipped("own", "Forbidden")).toEqual([]);
    expect(await skipped("own", "ClusterScoped")).toContainEqual(expect.objectContaining({ resource: "nodes" }));
    const columns = "customresourcedefinitions.apiextensions.k8s.io [] [] [get]";
    expect(await rights("own", "default")).toEqual([columns, IDENTIFY]);
    await worker.api("DELETE", "/v1/clusters/own");
  });

  it("brings a set that had no rights to life, and fails for one that has no kinds", async () => {
    await connect("denied -r pods");
    await worker.api("PUT", "/v1/clusters/denied/watches/apps", { resource: "*.apps" });
    await expect.poll(async () => (await read("denied/watches/apps")).status.phase).toBe("retrying");
    const { code, stderr } = await connect("denied --add -r *.apps");
    expect(code, stderr).toBe(0);
    expect(await connect("denied --add -r *.aps")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("the set records nothing"),
    });
    await worker.api("DELETE", "/v1/clusters/denied");
  });

  it("grants a namespace selector the right to follow namespaces", async () => {
    const { code, stderr } = await connect("labelled -r cm --namespace-selector kubernetes.io/metadata.name=shop");
    expect(code, stderr).toBe(0);
    expect((await read("labelled/watches/configmaps")).status).toMatchObject({ phase: "live", namespaces: 1 });
  });

  it("prints manifests that kubectl applies, and changes nothing itself", async () => {
    const file = join(await temporaryFolder(), "rbac.yaml");
    await writeFile(file, (await connect("dry -r cm -n no --dry-run")).stdout);
    expect(await rights("dry", "no")).toEqual([]);
    expect((await read("dry")).status).toBe(404);
    await cluster.kubectl("apply", "--validate=strict", "-f", file);
    await expect.poll(() => rights("dry", "no")).toEqual(["configmaps [] [] [get list watch]", IDENTIFY]);
  });

  it.each([
    ["-r pods,gizmos", 'resource "gizmos"'],
    ["-r pods -n shpo", 'no namespace "shpo"'],
    ["-r pods --binding ABSENT", "no such binding"],
    ["-r pods -H Host:x", "Host is set by Watchpost"],
  ])("creates nothing when %s is wrong", async (args, message) => {
    expect(await connect(`wrong ${args}`)).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
    expect(await cluster.kubectl("get", "serviceaccounts", "-A")).not.toContain("wrong");
  });

  it("refuses the name of another cluster", async () => {
    await worker.api("PUT", "/v1/clusters/taken", { server: cluster.server, uid: "another" });
    expect((await connect("taken -r pods")).stderr).toContain('"taken" is the name of another cluster');
  });
});
