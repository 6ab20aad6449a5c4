import { expect, it } from "vitest";
import { createWorkQueue } from "../../src/controller/work-queue.ts";
import { FakeClock } from "../../src/testing/index.ts";

function setUp(concurrency = 2) {
  const clock = new FakeClock(0);
  const runs = [];
  const errors = [];
  const work = (key) => new Promise((resolve, reject) => runs.push({ key, at: clock.now(), resolve, reject }));
  const queue = createWorkQueue({ clock, random: () => 0, concurrency, work, onError: (_, key) => errors.push(key) });
  queue.open();
  const add = (keys) => {
    for (const key of keys) queue.add(key);
    return clock.settle();
  };
  return { clock, queue, runs, errors, add, keys: () => runs.map(({ key }) => key).join("") };
}

it("merges repeats, and runs keys in order within the limit", async () => {
  const { clock, runs, add, keys } = setUp();
  await add("aabcbcd");
  expect(keys()).toBe("ab");
  for (const run of runs) run.resolve();
  await clock.settle();
  expect(keys()).toBe("abcd");
});

it("runs a key that came during its own run once more, after the others that wait", async () => {
  const { clock, runs, add, keys } = setUp(1);
  await add("a");
  await add("aab");
  for (const index of [0, 1, 2]) {
    runs[index].resolve();
    await clock.settle();
  }
  expect(keys()).toBe("aba");
});

it("never runs one key twice at once", async () => {
  const { add, keys } = setUp();
  await add("a");
  await add("a");
  expect(keys()).toBe("a");
});

it("doubles the wait after each failure, and starts afresh after a success", async () => {
  const { clock, runs, errors, add } = setUp();
  await add("a");
  for (const wait of [100, 200, 400]) {
    runs.at(-1).reject();
    await clock.advance(wait);
  }
  runs.at(-1).resolve(50);
  await clock.advance(50);
  runs.at(-1).reject();
  await clock.advance(100);
  expect([runs.map(({ at }) => at), errors.length]).toEqual([[0, 100, 300, 700, 750, 850], 4]);
});

it("drops a key's timer when the key runs sooner", async () => {
  const { clock, runs, add, keys } = setUp();
  await add("a");
  runs[0].resolve(1000);
  await clock.settle();
  await add("a");
  runs[1].resolve();
  await clock.advance(2000);
  expect(keys()).toBe("aa");
});

it("closes once its runs have ended, with no timer, and forgets no key", async () => {
  const { clock, queue, runs, add, keys } = setUp();
  await add("ab");
  runs[0].resolve(1000);
  await clock.settle();
  let closed = false;
  void queue.close().then(() => (closed = true));
  await add("c");
  expect(closed).toBe(false);
  runs[1].resolve();
  await clock.settle();
  expect([closed, clock.pendingTimers, keys()]).toEqual([true, 0, "ab"]);
  queue.open();
  await clock.settle();
  expect(keys()).toBe("abac");
});
