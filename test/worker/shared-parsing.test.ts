import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { bundleWorker } from "../../scripts/bundle-worker.js";
import { configMap, names } from "../support/objects.ts";
import { addCluster } from "../support/scenario.ts";
import { startTestWorker, type TestWorker } from "../support/worker.ts";

const WEBHOOKS = 10;
/** The line from the watch, the stored object and the one before it, and one to spare. */
const MOST_PARSES_PER_EVENT = 4;
const text = "x".repeat(490_000);

let worker: TestWorker;
beforeAll(async () => {
  worker = await startTestWorker({ script: await bundleWorker("test/worker/parse-counting-worker.js") });
});
afterAll(() => worker.close());

/** Updates one large object in bursts of these sizes, and lets every webhook finish with each burst. */
async function parsesPerEvent(settings: (name: string) => object, bursts: number[]) {
  const cluster = await addCluster(worker);
  onTestFinished(cluster.close);
  let updates = 0;
  const write = () => cluster.k8s.apply(configMap("large", { data: { text, n: `${updates}` } }));
  const parses = async () => (await worker.api("GET", "/parses")).body;
  write();
  const watch = await cluster.watch({ resource: "configmaps" });
  const hooks = await Promise.all(names(WEBHOOKS).map((name) => cluster.webhook(settings(name), name)));

  const before = await parses();
  for (const size of bursts) {
    let last = cluster.k8s.resourceVersion;
    for (let i = 0; i < size; i++) {
      updates++;
      last = write().metadata.resourceVersion;
    }
    await watch.reaches({ resourceVersion: last });
    await Promise.all(hooks.map((hook) => hook.reaches({ pending: 0, filterErrors: 0 })));
  }
  return ((await parses()) - before) / updates;
}

const filter = (name) => ({ filter: `object.data.n == '${name}' && oldObject.data.n != ''` });

it.for([
  ["filters", filter],
  ["triggers", (name) => ({ trigger: [`/data/${name}`] })],
  ["keys of once", () => ({ once: { seconds: 3600, key: "object.metadata.name" } })],
  ["Slack messages", () => ({ format: "slack", message: "object.data.n" })],
])("parses an event once for the %s of all webhooks", async ([, settings]) => {
  const parses = await parsesPerEvent(settings, [1, 1, 1]);
  expect(parses).toBeGreaterThan(0);
  expect(parses).toBeLessThanOrEqual(MOST_PARSES_PER_EVENT);
});

it("parses each event of a burst once for the filters of all webhooks", async () => {
  expect(await parsesPerEvent(filter, [20])).toBeLessThanOrEqual(MOST_PARSES_PER_EVENT);
});
