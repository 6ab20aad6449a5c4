import { expect, test } from "vitest";
import { chatBody } from "../../../worker/delivery/format/chat.ts";
import { describe } from "../../../worker/delivery/format/describe.ts";

const base = { cluster: "prod", watch: "apps", type: "updated", subject: "shop/web", cause: "watch" };
const slackBody = (facts, text) => chatBody("slack", text ? ["", text, ""] : describe(facts));
const sent = (event, text) => JSON.parse(slackBody({ ...base, ...event }, text)).text;
const seen = (event, text) => sent(event, text).replaceAll("\u200b", "");

test.each([
  [{ type: "added", object: { kind: "Pod" } }, "Pod shop/web added in prod"],
  [{ type: "added", cause: "existing" }, "apps shop/web added in prod (existing)"],
  [{ type: "deleted", gone: true, object: { kind: "Pod" } }, "Pod shop/web deleted in prod"],
  [{ type: "deleted", object: { kind: "Pod" } }, "Pod shop/web deleted, or no longer matches the selector in prod"],
  [{ type: "deleted", cause: "scope", object: { kind: "Pod" } }, "Pod shop/web no longer watched in prod"],
  [{ type: "test" }, "Test message from Watchpost for prod"],
])("describes %j", (event, expected) => {
  expect(sent(event)).toBe(expected);
});

test("shows the most telling changes first, without versions or times", () => {
  const deployment = (n) => ({
    kind: "Deployment",
    status: { readyReplicas: n, observedGeneration: n, conditions: [{ lastUpdateTime: `${n}` }] },
    metadata: { resourceVersion: `${n}`, generation: n, labels: n === 1 ? {} : { tier: "web" } },
    spec: { replicas: n, containers: [{ image: `nginx:1.${n}` }] },
  });
  expect(seen({ oldObject: deployment(1), object: deployment(2) })).toBe(
    "Deployment shop/web updated in prod\nspec.replicas: 1 → 2, spec.containers[0].image: nginx:1.1 → nginx:1.2, " +
      "metadata.labels.tier: (none) → web, and 1 more",
  );
});

test.each([
  [{ happenedAfter: "2026-03-01T10:04:10.000Z" }, "between 10:04 and 10:06 UTC on 2026-03-01"],
  [{ happenedAfter: "2026-03-01T10:06:01.000Z" }, "between 10:06:01 and 10:06:30 UTC on 2026-03-01"],
  [{ happenedAfter: "2026-02-28T23:00:00.000Z" }, "between 2026-02-28 23:00 UTC and 2026-03-01 10:06 UTC"],
  [{ happenedAfter: "2026-03-01T10:04:10.000Z", happenedAt: "2026-03-01T11:05:00+01:00" }, "at 2026-03-01 10:05 UTC"],
])("says when a change happened that was found with %j", (times, expected) => {
  const late = { cause: "relist", time: "2026-03-01T10:06:30.000Z", ...times };
  expect(sent(late)).toBe(`apps shop/web updated in prod (relist), ${expected}`);
});

const [since, time] = ["2026-03-01T10:00:00.000Z", "2026-03-01T10:05:00.000Z"];
const alertOn = (object, more = {}) => {
  const owner = { kind: object.kind, namespace: "shop", name: "web" };
  return { alert: "down", owner, since, count: 1, subjects: ["shop/web"], object, events: [], ...more };
};

test.each([
  ["cleared", "Resolved down: Pod shop/web in prod, after 5m"],
  ["deleted", "Closed down: Pod shop/web in prod, after 5m, since the alert was deleted"],
  ["replaced", "Closed down: Pod shop/web in prod, after 5m, since it goes on as another instance"],
  ["unwatched", "Closed down: Pod shop/web in prod, after 5m, since its objects are no longer watched"],
  ["withdrawn", "Closed down: Pod shop/web in prod, after 5m, since this webhook is no longer told about it"],
])("words an alert that ended with the cause %s", (cause, expected) => {
  expect(sent({ type: "resolved", time, alert: alertOn({ kind: "Pod" }, { cause }) })).toBe(expected);
});

test("does not say that a watch is in contact again when its stall was withdrawn", () => {
  expect(sent({ type: "recovered", time, stall: { since, cause: "withdrawn" } })).toBe(
    "Closed the stall of watch apps in prod, since this webhook is no longer told about it",
  );
});

