import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { unstable_readConfig } from "wrangler";
import { clusterBinding } from "../../src/serve/cluster-binding.ts";
import { CRON, DEPLOYMENT } from "../../src/serve/deployment.ts";
import { identify, isRunning } from "../../src/serve/process-identity.ts";
import { startReceiver } from "../support/receiver.ts";
import { startTestWorker, type TestWorkerOptions, temporaryFolder } from "../support/worker.ts";
import { STAND_IN } from "./stand-in-worker.ts";

async function start(options: TestWorkerOptions = {}) {
  const worker = await startTestWorker({ script: STAND_IN, ...options });
  onTestFinished(() => worker.running.close());
  return { worker, get: async (path: string) => (await worker.api("GET", path)).body };
}

it("runs what wrangler.toml declares", () => {
  const config = unstable_readConfig({ config: "wrangler.toml" });
  expect(config).toMatchObject({
    name: DEPLOYMENT.name,
    compatibility_date: DEPLOYMENT.compatibilityDate,
    compatibility_flags: DEPLOYMENT.compatibilityFlags,
    triggers: { crons: [CRON] },
    durable_objects: {
      bindings: Object.entries(DEPLOYMENT.durableObjects).map(([name, class_name]) => ({ name, class_name })),
    },
  });
});

it("keeps state over a restart, and passes log lines through", async () => {
  const { worker, get } = await start();
  await get("/count");
  await worker.restart();
  expect(await get("/count")).toBe(2);
  await get("/log");
  await expect.poll(() => worker.logs).toEqual(['{"message":"hello"}']);
});

it("fires the cron at start and every five minutes", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const { get } = await start();
  expect(await get("/crons")).toBe(1);
  vi.advanceTimersByTime(300_000);
  vi.useRealTimers();
  await expect.poll(() => get("/crons")).toBe(2);
});

it("refuses a data folder or a port that is in use", async () => {
  const { worker } = await start();
  await expect(start({ dataDir: worker.dataDir })).rejects.toThrow(/is in use by another Watchpost/);
  await expect(start({ port: Number(new URL(worker.url).port) })).rejects.toThrow(/port \d+ .* is in use/);
});

it("says so when workerd crashes, and carries on", async () => {
  const { worker, get } = await start();
  process.kill(worker.running.workerdPid, "SIGKILL");
  await expect.poll(() => get("/crons")).toBe(2);
  expect(worker.logs.join()).toContain("workerd crashed and is restarting");
  process.kill(worker.running.workerdPid, "SIGKILL");
  await expect.poll(() => get("/crons")).toBe(3);
  expect(await Promise.race([worker.running.lost, "running"])).toBe("running");
});

it("ends a recorded orphan, but not a process that has taken over its id", async () => {
  const child = spawn("cat");
  onTestFinished(() => void child.kill());
  const exited = once(child, "exit");
  const identity = identify(child.pid);
  const dataDir = await temporaryFolder();
  const record = (workerd) => writeFileSync(join(dataDir, "workerd.json"), JSON.stringify({ workerd }));

  record({ ...identity, started: "earlier" });
  const { worker } = await start({ dataDir });
  expect(isRunning(identity)).toBe(true);

  await worker.stop();
  record(identity);
  await worker.restart();
  expect(await exited).toEqual([null, "SIGKILL"]);
});

it("leaves the original alone when started on a copy of a live folder", async () => {
  const { worker } = await start();
  const workerd = identify(worker.running.workerdPid);
  const dataDir = await temporaryFolder();
  cpSync(worker.dataDir, dataDir, { recursive: true });
  await start({ dataDir });
  expect(isRunning(workerd)).toBe(true);
});

it("reaches loopback, where the test receiver refuses what is not signed", async () => {
  const receiver = await startReceiver();
  const { worker } = await start();
  expect((await worker.api("GET", `/fetch?url=${receiver.url}`)).status).toBe(400);
  await expect(receiver.close()).rejects.toThrow(/headers/);
});

it("lends a connection only for reading its own server, streaming until the Worker hangs up", async () => {
  const calls = [];
  const fetch = async (url, { signal }) => {
    calls.push({ url, signal });
    return new Response(new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from("first")) }));
  };
  const KUBECONFIG_CLUSTER = clusterBinding({ server: "https://cluster.test/prefix", fetch });
  const { worker, get } = await start({ serviceBindings: { KUBECONFIG_CLUSTER } });

  for (const url of [
    "https://other.test/prefix/api",
    "https://cluster.test:8443/prefix/api",
    "https://cluster.test/api",
  ]) {
    expect((await worker.api("GET", `/bound?url=${url}`)).status).toBe(421);
  }
  expect((await worker.api("GET", "/bound?method=DELETE&url=https://cluster.test/prefix/api")).status).toBe(405);

  expect(await get("/first-chunk?url=https://cluster.test/prefix/api?watch=1")).toBe("first");
  expect(calls.map((call) => call.url)).toEqual(["https://cluster.test/prefix/api?watch=1"]);
  await expect.poll(() => calls[0].signal.aborted).toBe(true);
});
