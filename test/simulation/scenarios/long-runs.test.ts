/** The Worker's behaviour over hours and days, and under faults that workerd cannot be made to show. */
import { expect, it } from "vitest";
import { actions } from "../actions.ts";
import { SECRET } from "../receiver.ts";
import { HOUR, MINUTE, start } from "./start.ts";

it("notices a silent connection within two minutes, and loses nothing", async () => {
  const { server, truth, clock, receiver, world } = await start();
  server.silenceWatches();
  truth.write("a/k0");
  truth.delete("a/k1");
  await clock.advance(2 * MINUTE);
  expect(receiver.mirror).toEqual(truth.expected());
  expect(world.fullLists).toBe(1);
});

it("stays resumable through a quiet hour in which history keeps expiring", async () => {
  const { server, clock, world, watch, machine } = await start();
  for (let i = 0; i < 12; i++) {
    server.create({ kind: "Pod", metadata: { name: `other-${i}` } });
    await clock.advance(5 * MINUTE);
    server.compact();
  }
  machine.crash();
  await clock.advance(5000);
  expect(watch()).toMatchObject({ phase: "live", resourceVersion: server.resourceVersion });
  expect(world.fullLists).toBe(1);
});

it.for([3, 100])("spends little on a receiver that is down for three days while %i objects change", async (keys) => {
  const { truth, clock, receiver, machine, webhook, server, world } = await start({}, keys);
  // Idle reconnects would write rows of their own.
  server.configure({ bookmarks: false });
  const before = { rows: machine.rowsWritten, attempts: webhook().attempts };
  receiver.outage = true;
  const changes = 3000;
  for (let i = 0; i < changes; i++) {
    truth.write(`a/k${i % keys}`);
    await clock.advance((70 * HOUR) / changes);
    if (i % 50 === 0) server.compact();
  }
  expect(webhook()).toMatchObject({ phase: "retrying", pending: changes, deadLetters: 0, lost: 0 });
  expect(webhook().attempts - before.attempts).toBeLessThan(700);
  // Recording a change takes two rows, whatever the receiver does.
  expect(machine.rowsWritten - before.rows - 2 * changes).toBeLessThan(2500);

  receiver.outage = false;
  await world.until(() => webhook().pending === 0, 27 * HOUR);
  expect(webhook()).toMatchObject({ phase: "idle", pending: 0, deadLetters: 0, lastError: null });
  expect(receiver.judge.seen.size).toBe(keys + changes);
});

it("says that the database is full, makes room, and loses no change", async () => {
  const { truth, clock, receiver, machine, watch } = await start();
  for (let i = 0; i < 50; i++) truth.write("a/k0");
  await clock.advance(MINUTE);
  const { historyBytes } = machine.cluster.status.storage;
  machine.full = true;
  truth.write("a/k1");
  await clock.advance(100);
  expect(watch()).toMatchObject({ phase: "retrying", lastError: { reason: "StorageFull" } });
  expect(machine.cluster.status.storage.full).toBe(true);

  machine.full = false;
  await clock.advance(MINUTE);
  expect(machine.reader.cluster().status).toMatchObject({ phase: "live", storage: { full: false } });
  expect(machine.cluster.status.storage.historyBytes).toBeLessThan(historyBytes * 0.6);
  expect(receiver.mirror).toEqual(truth.expected());
});

it("signs with a replaced secret for a day, and then no more", async () => {
  const { clock, receiver, machine, truth } = await start();
  machine.cluster.webhooks.put("h0", { ...receiver.settings, secret: `whsec_${"A".repeat(32)}` });
  machine.cluster.webhooks.put("h0", { ...receiver.settings, secret: SECRET });
  const signatures = async () => {
    truth.write("a/k0");
    await clock.advance(1000);
    return receiver.signatures;
  };
  await clock.advance(23.9 * HOUR);
  expect(await signatures()).toBe(2);
  await clock.advance(0.2 * HOUR);
  expect(await signatures()).toBe(1);
});

it("sets no alarm once there is no watch and nothing to deliver, and keeps no row of the watch", async () => {
  const { truth, clock, receiver, machine } = await start();
  receiver.outage = true;
  truth.write("a/k0");
  await clock.advance(500);
  machine.cluster.deleteWatch("w");
  await clock.advance(MINUTE);
  expect(machine.alarmAt).toBeDefined();

  receiver.outage = false;
  await clock.advance(10 * MINUTE);
  expect(receiver.mirror).toEqual(truth.expected());
  expect(machine.alarmAt).toBeUndefined();
  expect(
    machine.count(
      "SELECT (SELECT count(*) FROM tail) + (SELECT count(*) FROM segments) + (SELECT count(*) FROM objects)",
    ),
  ).toBe(0);
});

