import { cpSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { noise } from "../support/objects.ts";
import { startReceiver } from "../support/receiver.ts";
import { startTestWorker, type TestWorker } from "../support/worker.ts";
import { commandFor } from "./run.ts";

const HOSTILE = "\x1b]0;x\x07\x9b2J\u202e\nfake";
let worker: TestWorker;
let watchpost: ReturnType<typeof commandFor>;
beforeAll(async () => {
  worker = await startTestWorker();
  watchpost = commandFor(worker);
});
afterAll(() => worker.close());

const pod = (name: string, more = {}) => ({ kind: "Pod", metadata: { name }, ...more });

/** Registers a cluster that watches pods. Its requests wait for `gate`. */
async function cluster(name: string, pods = [], gate?: Promise<void>) {
  const kube = new SimulatedApiServer({ token: "t" });
  for (const object of pods) kube.create(object);
  const server = await serveFetch(async (request) => gate?.then(() => kube.handle(request)) ?? kube.handle(request));
  const path = `/v1/clusters/${name}`;
  onTestFinished(() => worker.api("DELETE", path).then(server.close));
  await worker.api("PUT", path, { server: server.url, token: "t" });
  await worker.api("PUT", `${path}/watches/pods`, { resource: "pods" });
  const statusOf = async (item: string) => (await worker.api("GET", `${path}/${item}`)).body.status;
  const status = () => statusOf("watches/pods");
  if (!gate) await expect.poll(status).toMatchObject({ phase: "live" });
  return { kube, path, status, statusOf };
}

async function tail(...args: string[]) {
  const running = watchpost.start(["tail", ...args]);
  onTestFinished(running.stop);
  await expect.poll(() => running.output.stderr).toContain("Following events");
  return running.output;
}

it("gets every page, one object or a selection", async () => {
  const many = Array.from({ length: 501 }, (_, i) => pod(`p${i}`, { status: { phase: i ? "Running" : "Failed" } }));
  await cluster("a", [...many, { kind: "Pod", metadata: { namespace: "shop", name: "p1" } }]);
  const get = (...args: string[]) => watchpost(["get", "pods", ...args]);
  expect(JSON.parse((await get("-o", "json")).stdout).items).toHaveLength(502);
  expect((await get("--field-selector", "status.phase=Failed")).stdout).toMatch(
    /^NAMESPACE +NAME +READY +STATUS +RESTARTS +AGE\ndefault +p0 +0\/0 +Failed +0 +\d+s\n$/,
  );
  expect(JSON.parse((await get("shop/p1", "-o", "json")).stdout).metadata.namespace).toBe("shop");
  expect(JSON.parse((await get("-l", "a=b", "-o", "json")).stdout)).toEqual({ items: [] });
  expect((await get("p1", "-o", "json")).stderr).toContain("Choose one with --namespace");
  expect(await get("absent")).toMatchObject({ code: 1, stderr: expect.stringContaining('no object "absent"') });
  expect((await watchpost(["get", "nodes"])).stderr).toContain("Its watches: pods.");
});

it("asks which cluster is meant, queries all, and warns of one that is down", async () => {
  await cluster("a", [pod("one")]);
  const { kube, status } = await cluster("b", [pod("two")]);
  kube.down();
  await expect.poll(status).toMatchObject({ phase: "retrying" });
  expect((await watchpost(["get", "pods"])).stderr).toContain("--cluster or WATCHPOST_CLUSTER: a, b.");
  expect(await watchpost(["get", "pods", "--all-clusters"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/\na +default +one .*\nb +default +two /),
    stderr: expect.stringContaining("may be out of date. The watch is retrying cluster b"),
  });
  expect((await watchpost(["status"])).stdout).toMatch(
    /a\/pods +pods +live +1 .*\nb\/pods +pods +retrying +1 .* Unreachable/,
  );
  expect((await watchpost(["status", "a", "--wait"])).code).toBe(0);
  expect((await watchpost(["status", "--wait", "--timeout", "0"])).code).toBe(1);
});

it("shows progress while a first list is under way", async () => {
  const { promise, resolve } = Promise.withResolvers<void>();
  await cluster("slow", [pod("late")], promise);
  const get = watchpost.start(["get", "pods"]);
  await expect.poll(() => get.output.stderr).toContain("Waiting for slow/pods to sync");
  resolve();
  expect(await get.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("late") });
});

