import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { names, noise, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const BUDGET = 1024;
/** One version is more than the whole budget. */
const bulky = (name, n = 0) => pod(name, { spec: { n, text: noise(`${name} ${n}`, 4 * BUDGET) } });
const accountedFor = ({ delivered, lost, deadLetters, pending }) => delivered + lost + deadLetters + pending;
const requested = (hook, count) => eventually(() => expect(hook.receiver.requests.length).toBe(count));

/** Keeps each request waiting until the returned function gives the answer. */
function holdAnswers({ receiver }) {
  const answer = Promise.withResolvers<number>();
  receiver.answer = () => answer.promise;
  return answer.resolve;
}

test.for([
  ["alone", {}],
  ["in batches", { batch: 10 }],
  ["to a mirror", { existing: true }],
])("counts no event as lost that it delivered %s, however small the budget", async ([, settings], { cluster, k8s }) => {
  await cluster.patch({ historyBytes: BUDGET });
  await cluster.watch();
  const hook = await cluster.webhook(settings);
  const { delivered: before } = await hook.reaches({ pending: 0 });
  for (const name of names(8)) {
    const answer = holdAnswers(hook);
    k8s.create(bulky(name));
    await eventually(() => expect(hook.attemptsAt(name)).not.toEqual([]));
    answer(200);
    await hook.reaches({ pending: 0 });
  }

  await eventually(async () => expect((await hook.status()).delivered).toBeGreaterThanOrEqual(before + 8));
  expect(await hook.status()).toMatchObject({ delivered: before + 8, lost: 0, lastError: null });
});

test.for([200, 500])(
  "counts an event once if history drops it before the answer %i",
  async (status, { cluster, k8s }) => {
    const watch = await cluster.watch();
    const hook = await cluster.webhook({ retrySeconds: [] });
    const answer = holdAnswers(hook);
    for (const n of [0, 1, 2]) await watch.caches(k8s.apply(bulky("web", n)));
    await requested(hook, 1);
    await cluster.patch({ historyBytes: BUDGET });
    await hook.reaches({ lastError: { reason: "Overflow" } });
    expect(accountedFor(await hook.status())).toBe(3);

    answer(status);
    const counts = await hook.reaches({ pending: 0, attempts: expect.toSatisfy((attempts) => attempts > 0) });
    expect([accountedFor(counts), counts.delivered]).toEqual([3, hook.receiver.events.length]);
  },
);

test("counts each event of a burst once, whether delivered, dead, lost or left out", async ({ cluster, k8s }) => {
  await cluster.patch({ historyBytes: 20 * BUDGET });
  const watch = await cluster.watch();
  // Events in flight are held against the budget. Four would leave no room for the last one.
  const hook = await cluster.webhook({ types: ["added"], retrySeconds: [], concurrency: 2 });
  const answer = Promise.withResolvers<void>();
  hook.receiver.answer = ({ events }) => answer.promise.then(() => (events[0].subject?.endsWith("9") ? 400 : 200));
  k8s.create(bulky("first"));
  await requested(hook, 1);
  for (const name of names(60)) k8s.delete(k8s.create(bulky(name)));
  await watch.caches(k8s.create(bulky("last")));
  await hook.reaches({ lastError: { reason: "Overflow" } });
  answer.resolve();

  await eventually(() => expect(hook.attemptsAt("last")).toHaveLength(1));
  const counts = await eventually(async () => {
    const now = await hook.status();
    expect(now).toMatchObject({ pending: 0, attempts: hook.receiver.requests.length });
    return now;
  });
  expect([accountedFor(counts), counts.delivered]).toEqual([62, hook.receiver.events.length]);
});

test.for([
  ["a resync with no watch to send", 409, (hook) => hook.request("POST", "/resync")],
  ["a PATCH with a bad filter", 400, (hook) => hook.request("PATCH", "", { filter: "(" })],
  ["a PUT with no watches", 400, (hook) => hook.request("PUT", "", { watches: [] })],
])("leaves a request in flight alone when it refuses %s", async ([, status, call], { cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook();
  const answer = holdAnswers(hook);
  k8s.create(pod("web"));
  await requested(hook, 1);
  await watch.delete();
  expect((await call(hook)).status).toBe(status);
  answer(200);

  expect(await hook.reaches({ pending: 0 })).toMatchObject({ delivered: 1, attempts: 1, failures: 0 });
  expect(hook.receiver.requests).toHaveLength(1);
});

test("leaves a test event in flight alone when it refuses a resync", async ({ cluster }) => {
  const hook = await cluster.webhook();
  const answer = holdAnswers(hook);
  const result = hook.post("/test");
  await requested(hook, 1);
  expect((await hook.request("POST", "/resync")).status).toBe(409);
  answer(200);
  expect(await result).toMatchObject({ ok: true, error: null });
});

test("has the same status after it refuses a resync", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ filter: "object.spec.ready" });
  k8s.create(pod("no-spec"));
  await hook.reaches({ filterErrors: 1, pending: 0 });
  await watch.delete();
  const before = await hook.status();

  expect((await hook.request("POST", "/resync")).status).toBe(409);
  expect(await hook.status()).toEqual(before);
});
