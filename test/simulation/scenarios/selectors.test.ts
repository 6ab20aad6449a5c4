import { expect, it } from "vitest";
import { pod } from "../../support/objects.ts";
import { dice as diceOf } from "../dice.ts";
import { emptyCluster } from "./empty-cluster.ts";
import { MINUTE } from "./start.ts";

/** Namespaces are created with their pods and deleted with them, while either connection lags and the machine dies. */
it.for(Array.from({ length: 40 }, (_, n) => n + 1))(
  "records under a namespace selector all that a plain watch does, with the seed %i",
  async (seed) => {
    const { clock, server, machine, request } = await emptyCluster({}, seed);
    const dice = diceOf(seed);
    await request(machine.cluster.watches.put("plain", { resource: "pods" }));
    await request(machine.cluster.watches.put("selected", { resource: "pods", namespaceSelector: "team=shop" }));
    await clock.advance(3000);
    const createdAt = new Map<string, number>();
    let n = 0;
    const write = (namespace = dice.pick([...createdAt.keys()])) =>
      namespace && server.apply(pod(`${namespace}/${dice.pick(["a", "b"])}`, { spec: { n: ++n } }));
    const lag = (resource: string) => clock.after(dice.int(1, 900), server.pauseWatches({ resource }));
    const actions = {
      write: () => write(),
      wait: () => clock.advance(dice.pick([1, 50, 1200, 8000, 30_000])),
      create() {
        const team = dice.pick(["shop", "shop", "bank"]);
        const name = `${team}-${++n}`;
        if (dice.chance(0.3)) lag("namespaces");
        server.create({ kind: "Namespace", metadata: { name, labels: { team } } });
        createdAt.set(name, clock.now());
        for (let pods = dice.int(0, 3); pods > 0; pods--) write(name);
      },
      // The labels of one that comes and goes while Watchpost is down cannot be known, so each lives for a while.
      remove() {
        const name = dice.pick(
          [...createdAt.keys()].filter((each) => clock.now() - (createdAt.get(each) ?? 0) > 25_000),
        );
        if (!createdAt.delete(name)) return;
        if (dice.chance(0.3)) lag("pods");
        write(name);
        for (const object of server.list("pods")) if (object.metadata.namespace === name) server.delete(object);
        server.delete("namespaces", name);
      },
      crash() {
        machine.downtimeMs = dice.pick([1, 3000]);
        machine.crash();
      },
    };
    for (let step = 0; step < 50; step++)
      await actions[dice.weighted({ write: 6, wait: 8, create: 3, remove: 3, crash: 1 })]();
    await clock.advance(MINUTE);

    const recorded = async (watch: string) => {
      const { items } = await request(machine.queries.events.list({ watches: [watch], include: [], limit: 1000 }));
      return items
        .map((item) => JSON.parse(item))
        .map(({ type, subject, data }) => `${subject} ${type} ${data.object.spec.n} ${data.cause} ${data.gone}`);
    };
    expect(await recorded("selected")).toEqual((await recorded("plain")).filter((line) => line.startsWith("shop")));
  },
);

const namespace = (name: string, team: string) => ({ kind: "Namespace", metadata: { name, labels: { team } } });

async function selecting() {
  const stage = await emptyCluster();
  const { clock, server, machine, request } = stage;
  server.create(namespace("other", "bank"));
  await request(machine.cluster.watches.put("main", { resource: "pods", namespaceSelector: "team=shop" }));
  await clock.advance(20_000);
  return { ...stage, read: () => request(machine.queries.events.list({ watches: [], include: [], limit: 100 })) };
}

it("takes in new namespaces with no gap, and calls none of their changes late", async () => {
  const { clock, server, read } = await selecting();
  for (const name of ["a", "b", "c"]) {
    server.apply(pod("other/busy", { spec: { name } }));
    await clock.advance(20_000);
    for (const object of [namespace(name, "shop"), pod(`${name}/web`)]) server.create(object);
    await clock.advance(20_000);
  }
  const { items, gaps } = await read();
  expect([items.map((item) => JSON.parse(item).data.happenedAfter), gaps]).toEqual([Array(3).fill(undefined), []]);
});

it.for([0, 90_000])(
  "records nothing of an earlier namespace of the same name, %i ms after its last change",
  async (ms) => {
    const { clock, server, machine, read } = await selecting();
    const old = server.create(pod("other/private"));
    await clock.advance(ms);
    machine.downtimeMs = 10_000;
    machine.crash();
    await clock.advance(3000);
    server.delete(old);
    server.delete("namespaces", "other");
    for (const object of [namespace("other", "shop"), pod("other/web")]) server.create(object);
    await clock.advance(MINUTE);
    expect((await read()).items.map((item) => JSON.parse(item).subject)).toEqual(["other/web"]);
  },
);
