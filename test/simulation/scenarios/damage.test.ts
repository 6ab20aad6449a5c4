import { expect, it } from "vitest";
import { formatSequence } from "../../../worker/log/index.ts";
import { configMap, names, noise } from "../../support/objects.ts";
import { emptyCluster, HOOK } from "./empty-cluster.ts";

it("treats a damaged segment as a gap, and goes on", async () => {
  const { clock, server, machine, posted, request } = await emptyCluster({ historyBytes: 400_000 });
  await request(machine.cluster.watches.put("maps", { resource: "configmaps" }));
  await request(machine.cluster.alerts.put("late", { watch: "maps", when: 'object.data.round == "3"' }));
  const hook = { ...HOOK, watches: ["maps"], existing: true };
  await request(machine.cluster.webhooks.put("hook", hook));
  for (const round of ["1", "2", "3"]) {
    await clock.advance(30_000);
    for (const name of names(20)) server.apply(configMap(name, { data: { round, text: noise(name, 2000) } }));
    await clock.advance(500);
    if (round === "1") {
      await request(machine.cluster.webhooks.put("hook", { ...hook, paused: true }));
      // Its marker lies before the damage, and the objects that it is to send lie within.
      machine.cluster.webhooks.get("hook").resync();
    }
    await clock.advance(60_000);
  }
  const [first, second, ...later] = machine.rows("segments");
  expect(later.length).toBeGreaterThan(0);
  machine.restartWith((db) => {
    db.prepare("UPDATE segments SET data = ? WHERE last = ?").run(
      second.data.with(200, ~second.data[200]),
      second.last,
    );
  });
  await clock.advance(5000);

  const list = (more: object) =>
    request(machine.queries.events.list({ watches: [], include: [], limit: 100, ...more }));
  const { items, gaps } = await list({});
  expect(items).toHaveLength(60 - (second.last - second.first + 1));
  const [from, to] = [first.time - 1, second.time + 1].map((time) => new Date(time).toISOString());
  expect(gaps).toContainEqual({ watch: "*", from, to });
  await expect(list({ after: formatSequence(first.last) })).rejects.toThrow(/damaged/);
  const at = (seq: number) => request(machine.queries.objects.page("maps", { limit: 100, at: { seq } }));
  await expect(at(first.last)).rejects.toThrow(/damaged/);
  expect((await at(second.last)).items).toHaveLength(20);

  await request(machine.cluster.webhooks.put("hook", hook));
  await clock.advance(5000);
  const { lost, pending, lastError } = machine.cluster.webhooks.get("hook").status;
  expect([lost > 0, pending, lastError?.message]).toEqual([
    true,
    0,
    expect.stringMatching(/damaged.*A resync follows/),
  ]);
  const mirror = new Map(posted.flatMap(({ subject, data }) => (subject ? [[subject, data.object.data.round]] : [])));
  expect([...mirror.values()]).toEqual(Array(20).fill("3"));
  // The sync whose objects the damage hid does not end, or the receiver would sweep them.
  const syncs = posted.filter(({ type }) => type === "dev.watchpost.watch.synced").map(({ data }) => data.syncId);
  expect(syncs.map((id) => posted.filter(({ data }) => data.syncId === id && data.object).length)).toEqual([0, 20]);
  expect(posted.at(-1).type).toBe("dev.watchpost.watch.synced");
  expect(machine.cluster.alerts.get("late").status.firing).toBe(20);

  await request(machine.host.put("sim", { ...machine.cluster.settings, historySeconds: 1 }));
  await clock.advance(60_000);
  expect(machine.count("SELECT count(*) FROM segments")).toBe(0);
  expect((await list({})).gaps).not.toContainEqual({ watch: "*", from, to });
  expect(machine.errors.splice(0)).toEqual([
    expect.stringMatching(/is damaged, and is now a gap: its checksum is wrong/),
  ]);
});
