import { expect, it, onTestFinished } from "vitest";
import { bundleWorker } from "../../scripts/bundle-worker.js";
import { names, pod } from "../support/objects.ts";
import { addCluster } from "../support/scenario.ts";
import { startTestWorker } from "../support/worker.ts";

it("names the step when it has no binding for relays, and delivers a burst four at a time with no failure", async () => {
  const worker = await startTestWorker({ script: await bundleWorker("test/worker/without-relays-worker.js") });
  const cluster = await addCluster(worker);
  onTestFinished(() => cluster.close().finally(worker.close));
  const step = /no RELAYS binding.*watchpost init/;
  expect(await worker.api("GET", "/readyz")).toMatchObject({ status: 503, text: expect.stringMatching(step) });
  expect(worker.logs).toContainEqual(expect.stringMatching(step));

  await cluster.watch();
  const hook = await cluster.webhook({ concurrency: 16, retrySeconds: [] });
  const released = Promise.withResolvers<undefined>();
  hook.receiver.answer = () => released.promise;
  for (const name of names(40)) cluster.k8s.create(pod(name));
  await hook.reaches({ pending: 40 });
  await expect.poll(() => hook.receiver.requests).toHaveLength(4);
  released.resolve(undefined);
  await hook.receives(...names(40).map((name) => `added ${name}`));
  await hook.reaches({ attempts: 40, failures: 0, pending: 0 });
});
