import { expect, it } from "vitest";
import { configMap, names, noise, pod } from "../../support/objects.ts";
import { emptyCluster, HOOK } from "./empty-cluster.ts";
import { HOUR, MINUTE } from "./start.ts";

it.for([0, 1])(
  "keeps no objects of deleted watches for a paused webhook that is owed %i events of each",
  async (owed) => {
    const { clock, server, machine, posted, request } = await emptyCluster();
    for (const name of names(200)) server.create(pod(name));
    machine.cluster.webhooks.put("hook", { ...HOOK, watches: ["main"], paused: true });
    for (let round = 0; round < 5; round++) {
      await request(machine.cluster.watches.put("main", { resource: "pods" }));
      await clock.advance(2000);
      if (owed) server.apply(pod("p-0000", { spec: { round } }));
      await clock.advance(2000);
      machine.cluster.deleteWatch("main");
    }
    await clock.advance(MINUTE);
    expect(machine.count("SELECT count(*) FROM objects")).toBe(5 * owed);
    await request(machine.cluster.webhooks.put("hook", { ...HOOK, watches: ["main"], include: ["oldObject"] }));
    await clock.advance(MINUTE);
    expect(posted.map(({ data }) => [data.oldObject.spec?.round, data.object.spec.round])).toEqual(
      owed ? [0, 1, 2, 3, 4].map((round) => [round ? round - 1 : undefined, round]) : [],
    );
    expect(machine.count("SELECT count(*) FROM objects")).toBe(0);
  },
);

it("lets history expire beside a paused webhook, and keeps only what that is owed", async () => {
  const { clock, server, machine, posted, request } = await emptyCluster({ historySeconds: 600 });
  for (const resource of ["pods", "configmaps"]) await request(machine.cluster.watches.put(resource, { resource }));
  const settings = { ...HOOK, watches: ["pods"], filter: 'object.metadata.name == "wanted"' };
  machine.cluster.webhooks.put("hook", { ...settings, paused: true });
  await clock.advance(2000);
  server.create(pod("wanted"));
  const owedSince = new Date(clock.now()).toISOString();
  for (const name of names(300))
    for (const make of [pod, configMap]) server.apply(make("other", { spec: { text: noise(name, 2000) } }));
  await clock.advance(HOUR);
  machine.crash();
  await clock.advance(MINUTE);
  expect(machine.cluster.status.storage.historyBytes).toBeLessThan(5000);
  expect(machine.cluster.webhooks.get("hook").status).toMatchObject({
    pending: 1,
    lost: 0,
    oldestPendingAt: owedSince,
  });
  machine.cluster.webhooks.put("hook", settings);
  await clock.advance(1000);
  expect(posted.map(({ subject }) => subject)).toEqual(["default/wanted"]);
});

it("stores the past of a watch with 500 namespaces and 42 changes in rows that Cloudflare takes", async () => {
  const { clock, server, machine, request } = await emptyCluster();
  const namespaces = names(500).map((name) => name.padEnd(63, "x"));
  const since = { time: clock.now() - 1 };
  await request(machine.cluster.watches.put("main", { resource: "pods", namespaces }));
  await clock.advance(10_000);
  const first = { time: clock.now() };
  // An era needs no list to begin, and five hundred lists for each would take minutes.
  server.down();
  for (let n = 0; n < 70; n++) {
    await clock.advance(1);
    await request(machine.cluster.watches.put("main", { resource: "pods", namespaces: namespaces.slice(n % 2) }));
  }
  expect(machine.count("SELECT sum(length(value)) FROM records WHERE kind GLOB 'timeline*'")).toBeGreaterThan(
    2_200_000,
  );
  machine.crash();
  await clock.advance(1);
  expect((await request(machine.queries.objects.page("main", { at: first, limit: 1 }))).items).toEqual([]);
  expect((await request(machine.queries.events.list({ watches: [], include: [], limit: 1, since }))).gaps).toHaveLength(
    2,
  );
  machine.cluster.deleteWatch("main");
  await clock.advance(MINUTE);
  expect(machine.count("SELECT count(*) FROM records WHERE kind GLOB 'timeline*'")).toBe(0);
});

it("spreads a long purge over several alarms, none of which waits for it", async () => {
  const { clock, server, machine, request } = await emptyCluster();
  for (const name of names(30_000)) server.create(pod(name));
  await request(machine.cluster.watches.put("main", { resource: "pods" }));
  await clock.advance(MINUTE + 1);
  const left = () => machine.count("SELECT count(*) FROM objects");
  machine.cluster.deleteWatch("main");
  await clock.advance(10);
  expect(left()).toBeGreaterThan(0);
  const before = left();
  await machine.host.onAlarm();
  expect(left()).toBeGreaterThan(before - 1000);
  await clock.advance(2000);
  expect(left()).toBe(0);
});

it("keeps to the budget while hundreds of alerts resolve for a paused webhook, and closes each afterwards", async () => {
  const { clock, server, machine, posted, request } = await emptyCluster({ historyBytes: 2 ** 20 });
  const write = (isIll: boolean) => {
    for (const name of names(400))
      server.apply(configMap(name, { data: { isIll, text: noise(`${name} ${isIll}`, 4000) } }));
  };
  const pager = { ...HOOK, alerts: ["*"] };
  write(true);
  machine.cluster.webhooks.put("pager", pager);
  await request(machine.cluster.watches.put("main", { resource: "configmaps" }));
  await request(machine.cluster.alerts.put("ill", { watch: "main", when: "object.data.isIll" }));
  await clock.advance(MINUTE);
  machine.cluster.webhooks.put("pager", { ...pager, paused: true });
  write(false);
  await clock.advance(MINUTE);
  for (const name of names(1000)) server.apply(configMap("busy", { data: { isIll: false, text: noise(name, 4000) } }));
  await clock.advance(MINUTE);
  expect(machine.cluster.status.storage.historyBytes).toBeLessThanOrEqual(2 ** 20);
  await request(machine.cluster.webhooks.put("pager", pager));
  await clock.advance(MINUTE);
  const instancesOf = (verb: string) =>
    posted.flatMap(({ type, data }) => (type.endsWith(verb) ? data.instance : [])).sort();
  expect([instancesOf("firing").length, instancesOf("resolved")]).toEqual([400, instancesOf("firing")]);
});
