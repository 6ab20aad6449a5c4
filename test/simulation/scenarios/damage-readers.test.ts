import { zstdDecompressSync } from "node:zlib";
import { expect, it } from "vitest";
import { configMap, names, noise } from "../../support/objects.ts";
import type { Machine } from "../machine.ts";
import { emptyCluster, HOOK } from "./empty-cluster.ts";

/** Spoils the checksum of every segment, and leaves their frames whole. */
function damage(machine: Machine) {
  const segments = machine.rows("segments");
  expect(segments.length).toBeGreaterThan(0);
  machine.restartWith((db) => {
    for (const { data, last } of segments)
      db.prepare("UPDATE segments SET data = ? WHERE last = ?").run(data.with(1, ~data[1]), last);
  });
}

function expectOnlyDamage(machine: Machine) {
  expect(machine.errors.splice(0).filter((error) => !error.includes("is damaged"))).toEqual([]);
}

/** A webhook whose receiver is down, so that a deletion waits. That is the last row of a segment, which is then damaged. */
async function withParkedDeletion() {
  const cluster = await emptyCluster({ historyBytes: 400_000 });
  const { clock, server, machine, posted, receiver, request } = cluster;
  await request(machine.cluster.watches.put("maps", { resource: "configmaps" }));
  const hook = { ...HOOK, watches: ["maps"], existing: true, retrySeconds: [3600] };
  await request(machine.cluster.webhooks.put("hook", hook));
  await clock.advance(5000);
  for (const name of names(10)) server.apply(configMap(name, { data: { text: noise(name, 3000) } }));
  await clock.advance(1000);
  receiver.status = 400;
  server.delete(configMap(names(10)[0]));
  await clock.advance(60_000);
  expect(machine.cluster.webhooks.get("hook").status.pending).toBe(1);
  damage(machine);
  await clock.advance(5000);
  const recover = async () => {
    receiver.status = 200;
    posted.length = 0;
    await request(machine.cluster.webhooks.put("hook", { ...hook, timeoutSeconds: 7 }));
    await clock.advance(5000);
    expectOnlyDamage(machine);
    return machine.cluster.webhooks.get("hook").status;
  };
  return { ...cluster, recover };
}

it("sends no stand-in for a parked event whose damaged segment has expired", async () => {
  const { clock, machine, request, recover } = await withParkedDeletion();
  await request(machine.host.put("sim", { ...machine.cluster.settings, historySeconds: 1 }));
  await clock.advance(60_000);
  expect(machine.rows("segments")).toEqual([]);
  expect(machine.rows("held")).toEqual([]);
  expect(await recover()).toMatchObject({ lost: 1, pending: 0 });
});

it("gives a mirror a resync when a parked event is lost to damage", async () => {
  const { posted, recover } = await withParkedDeletion();
  expect(await recover()).toMatchObject({ lost: 1, pending: 0, lastError: { reason: "Overflow" } });
  expect(posted.map(({ type }) => type.split(".").at(-1))).toEqual([...Array(9).fill("added"), "synced"]);
});

it("keeps no Secret in a damaged segment once redaction is turned on", async () => {
  const { clock, server, machine, request } = await emptyCluster({ historyBytes: 400_000 });
  await request(machine.cluster.watches.put("keys", { resource: "secrets", redactSecrets: false }));
  await clock.advance(5000);
  const value = noise("value", 3000);
  for (const name of names(10)) server.apply({ ...configMap(name, { data: { value } }), kind: "Secret" });
  await clock.advance(60_000);
  const isStored = () =>
    machine.rows("segments").some(({ data }) => {
      const frame = data.subarray(data.indexOf(10, 5) + 1);
      return frame.length > 5 && zstdDecompressSync(frame).includes(value);
    });
  damage(machine);
  await clock.advance(5000);
  expect(isStored()).toBe(true);
  await request(machine.cluster.watches.put("keys", { resource: "secrets" }));
  await clock.advance(5000);
  expectOnlyDamage(machine);
  expect(isStored()).toBe(false);

  machine.crash();
  await clock.advance(5000);
  const { gaps } = await request(machine.queries.events.list({ watches: [], include: [], limit: 100 }));
  expect(gaps).toContainEqual(expect.objectContaining({ watch: "*" }));
  expectOnlyDamage(machine);
});
