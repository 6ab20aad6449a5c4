/** A second, smaller world: one set and one webhook, in a cluster whose kinds come and go. */
import { FakeClock, SimulatedApiServer } from "../../src/testing/index.ts";
import { dice as diceOf } from "./dice.ts";
import { Machine } from "./machine.ts";
import { SECRET } from "./receiver.ts";

const KINDS = { ConfigMap: "configmaps", Node: "nodes", Widget: "widgets.example.com", Gadget: "gadgets.example.com" };
const CUSTOM = ["Widget", "Gadget"] as const;
const OTHERS = ["pods", "deployments", "namespaces", "secrets", "events"];

type Kind = keyof typeof KINDS;
type Event = ReturnType<typeof JSON.parse>;

const keyOf = ({ kind, metadata }: Event) => `${kind} ${metadata.namespace ?? ""}/${metadata.name}`;
const lineOf = (object: Event) => `${keyOf(object)} ${object.metadata.uid} ${object.data.n}`;
const linesOf = (objects: Iterable<Event>) => `${[...objects].map(lineOf).sort()}`;

export async function runInventory(seed: number) {
  const [dice, clock] = [diceOf(seed), new FakeClock()];
  const server = new SimulatedApiServer({ clock, random: dice.random, aggregatedDiscovery: dice.chance(0.7) });
  const [violations, trace]: string[][] = [[], []];
  const fail = (what: string) => trace.push(`VIOLATION ${what}`) && violations.push(what);
  const installed = new Set<Kind>(["ConfigMap", "Node"]);
  const [mirror, reader] = [new Map<string, Event>(), new Map<string, Event>()];
  const [seenIds, lastN] = [new Set<string>(), new Map<string, number>()];
  const notes: { seq: number; lines: string }[] = [];
  const isByLabel = dice.chance(0.3);
  let [excluded, selected]: [Kind[], string[]] = [[], ["a", "b"]];
  let [writes, failureRate, narrowings] = [0, 0, 0];
  let after: string | undefined;

  const take = ({ id, type, data: { object, cause, gone, syncId } }: Event) => {
    if (!object || seenIds.size === seenIds.add(id).size) return;
    const [key, verb] = [keyOf(object), type.split(".").at(-1)];
    const held = mirror.get(key);
    trace.push(`${clock.now()} <- ${verb} ${lineOf(object)} ${cause}`);
    if (verb === "added" ? held && !syncId : held?.metadata.uid !== object.metadata.uid)
      fail(`${verb} ${key} is out of order`);
    if (object.data.n < (lastN.get(key) ?? 0)) fail(`${verb} ${key} is stale`);
    if (cause === "scope" && narrowings === 0) fail(`${key} left a scope that never changed`);
    if (gone && existing().some(({ metadata }) => metadata.uid === object.metadata.uid)) fail(`${key} is not gone`);
    lastN.set(key, object.data.n);
    if (verb === "deleted") mirror.delete(key);
    else mirror.set(key, object);
  };
  const machine = new Machine(
    clock,
    dice.random,
    async (url, init) => {
      if (init.method !== "POST") return server.fetch(url, init);
      if (dice.chance(failureRate)) return new Response(null, { status: 503 });
      for (const event of [JSON.parse(Buffer.from(init.body as Uint8Array).toString())].flat()) take(event);
      return new Response(null);
    },
    { logBytes: dice.pick([undefined, { segment: 1500, tail: 4000 }]) },
  );
  machine.subrequestLimit = dice.pick([50, Number.POSITIVE_INFINITY]);

  const existing = (kinds = [...installed]) => kinds.flatMap((kind) => server.list(KINDS[kind]));
  const members = () => [...installed].filter((kind) => !excluded.includes(kind) && !(isByLabel && kind === "Node"));
  const expected = () =>
    linesOf(existing(members()).filter(({ metadata }) => !isByLabel || selected.includes(metadata.namespace)));
  const anyObject = () => {
    const kind = dice.pick([...installed]);
    return {
      kind,
      metadata: { namespace: kind === "Node" ? undefined : dice.pick(["a", "b"]), name: dice.pick(["x", "y"]) },
    };
  };
  /** Gives `undefined` if it was refused, or the machine died first. */
  const ask = async <T>(question: () => Promise<T>) => {
    const { lapses } = machine;
    let answer: T | undefined;
    let isOver = !machine.isUp;
    const onError = (error) => !error.kind && machine.isUp && machine.lapses === lapses && fail(error.stack);
    if (!isOver)
      void (async () => question())()
        .then((value) => (answer = value), onError)
        .finally(() => (isOver = true));
    while (!isOver && machine.isUp && machine.lapses === lapses) await clock.advance(1);
    return machine.isUp && machine.lapses === lapses ? answer : undefined;
  };
  const list = (at?: { seq: number }, limit = dice.pick([1, 3, 1000])) =>
    ask(async () => {
      const { objects } = machine.queries;
      const pages = [await objects.page("all", { at, limit })];
      for (let token = pages[0].metadata.continue; token; token = pages.at(-1)?.metadata.continue)
        pages.push(await objects.page("all", { limit, continue: token }));
      return { objects: pages.flatMap(({ items }) => items.map((item) => JSON.parse(item))), ...pages[0].metadata };
    });
  const putSet = async () => {
    const exclude = [...OTHERS, ...excluded.map((kind) => KINDS[kind])];
    const settings = { resource: "*", exclude, namespaceSelector: isByLabel ? "team=a" : undefined };
    while (!(await ask(() => machine.cluster.watches.put("all", settings).then(() => true)))) await clock.advance(500);
    machine.cluster.scheduler.wakeWithin();
  };
  const label = () => {
    for (const name of ["a", "b"])
      server.apply({ kind: "Namespace", metadata: { name, labels: { team: selected.includes(name) ? "a" : "b" } } });
  };

  const actions = {
    write: () => server.apply({ ...anyObject(), data: { n: ++writes } }),
    remove() {
      const object = dice.pick(existing());
      if (object) server.delete(object);
    },
    wait: () => clock.advance(dice.pick([3, 300, 1200, 6000, 31_000])),
    toggleKind() {
      const kind = dice.pick(CUSTOM);
      if (installed.delete(kind)) server.uninstall(KINDS[kind]);
      else if (installed.add(kind)) server.install({ kind });
    },
    exclude() {
      narrowings++;
      excluded = (Object.keys(KINDS) as Kind[]).filter(() => dice.chance(0.3));
      return putSet();
    },
    relabel() {
      narrowings++;
      selected = dice.pick([[], ["a"], ["b"], ["a", "b"]]);
      label();
    },
    refuse() {
      const [resource] = KINDS[dice.pick([...installed])].split(".");
      const fault = dice.pick([
        { type: "status", status: 403 },
        { type: "status", status: 503 },
        { type: "hang" },
      ] as const);
      const match = (request) => request.resource?.startsWith(resource) === true;
      clock.after(dice.pick([1000, 40_000]), server.fail(match, fault, { times: Number.POSITIVE_INFINITY }));
    },
    async outage() {
      server.down();
      actions.write();
      if (dice.chance(0.5)) server.compact();
      await clock.advance(dice.int(500, 20_000));
      server.up();
    },
    crash() {
      machine.downtimeMs = dice.pick([1, 100, 5000]);
      machine.commitsUntilCrash = dice.int(1, 12);
    },
    misbehave: () => (failureRate = dice.pick([0, 0.5, 1])),
    /** A client that lists the set once, and then follows its events. */
    async read() {
      const listed = after ? undefined : await list();
      for (const object of listed?.objects ?? []) reader.set(keyOf(object), object);
      after ??= listed?.sequence;
      const query = { after, watches: ["all"], include: [], limit: 10_000 };
      const page = after ? await ask(() => machine.queries.events.list(query)) : undefined;
      for (const { type, data } of page?.items.map((item) => JSON.parse(item)) ?? []) {
        if (type.endsWith("deleted")) reader.delete(keyOf(data.object));
        else reader.set(keyOf(data.object), data.object);
      }
      after = page?.next ?? after;
    },
    async note() {
      const listed = await list(undefined, 1000);
      if (listed && listed.sequence === machine.cluster.status.sequence)
        notes.push({ seq: Number(listed.sequence), lines: linesOf(listed.objects) });
    },
  };

  label();
  if (dice.chance(0.5)) actions.toggleKind();
  for (let i = dice.int(0, 8); i > 0; i--) actions.write();
  await machine.host.put("sim", { server: server.connection.server });
  const webhook = { url: "https://receiver.invalid/", secret: SECRET, watches: ["all"], existing: true };
  machine.cluster.webhooks.put("inventory", {
    ...webhook,
    batch: dice.pick([1, 5]),
    retrySeconds: Array(1000).fill(3),
  });
  for (const name of ["refuse", "crash"] as const) if (dice.chance(0.3)) actions[name]();
  await putSet();
  const weights = {
    write: 12,
    remove: 3,
    wait: 10,
    toggleKind: 3,
    exclude: dice.int(0, 1),
    relabel: isByLabel ? 3 : 0,
  };
  const trouble = { refuse: 1, outage: 1, crash: 3, misbehave: 1, read: 2, note: 2 };
  for (let step = dice.int(20, 60); step > 0 && violations.length === 0; step--) {
    const name = dice.weighted({ ...weights, ...trouble });
    trace.push(`${clock.now()} > ${name}`);
    await actions[name]();
  }

  server.clearFaults();
  machine.spare();
  failureRate = 0;
  await clock.advance(200_000);
  await actions.read();
  const { status } = machine.cluster.watches.entry("all");
  const names = members().map((kind) => `all.${KINDS[kind]}`);
  if (`${status.phase} ${status.members}` !== `${names.length > 0 ? "live" : "retrying"} ${names.sort()}`)
    fail(`it should have ${names}: ${JSON.stringify(status)}`);
  const holders = { cache: (await list())?.objects ?? [], webhook: mirror.values(), reader: reader.values() };
  for (const [who, lines] of Object.entries(holders).map(([who, objects]) => [who, linesOf(objects)]))
    if (lines !== expected()) fail(`the ${who} has [${lines}], not [${expected()}]`);
  for (const { seq, lines } of notes) {
    const past = await list({ seq });
    if (!past || linesOf(past.objects) !== lines)
      fail(`at ${seq} it has [${past && linesOf(past.objects)}], not [${lines}]`);
  }
  for (const message of machine.errors) fail(`an unexpected error: ${message}`);
  machine.cluster.stop();
  await clock.settle();
  machine.close();
  return { violations, trace };
}
