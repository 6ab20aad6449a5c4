/** `npm run check:image [-- BASE]`: builds the Dockerfile with buildah, and runs the image to a first event. */
import assert from "node:assert/strict";
import { chownSync, copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Cluster, startCluster } from "../../scripts/cluster/index.ts";
import { type Receiver, startReceiver } from "../support/receiver.ts";
import { spawnServe, TEST_TOKEN } from "../support/worker.ts";
import { makeBase, npmMounts } from "./base.ts";
import { buildah, storageOptions } from "./programs.ts";

const IMAGE = "localhost/watchpost";
/** /var/run is a link to /run, which buildah would follow out of the container when it mounts. */
const ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount";
const WAIT_MS = 90_000;

async function timed<T>(what: string, work: () => Promise<T>): Promise<T> {
  const start = performance.now();
  const result = await work();
  console.log(`${what} in ${Math.round((performance.now() - start) / 1000)} s.`);
  return result;
}

async function until(what: string, holds: () => Promise<boolean> | boolean): Promise<void> {
  for (const deadline = Date.now() + WAIT_MS; !(await holds()); await setTimeout(100)) {
    assert(Date.now() < deadline, `Waited ${WAIT_MS / 1000} s for ${what}.`);
  }
}

/** The options that give a container a ServiceAccount, a config file and variables, as a pod has them. */
async function podOptions(cluster: Cluster, receiver: Receiver): Promise<string[]> {
  const files = join(tmpdir(), "pod");
  mkdirSync(files);
  const rules = [
    { apiGroups: [""], resources: ["namespaces"], resourceNames: ["kube-system"], verbs: ["get"] },
    { apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"] },
  ];
  writeFileSync(join(files, "token"), await cluster.serviceAccountToken({ name: "watchpost", rules }));
  copyFileSync(cluster.caFile, join(files, "ca.crt"));
  const local = {
    watches: { maps: { resource: "configmaps" } },
    webhooks: { first: { url: receiver.url, secret: receiver.secret, watches: ["maps"] } },
  };
  writeFileSync(join(files, "watchpost.yaml"), JSON.stringify({ clusters: { local } }));
  for (const name of [".", "token", "ca.crt", "watchpost.yaml"]) chownSync(join(files, name), 1000, 1000);

  const { hostname, port } = new URL(cluster.server);
  const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port, WATCHPOST_TOKEN: TEST_TOKEN };
  return [
    `--volume=${files}:${ACCOUNT}:ro`,
    `--volume=${files}:/etc/watchpost:ro`,
    ...Object.entries(env).map(([name, value]) => `--env=${name}=${value}`),
  ];
}

async function runToFirstEvent(cluster: Cluster, receiver: Receiver): Promise<void> {
  const { config } = JSON.parse(await buildah("inspect", "--type=image", IMAGE)).OCIv1;
  const container = await buildah("from", "--pull-never", IMAGE);
  const run = ["run", "--isolation=chroot", ...(await podOptions(cluster, receiver)), container, "--"];
  const exec = (...command: string[]) => buildah(...run, ...command);
  assert.equal(await exec("id", "-u"), "1000");
  await exec("test", "-s", "/etc/ssl/certs/ca-certificates.crt");

  // The container shares this machine's network, so it gets a free port on loopback.
  const served = await spawnServe({
    command: ["buildah", ...storageOptions(), ...run, ...config.Entrypoint, ...config.Cmd],
    dataDir: "/data/watchpost",
    args: ["--host=127.0.0.1", "--in-cluster", "--config=/etc/watchpost/watchpost.yaml", "--allow-private-urls"],
  });
  try {
    const phase = async () => (await served.api("GET", "/v1/clusters/local/watches/maps")).body.status?.phase;
    await until("the watch to be live", async () => (await phase()) === "live");
    await cluster.kubectl("create", "configmap", "hello");
    await until("a signed event", () => receiver.summary().includes("added default/hello"));
    assert.match(await exec("env", `WATCHPOST_URL=${served.url}`, "watchpost", "history"), /default\/hello +added/);
    for (const path of ["/readyz", "/"]) assert.equal((await fetch(served.url + path)).status, 200, path);
  } catch (error) {
    console.error(served.output());
    throw error;
  } finally {
    await served.close();
  }
}

async function check(folder: string, givenBase: string | undefined): Promise<void> {
  assert.equal(process.getuid?.(), 0, "The image is built and run in a chroot, which needs root on Linux.");
  const base = givenBase ?? (await timed("Made a base", () => makeBase(folder)));
  const options = ["--isolation=chroot", `--build-arg=BASE=${base}`, `--tag=${IMAGE}`, ...(await npmMounts(folder))];
  await timed("Built the Dockerfile", () => buildah("build", ...options, "."));
  const [cluster, receiver] = await Promise.all([startCluster(), startReceiver()]);
  try {
    await timed("Ran the image to a first event", () => runToFirstEvent(cluster, receiver));
  } finally {
    await Promise.all([cluster.close(), receiver.close()]);
  }
}

const folder = mkdtempSync(join(tmpdir(), "watchpost-image-"));
process.env.TMPDIR = folder;
process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
await check(folder, process.argv[2]);
