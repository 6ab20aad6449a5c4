import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { collection } from "../real/stage.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { temporaryFolder } from "../support/worker.ts";

const ACCOUNT = "system:serviceaccount:default:site-operator";

describeReal("the documented operator, as two replicas beside a controller manager", () => {
  let cluster: Cluster;
  let kubeconfig: string;
  const replicas = [];
  const get = (path) => cluster.request("GET", path).catch(() => undefined);
  const deployment = () => get("/apis/apps/v1/namespaces/default/deployments/shop");
  const lease = async () => (await get("/apis/coordination.k8s.io/v1/namespaces/default/leases/site-operator"))?.spec;
  const annotations = async () => (await deployment())?.spec.template.metadata.annotations;
  const secrets = () => collection(cluster, "/api/v1/namespaces/default/secrets");
  const requests = () => cluster.auditLog({ user: ACCOUNT });
  const writes = async () =>
    (await requests()).filter(
      ({ verb, resource }) => !["get", "list", "watch"].includes(verb) && resource !== "leases",
    );

  async function startReplica() {
    const watches = async () =>
      (await requests()).filter(({ uri }) => /watch=true.*&resourceVersion=/.test(uri)).length;
    const before = await watches();
    const args = ["--no-warnings", "--import", "./test/package/examples-hook.ts", "docs/examples/library/operator.ts"];
    const env = { ...process.env, KUBECONFIG: kubeconfig, KUBERNETES_SERVICE_HOST: "" };
    const replica = { child: spawn(process.execPath, args, { env }), output: "" };
    replica.child.stderr.on("data", (text) => (replica.output += text));
    replicas.push(replica);
    await expect.poll(watches).toBeGreaterThanOrEqual(before + 3);
    return replica;
  }

  async function renewals(count) {
    for (let seen = 0; seen < count; seen++) {
      const { renewTime } = await lease();
      await expect.poll(async () => (await lease()).renewTime).not.toBe(renewTime);
    }
  }

  /** Once the Deployment's own controller is done, nothing is written while the Lease is renewed. */
  async function expectIdle() {
    await renewals(2);
    const before = await writes();
    await renewals(2);
    expect(await writes()).toEqual(before);
  }

  async function expectRollout(password) {
    const before = (await annotations())["example.com/secret"];
    await secrets().patch("keys", { stringData: { password } });
    await expect.poll(async () => (await annotations())["example.com/secret"]).not.toBe(before);
  }

  beforeAll(async () => {
    cluster = await startCluster({
      controllers: true,
      flags: ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"],
    });
    await cluster.kubectl("apply", "-f", join(process.cwd(), "docs/examples/library/operator.yaml"));
    await cluster.kubectl("wait", "--for=condition=Established", "crd/sites.example.com");
    const token = (await cluster.kubectl("create", "token", "site-operator")).trim();
    kubeconfig = join(await temporaryFolder(), "kubeconfig");
    writeFileSync(kubeconfig, readFileSync(cluster.kubeconfig, "utf8").replace(cluster.adminToken, token));
  });
  afterAll(async () => {
    for (const { child } of replicas) child.kill("SIGKILL");
    await cluster?.close();
  });

  it("owns a Deployment, follows a Secret, outlives kill -9 of its leader, and writes nothing when idle", async () => {
    const first = await startReplica();
    await expect.poll(lease).toMatchObject({ leaseDurationSeconds: 15, leaseTransitions: 0 });
    const second = await startReplica();
    const sites = collection(cluster, "/apis/example.com/v1/namespaces/default/sites", {
      apiVersion: "example.com/v1",
      kind: "Site",
    });
    const site = await sites.create("shop", { spec: { image: "web:1", secret: "keys" } });
    await secrets().create("keys", { stringData: { password: "first" } });
    await expect
      .poll(() => get("/apis/example.com/v1/namespaces/default/sites/shop"))
      .toMatchObject({ status: { replicas: 1 } });
    const { ownerReferences, managedFields } = (await deployment()).metadata;
    expect(ownerReferences).toMatchObject([{ uid: site.metadata.uid, controller: true }]);
    expect(managedFields.map(({ manager }) => manager).sort()).toEqual(["kube-controller-manager", "site-operator"]);

    await cluster.kubectl("rollout", "restart", "deployment/shop");
    await expectIdle();
    expect((await writes()).filter(({ resource }) => resource === "deployments")).toHaveLength(1);

    first.child.kill("SIGKILL");
    await expectRollout("second");
    expect(await annotations()).toHaveProperty(["kubectl.kubernetes.io/restartedAt"]);
    expect(await lease()).toMatchObject({ leaseTransitions: 1 });
    await expectIdle();

    second.child.kill("SIGTERM");
    expect(await once(second.child, "exit")).toEqual([0, null]);
    expect((await lease()).holderIdentity).toBe("");
    expect([first.output, second.output]).toEqual(["", ""]);
  });

  it("takes over from a frozen leader, which stands by when it thaws", async () => {
    const frozen = await startReplica();
    await expect.poll(async () => (await lease()).holderIdentity).not.toBe("");
    await startReplica();
    // Only a renewal shows that it has heard the answer to its claim, and knows that it leads.
    await renewals(1);
    frozen.child.kill("SIGSTOP");
    await expectRollout("third");
    const { holderIdentity } = await lease();
    await renewals(2);
    const before = await writes();
    frozen.child.kill("SIGCONT");
    await expect.poll(() => frozen.output).toContain("lost the Lease default/site-operator");
    await renewals(2);
    expect([await writes(), (await lease()).holderIdentity]).toEqual([before, holderIdentity]);
  });
});
