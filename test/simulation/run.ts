import { actions } from "./actions.ts";
import { cached } from "./historian.ts";
import { runLibrary } from "./library.ts";
import { checkUnseen } from "./unseen.ts";
import { World } from "./world.ts";

const HOUR_MS = 3_600_000;

/** Plays one seed: trouble, then calm, then the final checks. The same seed always gives the same trace. */
export async function runSeed(seed: number) {
  const world = new World(seed);
  const { plan, dice, truth, machine, clock, violations } = world;
  world.trace(
    JSON.stringify({ ...plan, keys: plan.keys.length, weights: undefined }, (key, value) =>
      key === "retrySeconds" ? value.length : value,
    ),
  );
  for (const key of plan.keys) if (dice.chance(0.6)) truth.write(key, dice.pick(["a", "b"]));
  if (!plan.lossless) for (const name of ["listFault", "crash"] as const) if (dice.chance(0.3)) actions[name](world);
  const library = plan.library ? runLibrary(world) : undefined;
  const { commitsUntilCrash } = machine;
  while (!machine.isUp) await clock.advance(machine.downtimeMs);
  machine.commitsUntilCrash = Number.POSITIVE_INFINITY;
  await world.register();
  machine.commitsUntilCrash = commitsUntilCrash;
  if (plan.lossless) await world.until(() => machine.cluster.watches.get("w").record.synced, HOUR_MS);
  const baseline = { versions: truth.versions.size, fullLists: world.fullLists };

  for (let step = 0; step < plan.steps && violations.length === 0; step++) {
    const name = dice.weighted(plan.weights);
    world.trace(`> ${name}`);
    await actions[name](world);
    if (dice.chance(0.7)) await clock.advance(dice.pick([0, 0, 2, 20]));
  }

  if (violations.length === 0) await calm(world, library);
  if (violations.length === 0 && machine.lapses === 1) checkCounts(world);
  if (violations.length === 0 && plan.lossless) checkEveryVersion(world, baseline);
  if (violations.length === 0 && plan.history.historySeconds < 60) await checkTrimmed(world);
  for (const message of machine.errors) world.fail("never silent", `an unexpected error: ${message}`);
  await library?.stop();
  machine.host.cluster?.stop();
  await clock.settle();
  machine.close();
  return { violations, trace: world.lines };
}

/** Once the trouble ends, the cache and every mirror must come to equal the cluster. */
async function calm(world: World, library: ReturnType<typeof runLibrary> | undefined) {
  const { server, machine, truth, receivers, fail } = world;
  world.trace("> calm");
  server.clearFaults();
  machine.full = false;
  machine.spare();
  for (const receiver of receivers)
    Object.assign(receiver, { failureRate: 0, poison: new Set(), acknowledgedThrough: "" });
  await world.clock.advance(2100);
  for (const receiver of receivers) {
    receiver.settings.paused = false;
    await world.putWebhook(receiver);
    await world.retryDead(receiver);
  }

  const expected = `${truth.expected()}`;
  const watch = () => machine.cluster.watches.get("w");
  const isLive = () =>
    watch().status.phase === "live" && `${cached(world)}` === expected && library?.hasConverged() !== false;
  // A watch may lag or be silent while its cache happens to be right, so it has to show that it follows.
  const isCurrent = () => machine.cluster.watches.get("w").health.every(({ contactAt = 0 }) => contactAt > endedAt);
  const endedAt = world.clock.now();
  server.dropWatches(() => world.dice.chance(0.8));
  const pending = () => machine.cluster.webhooks.all().map(({ status }) => status.pending);
  if (!(await world.until(() => isCurrent() && isLive() && pending().every((count) => count === 0), HOUR_MS))) {
    const state = `pending ${pending()}, library ${library?.hasConverged()}, ${JSON.stringify(watch().status)}`;
    return fail("nothing lost", `the cache has [${cached(world)}], the cluster [${expected}]; ${state}`);
  }
  if (!(await world.until(() => server.openWatches.length > 0, HOUR_MS))) fail("never silent", "it watches no more");
  await checkReplays(world);
  // A copy of the database that is put back by hand cannot know that it is one, nor what a mirror was sent later.
  if (world.wasRestored) {
    for (const { name } of receivers) await world.request(() => machine.cluster.webhooks.get(name).resync());
    if (!(await world.until(() => pending().every((count) => count === 0), HOUR_MS)))
      fail("nothing lost", "a sync never ends");
  }
  for (const _ of ["may be refused", "starts again"]) await actions.readEvents(world);
  if (`${world.reader.mirror}` !== expected)
    fail("nothing lost", `a reader has [${world.reader.mirror}], not [${expected}]`);
  await checkWatcher(world);
  await checkUnseen(world);
  for (const _ of [1, 2]) world.historian.ask();
  await world.clock.advance(20);
  if (watch().status.objects !== truth.expected().length) fail("faithful", "the status counts the objects wrong");
  for (const { name, unfiltered, settings, mirror } of receivers) {
    if (unfiltered && settings.existing && `${mirror}` !== expected)
      fail("at least once", `${name} has [${mirror}], not [${expected}]`);
  }
  if (machine.alarmAt === undefined) fail("never silent", "there is no alarm");
}

