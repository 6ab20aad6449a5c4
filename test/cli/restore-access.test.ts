import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { item } from "../support/handles.ts";
import { pod } from "../support/objects.ts";
import { startReceiver } from "../support/receiver.ts";
import { addCluster, CLUSTER_TOKEN } from "../support/scenario.ts";
import { apiClient, startTestWorker, type TestWorkerOptions, temporaryFolder } from "../support/worker.ts";
import { commandFor } from "./run.ts";

const ENCRYPTED = { settings: { WATCHPOST_ENCRYPTION_KEY: "a key of more than sixteen characters" } };

async function deployment(options?: TestWorkerOptions) {
  const worker = await startTestWorker(options);
  onTestFinished(worker.close);
  const watchpost = commandFor(worker);
  const run = async (...args: string[]) => {
    const { stdout, stderr } = await watchpost(args);
    expect(stderr).toBe("");
    return stdout;
  };
  return {
    worker,
    token: (name: string) => item(worker, `/v1/tokens/${name}`),
    /** What a token allows, or the status that refuses it. */
    async grantOf({ token }: { token: string }) {
      const { status, body } = await apiClient(worker.url, token)("GET", "/v1/access");
      return status === 200 ? body : status;
    },
    async backUp() {
      const file = join(await temporaryFolder(), "backup");
      await run("backup", file);
      return file;
    },
    restore: (file: string) => run("restore", "--force", file),
  };
}

async function withWebhook(options?: TestWorkerOptions) {
  const here = await deployment(options);
  const cluster = await addCluster(here.worker);
  onTestFinished(() => cluster.close().catch(() => {}));
  await cluster.watch();
  return { ...here, cluster, hook: await cluster.webhook({ headers: { "x-key": "first" } }) };
}

it("leaves each token as it is now: revoked, replaced, narrowed or expired", async () => {
  const { token, grantOf, backUp, restore } = await deployment();
  const made = [];
  for (const name of ["revoked", "replaced", "narrowed", "expired"]) made.push(await token(name).put({}));
  const file = await backUp();
  await token("revoked").delete();
  await token("replaced").delete();
  made.push(await token("replaced").put({}));
  await token("narrowed").patch({ namespaces: ["shop"] });
  await token("expired").patch({ expiresAt: new Date(Date.now() + 1000).toISOString() });
  await expect.poll(() => grantOf(made[3])).toBe(401);

  const said = await restore(file);
  expect(await Promise.all(made.map(grantOf))).toEqual([
    401,
    401,
    { access: "read", namespaces: ["shop"] },
    401,
    { access: "read" },
  ]);
  expect(said).toMatch(/and 2 tokens, as of .*\nLeft out.*: replaced, revoked\./);
});

it("brings tokens to a new Watchpost, where the latest word on each holds in any order of restores", async () => {
  const [old, next] = [await deployment(), await deployment()];
  const made = [];
  for (const name of ["kept", "narrowed", "revoked"]) made.push(await old.token(name).put({}));
  const first = await old.backUp();
  await old.token("narrowed").patch({ clusters: ["prod"] });
  await old.token("revoked").delete();
  const second = await old.backUp();
  // As a config file would have made it.
  await next.token("kept").put({});
  const grants = () => Promise.all(made.map(next.grantOf));

  await next.restore(first);
  expect(await grants()).toEqual(Array(3).fill({ access: "read" }));
  for (const file of [second, first]) {
    await next.restore(file);
    expect(await grants()).toEqual([{ access: "read" }, { access: "read", clusters: ["prod"] }, 401]);
  }
});

/** It stands for a release that noted no revocation: a cluster's name, and no trace of the backup's token. */
const WITHOUT_REVOCATIONS = `
import { DurableObject } from "cloudflare:workers";
export class ClusterObject extends DurableObject {}
export class DirectoryObject extends DurableObject {
  add(name) { this.ctx.storage.kv.put("cluster/" + name, true); }
}
export class RelayObject extends DurableObject {}
export default { fetch() {}, scheduled: (_, env) => env.DIRECTORY.getByName("directory").add("prod") };`;

it("does not bring back a token that may have been revoked before revocations were noted", async () => {
  const source = await deployment();
  const made = await source.token("team").put({});
  const file = await source.backUp();
  const dataDir = await temporaryFolder();
  await (await startTestWorker({ dataDir, script: WITHOUT_REVOCATIONS })).close();
  const upgraded = await deployment({ dataDir });
  await upgraded.restore(file);
  expect(await upgraded.grantOf(made)).toBe(401);
});

it.for([
  ["plain", {}],
  ["encrypted", ENCRYPTED],
])("keeps the %s credentials that have replaced a webhook's and a cluster's", async ([kind, options]) => {
  const { cluster, hook, backUp, restore } = await withWebhook(options);
  await cluster.patch({ token: "a-token-that-has-been-withdrawn" });
  const file = await backUp();
  const next = await startReceiver();
  onTestFinished(next.close);
  await cluster.patch({ token: CLUSTER_TOKEN });
  await hook.patch({ url: next.url, secret: next.secret, headers: { "x-key": "second" }, types: ["deleted"] });

  await restore(file);
  cluster.k8s.apply(pod("a"));
  await expect.poll(next.summary, { timeout: 10_000 }).toEqual(["added default/a"]);
  expect([next.requests[0].headers["x-key"], hook.receiver.requests]).toEqual(["second", []]);
  expect((await cluster.request("GET", "/backup")).text.includes(next.secret)).toBe(kind === "plain");
});

it("keeps the format that goes with a webhook's new destination", async () => {
  const { hook, backUp, restore } = await withWebhook();
  await hook.patch({ batch: 10 });
  const file = await backUp();
  await hook.patch({ headers: null, format: "pagerduty", routingKey: "a-key", batch: null, paused: true });
  const { credentials } = await hook.status();
  await restore(file);
  expect(await hook.get()).toMatchObject({
    format: "pagerduty",
    paused: false,
    status: { credentials, lastError: null },
  });
});

it("gives a moved webhook the backup's credentials, over those of a namesake or of an older backup", async () => {
  const { worker, cluster, hook, backUp } = await withWebhook();
  const first = await backUp();
  await hook.patch({ headers: { "x-key": "second" } });
  const second = await backUp();
  await worker.stop();
  const next = await deployment();
  await item(next.worker, cluster.path).put({ server: cluster.server });
  await item(next.worker, hook.path).put({ url: hook.receiver.url, alerts: ["*"] });

  for (const file of [first, second, first]) await next.restore(file);
  cluster.k8s.apply(pod("a"));
  await hook.receives("added a");
  expect(hook.receiver.requests[0].headers["x-key"]).toBe("second");
});