it("keeps 64-bit digits, and lets no text from a cluster steer the terminal", async () => {
  const { kube, status } = await cluster("a");
  const [lines, json] = await Promise.all([tail(), tail("-o", "json")]);
  kube.create(pod("odd", { spec: { big: JSON.rawJSON("9007199254740993") }, status: { phase: HOSTILE } }));
  kube.patch("pods", "odd", { spec: { [HOSTILE]: 1 } });
  await expect.poll(() => [lines, json].map(({ stdout }) => stdout.split("\n").length)).toEqual([3, 3]);
  kube.fail("watch", { type: "status", status: 500, message: HOSTILE }, { times: Infinity });
  kube.dropWatches();
  await expect.poll(async () => (await status()).lastError?.message).toContain("fake");

  const commands = ["get pods -o json", "get pods", "doctor", "status -o json", "status --wait --timeout 0"];
  const results = await Promise.all(commands.map((command) => watchpost(command.split(" "))));
  for (const { stdout, stderr } of [lines, json, ...results]) {
    expect(stdout + stderr).toContain("\\u001b]0;x\\u0007\\u009b2J\\u202e");
    expect(stdout + stderr).toMatch(/^[ -~\n]*$/);
    expect(stdout + stderr).not.toContain("\nfake");
  }
  for (const { stdout } of [json, results[0]]) expect(stdout).toContain("9007199254740993");
  expect(JSON.parse(results[0].stdout).items[0].status.phase).toBe(HOSTILE);
});

it("tails through restarts, with no event missed or repeated", async () => {
  const { kube } = await cluster("a", [pod("before")]);
  const output = await tail("pods");
  const events = () => output.stdout.match(/(added|updated|deleted) +\S+/g)?.map((line) => line.replace(/ +/, " "));
  await worker.stop();
  kube.create(pod("one"));
  await worker.restart();
  await expect.poll(events).toEqual(["added default/one"]);
  await worker.stop();
  kube.patch("pods", "one", { spec: { nodeName: "n" } });
  kube.delete("pods", "before");
  await worker.restart();
  await expect.poll(events).toEqual(["added default/one", "updated default/one", "deleted default/before"]);
  expect(output.stdout).toMatch(/updated +default\/one .*\/spec/);
  expect((await watchpost(["tail", "--after", "1"])).stderr).toContain("does not hold that position");
});

it("says so when tail's position is gone, and goes on with what there is unless it was given one", async () => {
  const { path } = await cluster("a");
  const { sequence } = (await worker.api("GET", path)).body.status;
  const [plain, exact] = await Promise.all([tail(), tail("--after", sequence)]);
  const fresh = await startTestWorker();
  onTestFinished(fresh.close);
  const kube = new SimulatedApiServer({ token: "t" });
  const server = await serveFetch(kube.handle);
  onTestFinished(server.close);
  await fresh.api("PUT", path, { server: server.url, token: "t" });
  await fresh.api("PUT", `${path}/watches/pods`, { resource: "pods" });
  await expect.poll(async () => (await fresh.api("GET", `${path}/watches/pods`)).body.status.phase).toBe("live");
  kube.create(pod("meanwhile"));
  await expect.poll(async () => (await fresh.api("GET", `${path}/events`)).body.items).toHaveLength(1);
  await Promise.all([worker.stop(), fresh.stop()]);
  rmSync(worker.dataDir, { recursive: true });
  cpSync(fresh.dataDir, worker.dataDir, { recursive: true });
  await worker.restart();

  await expect.poll(() => exact.stderr).toMatch(/error: .*does not hold that position/);
  await expect.poll(() => plain.stderr).toMatch(/warning: events may have been missed.*\nFollowing events/);
  kube.create(pod("later"));
  await expect.poll(() => plain.stdout).toMatch(/added +default\/meanwhile.*\n.*added +default\/later/);
});

