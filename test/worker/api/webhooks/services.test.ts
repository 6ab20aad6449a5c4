import { expect } from "vitest";
import { pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const pagerDuty = { format: "pagerduty", routingKey: "0123456789abcdef".repeat(2) };
const actionsOf = ({ receiver }) => receiver.requests.map(({ body }) => JSON.parse(body).event_action);

test.for([
  ["/api/webhooks/1/a", "43000", "application/json"],
  ["/api/v6/webhooks/1/a", "43000", "application/json"],
  ["/api/v10/webhooks/1/a", "43", "application/json"],
  ["/api/webhooks/1/a", "43", "text/html"],
])("waits 43 s when Discord's %s asks for %s in %s", async ([path, wait, type], { cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ format: "discord" });
  await hook.patch({ url: new URL(path, hook.receiver.url).href });
  hook.receiver.answerNext({ status: 429, headers: { "retry-after": wait, "content-type": type } });
  k8s.apply(pod("web"));
  const { nextAttemptAt, lastError } = await hook.reaches({ failures: 1 });
  expect(Date.parse(nextAttemptAt) - Date.parse(lastError.at)).toBe(43_000);
});

test("has Discord confirm each message, in the thread that the URL names", async ({ cluster }) => {
  const hook = await cluster.webhook({ format: "discord" });
  await hook.patch({ url: `${hook.receiver.url}?thread_id=7` });
  await hook.post("/test");
  expect(hook.receiver.requests.map(({ path }) => path)).toEqual(["/hook?thread_id=7&wait=true"]);
});

test("takes a 404 as final from Discord alone", async ({ cluster }) => {
  const hooks = await Promise.all(["discord", "slack"].map((format) => cluster.webhook({ format }, format)));
  for (const hook of hooks) hook.receiver.answerNext(404);
  const results = await Promise.all(hooks.map((hook) => hook.post("/test")));
  expect(results.map(({ error }) => error.reason)).toEqual(["Gone", "Rejected"]);
});

test("stops sending to a webhook that was deleted in Discord, and keeps its events", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ format: "discord" });
  hook.receiver.answerNext(404);
  k8s.apply(pod("web"));
  expect(await hook.reaches({ failures: 1 })).toMatchObject({ phase: "disabled", pending: 1 });
});

test("sends Teams fewer than 25 messages in 300 s", async ({ cluster }) => {
  const hook = await cluster.webhook({ format: "teams" });
  expect((await hook.status()).ratePerSecond * 300).toBeLessThan(25);
});

test("resolves the incident that a test event opens", async ({ cluster }) => {
  const hook = await cluster.webhook(pagerDuty);
  expect(await hook.post("/test")).toMatchObject({ ok: true });
  expect(actionsOf(hook)).toEqual(["trigger", "resolve"]);
  const [trigger, resolve] = hook.receiver.requests;
  expect(JSON.parse(resolve.body).dedup_key).toBe(JSON.parse(trigger.body).dedup_key);
  expect(resolve.headers["webhook-id"]).not.toBe(trigger.headers["webhook-id"]);
});

test.for([
  [[202, 500], true, ["trigger", "resolve", "resolve"]],
  [["reset"], false, ["trigger", "resolve"]],
  [[400], false, ["trigger"]],
])("resolves a test incident that may be open after the answers %j", async ([answers, ok, actions], { cluster }) => {
  const hook = await cluster.webhook(pagerDuty);
  hook.receiver.answerNext(...answers);
  expect(await hook.post("/test")).toMatchObject({ ok });
  expect(actionsOf(hook)).toEqual(actions);
});

test("fails a test whose incident could not be resolved", async ({ cluster }) => {
  const hook = await cluster.webhook(pagerDuty);
  hook.receiver.answerNext(202, 500, 500, 500);
  expect(await hook.post("/test")).toMatchObject({
    ok: false,
    status: 500,
    error: { message: expect.stringMatching(/^the test's incident is still open/) },
  });
});
