import { expect, it } from "vitest";
import { configMap } from "../../support/objects.ts";
import { emptyCluster, HOOK } from "./empty-cluster.ts";
import { MINUTE } from "./start.ts";

const state = (name: string, isIll: boolean) => configMap(name, { data: { isIll } });

async function backedUp() {
  const stage = await emptyCluster();
  const { clock, server, machine, request, posted } = stage;
  server.apply(state("early", true));
  machine.cluster.webhooks.put("pager", { ...HOOK, alerts: ["*"] });
  await request(machine.cluster.watches.put("main", { resource: "configmaps" }));
  await request(machine.cluster.alerts.put("ill", { watch: "main", when: "object.data.isIll" }));
  await clock.advance(5000);
  const lines = await request(machine.backupLines());
  const restore = async (target = machine) => {
    for (const line of lines) await request(target.host.restore("sim", line, true));
    await clock.advance(100);
    target.host.wake();
    await clock.advance(MINUTE);
  };
  const told = () => posted.map(({ type, subject }) => `${type.split(".").at(-1)} ${subject?.slice(8) ?? ""}`.trim());
  return { ...stage, restore, told };
}

it("tells a receiver nothing twice across a restore, and closes what it opened since the backup", async () => {
  const { clock, server, posted, restore, told } = await backedUp();
  for (const object of [state("early", false), state("late", true)]) server.apply(object);
  await clock.advance(5000);
  await restore();
  expect(told().sort()).toEqual(["firing early", "firing late", "resolved early"]);
  server.apply(state("late", false));
  await clock.advance(5000);
  const late = posted
    .filter(({ subject }) => subject === "default/late")
    .map(({ data }) => [data.instance, data.cause]);
  expect(late).toEqual([
    [late[0][0], undefined],
    [late[0][0], "cleared"],
  ]);
});

it("closes from another machine what the lost one opened after its backup", async () => {
  const { clock, server, machine, posted, restore, newMachine } = await backedUp();
  server.apply(state("late", true));
  await clock.advance(5000);
  machine.cluster.stop();
  server.apply(configMap("late", { data: { isIll: true, restarts: 2 } }));
  server.compact();
  await restore(newMachine());
  for (const name of ["early", "late"]) server.apply(state(name, false));
  await clock.advance(5000);
  const instancesOf = (verb: string) =>
    new Set(posted.filter(({ type }) => type.endsWith(verb)).map(({ data }) => data.instance));
  expect([instancesOf("firing").size, instancesOf("resolved")]).toEqual([2, instancesOf("firing")]);
});

it("says again what is firing when the cluster was deleted before the restore", async () => {
  const { machine, request, restore, told } = await backedUp();
  await request(machine.host.delete("sim"));
  await restore();
  expect(told()).toEqual(["firing early", "resolved early", "firing early"]);
});

it("sends nothing after a restore until it has stored what the receivers hold open", async () => {
  const { clock, server, machine, restore, told } = await backedUp();
  server.apply(state("late", true));
  await clock.advance(5000);
  machine.onStatement = (query) => {
    if (query !== "DELETE FROM pairs WHERE webhook = ?") return;
    machine.onStatement = undefined;
    throw new Error("database or disk is full: SQLITE_FULL");
  };
  await restore();
  expect([told(), machine.onStatement]).toEqual([["firing early", "firing late"], undefined]);
});

it("gives a mirror a sync after a restore, which sweeps what only the replaced data saw", async () => {
  const { clock, server, machine, request, posted } = await emptyCluster();
  machine.cluster.webhooks.put("mirror", { ...HOOK, watches: ["main"], existing: true });
  await request(machine.cluster.watches.put("main", { resource: "configmaps" }));
  await clock.advance(5000);
  const lines = await request(machine.backupLines());
  const fleeting = server.create(configMap("fleeting"));
  await clock.advance(5000);
  server.down();
  server.delete(fleeting);
  server.compact();
  for (const line of lines) await request(machine.host.restore("sim", line, true));
  await clock.advance(MINUTE);
  expect(posted).toHaveLength(2);
  server.up();
  await clock.advance(2 * MINUTE);
  expect(posted.map(({ type }) => type.split(".").at(-1))).toEqual(["synced", "added", "synced"]);
});
