import { expect } from "vitest";
import { eventually, item } from "../../../support/handles.ts";
import { configMap, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const routingKey = "0123456789abcdef0123456789abcdef";
const TEXT_OF = {
  slack: (body) => body.text,
  teams: (body) => body.attachments[0].content.body[0].text.replaceAll("\n\n", "\n"),
  discord: (body) => body.content,
};

async function bodies({ receiver }, count: number) {
  await eventually(() => expect(receiver.requests).toHaveLength(count));
  return receiver.requests.map(({ body }) => JSON.parse(body));
}

test.for(Object.keys(TEXT_OF))(
  "tells %s what fired, where, since when and why",
  async (format, { worker, cluster, k8s }) => {
    const crashing = {
      name: "app",
      state: { waiting: { reason: "CrashLoopBackOff" } },
      lastState: { terminated: { exitCode: 3, reason: "Error" } },
    };
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "db", uid: "1", controller: true }];
    const made = k8s.apply(
      pod("shop/db-0", {
        metadata: { ownerReferences, labels: { team: "@everyone" } },
        status: { containerStatuses: [crashing] },
      }),
    );
    await cluster.watch();
    const hook = await cluster.webhook({ format, watches: [], alerts: ["*"], ratePerSecond: 100 });
    const summary =
      "Ask {{ object.metadata.labels.team }}, or read https://wiki.example.com/run_book?of={{ owner.name + ' &' }}";
    await item(worker, `${cluster.path}/alerts/crash`).put({ watch: "main", when: "true", summary });
    await bodies(hook, 1);
    k8s.delete(made);
    const [firing, resolved] = (await bodies(hook, 2)).map(TEXT_OF[format]);
    expect(firing.split("\n")).toEqual([
      `Firing crash: StatefulSet shop/db in ${cluster.name}`,
      "Ask @\u200beveryone, or read https://wiki.example.com/run_book?of=db%20%26",
      expect.stringMatching(/^Since \d{4}-\d\d-\d\d \d\d:\d\d UTC: Pod shop\/db-0$/),
      "app: CrashLoopBackOff, last exit 3 Error",
      "No related change is recorded in the hour before",
      "Not recorded, so not ruled out: StatefulSet shop/db, Namespace shop",
      expect.stringMatching(/^Not seen: some of the time from /),
    ]);
    expect(resolved).toMatch(/^Resolved crash: StatefulSet shop\/db in c\d+, after \d+s$/);
  },
);

test("sends text as written, falls back where it fails, and says nothing of a sync", async ({ cluster, k8s }) => {
  k8s.apply(configMap("a", { data: { note: "<!channel>" } }));
  await cluster.watch({ resource: "configmaps" });
  const text = "<!here> *{{ type }}* {{ object.data.note }} <https://example.com/{{ event.subject }}|runbook>";
  const hook = await cluster.webhook({ format: "slack", text, existing: true });
  expect(await bodies(hook, 1)).toMatchObject([
    { text: "<!here> *added* &lt;!channel&gt; <https://example.com/default/a|runbook>", mrkdwn: true },
  ]);
  k8s.apply(configMap("b"));
  expect((await bodies(hook, 2))[1]).toMatchObject({
    text: `ConfigMap default/b added in ${cluster.name}`,
    mrkdwn: false,
  });
  const status = await hook.reaches({
    pending: 0,
    delivered: 2,
    filterErrors: 1,
    lastFilterErrorSetting: "text",
    ratePerSecond: 1,
  });
  expect(status.lastFilterError).toMatch(/^line 1, column 22: no such key: data/);
});

test("triggers and resolves one PagerDuty incident, and never shows the key", async ({ worker, cluster, k8s }) => {
  const made = k8s.apply(pod("a"));
  await cluster.watch();
  const hook = await cluster.webhook({ format: "pagerduty", routingKey, watches: [], alerts: ["down"] });
  await hook.patch({ timeoutSeconds: 20 });
  await item(worker, `${cluster.path}/alerts/down`).put({
    watch: "main",
    when: "true",
    severity: "critical",
    summary: "x".repeat(2000),
  });
  await bodies(hook, 1);
  const shown = [await hook.get(), await hook.post("/test?subject=default/a")];
  expect(JSON.stringify(shown)).not.toContain(routingKey);
  k8s.delete(made);
  const [trigger, resolve] = await bodies(hook, 2);
  expect(trigger).toMatchObject({
    routing_key: routingKey,
    event_action: "trigger",
    payload: { severity: "critical", source: cluster.name },
  });
  expect(trigger.payload.summary).toHaveLength(1024);
  expect(resolve).toEqual({ routing_key: routingKey, dedup_key: trigger.dedup_key, event_action: "resolve" });
  const moved = await hook.request("PATCH", "", { url: "https://elsewhere.example.com" });
  expect(moved.body.detail).toMatch(/^routingKey: must be given again/);
});

