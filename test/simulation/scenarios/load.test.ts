/** What must hold when there is much to do, or a neighbour is slow. The clock is fake, so none of it is timed. */
import { expect, it, onTestFinished, vi } from "vitest";
import { systemClock } from "../../../src/kube/clock.ts";
import { FakeClock, SimulatedApiServer, seededRandom } from "../../../src/testing/index.ts";
import { Isolate } from "../../../worker/base/isolate.ts";
import { names, pod } from "../../support/objects.ts";
import { Machine } from "../machine.ts";
import { MINUTE, start } from "./start.ts";

const ALWAYS = { times: Number.POSITIVE_INFINITY };

async function boot(clock, server, { receive = server.fetch, isolate = undefined, seed = 1 } = {}) {
  const fetch = (url, init) => (init.method === "POST" ? receive : server.fetch)(url, init);
  const machine = new Machine(clock, seededRandom(seed), fetch, { isolate });
  onTestFinished(() => machine.cluster.stop());
  await machine.host.put("sim", { server: server.connection.server });
  return machine;
}

it.for([
  ["single events", {}],
  ["merged updates", { mode: "latest" }],
  ["batches", { batch: 10 }],
])("ends a sync of %s in one pass, while all of history is replaced many times", async ([, settings]) => {
  const { world, truth, clock, machine, receiver, webhook, server } = await start({ paused: true, existing: false });
  const keys = names(3000).map((name) => `a/${name}`);
  for (const key of keys) truth.write(key);
  await clock.advance(1000);
  machine.cluster.webhooks.delete("h0");
  await machine.host.put("sim", { server: server.connection.server, historyBytes: 64 * 1024 });
  Object.assign(receiver.settings, { ...settings, paused: false, existing: true });
  receiver.delaysMs = [20];
  await world.putWebhook(receiver);
  const isSynced = () => world.lines.some((line) => line.includes(" synced "));
  for (let ms = 0; ms < MINUTE && !isSynced(); ms += 25) {
    truth.write(world.dice.pick(keys));
    await clock.advance(25);
  }

  expect([isSynced(), receiver.tally.ofSyncs <= truth.current.size + 1]).toEqual([true, true]);
  await clock.advance(1000);
  expect([webhook().lost, receiver.mirror]).toEqual([0, truth.expected()]);
});

it.for([1, 3])("syncs a watch in seconds beside %i that hang in twelve namespaces", async (count) => {
  const { server, machine, clock } = await start();
  server.fail({ resource: "pods" }, { type: "hang" }, ALWAYS);
  for (const name of names(count)) void machine.cluster.watches.put(name, { resource: "pods", namespaces: names(12) });
  await clock.advance(5 * MINUTE);
  void machine.cluster.watches.put("quick", { resource: "secrets" });
  await clock.advance(5000);

  const phases = machine.cluster.watches.all().map(({ status }) => status.phase);
  expect(phases).toEqual([...Array(count).fill("retrying"), "live", "live"]);
});

it("gets the lists of a server that is slow for every watch", async () => {
  const { server, machine, clock } = await start();
  server.fail({ resource: "pods" }, { type: "delay", ms: 20_000 }, ALWAYS);
  for (const name of names(8)) void machine.cluster.watches.put(name, { resource: "pods" });
  await clock.advance(10 * MINUTE);
  expect(machine.cluster.watches.all().filter(({ status }) => !status.synced || status.lastError)).toEqual([]);
});

it("delivers at once after a restart with 500 streams, and times none of them out", async () => {
  const { server, machine, clock, truth, receiver, webhook } = await start({ timeoutSeconds: 1, retrySeconds: [0] });
  void machine.cluster.watches.put("wide", { resource: "pods", namespaces: names(499) });
  await clock.advance(10_000);
  receiver.delaysMs = [500];
  truth.write("a/k0");
  await clock.advance(100);
  server.fail({ resource: "pods" }, { type: "delay", ms: 400 }, ALWAYS);
  machine.crash();
  await clock.advance(1000);
  expect(webhook()).toMatchObject({ pending: 0, failures: 0 });

  const wide = () => machine.cluster.watches.get("wide").status;
  expect(wide().phase).toBe("syncing");
  for (let seconds = 0; seconds < 150; seconds += 5) {
    await clock.advance(5000);
    expect(wide().lastError).toBeNull();
  }
});

