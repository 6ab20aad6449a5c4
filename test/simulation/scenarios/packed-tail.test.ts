import { expect, it } from "vitest";
import { configMap, noise } from "../../support/objects.ts";
import { emptyCluster } from "./empty-cluster.ts";

it("counts the long bodies of the tail as history, also after a restart", async () => {
  const { clock, server, machine, request } = await emptyCluster();
  await request(machine.cluster.watches.put("maps", { resource: "configmaps" }));
  await clock.advance(5000);
  server.apply(configMap("long", { data: { text: noise("long", 300_000) } }));
  await clock.advance(100);
  const { historyBytes } = machine.cluster.status.storage;
  expect(historyBytes).toBeGreaterThan(300_000);
  machine.crash();
  await clock.advance(100);
  expect(machine.cluster.status.storage.historyBytes).toBe(historyBytes);
});
