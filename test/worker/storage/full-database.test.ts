import { expect, it, onTestFinished } from "vitest";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { eventually } from "../../support/handles.ts";
import { configMap, names, noise } from "../../support/objects.ts";
import { addCluster } from "../../support/scenario.ts";
import { startTestWorker } from "../../support/worker.ts";

const PAGES_IN_30_MB = 7500;

async function onSmallDisk(pages, options = {}) {
  const worker = await startTestWorker({
    script: await bundleWorker("test/worker/storage/small-disk-worker.js"),
    extraFlags: ["experimental"],
    settings: { MOST_PAGES: String(pages) },
    ...options,
  });
  const cluster = await addCluster(worker);
  onTestFinished(async () => {
    // Its check for errors in the log does not apply.
    await cluster.close().catch(() => {});
    await worker.close();
  });
  return { worker, cluster };
}

it("makes room in a full database, though it restarts and a webhook needs all the history", {
  timeout: 300_000,
}, async () => {
  const { cluster } = await onSmallDisk(PAGES_IN_30_MB);
  const { k8s } = cluster;
  const writeAll = (n) =>
    names(400).map((name) => k8s.apply(configMap(name, { data: { text: noise(`${name} ${n}`, 8000) } })));
  writeAll(0);
  const watch = await cluster.watch({ resource: "configmaps" });
  const hook = await cluster.webhook({ mode: "latest", timeoutSeconds: 300 });
  hook.receiver.answer = () => "hang";
  await watch.caches(writeAll(1).at(-1));
  // Setting a budget trims at once, as the next heartbeat would.
  await cluster.patch({ historyBytes: 2 ** 28 });

  for (let n = 2; n < 24; n++) writeAll(n);
  const last = writeAll(24).at(-1);
  await eventually(() => watch.caches(last), 200_000);
  await watch.reaches({ phase: "live", objects: 400 });
  await cluster.reaches({ storage: expect.objectContaining({ full: false }) });
  expect((await hook.status()).lost).toBeGreaterThan(0);
  expect(cluster.lists("configmaps")).toHaveLength(1);
});

it("makes room at a start before a webhook writes, since each failed write would restart it", async () => {
  const serviceBindings = { RECEIVER: () => new Promise<Response>(() => {}) };
  const { worker, cluster } = await onSmallDisk(1_000_000, { serviceBindings });
  const watch = await cluster.watch({ resource: "configmaps" });
  await cluster.webhook({ binding: "RECEIVER", mode: "latest" });
  // Without its binding the webhook reads nothing, so it has all the more to write later.
  await worker.restart({ serviceBindings: {} });
  const written = names(3000).map((name) => cluster.k8s.apply(configMap(name, { data: { text: noise(name, 3000) } })));
  await watch.caches(written.at(-1));
  const { bytes } = (await cluster.status()).storage;
  await worker.restart({ settings: { MOST_PAGES: String(bytes / 4096) } });
  await eventually(async () => expect((await cluster.get("/webhooks/hook")).status.attempts).toBeDefined());
  expect(worker.logs.filter((line) => line.includes("a request failed"))).toEqual([]);
  await cluster.reaches({ storage: expect.objectContaining({ bytes: expect.toSatisfy((now) => now < bytes) }) });
});

it("gives back the room of a restore that does not fit, and keeps the history that was there", async () => {
  const { cluster } = await onSmallDisk(PAGES_IN_30_MB);
  const watch = await cluster.watch({ resource: "configmaps" });
  await watch.caches(cluster.k8s.apply(configMap("before")));
  const send = (line: object) => cluster.request("POST", "/restore?force=true", line);
  let answer = await send({ cluster: cluster.name, schema: 4 });
  for (let seq = 1; answer.status === 204; seq++)
    answer = await send({ table: "parts", rows: [[seq, 0, noise(seq, 150_000)]] });
  expect(answer.status).toBeGreaterThanOrEqual(400);
  await eventually(async () => expect((await cluster.status()).storage.bytes).toBeLessThan(10e6), 10_000);
  await watch.caches(cluster.k8s.apply(configMap("after", { data: { text: noise(0, 500_000) } })));
  await cluster.records("added before", "added after");
});
