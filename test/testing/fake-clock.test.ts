import { expect, it } from "vitest";
import { sleep } from "../../src/kube/clock.ts";
import { FakeClock, seededRandom } from "../../src/testing/index.ts";

it("fires timers by time, then in the order they were set, and skips cancelled ones", async () => {
  const clock = new FakeClock(0);
  const fired = [];
  const set = (name, ms) => clock.after(ms, () => fired.push(`${name}@${clock.now()}`));
  set("c", 20);
  set("a", 10);
  set("b", 10);
  set("cancelled", 5)();
  set("late", 31);
  set("past", -1);
  await clock.advance(30);
  expect([fired, clock.now(), clock.pendingTimers]).toEqual([["past@0", "a@10", "b@10", "c@20"], 30, 1]);
});

it("lets promises and streams settle between timers", async () => {
  const clock = new FakeClock(0);
  const seen = [];
  void (async () => {
    for (;;) {
      await sleep(clock, 10);
      seen.push(await new Response(`${clock.now()}`).json());
    }
  })();
  await clock.advance(35);
  expect(seen).toEqual([10, 20, 30]);
});

it("names a loop that would keep time from moving", async () => {
  const clock = new FakeClock();
  clock.settle = async () => {};
  const spin = () => clock.after(0, spin);
  spin();
  await expect(clock.advance(1)).rejects.toThrow("retries with no delay");
});

it.each([-1, NaN, Infinity])("refuses to advance by %d", (ms) =>
  expect(new FakeClock().advance(ms)).rejects.toThrow(RangeError),
);

it("draws the same numbers for a seed, and spreads the first draws of neighbouring seeds", () => {
  const draws = (seed) => Array.from({ length: 5 }, seededRandom(seed));
  expect(draws(1)).toEqual(draws(1));
  const tenths = Object.groupBy(Array(10_000).keys(), (seed) => Math.floor(seededRandom(seed)() * 10));
  expect(Object.keys(tenths).join("")).toBe("0123456789");
  for (const seeds of Object.values(tenths)) expect(Math.abs(seeds.length - 1000)).toBeLessThan(150);
});
