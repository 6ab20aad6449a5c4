import type { World } from "./world.ts";

/** A server that lags holds a change back for this long, and says nothing of it. */
const LAG_MS = 8000;

/** A change may still be on its way at the last contact. */
const IN_TRANSIT_MS = 1000;

/** A pause between connections, and a silence before it, that are too short to count. */
const UNNOTICED_MS = 10_000;

/** The model knows when each change was made. One that was recorded much later says so, and was made in a gap. */
export async function checkUnseen(world: World) {
  const { machine, truth, plan, clock, wasRestored, fail } = world;
  if (truth.restores + truth.rescopes > 0 || wasRestored || plan.weights.upgrade > 0) return;
  // The cache can be right while a list is still under way, and the gap is open until that ends.
  const isOpen = ({ to }) => to === Infinity;
  await world.until(() => !machine.cluster.watches.get("w").gaps().some(isOpen), 600_000);
  const page = machine.queries.events.list({ watches: ["w"], include: [], limit: 10_000 }).catch(() => undefined);
  await clock.advance(10);
  const { items = [], gaps = [] } = (await page) ?? {};
  const lag = plan.weights.lag > 0 ? LAG_MS : 0;
  // A gap with no beginning is shown from where history begins.
  const trimmedTime = machine.count("SELECT coalesce(value ->> 'trimmedTime', 0) FROM records WHERE kind = 'log'");
  for (const { type, time, subject, data } of items.map((item) => JSON.parse(item))) {
    if (type.endsWith("deleted") || data.cause === "existing") continue;
    const madeAt = truth.versions.get(data.object.data.n).time;
    const wrong = (why: string) =>
      fail(
        "never claims to know",
        `${subject} n=${data.object.data.n}, made at ${new Date(madeAt).toISOString()} and recorded at ${time}, ${why}`,
      );
    if (Date.parse(data.happenedAfter) > madeAt + IN_TRANSIT_MS + lag)
      wrong(`did not happen after ${data.happenedAfter}`);
    if (Date.parse(time) - madeAt <= UNNOTICED_MS + lag) continue;
    if (!data.happenedAfter) wrong("does not say that it is late");
    // The gap can have ended just before history begins, while this event was on its way.
    if (Date.parse(time) - trimmedTime <= IN_TRANSIT_MS + lag) continue;
    // A watch that is polled is in contact.
    const isInGap = gaps.some(
      ({ from, to }) =>
        Date.parse(from) <= Math.max(madeAt + UNNOTICED_MS + lag, trimmedTime + 1) && (!to || madeAt <= Date.parse(to)),
    );
    if (!isInGap && plan.weights.refuseWatch === 0) wrong(`is in none of ${JSON.stringify(gaps)}`);
  }
  if (gaps.some(({ to }) => to === null))
    fail("never claims to know", `a live watch has the gaps ${JSON.stringify(gaps)}`);
}
