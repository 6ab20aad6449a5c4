import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { eventually } from "../../support/handles.ts";
import { configMap, names, pod } from "../../support/objects.ts";
import { testAlone as test } from "../../support/scenario.ts";

const LONG_MS = 150_000;

test("stores and delivers an object of 6 MB", async ({ cluster, k8s }) => {
  // Each of these characters takes six bytes in JSON.
  const huge = (character) => configMap("huge", { data: { text: character.repeat(2 ** 20), more: "🚀".repeat(6e5) } });
  const listed = k8s.create(huge("\x01"));
  const watch = await cluster.watch({ resource: "configmaps" });
  const hook = await cluster.webhook({ include: ["oldObject", "patch"] });
  const watched = k8s.update(huge("\x02"));

  const [{ data }] = await hook.receives("updated huge");
  const cached = await watch.get("/objects/default/huge");
  expect(isDeepStrictEqual([data.oldObject, data.object, cached], [listed, watched, watched])).toBe(true);
});

test("stores and delivers a page of 200 objects of 1 MB", { timeout: 2 * LONG_MS }, async ({ cluster, k8s }) => {
  k8s.configure({ streamingList: "unprocessable" });
  const text = "x".repeat(1_000_000);
  for (const name of names(200)) k8s.create(configMap(name, { data: { text } }));
  const whole = new Set();
  const url = await cluster.serve(async (request) => {
    const { subject, data } = await request.json();
    if (data.object?.data.text === text) whole.add(subject);
    return new Response();
  });
  await cluster.webhook({ url, existing: true });
  const watch = await cluster.addWatch({ resource: "configmaps" });

  await eventually(() => expect(whole.size).toBe(200), LONG_MS);
  const { items, metadata } = await watch.objects();
  expect([items.length < 10, metadata.continue]).toEqual([true, expect.any(String)]);
});

test("carries on through 10,000 events while one receiver hangs", { timeout: 2 * LONG_MS }, async ({
  cluster,
  k8s,
}) => {
  await cluster.watch();
  const hanging = await cluster.webhook({ timeoutSeconds: 300 }, "hanging");
  hanging.receiver.answer = () => "hang";
  const healthy = await cluster.webhook({ batch: 1000 });
  for (let n = 0; n < 10; n++) for (const name of names(1000)) k8s.apply(pod(name, { spec: { n } }));

  await eventually(() => expect(healthy.receiver.events.length).toBe(10_000), LONG_MS);
  await hanging.reaches({ pending: 10_000, lost: 0 });
  expect(hanging.receiver.requests.length).toBeLessThanOrEqual(16);
});
