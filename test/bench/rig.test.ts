import { afterAll, expect, test } from "vitest";
import { keyOf, STAMP } from "./rig/pod.ts";
import { startRun } from "./run.ts";
import { createForwarder } from "./subjects/forwarder.ts";
import { checkCache } from "./subjects/subject.ts";

const run = startRun({ scale: 1, rounds: 1, profile: false });
afterAll(run.close);

/** A cluster of two pods after four events, with the versions that a watch from the start gives. */
async function afterFourEvents() {
  const cluster = await run.cluster({ pods: 2 });
  const { server, hook } = await cluster.addresses();
  const list = await (await fetch(`${server}/api/v1/pods`)).json();
  await cluster.burst(4);
  const query = `watch=true&timeoutSeconds=0&resourceVersion=${list.metadata.resourceVersion}`;
  const lines = (await (await fetch(`${server}/api/v1/pods?${query}`)).text()).trim().split("\n");
  const forward = createForwarder({ url: hook, batch: 1 });
  const deliver = async (pods) => {
    for (const [index, pod] of pods.entries()) {
      forward(pod);
      await expect.poll(async () => (await cluster.received()).requests, { timeout: 20_000 }).toBe(index + 1);
    }
    return cluster.delivered();
  };
  return { cluster, list, hook, deliver, events: lines.map((line) => JSON.parse(line).object) };
}

test("stamps each pod with its index and version", async () => {
  const { events } = await afterFourEvents();
  expect(events.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)).toEqual([0, 1, 0, 1].map(keyOf));
  expect(events[3].metadata.annotations[STAMP]).toBe(`000001.${events[3].metadata.resourceVersion}`);
});

test("accepts every event once and in order", async () => {
  const { events, deliver } = await afterFourEvents();
  expect(await deliver(events)).toBeGreaterThan(0);
});

test("gives no figure when an event came twice", async () => {
  const { events, deliver } = await afterFourEvents();
  await expect(deliver([...events, events[3]])).rejects.toThrow('"repeats":1');
});

test("gives no figure when an older version came last", async () => {
  const { events, deliver } = await afterFourEvents();
  await expect(deliver(events.toReversed())).rejects.toThrow('"stale":2');
});

test("gives no figure when the requests are not signed", async () => {
  const { cluster, events, hook } = await afterFourEvents();
  await fetch(hook, { method: "POST", body: JSON.stringify(events) });
  await expect(cluster.delivered()).rejects.toThrow(/"faults":\["/);
});

test("gives no figure when the cache has old versions", async () => {
  const { cluster, list } = await afterFourEvents();
  const sum = list.items.reduce((total, pod) => total + Number(pod.metadata.resourceVersion), 0);
  await expect(checkCache({ digest: async () => ({ pods: 2, sum }) }, cluster)).rejects.toThrow("the cache differs");
});
