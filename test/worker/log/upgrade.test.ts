import { readFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { item } from "../../support/handles.ts";
import { startTestWorker } from "../../support/worker.ts";

const EVENTS = 40_000;

it("upgrades format 1 on workerd, though it is killed on the way, and answers once that is done", async () => {
  const stored = readFileSync(new URL("format-1.sql", import.meta.url), "utf8");
  const worker = await startTestWorker({
    script: await bundleWorker("test/worker/log/format-1-worker.js"),
    settings: { STORED: stored, EVENTS: `${EVENTS}` },
    outbound: async () => new Response(null, { status: 503 }),
  });
  onTestFinished(() => worker.close());
  const cluster = item(worker, "/v1/clusters/sim");
  const upgrades = () => worker.logs.filter((line) => line.includes("upgrading the stored data")).length;
  const hook = item(worker, `${cluster.path}/webhooks/h0`);
  await hook.reaches({ phase: "paused", pending: 3 + EVENTS, deadLetters: 1 });
  expect(upgrades()).toBeGreaterThan(2);
  const [{ data }] = (await cluster.get("/events?last=1&include=oldObject")).items;
  expect([data.oldObject.data.n, data.object.data.n]).toEqual([EVENTS + 6, EVENTS + 7]);
  expect((await cluster.get("/watches/w/objects/a/kept")).data.n).toBe(EVENTS + 7);
  expect((await cluster.status()).storage.historyBytes).toBeLessThan(EVENTS * 50);
});
