import { expect, it } from "vitest";
import { names, pod } from "../../support/objects.ts";
import { emptyCluster, HOOK } from "./empty-cluster.ts";
import { MINUTE } from "./start.ts";

async function passingNothing(changes) {
  const world = await emptyCluster();
  const { clock, server, machine, request } = world;
  await request(machine.cluster.watches.put("main", { resource: "pods" }));
  const settings = { ...HOOK, watches: ["main"], filter: "false" };
  machine.cluster.webhooks.put("hook", settings);
  await clock.advance(2000);
  for (const name of names(changes)) server.apply(pod("busy", { spec: { name } }));
  await clock.advance(5000);
  /** What the next start finds left to read. */
  const pendingAfterCrash = async () => {
    machine.restartWith((db) =>
      db.exec("UPDATE records SET value = json_set(value, '$.settings.paused', json('true')) WHERE kind = 'webhook'"),
    );
    await clock.advance(MINUTE);
    return machine.cluster.webhooks.get("hook").status.pending;
  };
  return { ...world, pendingAfterCrash };
}

it("saves the place of a webhook whose filter passes nothing, every thousand rows", async () => {
  const { pendingAfterCrash } = await passingNothing(5500);
  expect(await pendingAfterCrash()).toBeLessThan(1000);
});

it("saves that place within ten minutes, and then writes no more", async () => {
  const { clock, machine, pendingAfterCrash } = await passingNothing(20);
  await clock.advance(11 * MINUTE);
  const saved = () => machine.rows("records").filter(({ kind }) => kind === "progress");
  const before = saved();
  await clock.advance(30 * MINUTE);
  expect(saved()).toEqual(before);
  expect(await pendingAfterCrash()).toBe(0);
});

it("saves that place when the process is told to end", async () => {
  const { machine, request, pendingAfterCrash } = await passingNothing(20);
  await request(machine.cluster.drain());
  expect(await pendingAfterCrash()).toBe(0);
});
