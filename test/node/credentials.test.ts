import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { expect, it, onTestFinished, vi } from "vitest";
import { stringify } from "yaml";
import { makeInformer } from "../../src/node/client-node/index.ts";
import { fromKubeconfig } from "../../src/node/index.ts";
import { loadKubeconfig } from "../../src/node/kubeconfig/load.ts";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { localCluster } from "../../src/serve/local-cluster.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { pod } from "../support/objects.ts";
import { temporaryFolder } from "../support/worker.ts";

const PODS = "/api/v1/pods";

/** A server that accepts one token, and a plugin that prints what it was last issued, as valid for years. */
async function setUp() {
  const dir = await temporaryFolder();
  const [file, issued, runs, script] = ["config", "issued", "runs", "plugin.cjs"].map((name) => join(dir, name));
  const kube = new SimulatedApiServer();
  const state = { accepted: "first" };
  const server = await serveFetch((request) =>
    request.headers.get("authorization") === `Bearer ${state.accepted}`
      ? kube.handle(request)
      : Response.json({ kind: "Status", code: 401 }, { status: 401 }),
  );
  onTestFinished(server.close);
  writeFileSync(runs, "");
  writeFileSync(issued, "first");
  writeFileSync(
    script,
    `const fs = require("fs");
    fs.appendFileSync(${JSON.stringify(runs)}, ".");
    const token = fs.readFileSync(${JSON.stringify(issued)}, "utf8");
    if (!token) { console.error("Log in again"); process.exit(1); }
    console.log(JSON.stringify({ status: { token, expirationTimestamp: "2100-01-01T00:00:00Z" } }));`,
  );
  const provider = {
    "cmd-path": process.execPath,
    "cmd-args": script,
    "token-key": "{.status.token}",
    "expiry-key": "{.status.expirationTimestamp}",
  };
  const users = {
    "an exec plugin": { exec: { command: process.execPath, args: [script] } },
    "a token file": { "token-file": issued },
    "an auth provider": { "auth-provider": { name: "gcp", config: provider } },
  };
  const save = (user, url = server.url, current = "dev") =>
    writeFileSync(
      file,
      stringify({
        "current-context": current,
        contexts: [{ name: "dev", context: { cluster: "c", user: "u" } }],
        clusters: [{ name: "c", cluster: { server: url, "insecure-skip-tls-verify": true } }],
        users: [{ name: "u", user }],
      }),
    );
  save(users["an exec plugin"]);
  const issue = (token) => writeFileSync(issued, token);
  const rotate = (token) => {
    issue(token);
    state.accepted = token;
  };
  return { file, kube, server, state, users, save, issue, rotate, runs: () => readFileSync(runs).length };
}

async function statusOf(connection) {
  const response = await connection.fetch(connection.server + PODS, {});
  await response.text();
  return response.status;
}

function freezeTime() {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
}

it.each(["an exec plugin", "a token file", "an auth provider"])("goes back to %s after each 401", async (source) => {
  const { file, users, save, rotate } = await setUp();
  save(users[source]);
  const connection = fromKubeconfig({ file });
  for (const token of ["first", "second", "third"]) {
    rotate(token);
    expect(await statusOf(connection)).toBe(200);
  }
});

const jwt = (name) => [{}, { exp: 4e9 }, name].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"));

it.each([
  ["token", (token) => ({ token })],
  ["OIDC token", (token) => ({ "auth-provider": { name: "oidc", config: { "id-token": token } } })],
])("takes up the %s that a new login wrote to the kubeconfig, in the same context", async (_, userWith) => {
  const { file, server, state, save } = await setUp();
  save(userWith(jwt("old").join(".")));
  const connection = fromKubeconfig({ file });
  state.accepted = jwt("new").join(".");
  save(userWith(state.accepted), server.url, "another");
  expect(await statusOf(connection)).toBe(200);
});

it("takes no token from a kubeconfig that has moved to another server", async () => {
  const { file, server, save } = await setUp();
  save({ token: "stale" });
  const connection = fromKubeconfig({ file });
  save({ token: "first" }, `${server.url}/another`);
  expect(await statusOf(connection)).toBe(401);
});

it("runs the plugin once for requests that are refused together", async () => {
  const { file, rotate, runs } = await setUp();
  const connection = fromKubeconfig({ file });
  await statusOf(connection);
  rotate("second");
  const statuses = await Promise.all(Array.from({ length: 30 }, () => statusOf(connection)));
  expect([new Set(statuses), runs()]).toEqual([new Set([200]), 2]);
});

it.each([
  ["is refused", "wrong", 401],
  ["fails", "", expect.stringContaining("Log in again")],
])("pauses between runs of a plugin that %s, and recovers", async (_, token, outcome) => {
  const { file, state, issue, rotate, runs } = await setUp();
  freezeTime();
  const connection = fromKubeconfig({ file });
  await statusOf(connection);
  state.accepted = "second";
  issue(token);
  for (let n = 0; n < 20; n++) expect(await statusOf(connection).catch(({ message }) => message)).toEqual(outcome);
  expect(runs()).toBe(2);
  rotate("second");
  vi.advanceTimersByTime(2000);
  expect([await statusOf(connection), runs()]).toEqual([200, 3]);
});

it.each(["an exec plugin", "a token file"])("renews %s for the drop-in's list function", async (source) => {
  const { file, kube, users, save, rotate } = await setUp();
  kube.create(pod("a"));
  save(users[source]);
  const config = new KubeConfig();
  config.loadFromFile(file);
  if (source === "a token file") {
    config.users = [{ name: "u", authProvider: { config: { tokenFile: users[source]["token-file"] } } }];
  }
  const api = config.makeApiClient(CoreV1Api);
  await api.listPodForAllNamespaces();
  rotate("second");
  const informer = makeInformer(config, PODS, () => api.listPodForAllNamespaces());
  onTestFinished(informer.stop);
  informer.on("error", () => {});
  void informer.start();
  await expect.poll(() => informer.list(), { timeout: 10_000 }).toHaveLength(1);
});

it("renews the credentials that serve lends to the Worker", async () => {
  const { file, server, rotate } = await setUp();
  const { KUBECONFIG_CLUSTER } = localCluster(loadKubeconfig({ file })).serviceBindings;
  for (const token of ["first", "second"]) {
    rotate(token);
    expect((await KUBECONFIG_CLUSTER(new Request(server.url + PODS))).status).toBe(200);
  }
});