it("completes its first sync when the namespace that it waited for is taken out", async () => {
  const { server, machine, clock } = await start();
  server.fail({ namespace: "typo" }, { type: "status", status: 403 }, { times: Number.POSITIVE_INFINITY });
  const put = async (namespaces: string[]) => {
    void machine.cluster.watches.put("two", { resource: "configmaps", namespaces });
    await clock.advance(5000);
    return machine.cluster.watches.get("two").status;
  };
  expect(await put(["a", "typo"])).toMatchObject({ phase: "retrying", synced: false });
  expect(await put(["a"])).toMatchObject({ phase: "live", synced: true, objects: 3 });
});

it("lists four streams at a time", async () => {
  const { server, machine, clock } = await start();
  server.fail({ resource: "pods" }, { type: "delay", ms: 1000 }, { times: Number.POSITIVE_INFINITY });
  void machine.cluster.watches.put("many", { resource: "pods", namespaces: [..."abcdefghij"] });
  await clock.advance(500);
  expect(server.requests.filter(({ resource }) => resource === "pods")).toHaveLength(4);
  await clock.advance(10_000);
  expect(machine.cluster.watches.get("many").status.phase).toBe("live");
});

it("goes on reporting lost events after the receiver recovers, until a resync is asked for", async () => {
  const { world, truth, clock, receiver, machine, webhook } = await start({ existing: false });
  await machine.host.put("sim", { server: world.server.connection.server, historyBytes: 2000 });
  receiver.outage = true;
  for (let i = 0; i < 20; i++) truth.write(`a/k${i}`);
  await clock.advance(MINUTE);
  expect(webhook().lastError).toMatchObject({ reason: "Overflow", message: expect.stringContaining("answered 503") });
  receiver.outage = false;
  await clock.advance(HOUR);
  expect(webhook()).toMatchObject({ pending: 0, lastError: { reason: "Overflow" } });
  await actions.resync(world);
  await clock.advance(MINUTE);
  expect([webhook().lastError, receiver.mirror]).toEqual([null, truth.expected()]);
});

it("does not send a dead letter again once a later event of its object has been lost unread", async () => {
  const { world, truth, clock, receiver, machine, webhook } = await start({ existing: false, retrySeconds: [] });
  receiver.poison = new Set(["a/k0", "a/k1"]);
  for (const key of receiver.poison) truth.write(key);
  await clock.advance(HOUR);
  expect(webhook().deadLetters).toBe(2);
  machine.cluster.webhooks.put("h0", { ...receiver.settings, paused: true });
  await machine.host.put("sim", { server: world.server.connection.server, historyBytes: 20_000 });
  truth.write("a/k0");
  for (let i = 0; i < 1000; i++) truth.write("a/k2");
  await clock.advance(MINUTE);
  expect(webhook().lost).toBeGreaterThan(0);
  const retried = machine.cluster.webhooks.get("h0").clearDeadLetters("retry");
  await clock.advance(1000);
  expect(await retried).toMatchObject({ queued: 1, overtaken: 1 });
});

it("retries by default at growing intervals for three days, and then keeps a dead letter", async () => {
  const { truth, clock, receiver, webhook, world, server } = await start();
  server.configure({ bookmarks: false });
  receiver.poison.add("a/k0");
  truth.write("a/k0");
  await clock.advance(71 * HOUR);
  expect(webhook()).toMatchObject({ phase: "retrying", pending: 1, deadLetters: 0 });
  await clock.advance(9 * HOUR);
  expect(webhook()).toMatchObject({ pending: 0, deadLetters: 1, failures: 13 });

  const times = world.lines.filter((line) => line.endsWith("=> 422")).map(Number.parseFloat);
  const hours = [1, 3, 7, 12, 24, 24].map((count) => count * 3600);
  for (const [index, seconds] of [1, 5, 30, 120, 600, 1800, ...hours].entries()) {
    expect(times[index + 1] - times[index]).toSatisfy((gap) => gap >= seconds && gap <= seconds * 1.1 + 0.31);
  }
});

it("resumes after its last event, though that has been trimmed and no bookmark has come", async () => {
  const { truth, clock, machine, server } = await start();
  await machine.host.put("sim", { server: server.connection.server, historySeconds: 1 });
  server.configure({ bookmarks: false });
  await clock.advance(2 * MINUTE);
  truth.write("a/k0");
  await clock.advance(MINUTE);
  expect(machine.cluster.status.storage.historyBytes).toBe(0);
  machine.crash();
  server.requests.length = 0;
  await clock.advance(1000);

  expect(server.requests.find(({ verb }) => verb === "watch").query.resourceVersion).toBe(server.resourceVersion);
});
