import { expect, it } from "vitest";
import { configMap, names, noise } from "../../support/objects.ts";
import { emptyCluster, HOOK } from "./empty-cluster.ts";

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

it("keeps the newest of a backlog in the tail when the database is full", async () => {
  const { clock, server, machine, request } = await emptyCluster({ historyBytes: 400_000 });
  const write = (round: number) => {
    for (const name of names(200))
      server.apply(configMap(name, { data: { round: `${round}`, text: noise(name + round, 400).repeat(5) } }));
  };
  write(0);
  await request(machine.cluster.watches.put("maps", { resource: "configmaps" }));
  await request(machine.cluster.webhooks.put("hook", { ...HOOK, watches: ["maps"], paused: true }));
  await clock.advance(5000);
  write(1);
  await clock.advance(1000);
  machine.full = true;
  server.apply(configMap("more"));
  await clock.advance(100);
  machine.full = false;
  await clock.advance(60_000);
  const { lost, pending } = machine.cluster.webhooks.get("hook").status;
  expect(lost + pending).toBe(201);
  expect(lost).toBeGreaterThan(0);
  expect(pending).toBeGreaterThan(30);
});

it("names a damaged chunk and the way out, which is a restore", async () => {
  const { clock, server, machine, request } = await emptyCluster();
  await request(machine.cluster.watches.put("maps", { resource: "configmaps" }));
  await clock.advance(5000);
  const lines = await request(machine.backupLines());
  server.apply(configMap("new"));
  await clock.advance(100);
  const { slot, data } = machine.rows("tail").at(-1);
  machine.restartWith((db) => db.prepare("UPDATE tail SET data = ? WHERE slot = ?").run(data.with(1, ~data[1]), slot));
  await clock.advance(1);
  expect(() => machine.cluster).toThrow(/from \d{16} on, is damaged: its checksum is wrong.*restore a backup/);

  for (const line of lines) await request(machine.host.restore("sim", line, true));
  await clock.advance(5000);
  expect(machine.cluster.watches.get("maps").status).toMatchObject({ phase: "live", objects: 1 });
  expect(machine.errors.splice(0).filter((error) => !error.includes("is damaged"))).toEqual([]);
});

it("spares no plain copies for merged updates when the database is full, and sends a resync", async () => {
  const { clock, server, machine, posted, request } = await emptyCluster({ historyBytes: 400_000 });
  const write = (round: number) => {
    for (const name of names(30)) server.apply(configMap(name, { data: { text: noise(name + round, 2000) } }));
  };
  write(0);
  await request(machine.cluster.watches.put("maps", { resource: "configmaps" }));
  const hook = { ...HOOK, watches: ["maps"], mode: "latest", existing: true };
  await request(machine.cluster.webhooks.put("hook", hook));
  await clock.advance(5000);
  await request(machine.cluster.webhooks.put("hook", { ...hook, ratePerSecond: 0.1 }));
  for (const round of [1, 2, 3, 4]) {
    write(round);
    await clock.advance(300);
  }
  let spared = 0;
  machine.onStatement = (query) => {
    if (query.includes("INTO held")) spared++;
  };
  machine.full = true;
  server.apply(configMap("more"));
  await clock.advance(100);
  machine.full = false;
  await clock.advance(30_000);
  expect(spared).toBeLessThan(3);

  await request(machine.cluster.webhooks.put("hook", hook));
  await clock.advance(30_000);
  const mirror = new Map(posted.map(({ subject, data }) => [subject, data.object?.data?.text]));
  expect([...mirror.values()]).toEqual(expect.arrayContaining(names(30).map((name) => noise(name + 4, 2000))));
});
