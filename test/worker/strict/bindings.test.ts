import { expect, it, onTestFinished } from "vitest";
import { eventually, item } from "../../support/handles.ts";
import { names, pod } from "../../support/objects.ts";
import { addCluster } from "../../support/scenario.ts";
import { startTestWorker } from "../../support/worker.ts";

it("keeps a watch going while a receiver behind a binding hangs, within the six connections", async () => {
  const [released, received] = [Promise.withResolvers<void>(), [] as string[]];
  const RECEIVER = async (request: Request) => {
    received.push((await request.json()).subject);
    await released.promise;
    return new Response(null, { status: 204 });
  };
  const worker = await startTestWorker({ serviceBindings: { RECEIVER } });
  onTestFinished(worker.close);
  const cluster = await addCluster(worker);
  onTestFinished(cluster.close);
  const watch = await cluster.watch();
  const hook = item(worker, `${cluster.path}/webhooks/hook`);
  await hook.put({ binding: "RECEIVER", watches: ["main"], timeoutSeconds: 300 });
  for (const name of names(16)) cluster.k8s.create(pod(name));
  await eventually(() => expect(received).toHaveLength(16), 15_000);

  cluster.k8s.dropWatches();
  await watch.caches(cluster.k8s.create(pod("later")));
  released.resolve();
  await hook.reaches({ delivered: 17, failures: 0 });
  expect((await cluster.get("/strict")).queued).toBe(0);
});