it("ends quietly when its reader leaves", async () => {
  await cluster("a", [pod("one")]);
  const get = watchpost.start(["get", "pods", "-o", "json"]);
  get.child.stdout.destroy();
  expect(await get.ended).toMatchObject({ code: 0, stderr: "" });
});

it("has doctor name each way in which a webhook fails", async () => {
  const { kube, path, statusOf } = await cluster("a");
  const receiver = await startReceiver({ answer: ({ path }) => Number(path.split("?")[1]) });
  onTestFinished(receiver.close);
  const webhooks = {
    dead: [500, { retrySeconds: [] }, { deadLetters: 1 }],
    filter: [200, { filter: "object.absent == 1" }, { filterErrors: 1 }],
    fine: [200, {}, { delivered: 1 }],
    gone: [410, {}, { phase: "disabled" }],
    orphan: [200, { watches: ["podz"] }, {}],
    paused: [200, { paused: true }, { pending: 1 }],
    refused: [401, {}, { phase: "retrying" }],
  };
  for (const [name, [code, settings]] of Object.entries(webhooks)) {
    const common = { url: `${receiver.url}?${code}`, secret: receiver.secret, watches: ["pods"] };
    await worker.api("PUT", `${path}/webhooks/${name}`, { ...common, ...settings });
  }
  kube.create(pod("one"));
  for (const [name, [, , expected]] of Object.entries(webhooks)) {
    await expect.poll(() => statusOf(`webhooks/${name}`)).toMatchObject(expected);
  }
  const { code, stdout } = await watchpost(["doctor", "-o", "json"]);
  const findings = JSON.parse(stdout).items.filter(({ subject }) => subject.startsWith("webhook"));
  expect(findings.map(({ subject, level, reason = "-" }) => `${subject} ${level} ${reason}`)).toEqual([
    "webhook dead problem DeadLetters",
    "webhook filter warning FilterError",
    "webhook fine ok -",
    "webhook gone problem Gone",
    "webhook orphan problem MissingWatch",
    "webhook paused warning Paused",
    "webhook refused problem Rejected",
  ]);
  expect(code).toBe(1);
  expect((await watchpost(["doctor", "--send-test"])).stdout).toContain("webhook fine: A test event was acknowledged.");
});

it("has doctor report events lost to the history budget", async () => {
  const { kube, path, statusOf } = await cluster("a");
  await worker.api("PATCH", path, { historyBytes: 1024 });
  await worker.api("PUT", `${path}/webhooks/late`, { url: `${worker.url}/none`, watches: ["pods"], paused: true });
  kube.create(pod("big"));
  for (const letter of "abcd") kube.patch("pods", "big", { spec: { text: noise(letter, 2000) } });
  await expect.poll(async () => (await statusOf("webhooks/late")).lost).toBeGreaterThan(0);
  expect((await watchpost(["doctor"])).stdout).toMatch(/webhook late: It lost \d+ events?.*\n.*Raise historyBytes/);
});

it("says what to do about a wrong token, a wrong URL and a Watchpost that is down", async () => {
  const failure = async (env) => {
    const { code, stderr } = await watchpost(["status"], { env });
    expect(code).toBe(1);
    return stderr;
  };
  const other = await serveFetch(() => new Response("<html>Sign in"));
  expect(await failure({ WATCHPOST_TOKEN: "wrong" })).toContain("Set WATCHPOST_TOKEN");
  expect(await failure({ WATCHPOST_URL: other.url })).toContain("not as Watchpost does. Check WATCHPOST_URL");
  await other.close();
  expect(await failure({ WATCHPOST_URL: other.url })).toContain('Start it with "watchpost serve"');
});
