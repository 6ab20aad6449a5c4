import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { eventually, item } from "../support/handles.ts";
import { pod } from "../support/objects.ts";
import { test } from "../support/scenario.ts";
import { commandFor, ON_TERMINAL } from "./run.ts";

/** The findings that are not ok. */
async function faultsOf(worker, { name }) {
  const { items } = JSON.parse((await commandFor(worker)(["doctor", name, "-o", "json"])).stdout);
  return items.filter(({ level }) => level !== "ok");
}

test("passes no set that records nothing, and gives each cause once", async ({ worker, cluster, k8s }) => {
  const watchpost = commandFor(worker);
  k8s.fail({ resource: "deployments" }, { type: "status", status: 403 }, { times: Infinity });
  const input = `clusters: {${cluster.name}: {watches: {typo: {resource: "*.aps"}, denied: {resource: "*.apps"}}}}`;
  expect((await watchpost(["apply", "-f", "-"], { input })).stderr).toMatch(
    /typo is not live: the set records nothing/,
  );
  expect((await watchpost(["status", cluster.name, "--wait", "--timeout", "0"])).code).toBe(1);
  expect(await watchpost(["get", "typo", "-c", cluster.name])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("records nothing"),
  });
  expect(await faultsOf(worker, cluster)).toMatchObject([
    { subject: "watch denied", level: "problem", reason: "Forbidden", remedy: [expect.stringContaining("'*.apps'")] },
    { subject: "watch typo", level: "problem", reason: "ResourceNotFound" },
  ]);
});

test("gives the fault of a set's member once, and an outage once for the set", async ({ worker, cluster, k8s }) => {
  const set = await cluster.watch({ resource: "*" }, "all");
  k8s.fail({ resource: "pods" }, { type: "status", status: 403 }, { times: Infinity });
  k8s.dropWatches({ resource: "pods" });
  await set.reaches({ phase: "retrying", lastError: { reason: "Forbidden" } });
  expect(await faultsOf(worker, cluster)).toMatchObject([{ subject: "watch all.pods", reason: "Forbidden" }]);
  k8s.clearFaults();
  k8s.setToken("another");
  k8s.dropWatches();
  await eventually(async () =>
    expect((await faultsOf(worker, cluster)).map(({ subject }) => subject)).toEqual(["connection", "watch all"]),
  );
});

test("says that a cluster has no token", async ({ worker, cluster }) => {
  await cluster.patch({ token: null });
  expect((await faultsOf(worker, cluster))[0]).toMatchObject({
    subject: "connection",
    level: "problem",
    summary: "Watchpost has no token for the cluster.",
  });
});

test("exports what a set adds and brings back, and names Secrets in the remedy", async ({ worker, cluster, k8s }) => {
  k8s.fail({ resource: "secrets" }, { type: "status", status: 403 }, { times: Infinity });
  const settings = { resource: "*", exclude: ["nodes"], include: ["secrets"] };
  await cluster.watch(settings, "all");
  const { clusters } = parse((await commandFor(worker)(["export", cluster.name])).stdout);
  expect(clusters[cluster.name].watches).toEqual({ all: settings });
  expect(await faultsOf(worker, cluster)).toMatchObject([
    { remedy: [expect.stringContaining("--add -r '*,secrets'")] },
  ]);
  expect((await commandFor(worker)(["get", "all", "-c", cluster.name])).stderr).toContain("cannot list secrets");
});

test("shows an alert that no webhook took", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  await cluster.webhook({ watches: [], alerts: ["*"], filter: 'object.metadata.namespace == "shop"' });
  const alert = item(worker, `${cluster.path}/alerts/any`);
  await alert.put({ watch: "main", when: "true" });
  k8s.create(pod("bank/db"));
  await alert.reaches({ firing: 1, unsent: 1 });
  expect((await commandFor(worker)(["status", cluster.name])).stdout).toContain("1 (no webhook took it)");
  expect(await faultsOf(worker, cluster)).toMatchObject([
    { subject: "alert any", reason: "Unsent", summary: "1 firing, and no webhook took it." },
  ]);
});

/** A webhook on two watches, which has a dead letter and a pending event of `main`. */
async function owe(cluster, k8s) {
  await cluster.watch();
  await cluster.watch({ resource: "nodes" }, "nodes");
  const hook = await cluster.webhook({ watches: ["main", "nodes"], retrySeconds: [] });
  hook.rejects("dead");
  k8s.create(pod("dead"));
  await hook.reaches({ deadLetters: 1 });
  await hook.patch({ paused: true });
  k8s.create(pod("waiting"));
  await hook.reaches({ pending: 1 });
  const file = `clusters: {${cluster.name}: {webhooks: {hook: {watches: [nodes], paused: true}}}}`;
  return { hook, file };
}

const LOSS = "drops 1 pending event and 1 dead letter";

test("counts the events that a change drops, before it makes the change", async ({ worker, cluster, k8s }) => {
  const { hook, file } = await owe(cluster, k8s);
  const apply = (input: string, ...args: string[]) => commandFor(worker)(["apply", "-f", "-", ...args], { input });
  const pruned = await apply(`clusters: {${cluster.name}: {webhooks: {}}}`, "--prune", "--dry-run");
  expect(pruned.stdout).toContain(`hook deleted (${LOSS}, dry run)`);
  const { items } = JSON.parse((await apply(file, "--dry-run", "-o", "json")).stdout);
  expect(items).toMatchObject([{ dropped: { pending: 1, deadLetters: 1 } }]);
  await hook.reaches({ pending: 1, deadLetters: 1 });
  expect(await apply(file)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(LOSS),
    stderr: `warning: changing webhook ${cluster.name}/hook ${LOSS}.\n`,
  });
});

test("asks on a terminal before it drops events", async ({ worker, cluster, k8s }) => {
  const { hook, file } = await owe(cluster, k8s);
  const path = join(mkdtempSync(join(tmpdir(), "watchpost-")), "watchpost.yaml");
  writeFileSync(path, file);
  const onTerminal = (args: string[], input: string) => commandFor(worker, ON_TERMINAL)(args, { input });
  for (const args of [
    ["apply", "-f", path],
    ["delete", "webhook", `${cluster.name}/hook`],
  ]) {
    expect(await onTerminal(args, "n\n")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(`${LOSS}.\n.*\\[y/N]`),
    });
  }
  await hook.reaches({ pending: 1, deadLetters: 1 });
  expect(await onTerminal(["apply", "-f", path, "--yes"], "")).toMatchObject({ code: 0 });
  await hook.reaches({ pending: 0, deadLetters: 0 });
});
