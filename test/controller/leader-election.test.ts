import { expect, it, onTestFinished } from "vitest";
import { createController } from "../../src/index.ts";
import { seededRandom } from "../../src/testing/index.ts";
import { MINUTE, setStage } from "../informer/stage.ts";
import { widget } from "../support/objects.ts";

const LEASE = { name: "lock", namespace: "default" };

function setUp() {
  const { server, clock, common } = setStage();
  server.install({ kind: "Widget" });
  server.install({ kind: "Lease", group: "coordination.k8s.io", status: false, builtIn: true });
  server.create(widget("a"));
  const reconciles = [];

  /** While `link` is "refusing" or "silent" it reaches nothing. While it is "frozen" its timers wait. */
  async function replica(identity, work = (_widget, _context) => {}, options = {}) {
    const self = { link: "up", errors: [], overdue: [] };
    const fetch = async (url, init) => {
      if (self.link === "refusing") throw new Error("refused");
      return self.link === "silent" ? new Promise(() => {}) : server.fetch(url, init);
    };
    const after = (ms, callback) =>
      clock.after(ms, () => (self.link === "frozen" ? self.overdue.push(callback) : callback()));
    const controller = createController({
      ...common,
      connection: { ...common.connection, fetch },
      clock: { now: () => clock.now(), after },
      resource: "widgets",
      leaderElection: { ...LEASE, identity },
      reconcile(object, context) {
        reconciles.push(`${identity} ${object.metadata.name}`);
        return work(object, context);
      },
      ...options,
    });
    controller.on("error", (error) => self.errors.push(error.message));
    onTestFinished(() => {
      self.link = "up";
      return controller.stop();
    });
    await controller.start();
    await clock.advance(0);
    return Object.assign(self, { controller });
  }
  return { server, clock, replica, take: () => reconciles.splice(0), lease: () => server.get("leases", "lock")?.spec };
}

it("lets one of two replicas reconcile, under a Lease in client-go's form", async () => {
  const { server, clock, replica, take, lease } = setUp();
  const [one, two] = [await replica("one"), await replica("two")];
  await clock.advance(5 * MINUTE);
  server.create(widget("b"));
  await clock.settle();
  expect([take(), one.controller.isLeader, two.controller.isLeader]).toEqual([["one a", "one b"], true, false]);
  const time = expect.stringMatching(/:\d\d\.\d{6}Z$/);
  expect(lease()).toEqual({
    holderIdentity: "one",
    leaseDurationSeconds: 15,
    leaseTransitions: 0,
    acquireTime: time,
    renewTime: time,
  });
  expect([one.errors, two.errors]).toEqual([[], []]);
});

it("takes over though a resource that it watches has been uninstalled", async () => {
  const { server, clock, replica, take } = setUp();
  server.install({ kind: "Gadget" });
  const options = { watches: [{ resource: "gadgets", map: () => [] }] };
  const [one] = [await replica("one", undefined, options), await replica("two", undefined, options)];
  server.uninstall("gadgets");
  await one.controller.stop();
  await clock.advance(MINUTE);
  expect(take()).toEqual(["one a", "two a"]);
});

it.each(["refusing", "silent"])("aborts a leader whose link is %s before another begins", async (link) => {
  const { clock, replica, take, lease } = setUp();
  const signals = [];
  const one = await replica("one", (_, context) => void signals.push(context.signal));
  const two = await replica("two");
  one.link = link;
  await clock.advance(10_000);
  expect([signals[0].aborted, two.controller.isLeader]).toEqual([true, false]);
  await clock.advance(15_000);
  expect([take(), lease().leaseTransitions]).toEqual([["one a", "two a"], 1]);
  expect(one.errors).toContainEqual(expect.stringContaining("lost the Lease default/lock"));

  one.link = "up";
  await two.controller.stop();
  await clock.advance(10_000);
  expect(take()).toEqual(["one a"]);
});

it("lets a frozen leader send no write, even before its timers fire", async () => {
  const { server, clock, replica, lease } = setUp();
  const thaw = Promise.withResolvers();
  const one = await replica("one", (_, context) =>
    thaw.promise.then(() => context.update((w) => (w.spec = { by: "one" }))),
  );
  await replica("two");
  one.link = "frozen";
  await clock.advance(30_000);
  thaw.resolve();
  await clock.settle();
  one.link = "up";
  for (const callback of one.overdue) callback();
  await clock.advance(MINUTE);
  expect([server.get("widgets", "a").spec?.by, lease().holderIdentity]).toEqual([undefined, "two"]);
});

it("keeps the Lease until its last reconcile ends, and then hands it over at once", async () => {
  const { clock, replica, take } = setUp();
  const slow = Promise.withResolvers();
  const one = await replica("one", () => slow.promise);
  await replica("two");
  const stopped = one.controller.stop();
  await clock.advance(MINUTE);
  expect(take()).toEqual(["one a"]);
  slow.resolve();
  await stopped;
  await clock.advance(5000);
  expect(take()).toEqual(["two a"]);
});

it("waits for another holder's own duration, whatever its clock says", async () => {
  const { server, clock, replica, take } = setUp();
  const spec = { holderIdentity: "go", leaseDurationSeconds: 60, renewTime: "2000-01-01T00:00:00.000000Z" };
  server.create({ kind: "Lease", metadata: LEASE, spec });
  await replica("one");
  await clock.advance(59_000);
  expect(take()).toEqual([]);
  await clock.advance(6000);
  expect(take()).toEqual(["one a"]);
});

it("reconciles as a new leader only once a lagging cache has caught up", async () => {
  const { server, clock, replica } = setUp();
  const sizes = [];
  const one = await replica("one");
  await replica("two", ({ spec }) => void sizes.push(spec?.size));
  server.fail("watch", { type: "status", status: 500 }, { times: 8 });
  server.dropWatches();
  server.patch("widgets", "a", { spec: { size: 7 } });
  await one.controller.stop();
  await clock.advance(5 * MINUTE);
  expect(sizes).toEqual([7]);
});

it.each([1, 2, 3, 4, 5, 6, 7, 8])("never has two leaders, and has one again after faults (seed %i)", async (seed) => {
  const { server, clock, replica, lease } = setUp();
  const random = seededRandom(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const all = [await replica("one"), await replica("two"), await replica("three")];
  const leaders = () => all.filter(({ controller }) => controller.isLeader).length;
  const relink = (each, link) => {
    each.link = link;
    if (link !== "frozen") for (const callback of each.overdue.splice(0)) callback();
  };
  for (let step = 0; step < 600; step++) {
    if (random() < 0.08) relink(pick(all), pick(["up", "up", "refusing", "silent", "frozen"]));
    if (random() < 0.01 && lease() && all.every(({ link }) => link === "up")) server.delete("leases", "lock");
    await clock.advance(500);
    expect(leaders()).toBeLessThanOrEqual(1);
  }
  for (const each of all) relink(each, "up");
  await clock.advance(30_000);
  expect(leaders()).toBe(1);
});

it.each([{ name: "a" }, { ...LEASE, leaseSeconds: 5 }, { ...LEASE, retrySeconds: 0 }, true])(
  "refuses %j",
  (leaderElection) => {
    const options = { ...setStage().common, resource: "pods", reconcile() {}, leaderElection };
    expect(() => createController(options)).toThrow("leaderElection needs");
  },
);