test.each([
  ["batch/v1", "Refused: no login with sesame\nEvent BackOff: tried sesame"],
  ["example.com/v1", "Ready is False\nEvent BackOff"],
])("quotes a condition and an event of %s only if Kubernetes words them", (apiVersion, expected) => {
  const conditions = [{ type: "Ready", status: "False", reason: "Refused", message: "no login with sesame" }];
  const events = [{ type: "Warning", reason: "BackOff", message: "tried sesame" }];
  const alert = alertOn({ apiVersion, kind: "Job", status: { conditions } }, { events });
  expect(seen({ type: "firing", alert }).split("UTC\n")[1]).toBe(expected);
});

test("quotes a probe's output only where values are shown, and masks it there", () => {
  const message = "Liveness probe failed: 401 for password=sesame";
  const facts = { ...base, object: { kind: "Event", reason: "Unhealthy", message } };
  expect(describe(facts).join("")).toMatch(/\nUnhealthy$/);
  expect(describe(facts, "masked").join("")).toMatch(
    /\nUnhealthy: Liveness probe failed: 401 for password=\[hidden\]$/,
  );
});

test("says that deletion has started", () => {
  const object = { kind: "Pod", metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" } };
  expect(seen({ oldObject: { kind: "Pod", metadata: {} }, object })).toMatch(/\ndeletion started$/);
});

test("names a container's waiting reason", () => {
  const containerStatuses = [{ name: "app", state: { waiting: { reason: "CrashLoopBackOff" } } }, { name: "proxy" }];
  expect(seen({ object: { kind: "Pod", status: { containerStatuses } } })).toMatch(/\napp: CrashLoopBackOff$/);
});

test.each([
  { involvedObject: { kind: "Pod", name: "web" }, message: "Back-off\nrestarting" },
  { regarding: { kind: "Pod", name: "web" }, note: "Back-off restarting" },
])("gives an Event's reason and message from %j", (fields) => {
  const object = { kind: "Event", type: "Warning", reason: "BackOff", ...fields };
  expect(seen({ object })).toMatch(/\nWarning BackOff on Pod web: Back-off restarting$/);
});

test.each(["Secret", undefined])("shows no value of an object whose kind is %s", (kind) => {
  const secret = (value) => ({ kind, metadata: { annotations: { copy: value } }, data: { password: value } });
  expect(seen({ oldObject: secret("b2xk"), object: secret("bmV3") }).split("\n")[1]).toBe(
    "data.password changed, metadata.annotations.copy changed",
  );
});

test.each([
  ["<!channel> <@U123> <#C1> <https://example.com|here>", /[<>]/],
  ["@here @everyone @all #general", /[@#]\w/],
  ["[click](//example.com) ![](x)", /\]\(/],
  ["https://example.com www.example.com mailto:a 10.0.0.1", /:\/\/|\.com|www\.e|mailto:a|0\.0\.1/],
  ["@\u0000here example.\u202ecom", /@here|\.com|\u202e/],
  ["*a* _b_ ~c~ `d` ||e|| :tada:", /[*_~`|]|:tada/],
  ["a\n# b\n- c\n1. d\n> e", /^(# |- |1\. |>)/m],
])("makes %j inert, wherever it comes from", (text, active) => {
  const oldObject = { kind: "ConfigMap", data: {} };
  expect(sent({}, text)).not.toMatch(active);
  expect(sent({ subject: text })).not.toMatch(active);
  expect(sent({ object: { kind: "Event", reason: text } })).not.toMatch(active);
  expect(sent({ oldObject, object: { ...oldObject, data: { [text]: text } } })).not.toMatch(active);
});

test("sends the user's text in place of the default, with Slack's parsing off", () => {
  expect(JSON.parse(slackBody(base, "LOG_LEVEL < 3 &\nweb restarted."))).toEqual({
    text: "LOG_LEVEL &lt; 3 &amp;\nweb restarted.",
    mrkdwn: false,
    parse: "none",
    unfurl_links: false,
    unfurl_media: false,
  });
});

test.each([
  ["&", /^(&amp;)+…$/],
  ["😀", /^😀+…$/u],
])("cuts a long run of %s between characters", (character, whole) => {
  const text = sent({}, character.repeat(1e6));
  expect(text.length).toBeLessThanOrEqual(2000);
  expect(text).toMatch(whole);
});