/** A receiver that is sent everything has had each event of its last replay. */
async function checkReplays({ machine, clock, receivers, historian, fail }: World) {
  for (const { name, replay, replayed, unfiltered, tally, settings } of receivers) {
    const { lost, deadLetters } = machine.cluster.webhooks.get(name).status;
    const isWhole = unfiltered && !tally.merges && lost + deadLetters + tally.overtaken + historian.lives === 0;
    if (!replay || !isWhole || settings.retrySeconds.length < 100) continue;
    const query = { watches: [], include: [], limit: 500, order: "desc", until: { seq: Number(replay.through) } };
    const [{ items }] = await Promise.all([
      machine.queries.events.list(query).catch(() => ({ items: [] })),
      clock.advance(1),
    ]);
    const missed = items
      .map((item) => JSON.parse(item).sequence)
      .filter((seq) => seq > replay.after && !replayed.has(seq));
    if (missed.length > 0) fail("at least once", `${name}'s replay lacks ${missed}`);
  }
}

/** From whichever version it resumes, it is refused or comes to equal the cluster. It is not refused for ever. */
async function checkWatcher(world: World) {
  const { watcher, plan, clock, fail } = world;
  for (let tries = 0; plan.weights.watchKube > 0; tries++) {
    let held: string[] | undefined;
    void watcher.follow(1).then((lines) => (held = lines));
    await clock.advance(1100);
    if (held && `${held}` !== `${watcher.expected}`)
      fail("never wrong unseen", `a watcher has [${held}], not [${watcher.expected}]`);
    if (held) return;
    if (tries > 100) return fail("never silent", "a watcher is always refused");
  }
}

/** With no restart, a status agrees with what the receiver saw, and each event has come to exactly one end. */
function checkCounts({ machine, receivers, truth, fail }: World) {
  const { added, updated, deleted } = machine.cluster.watches.get("w").activity.totals;
  for (const { name, tally, unfiltered, settings } of receivers) {
    const { attempts, failures, delivered, lost, deadLetters } = machine.cluster.webhooks.get(name).status;
    const [said, seen] = [
      `${[attempts, failures, delivered]}`,
      `${[tally.requests, tally.failures, tally.changes + tally.ofSyncs]}`,
    ];
    // A replay breaks off the requests that are in flight, and does not count them.
    if (tally.replayed) continue;
    if (said !== seen) fail("never silent", `${name} counts ${said} attempts, failures and events, not ${seen}`);
    if (!unfiltered || tally.merges || truth.rescopes > 0) continue;
    const surplus = tally.changes + lost + deadLetters + tally.overtaken - (added + updated + deleted);
    // The objects of a sync can be lost too.
    if (surplus < 0 || (surplus > 0 && !settings.existing && !tally.resynced))
      fail("never silent", `${name} counts ${surplus} too many`);
  }
}

function checkEveryVersion(world: World, baseline: { versions: number; fullLists: number }) {
  const { truth, receivers, fail } = world;
  const missed = [...truth.versions.values()].filter(
    (v) => v.n > baseline.versions && truth.inScope(v) && !receivers[0].judge.seen.has(v.n),
  );
  if (missed.length > 0) fail("nothing lost", `never sent: ${missed.map(({ key, n }) => `${key} n=${n}`)}`);
  if (world.fullLists > baseline.fullLists) fail("nothing lost", "it listed again, though it could have resumed");
}

/** When all history has expired, each object has one row and nothing else is left. */
async function checkTrimmed(world: World) {
  const { machine, truth } = world;
  const tables = ["objects", "deleted", "segments", "parked", "held", "parts", "dead_letters"];
  const rows = () => tables.map((table) => machine.count(`SELECT count(*) FROM ${table}`)).join();
  const unsealed = () =>
    machine.count(
      "SELECT count(*) FROM tail WHERE last > (SELECT value ->> 'horizon' FROM records WHERE kind = 'log')",
    );
  const objects = truth.expected().length;
  if (await world.until(() => rows() === `${objects},0,0,0,0,0,0` && unsealed() === 0, 200_000)) return;
  world.fail("bounded", `${tables} have ${rows()} rows, for ${objects} objects`);
}
