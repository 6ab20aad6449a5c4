import { expect, it, onTestFinished } from "vitest";
import { bundleWorker } from "../../scripts/bundle-worker.js";
import { commandFor } from "../cli/run.ts";
import { startTestWorker } from "../support/worker.ts";

it("gives a cluster's locationHint with the first request for its object", async () => {
  const worker = await startTestWorker({ script: await bundleWorker("test/worker/placement-worker.js") });
  onTestFinished(worker.close);
  const server = "https://kubernetes.invalid";
  const input = JSON.stringify({
    clusters: { applied: { server, locationHint: "weur", webhooks: { a: { url: server, alerts: ["*"] } } } },
  });
  expect((await commandFor(worker)(["apply", "-f", "-"], { input })).code).toBe(0);
  await worker.api("POST", "/v1/clusters/restored/restore", { cluster: "restored", schema: 4, locationHint: "oc" });
  expect((await worker.api("PUT", "/v1/clusters/wrong", { server, locationHint: "europe" })).body.detail).toMatch(
    /^locationHint: .*weur/,
  );
  expect((await worker.api("GET", "/hints")).body).toEqual({ applied: "weur", restored: "oc", wrong: "none" });
});