it("shares the turns to list among the clusters of one isolate", async () => {
  const [clock, isolate] = [new FakeClock(), new Isolate()];
  const servers = names(12).map(() => new SimulatedApiServer({ clock }));
  const machines = [];
  for (const [seed, server] of servers.entries()) {
    server.fail({ resource: "pods" }, { type: "delay", ms: 800 }, ALWAYS);
    machines.push(await boot(clock, server, { isolate, seed }));
    void machines[seed].cluster.watches.put("w", { resource: "pods", namespaces: names(4) });
  }
  await clock.advance(500);
  expect(servers.flatMap(({ requests }) => requests.filter(({ resource }) => resource === "pods"))).toHaveLength(8);
  await clock.advance(MINUTE);
  expect(machines.map(({ reader }) => reader.cluster().status.phase)).toEqual(Array(12).fill("live"));
});

it("splits a memory budget among the busy clusters of an isolate", () => {
  const isolate = new Isolate();
  const shares = [
    isolate.fractionFor("a", 0),
    isolate.fractionFor("b", 1000),
    isolate.fractionFor("a", 2000),
    isolate.fractionFor("a", 2 * MINUTE),
  ];
  expect(shares).toEqual([1, 0.5, 0.5, 1]);
});

it.for([
  ["Retry-After", { "retry-after": "0.3333" }, [0]],
  ["retrySeconds", {}, Array(20).fill(0.0005)],
])(
  "waits out a fraction of a millisecond in %s, where only timers move the clock",
  async ([, headers, retrySeconds]) => {
    // These timers are cut to whole milliseconds, as on Cloudflare.
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const fire = vi.spyOn(globalThis, "setTimeout");
    const clock = {
      now: systemClock.now,
      after(ms, callback) {
        if (fire.mock.calls.length > 5000) throw new Error("a timer is set again and again");
        return systemClock.after(ms, callback);
      },
    };
    const server = new SimulatedApiServer({ clock });
    const answers = [503, ...retrySeconds.slice(1).map(() => 503)];
    const receive = async () => new Response(null, { status: answers.pop() ?? 204, headers });
    const { cluster } = await boot(clock, server, { receive });
    cluster.webhooks.put("hook", { url: "https://receiver.invalid", watches: ["w"], retrySeconds });
    void cluster.watches.put("w", { resource: "pods" });
    await vi.advanceTimersByTimeAsync(1000);
    server.create(pod("web"));
    await vi.advanceTimersByTimeAsync(1000);
    expect(cluster.webhooks.get("hook").status).toMatchObject({ delivered: 1, pending: 0 });
  },
);

it("bounds the bytes in flight while forty receivers of large objects hang, and serves each in the end", async () => {
  const clock = new FakeClock();
  const server = new SimulatedApiServer({ clock });
  const answered = Promise.withResolvers<void>();
  let bytes = 0;
  const receive = async (_, { body }) => {
    bytes += body.length;
    await answered.promise;
    return new Response(null, { status: 204 });
  };
  const { cluster } = await boot(clock, server, { receive });
  const settings = { url: "https://receiver.invalid", watches: ["w"], concurrency: 64, timeoutSeconds: 300 };
  for (const name of names(40)) cluster.webhooks.put(name, settings);
  void cluster.watches.put("w", { resource: "pods" });
  await clock.advance(1000);
  for (const name of names(10)) server.create(pod(name, { spec: { text: "x".repeat(500_000) } }));
  await clock.advance(MINUTE);

  expect(Math.round(bytes / 2 ** 20)).toBe(12);
  answered.resolve();
  await clock.advance(MINUTE);
  expect(cluster.webhooks.all().map(({ status }) => status.delivered)).toEqual(Array(40).fill(10));
});