test("needs no URL for PagerDuty", async ({ cluster }) => {
  const settings = { format: "pagerduty", routingKey, alerts: ["*"], paused: true };
  expect((await cluster.request("PUT", "/webhooks/pager", settings)).body.status.origin).toBe(
    "https://events.pagerduty.com",
  );
});

test("signs a body of the user's own, and keeps an event that it cannot write", async ({ cluster, k8s }) => {
  await cluster.watch({ resource: "configmaps" });
  const body = {
    title: 'say "{{ object.data.say }}"',
    size: "{{ size(object.data) }}",
    all: ["{{ object.data }}", 1, null],
  };
  const hook = await cluster.webhook({ body, existing: true });
  k8s.apply(configMap("bare"));
  k8s.apply(configMap("a", { data: { say: '", "x": {{ 1 }}' } }));
  expect(await bodies(hook, 1)).toEqual([
    { title: 'say "", "x": {{ 1 }}"', size: 1, all: [{ say: '", "x": {{ 1 }}' }, 1, null] },
  ]);
  expect(hook.receiver.requests[0].headers["content-type"]).toBe("application/json");
  await hook.reaches({ pending: 0, deadLetters: 1, attempts: 1 });
  const [letter] = (await hook.get("/dead-letters")).items;
  expect(letter).toMatchObject({
    subject: "default/bare",
    lastError: { reason: "Template", message: expect.stringMatching(/^body.title: line 1, column 6/) },
  });
  await hook.put({ watches: ["main"], body: "{{ event.subject }}" });
  await hook.post("/dead-letters/retry");
  expect((await bodies(hook, 2))[1]).toBe("default/bare");
});

test("gets past a thousand events that its body cannot write", async ({ cluster, k8s }) => {
  for (let n = 0; n < 1000; n++) k8s.apply(pod(`p-${n}`));
  await cluster.watch();
  const hook = await cluster.webhook({ body: "{{ object.nope }}", existing: true });
  await hook.reaches({ deadLetters: 1000, attempts: 0 });
});

test("previews the body for a cached object, and sends nothing", async ({ cluster, k8s }) => {
  k8s.apply(configMap("a", { data: { n: "1" } }));
  k8s.apply(configMap("b"));
  await cluster.watch({ resource: "configmaps" });
  const hook = await cluster.webhook({ body: { n: "{{ int(object.data.n) }}" } });
  expect(await hook.post("/test?subject=default/a")).toMatchObject({ ok: true, body: '{"n":1}' });
  expect(await hook.post("/test?subject=default/b")).toMatchObject({ ok: false, error: { reason: "Template" } });
  expect((await hook.request("POST", "/test?subject=default/c")).status).toBe(404);
  expect((await hook.post("/test")).error.message).toMatch(/Give subject/);
  expect(hook.receiver.requests).toEqual([]);
});

test("holds back what is over ratePerSecond, and no other webhook", async ({ cluster, k8s }) => {
  await cluster.watch();
  const [slow, quick] = [await cluster.webhook({ ratePerSecond: 0.001 }), await cluster.webhook({}, "quick")];
  for (const name of ["a", "b", "c"]) k8s.apply(pod(name));
  await quick.receives("added a", "added b", "added c");
  await slow.reaches({ delivered: 1, pending: 2, attempts: 1 });
  await slow.patch({ ratePerSecond: 50 });
  await slow.receives("added a", "added b", "added c");
});

test.for([
  [{ format: "teams", text: "ok {{ objet }}" }, /^text: line 1, column 7: unknown variable objet/],
  [{ format: "slack", text: "{{ object" }, /^text: line 1, column 1: this \{\{ is never closed/],
  [{ body: { a: ["{{ ) }}"] } }, /^body\.a\.0: line 1, column 4/],
  [{ text: "hello" }, /^text: needs the format slack or/],
  [{ format: "slack", body: {} }, /^body: needs the format/],
  [{ format: "slack", text: "a", message: "'b'" }, /^message: cannot be given with text/],
  [{ showValues: true }, /^showValues: needs the format of a chat/],
  [{ format: "pagerduty" }, /^routingKey: is required/],
  [{ format: "discord", batch: 2 }, /^batch: must be 1/],
  [{ watches: [] }, /^watches: must name a watch, unless/],
])("refuses %j", async ([settings, detail], { cluster }) => {
  const answer = await cluster.request("PUT", "/webhooks/bad", {
    url: "https://example.com",
    watches: ["main"],
    ...settings,
  });
  expect(answer).toMatchObject({ status: 400, body: { detail: expect.stringMatching(detail) } });
});
