import { expect } from "vitest";
import { eventually } from "../../support/handles.ts";
import { names, pod } from "../../support/objects.ts";
import { testAlone as test } from "../../support/scenario.ts";

const BUDGET = 256 * 1024;
/** History takes up to twice its budget with SQLite's overhead. The rest is for part-filled and free pages. */
const MOST_GROWTH = 4;
const ROUNDS = 5;
const OBJECTS_PER_ROUND = 100;

test.for([
  ["types", 100, { types: ["updated"] }],
  ["filter", 50, { filter: "false" }],
  ["once", 30, { once: { seconds: 3600 }, batch: 1000 }],
])("keeps what %s remembers for %i webhooks within the budget", async ([, webhooks, settings], { cluster, k8s }) => {
  await cluster.patch({ historyBytes: BUDGET });
  const watch = await cluster.watch();
  const url = await cluster.serve(() => new Response());
  for (const name of names(webhooks)) {
    const { status } = await cluster.request("PUT", `/webhooks/${name}`, { url, watches: ["main"], ...settings });
    expect(status).toBe(201);
  }
  const { bytes: before } = (await cluster.status()).storage;
  const sizes = [];
  for (let round = 0; round < ROUNDS; round++) {
    const last = names(OBJECTS_PER_ROUND)
      .map((name) => k8s.delete(k8s.create(pod(`${name}-${round}`))))
      .at(-1);
    await watch.reaches({ resourceVersion: last.metadata.resourceVersion });
    await eventually(async () => {
      const { items } = await cluster.get("/webhooks");
      expect(items.filter(({ status }) => status.pending > 0)).toEqual([]);
    });
    sizes.push((await cluster.status()).storage.bytes);
  }
  expect((Math.max(...sizes) - before) / BUDGET).toBeLessThan(MOST_GROWTH);
});
