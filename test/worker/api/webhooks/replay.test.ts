import { expect } from "vitest";
import { pod } from "../../../support/objects.ts";
import { test, testAlone } from "../../../support/scenario.ts";

async function replay(hook, since) {
  const { status, body } = await hook.request("POST", "/replay", { since });
  expect(status, body.detail).toBe(202);
  return body;
}

async function story({ cluster, k8s }) {
  for (const n of [0, 1]) k8s.apply(pod("web", { spec: { n } }));
  k8s.delete(pod("web"));
  return cluster.records("added web", "updated web", "deleted web");
}

test("sends retained events again with their first ids, and marks only those", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  const events = await story({ cluster, k8s });
  await hook.reaches({ delivered: 3 });
  await replay(hook, events[1].sequence);
  k8s.create(pod("web"));

  const sent = await hook.receives(
    ...["added web", "updated web", "deleted web"],
    ...["updated web", "deleted web", "added web"],
  );
  expect(sent.slice(3, 5)).toEqual(events.slice(1).map((e) => ({ ...e, data: { ...e.data, replayed: true } })));
  expect(sent[5].data).not.toHaveProperty("replayed");
  expect(await hook.reaches({ pending: 0, delivered: 6 })).not.toHaveProperty("replayingThrough");
});

test("gives a new webhook the past, through its filters", async ({ cluster, k8s }) => {
  await cluster.watch();
  await story({ cluster, k8s });
  const hook = await cluster.webhook({ types: ["updated"], include: ["oldObject"] });
  await replay(hook, "2000-01-01T00:00:00Z");
  expect(await hook.receives("updated web")).toMatchObject([{ data: { oldObject: { spec: { n: 0 } } } }]);
});

test("sends no old sync again, which would sweep a mirror", async ({ cluster, k8s }) => {
  k8s.create(pod("old"));
  await cluster.watch();
  const hook = await cluster.webhook({ existing: true });
  await hook.receives("added old", "synced");
  k8s.create(pod("web"));
  await hook.reaches({ delivered: 3 });
  await replay(hook, "2000-01-01T00:00:00Z");
  k8s.delete(pod("web"));
  await hook.reaches({ delivered: 5, pending: 0 });
  await hook.receives("added old", "synced", "added web", "added web", "deleted web");
});

test("refuses a moment that is missing, malformed or in the future", async ({ cluster }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  for (const [body, why] of [
    [{}, "RFC 3339"],
    [{ since: "1h" }, "RFC 3339"],
    [{ since: "2999-01-01T00:00:00Z" }, "in the future"],
  ]) {
    expect(await hook.request("POST", "/replay", body)).toMatchObject({
      status: 400,
      text: expect.stringContaining(why),
    });
  }
});

test("says when it will try again, and tries now when asked", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [3600] });
  const accept = hook.rejects("web", 500);
  k8s.create(pod("web"));
  const { nextAttemptAt } = await hook.reaches({ phase: "retrying", failures: 1 });
  expect((Date.parse(nextAttemptAt) - Date.now()) / 60_000).toBeGreaterThan(55);

  accept();
  expect(await hook.post("/retry")).toEqual({ pending: 1 });
  await hook.receives("added web");
  await hook.reaches({ pending: 0, nextAttemptAt: null });
  await hook.patch({ paused: true });
  expect((await hook.request("POST", "/retry")).status).toBe(409);
});

testAlone("goes on with a replay after a restart", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const [first] = await story({ cluster, k8s });
  const hook = await cluster.webhook({ paused: true });
  const { through } = await replay(hook, first.time);
  await worker.restart();
  await hook.reaches({ pending: 3, replayingThrough: through });
  await hook.patch({ paused: false });
  const sent = await hook.receives("added web", "updated web", "deleted web");
  expect(sent.map(({ data }) => data.replayed)).toEqual([true, true, true]);
});
