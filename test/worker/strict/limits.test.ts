import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { serveFetch } from "../../../src/serve/http-bridge.ts";
import { startTestWorker, type TestWorker } from "../../support/worker.ts";

let worker: TestWorker;
beforeAll(async () => {
  const script = await bundleWorker("test/worker/strict/probe-worker.ts");
  worker = await startTestWorker({ script, serviceBindings: { BOUND: () => new Response() } });
});
afterAll(() => worker.close());

const probe = async (path, ...values) => (await worker.api("POST", path, values)).body;
const tally = async (object) => (await worker.api("GET", `/${object}/strict`)).body;

async function serve(handler = () => new Response()) {
  const { url, close } = await serveFetch(handler);
  onTestFinished(close);
  return url;
}

test("refuses a string or a row over 2 MB, counted in bytes", async () => {
  const sql = (...statement) => probe("/rows/sql", [statement]);
  const half = "é".repeat(500_000);
  await sql("CREATE TABLE t (a TEXT, b TEXT)");
  expect(await sql("INSERT INTO t VALUES (?, ?)", half, half)).toEqual([]);
  expect(await sql("INSERT INTO t VALUES (?, ?)", half, `${half}x`)).toMatch(/too big/);
  expect(await sql("UPDATE t SET a = a || 'x'")).toMatch(/too big/);
  expect(await sql("SELECT length(?)", `${half}${half}x`)).toMatch(/too big/);
});

test("refuses a statement over 100 KB, and more than 100 parameters", async () => {
  const sql = (...statement) => probe("/statements/sql", [statement]);
  const withParameters = (count) => sql(`SELECT 1 IN (${Array(count).fill("?")}) AS n`, ...Array(count).fill(1));
  expect(await sql("SELECT 1 AS n".padStart(100_000))).toEqual([{ n: 1 }]);
  expect(await sql("SELECT 1 AS n".padStart(100_001))).toMatch(/too long/);
  expect(await withParameters(100)).toEqual([{ n: 1 }]);
  expect(await withParameters(101)).toMatch(/too many SQL variables/);
});

test("allows each invocation of each object 50 subrequests, those through bindings included", async () => {
  const url = await serve();
  const expected = [...Array(50).fill(200), ...Array(2).fill("Too many subrequests.")];
  const both = await Promise.all(["a", "b"].map((object) => probe(`/${object}/oneAtATime`, url, 52)));
  expect([...both, await probe("/a/oneAtATime", url, 52)]).toEqual([expected, expected, expected]);
  expect(await tally("a")).toMatchObject({ refused: 4 });
});

test("queues a seventh connection until one of six has its headers", async () => {
  const waiting = [];
  const url = await serve(
    () => new Promise((resolve) => waiting.push(() => resolve(new Response(new ReadableStream())))),
  );
  const statuses = probe("/connections/atOnce", url, 8);
  await expect.poll(() => waiting.length).toBe(6);
  expect([(await tally("connections")).queued, waiting.length]).toEqual([2, 6]);

  waiting[0]();
  await expect.poll(() => waiting.length).toBe(7);
  waiting[1]();
  await expect.poll(() => waiting.length).toBe(8);
  for (const answer of waiting) answer();
  expect(await statuses).toEqual(Array(8).fill(200));
});

test("moves the clock only on I/O and timers", async () => {
  const { before, afterWork, afterTimer, afterFetch } = await probe("/clock/clock", await serve());
  expect([afterWork, afterTimer]).toEqual([before, before.map((time) => time + 5)]);
  expect(afterFetch.map((time, index) => time > afterTimer[index])).toEqual([true, true, true]);
});

test("evicts at the same moments for the same seed, and keeps what was stored", async () => {
  const lives = async (object, seed) => {
    await probe(`/${object}/sql`, [["CREATE TABLE t (n)"], ["INSERT INTO t VALUES (1)"]]);
    await worker.api("PUT", `/${object}/strict`, { seed, chance: 0.1 });
    const outcomes = [];
    while (outcomes.length < 12) outcomes.push(await probe(`/${object}/timers`, 5));
    expect(await probe(`/${object}/sql`, [["SELECT n FROM t"]])).toEqual([{ n: 1 }]);
    return outcomes;
  };
  const outcomes = await lives("first", 1);
  expect(new Set(outcomes)).toEqual(new Set(["survived", "evicted"]));
  expect(await lives("same", 1)).toEqual(outcomes);
  expect(await lives("other", 2)).not.toEqual(outcomes);
});
