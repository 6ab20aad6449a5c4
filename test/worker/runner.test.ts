import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { Runner, STRIDE_STEPS } from "../../worker/follow/index.ts";

/** A runner over readers that each have some strides to take, on a clock that stands still. */
function start(strides) {
  const [calls, stopped] = [[], new AbortController()];
  const platform = {
    clock: {
      now: () => 1000,
      after(ms) {
        calls.push(`timer ${ms}`);
        return () => {};
      },
    },
    yield() {
      calls.push("yield");
      return setImmediate();
    },
  };
  const context = { db: {}, log: { subscribe() {} }, platform, signal: stopped.signal };
  const stride = (reader) => {
    if (reader.left === 0) return 0;
    reader.left--;
    calls.push(reader.name);
    // As a notice does, when it is appended to the log.
    runner.wake();
    return STRIDE_STEPS;
  };
  const runner = new Runner(context, () => runner.round(stride) !== undefined);
  const readers = Object.entries(strides).map(([name, left]) => ({ name, left, wakeAt: Infinity }));
  for (const reader of readers) runner.add(reader);
  return { runner, readers, calls, stopped };
}

it("gives way between turns without a timer, and keeps the readers in step", async () => {
  const { calls, readers } = start({ a: 20, b: 2, c: 3 });
  await expect.poll(() => readers[0].left).toBe(0);
  expect(calls.slice(0, 27).join("").split("yield")).toEqual(["abcabcacaa", "aaaaaaaaaa", "aaaaa"]);
  expect(calls.filter((call) => call.startsWith("timer"))).toEqual([]);
});

it("sets one timer for the end of a rest, however often it is woken", async () => {
  const { runner, calls } = start({ a: 1 });
  runner.restUntil(1049.5);
  for (let wakes = 0; wakes < 3; wakes++) await setImmediate(runner.wake());
  expect(calls).toEqual(["timer 50"]);
});

it("takes no turn and saves nothing once its cluster has stopped", async () => {
  const { runner, readers, calls, stopped } = start({ a: 1 });
  readers[0].checkpoint = () => calls.push("checkpoint");
  stopped.abort();
  runner.checkpoint(true);
  await setImmediate();
  expect(calls).toEqual([]);
});
