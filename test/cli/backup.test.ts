import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { eventually, item } from "../support/handles.ts";
import { configMap, noise, pod } from "../support/objects.ts";
import { addCluster, CLUSTER_TOKEN } from "../support/scenario.ts";
import { apiClient, startTestWorker, temporaryFolder } from "../support/worker.ts";
import { commandFor } from "./run.ts";

const KEY = "a key of more than sixteen characters";

async function deployment(key?: string) {
  const worker = await startTestWorker({ settings: { WATCHPOST_ENCRYPTION_KEY: key } });
  onTestFinished(worker.close);
  return { worker, watchpost: commandFor(worker) };
}

/** One cluster with history, a webhook with a backlog, a token, and a backup of them. */
async function backedUp(key?: string) {
  const { worker, watchpost } = await deployment(key);
  const cluster = await addCluster(worker);
  onTestFinished(() => cluster.close().catch(() => {}));
  await cluster.watch({ resource: "configmaps" });
  const hook = await cluster.webhook({ headers: { "x-key": "a-header-value" } });
  cluster.k8s.apply(configMap("sent"));
  await hook.receives("added sent");
  await hook.reaches({ pending: 0 });
  await hook.patch({ paused: true });
  cluster.k8s.apply(configMap("waiting", { data: { text: `"\u2028😀${noise(1, 1_400_000)}` } }));
  await hook.reaches({ pending: 1 });
  const { token } = (await worker.api("PUT", "/v1/tokens/team", { access: "write" })).body;
  const file = join(await temporaryFolder(), "backup");
  expect((await watchpost(["backup", file])).stdout).toBe(
    `Saved 1 cluster (${cluster.name}) and 1 token to ${file}.\n`,
  );
  return { worker, watchpost, cluster, hook, token, file };
}

it("moves a deployment with its history, cursors and tokens, and its credentials encrypted", async () => {
  const { worker, cluster, hook, token, file } = await backedUp(KEY);
  const history = await cluster.events();
  const text = gunzipSync(readFileSync(file)).toString();
  for (const secret of [CLUSTER_TOKEN, hook.receiver.secret, hook.receiver.url, "a-header-value", token])
    expect(text).not.toContain(secret);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect((await commandFor({ ...worker, token })(["backup", `${file}2`])).stderr).toMatch(/only WATCHPOST_TOKEN/);
  await worker.stop();
  cluster.k8s.apply(configMap("meanwhile"));

  const next = await deployment();
  expect((await next.watchpost(["restore", file])).stderr).toMatch(
    /WATCHPOST_ENCRYPTION_KEY is not set.*\nNothing was changed/,
  );
  expect((await next.worker.api("GET", "/v1/backup")).body).toEqual({ clusters: [], tokens: [] });
  await next.worker.restart({ settings: { WATCHPOST_ENCRYPTION_KEY: KEY } });
  expect(await next.watchpost(["restore", file])).toMatchObject({ code: 0, stderr: "" });
  const api = apiClient(next.worker.url, token);
  expect((await api("GET", `${cluster.path}/events?limit=2`)).body.items).toEqual(history);
  await api("PATCH", hook.path, { paused: false });
  await hook.receives("added sent", "added waiting", "added meanwhile");
  expect(hook.receiver.requests.at(-1).headers["x-key"]).toBe("a-header-value");
  expect(cluster.lists("configmaps")).toHaveLength(1);
});

it("refuses a cut or damaged file, and needs --force over a cluster with watches", async () => {
  const { worker, watchpost, cluster, file } = await backedUp();
  await cluster.addWatch({}, "later");
  const [whole, names] = [
    readFileSync(file),
    async () => (await cluster.get("/watches")).items.map(({ name }) => name),
  ];
  const lines = gunzipSync(whole).toString().split("\n");
  const damaged = {
    "cut short": whole.subarray(0, -3),
    "short or damaged": whole.with(whole.length >> 1, whole[whole.length >> 1] ^ 1),
    "or damaged": gzipSync(lines.toSpliced(2, 1).join("\n")),
    "not a Watchpost backup": "clusters: {}\n",
    "a later release": gzipSync('{"watchpostBackup":2}\n'),
  };
  for (const [cause, content] of Object.entries(damaged)) {
    writeFileSync(`${file}.bad`, content);
    expect(await watchpost(["restore", "--force", `${file}.bad`])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(cause),
    });
  }
  const answers = [];
  for (const line of lines.slice(1, -2).toSpliced(1, 1))
    answers.push((await cluster.request("POST", "/restore?force=true", line)).status);
  expect(answers.slice(-2)).toEqual([204, 400]);
  expect((await watchpost(["restore", file])).stderr).toMatch(/has watches\. To replace .* --force/);
  expect(await names()).toEqual(["later", "main"]);

  expect((await watchpost(["restore", "--force", file])).code).toBe(0);
  expect(await names()).toEqual(["main"]);
  await worker.stop();
  expect((await watchpost(["backup", file])).code).toBe(1);
  expect([readFileSync(file).equals(whole), readdirSync(join(file, "..")).sort()]).toEqual([
    true,
    ["backup", "backup.bad"],
  ]);
});

it("reads a backup of format 1", async () => {
  const { worker, watchpost } = await deployment(KEY);
  expect((await watchpost(["restore", "test/cli/format-1.backup"])).stderr).toBe("");
  const [{ name }] = (await worker.api("GET", "/v1/clusters")).body.items;
  const cluster = item(worker, `/v1/clusters/${name}`);
  expect((await cluster.get("/watches/main/objects")).items).toHaveLength(20);
  expect((await cluster.get("/events?watch=main&alert=*")).items).toHaveLength(61);
  expect((await cluster.get("/alerts/one")).status.firing).toBe(1);
  expect((await cluster.get("/webhooks/hook")).status).toMatchObject({ pending: 60, credentials: ["url", "secret"] });
  expect((await worker.api("GET", "/v1/tokens")).body.items).toMatchObject([{ name: "team" }]);
});

it("encrypts what was stored before it had a key, takes a new key, and loses nothing to a wrong one", async () => {
  const { worker } = await deployment();
  const cluster = await addCluster(worker);
  onTestFinished(() => cluster.close().catch(() => {}));
  await cluster.watch();
  const hook = await cluster.webhook();
  const withKey = (key?: string) => worker.restart({ settings: { WATCHPOST_ENCRYPTION_KEY: key } });
  await withKey(KEY);
  expect((await cluster.request("GET", "/backup")).text).not.toContain(CLUSTER_TOKEN);
  cluster.k8s.apply(pod("a"));
  await hook.reaches({ delivered: 1 });

  for (const [key, cause] of [
    [undefined, "is not set"],
    ["another key that is no shorter", "with another"],
    ["short", "fewer than 16"],
  ]) {
    await withKey(key);
    for (const answer of [await cluster.request("GET"), await cluster.request("PUT", "", { server: cluster.server })]) {
      expect([answer.status, answer.body.detail]).toEqual([503, expect.stringMatching(`${cause}.*Nothing is lost`)]);
    }
  }
  await withKey(`${KEY.toUpperCase()}, ${KEY}\n`);
  await eventually(() => cluster.get());
  await withKey(KEY.toUpperCase());
  cluster.k8s.apply(pod("b"));
  await hook.receives("added a", "added b");
});
