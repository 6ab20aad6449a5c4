/** A third world: one alert whose settings change, and a webhook that gets it. */
import { FakeClock, SimulatedApiServer } from "../../../src/testing/index.ts";
import { dice as diceOf } from "../dice.ts";
import { Machine } from "../machine.ts";
import { SECRET } from "../receiver.ts";
import { AlertModel, type Rule, settingsOf } from "./alert-model.ts";

type Event = ReturnType<typeof JSON.parse>;

/** Longer than any period, backoff and silent connection together. */
const CALM_MS = 200_000;

export async function runAlerting(seed: number) {
  const [dice, clock] = [diceOf(seed), new FakeClock()];
  const server = new SimulatedApiServer({ clock, random: dice.random });
  const [violations, trace]: string[][] = [[], []];
  const fail = (what: string) => void (trace.push(`VIOLATION ${what}`) && violations.push(what));
  const [logged, received]: Event[][] = [[], []];
  /** No alert may say anything in these stretches, since the cache is behind the cluster. */
  const outages: { from: number; until: number }[] = [];
  let [failureRate, writes] = [0, 0];
  let rule: Rule | undefined;
  let after: string | undefined;

  const machine = new Machine(
    clock,
    dice.random,
    async (url, init) => {
      if (init.method !== "POST") return server.fetch(url, init);
      if (dice.chance(failureRate)) return new Response(null, { status: 503 });
      const event = JSON.parse(Buffer.from(init.body as Uint8Array).toString());
      if (received.every(({ id }) => id !== event.id)) received.push(event);
      return new Response(null);
    },
    { logBytes: dice.pick([undefined, { segment: 1500, tail: 4000 }]) },
  );
  const write = (name = dice.pick(["a", "b", "c", "d"])) => {
    const data = { level: `${dice.int(0, 3)}`, team: dice.pick(["red", "blue"]), n: `${++writes}` };
    server.apply({ kind: "ConfigMap", metadata: { namespace: "default", name }, data });
  };
  const remove = () => {
    const object = dice.pick(server.list("configmaps"));
    if (object) server.delete(object);
  };
  /** Runs `work` on a machine that is up, and stays up. */
  const calmly = async <T>(work: () => Promise<T>) => {
    machine.spare();
    while (!machine.isUp) await clock.advance(100);
    const done: T[] = [];
    void work().then(
      (value) => done.push(value),
      (error) => fail(error.stack),
    );
    while (done.length + violations.length === 0) await clock.advance(1);
    return done[0];
  };
  const read = async () => {
    const query = { after, watches: ["main"], alerts: ["*"], include: [], limit: 10_000 };
    const page = await calmly(() => machine.queries.events.list(query));
    for (const event of page?.items.map((item) => JSON.parse(item)) ?? []) {
      const { type, time, data } = event;
      trace.push(
        `${Date.parse(time)} log: ${type} ${data.group ?? `${event.subject} ${JSON.stringify(data.object.data)}`}`,
      );
      model.take(event);
      if (data.alert) logged.push(event);
      const isBlind = outages.some(({ from, until }) => from < Date.parse(time) && Date.parse(time) < until);
      if (data.alert && data.cause !== "deleted" && isBlind) fail(`${type} ${data.group} comes while out of contact`);
    }
    after = page?.next;
  };
  const configure = async (next: Rule | undefined) => {
    // The model takes the rows up to here under the old settings.
    await calmly(async () => true);
    await clock.advance(100);
    await read();
    trace.push(`${clock.now()} settings: ${JSON.stringify(next)}`);
    const { alerts, scheduler } = machine.cluster;
    const existed = rule;
    rule = next;
    model.configure(next, clock.now());
    const done = next
      ? alerts.put("hot", JSON.parse(JSON.stringify(settingsOf(next))))
      : existed && alerts.delete("hot");
    done?.catch((error) => fail(error.stack));
    scheduler.wakeWithin();
    // It may die before it has resolved all, or judged all.
    await clock.advance(0);
    if (dice.chance(0.4)) machine.commitsUntilCrash = dice.int(1, 3);
    machine.downtimeMs = 1;
    await clock.advance(300);
  };
  const anyRule = (): Rule => ({
    above: dice.int(0, 2),
    isGrouped: dice.chance(0.5),
    forSeconds: dice.pick([0, 2, 20]),
    resolveSeconds: dice.pick([0, 2, 20]),
  });

  const actions = {
    write: () => write(),
    remove,
    wait: () => clock.advance(dice.pick([3, 300, 1500, 6000, 21_000])),
    change: () => configure({ ...(rule ?? anyRule()), ...Object.fromEntries([dice.pick(Object.entries(anyRule()))]) }),
    delete: () => configure(undefined),
    async outage() {
      server.down();
      const from = clock.now() + 10;
      for (let i = dice.int(0, 6); i > 0; i--) dice.pick([write, write, remove])();
      if (dice.chance(0.5)) server.compact();
      await clock.advance(dice.int(500, 30_000));
      server.up();
      outages.push({ from, until: clock.now() });
    },
    crash() {
      machine.downtimeMs = dice.pick([1, 100, 5000]);
      machine.commitsUntilCrash = dice.int(1, 6);
    },
    misbehave: () => (failureRate = dice.pick([0, 0.5, 1])),
    /** Once all is calm, exactly the groups that hold are firing. */
    async settle() {
      machine.spare();
      await clock.advance(CALM_MS);
      await read();
      const [firing, holding] = [model.firing.keys(), new Set(model.groupsOf(server.list("configmaps")).values())].map(
        (groups) => `${[...groups].sort()}`,
      );
      if (firing !== holding) fail(`[${firing}] is firing, not [${holding}]`);
      const { pending = 0, firing: count = 0 } = machine.cluster.alerts.find("hot")?.status ?? {};
      if (pending !== 0 || count !== model.firing.size) fail(`the status has ${pending} pending and ${count} firing`);
    },
  };

  for (let i = dice.int(0, 4); i > 0; i--) write();
  const model = new AlertModel(server.list("configmaps"), fail);
  await machine.host.put("sim", { server: server.connection.server });
  const webhook = { url: "https://receiver.invalid/", secret: SECRET, retrySeconds: Array(1000).fill(3) };
  machine.cluster.webhooks.put("pager", { ...webhook, alerts: [dice.pick(["hot", "*"])] });
  await calmly(() => machine.cluster.watches.put("main", { resource: "configmaps" }).then(() => true));
  await configure(anyRule());
  const weights = { write: 14, remove: 2, wait: 14, change: dice.int(0, 2), delete: dice.int(0, 1) };
  for (let step = dice.int(20, 60); step > 0 && violations.length === 0; step--) {
    const name = dice.weighted({ ...weights, outage: 2, crash: 3, misbehave: 1, settle: 1 });
    trace.push(`${clock.now()} > ${name}`);
    await actions[name]();
  }

  failureRate = 0;
  await actions.settle();
  const byGroup = (events: Event[]) =>
    JSON.stringify(events.toSorted((a, b) => a.data.group.localeCompare(b.data.group)));
  if (byGroup(received) !== byGroup(logged))
    fail(`the webhook got ${received.length} events, not the log's ${logged.length}`);
  for (const message of machine.errors) fail(`an unexpected error: ${message}`);
  machine.cluster.stop();
  await clock.settle();
  machine.close();
  return { violations, trace };
}
