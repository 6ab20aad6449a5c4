import { FakeClock, SimulatedApiServer } from "../../src/testing/index.ts";
import { type Dice, dice } from "./dice.ts";
import { Historian } from "./historian.ts";
import { Machine } from "./machine.ts";
import { NAMESPACES, type Plan, plan, twistOf } from "./plan.ts";
import { Reader } from "./reader.ts";
import { Receiver } from "./receiver.ts";
import { Truth } from "./truth.ts";
import { Watcher } from "./watcher.ts";

/** A cluster, a Durable Object and receivers, all driven by one seed. */
export class World {
  readonly clock = new FakeClock();
  readonly #start = this.clock.now();
  readonly dice: Dice;
  readonly plan: Plan;
  readonly twist: ReturnType<typeof twistOf>;
  readonly server: SimulatedApiServer;
  readonly truth: Truth;
  readonly machine: Machine;
  readonly receivers: Receiver[];
  readonly reader = new Reader();
  readonly historian = new Historian(this);
  readonly watcher = new Watcher(this);
  readonly violations: string[] = [];
  readonly lines: string[] = [];
  /** Lists by the Worker that were neither a probe nor exact. */
  fullLists = 0;
  relistSeconds: number;
  /** Watchpost has been started from a copy of its database. */
  wasRestored = false;
  isByLabel = false;
  restore: (() => void) | undefined;

  constructor(seed: number, overrides: Partial<Plan> = {}) {
    this.dice = dice(seed);
    this.plan = { ...plan(this.dice), ...overrides };
    this.twist = twistOf(seed);
    if (this.twist) this.plan.scope.namespaces ??= ["a", "a-b"];
    if (this.twist === "forbidden") this.plan.lossless = false;
    if (this.twist && !this.plan.lossless) this.plan.weights.rescope = this.twist === "labels" ? 8 : 1;
    const { clock, fail, trace } = this;
    this.server = new SimulatedApiServer({ clock, random: this.dice.random, ...this.plan.server });
    this.truth = new Truth(this.server, this.plan.scope, () => clock.now());
    const logBytes = [
      { segment: 1, tail: 1 },
      undefined,
      { segment: 1500, tail: 4000 },
      { segment: 4000, tail: 2 ** 20 },
    ][seed % 4];
    this.machine = new Machine(clock, this.dice.random, (url, init) => this.#route(url, init), { logBytes });
    this.machine.subrequestLimit = this.plan.subrequestLimit;
    this.relistSeconds = this.plan.relistSeconds;
    const context = {
      clock,
      dice: this.dice,
      truth: this.truth,
      machine: () => this.machine,
      upgrades: this.plan.weights.upgrade > 0,
      fail,
      trace,
    };
    this.receivers = this.plan.webhooks.map((settings, i) => new Receiver(context, `h${i}`, settings));
  }

  readonly trace = (line: string) =>
    void this.lines.push(`${((this.clock.now() - this.#start) / 1000).toFixed(3)} ${line}`);

  readonly fail = (guarantee: string, what: string) => {
    this.violations.push(`${guarantee}: ${what}`);
    this.trace(`VIOLATION ${guarantee}: ${what}`);
  };

  async register() {
    await this.machine.host.put("sim", { server: this.server.connection.server, ...this.plan.history });
    for (const { name, settings } of this.receivers) this.machine.cluster.webhooks.put(name, settings);
    await this.putWatch();
  }

  /** Runs a request to the API. It is repeated until the machine has lived through it, as a user would repeat it. */
  async request(work: () => unknown) {
    const { machine, clock } = this;
    for (;;) {
      while (!machine.isUp) await clock.advance(machine.downtimeMs);
      const { lapses } = machine;
      let done = false;
      void (async () => work())().then(
        () => {
          done = true;
        },
        (error) => {
          if (!machine.isUp || machine.lapses !== lapses) return;
          done = true;
          if (error.kind !== "conflict") this.fail("never silent", `a request failed: ${error.stack}`);
        },
      );
      await clock.advance(0);
      if (machine.isUp && machine.lapses === lapses && done) return machine.cluster.scheduler.wakeWithin();
      machine.full = false;
    }
  }

  putWatch() {
    const settings = {
      resource: "configmaps",
      drop: ["/metadata/annotations/noise"],
      relistSeconds: this.relistSeconds,
    };
    const { namespaces } = this.truth.scope;
    const isByLabel = this.twist === "labels" && namespaces && (this.plan.lossless || this.dice.chance(0.85));
    const scope = { ...this.truth.scope, ...(isByLabel && { namespaces: undefined, namespaceSelector: "team=a" }) };
    this.isByLabel = Boolean(isByLabel);
    this.relabel();
    if (this.twist === "forbidden" && namespaces) {
      const refusal = { type: "status", status: 403 } as const;
      const allow = this.server.fail({ namespace: namespaces.at(-1) }, refusal, { times: Number.POSITIVE_INFINITY });
      this.clock.after(this.dice.pick([500, 5000, 60_000]), allow);
    }
    return this.request(() => this.machine.cluster.watches.put("w", { ...settings, ...scope }));
  }

  /** Gives the namespaces of the scope the label, and takes it from the others. */
  relabel() {
    for (const name of this.twist === "labels" ? NAMESPACES : []) {
      const team = this.truth.scope.namespaces?.includes(name) ? "a" : "b";
      if (this.server.get("namespaces", name)?.metadata.labels?.team !== team)
        this.server.apply({ kind: "Namespace", metadata: { name, labels: { team } } });
    }
  }

  retryDead(receiver: Receiver) {
    receiver.acknowledgedThrough = "";
    return this.request(async () => {
      receiver.tally.overtaken += (
        await this.machine.cluster.webhooks.get(receiver.name).clearDeadLetters("retry")
      ).overtaken;
    });
  }

  putWebhook({ name, settings, tally }: Receiver) {
    tally.merges ||= settings.mode === "latest";
    return this.request(() => this.machine.cluster.webhooks.put(name, settings));
  }

  /** Moves time on until `condition` holds. Returns whether it did within `limitMs`. */
  async until(condition: () => boolean, limitMs: number) {
    for (let waited = 0, step = 500; waited < limitMs; waited += step, step = Math.min(step * 2, 30_000)) {
      await this.clock.advance(step);
      if (this.machine.isUp && condition()) return true;
    }
    return false;
  }

  #route(url: string, init: RequestInit) {
    const receiver = init.method === "POST" && this.receivers.find(({ name }) => url.endsWith(`/${name}`));
    if (receiver) return receiver.receive(init);
    this.trace(
      `GET ${url.slice(this.server.connection.server.length).replace(/allowWatch\S+?timeoutSeconds=\d+|continue=\S+/, "…")}`,
    );
    if (/limit=500|sendInitialEvents/.test(url) && !/Exact|continue=|namespaces\?/.test(url)) this.fullLists++;
    return this.server.fetch(url.replace("limit=500", `limit=${this.plan.pageSize}`), init);
  }
}
