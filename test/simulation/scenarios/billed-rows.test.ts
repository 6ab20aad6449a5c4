import { expect, it } from "vitest";
import { configMap, names } from "../../support/objects.ts";
import { emptyCluster, HOOK } from "./empty-cluster.ts";
import { MINUTE } from "./start.ts";

/** A set of some kinds, in a cluster whose version keeps moving. */
async function idleSet(kinds: number) {
  const cluster = await emptyCluster();
  const { clock, server, machine, request } = cluster;
  for (let n = 0; n < kinds; n++) server.install({ kind: `Kind${n}x` });
  await request(machine.cluster.watches.put("all", { resource: "*.example.com" }));
  const pass = async (ms: number) => {
    for (let left = ms; left > 0; left -= 10_000) {
      server.apply(configMap("other", { data: { at: `${clock.now()}` } }));
      await clock.advance(10_000);
    }
  };
  await pass(5 * MINUTE);
  return { ...cluster, pass };
}

it("writes one row a minute at most for 30 idle streams, and one for a status of them all", async () => {
  const { clock, machine, pass } = await idleSet(30);
  const before = machine.rowsWritten;
  await pass(20 * MINUTE);
  expect(machine.rowsWritten - before).toBeLessThanOrEqual(20);

  await clock.advance(10_000);
  const unasked = machine.rowsWritten;
  expect(machine.cluster.watches.all().map(({ status }) => status.phase)).toEqual(Array(30).fill("live"));
  expect(machine.rowsWritten - unasked).toBeLessThanOrEqual(1);
});

it("resumes idle streams from their shared bookmarks after a crash, with no list", async () => {
  const { server, machine, pass } = await idleSet(3);
  await pass(10 * MINUTE);
  server.compact();
  await pass(3 * MINUTE);
  machine.crash();
  await pass(MINUTE);
  const health = machine.cluster.watches.all().flatMap((watch) => watch.health);
  expect(health.map(({ relists, failure }) => [relists, failure])).toEqual(Array(3).fill([0, undefined]));
});

it.for([
  ["share a row where the receiver can tell a repeat", {}, 0.1],
  ["are each saved at once for a chat", { format: "slack" }, 1],
])("acknowledgements of lone events %s", async ([, settings, rowsEach]) => {
  const { clock, server, machine, posted, request } = await emptyCluster();
  await request(machine.cluster.watches.put("maps", { resource: "configmaps" }));
  await request(machine.cluster.webhooks.put("hook", { ...HOOK, watches: ["maps"], ...settings }));
  await clock.advance(5000);
  let saves = 0;
  machine.onStatement = (query, [kind]) => {
    if (query.startsWith("INSERT INTO records") && kind === "progress") saves++;
  };
  for (const name of names(100)) {
    server.apply(configMap(name));
    await clock.advance(1100);
  }
  await clock.advance(10_000);
  expect(saves / 100).toBeCloseTo(rowsEach, 1);
  machine.crash();
  await clock.advance(MINUTE);
  expect(posted).toHaveLength(100);
});
