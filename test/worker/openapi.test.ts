import { expect, it, onTestFinished } from "vitest";
import { bundleWorker } from "../../scripts/bundle-worker.js";
import { startTestWorker } from "../support/worker.ts";

it("answers with an OpenAPI document that was built with the bundle", async () => {
  const worker = await startTestWorker({ script: await bundleWorker("test/worker/undescribed-worker.js") });
  onTestFinished(worker.close);
  const { status, body } = await worker.api("GET", "/openapi.json");
  expect(status).toBe(200);
  expect(Object.keys(body.paths)).toEqual(expect.arrayContaining(["/openapi.json", "/v1/clusters/{cluster}/watches"]));
});
