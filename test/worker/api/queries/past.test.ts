import { expect } from "vitest";
import { follow } from "../../../support/event-stream.ts";
import { ageOut, eventually, now } from "../../../support/handles.ts";
import { names, pod, secret, summarize } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const version = (key, n) => pod(key, { metadata: { labels: { n: `${n}` } } });
const shown = ({ items }) => items.map(({ metadata }) => `${metadata.name}@${metadata.labels.n}`);

test("shows the objects of a time or a sequence, deleted and recreated ones too", async ({ cluster, k8s }) => {
  const [old] = ["web", "gone", "same"].map((name) => k8s.create(version(name, 0)));
  const watch = await cluster.watch();
  const listed = await now();
  k8s.delete(pod("gone"));
  k8s.delete(pod("web"));
  k8s.create(version("web", 1));
  k8s.create(version("new", 1));
  const events = await cluster.records("deleted gone", "deleted web", "added web", "added new");

  expect(shown(await watch.objects({ at: listed }))).toEqual(["gone@0", "same@0", "web@0"]);
  expect(shown(await watch.objects({ at: events[1].sequence }))).toEqual(["same@0"]);
  expect(shown(await watch.objects({ at: await now() }))).toEqual(["new@1", "same@0", "web@1"]);
  expect(shown(await watch.objects({ at: listed, labelSelector: "n=1" }))).toEqual([]);
  expect(await watch.get(`/objects/default/web?at=${listed}`)).toMatchObject({ metadata: old.metadata });
  expect(await watch.request("GET", `/objects/default/new?at=${listed}`)).toMatchObject({
    status: 404,
    body: { detail: expect.stringContaining("had no object") },
  });
});

test("shows one moment on all pages, whatever changes between them", async ({ cluster, k8s }) => {
  for (const name of names(5)) k8s.create(version(name, 0));
  const watch = await cluster.watch();
  const at = await now();
  const first = await watch.objects({ at, limit: "2" });
  k8s.delete(pod("p-0002"));
  await watch.caches(k8s.update(version("p-0003", 1)));

  const rest = await watch.objects({ continue: first.metadata.continue });
  expect([...shown(first), ...shown(rest)]).toEqual(names(5).map((name) => `${name}@0`));
  expect([first.metadata.time, rest.metadata.time]).toEqual([at, at]);
});

test("takes each form of a time, and names the forms when it gets another", async ({ cluster, k8s }) => {
  k8s.create(version("web", 0));
  const watch = await cluster.watch();
  const at = await now();
  const ahead = new Date(Date.parse(at) + 3_600_000).toISOString().replace("Z", "+01:00");
  for (const form of [at.toLowerCase(), at.replace("T", "%20"), ahead, encodeURIComponent(ahead)]) {
    expect((await watch.get(`/objects?at=${form}`)).metadata.time).toBe(at);
  }
  const paths = ["/watches/main/objects?at=%", "/events?since=%", "/events?until=%", "/at/%/kube/api/v1/pods"];
  for (const bad of ["10:05", "yesterday", "2026-01-31", "2026-02-30T10:00:00Z", "2026-01-31T10:05:00", "-1"]) {
    for (const path of paths) {
      const { status, text } = await cluster.request("GET", path.replace("%", bad));
      expect([status, text]).toEqual([400, expect.stringMatching(/RFC 3339 time.*or a sequence/)]);
    }
  }
  expect((await watch.request("GET", "/objects?at=2999-01-01T00:00:00Z")).body.detail).toContain("in the future");
});

test("refuses a moment before the first list or the horizon, and names one that works", async ({ cluster, k8s }) => {
  const early = await now();
  k8s.create(version("web", 0));
  const watch = await cluster.watch();
  const oldestAfter = async (at) => {
    const { status, body } = await watch.request("GET", `/objects?at=${at}`);
    expect(status).toBe(410);
    return shown(await watch.objects({ at: body.oldest }));
  };
  expect(await oldestAfter(early)).toEqual(["web@0"]);

  const listed = await now();
  await watch.caches(k8s.update(version("web", 1)));
  await ageOut(cluster, async () => expect(await cluster.events()).toEqual([]));
  expect(await oldestAfter(listed)).toEqual(["web@1"]);
  expect((await cluster.request("GET", `/events?since=${listed}`)).status).toBe(410);
});

test("shows what the watch held then, and refuses a namespace that it took in later", async ({ cluster, k8s }) => {
  for (const key of ["a/one", "b/two"]) k8s.create(version(key, 0));
  const watch = await cluster.watch({ namespaces: ["a"] });
  const at = await now();
  await watch.patch({ namespaces: ["b"] });
  await eventually(async () => expect(await watch.names()).toEqual(["two"]));
  await watch.reaches({ phase: "live" });

  expect(shown(await watch.objects({ at }))).toEqual(["one@0"]);
  expect((await watch.request("GET", `/objects?at=${at}&namespace=b`)).status).toBe(410);
  const kube = (path) => cluster.request("GET", `/at/${at}/kube/api/v1${path}`);
  expect(shown((await kube("/namespaces/a/pods")).body)).toEqual(["one@0"]);
  expect((await kube("/namespaces/b/pods")).status).toBe(410);
  expect((await kube("/pods")).status).toBe(403);
  expect((await kube("/namespaces/a/pods?watch=1")).status).toBe(405);
});

test("says since when it had been out of contact at that moment", async ({ cluster, k8s }) => {
  k8s.create(version("web", 0));
  const watch = await cluster.watch();
  const before = await now();
  k8s.down();
  const { lastContactAt } = await watch.reaches({ phase: "retrying" });
  const during = await now();
  const changed = k8s.update(version("web", 1));
  k8s.compact();
  k8s.up();
  await watch.caches(changed);
  await watch.reaches({ phase: "live" });

  const ask = async (at) => {
    const { body, headers } = await watch.request("GET", `/objects?at=${at}`);
    return [...shown(body), headers.get("watchpost-last-contact")];
  };
  expect([await ask(before), await ask(during), await ask(await now())]).toEqual([
    ["web@0", null],
    ["web@0", lastContactAt],
    ["web@1", null],
  ]);
});

test("redacts the past once redaction is turned on", async ({ cluster, k8s }) => {
  const login = (password) => secret("login", { data: { password: btoa(password) } });
  k8s.create(login("first-password"));
  const watch = await cluster.watch({ resource: "secrets", redactSecrets: false });
  const at = await now();
  k8s.delete(secret("login"));
  await cluster.records("deleted login");
  const passwords = async () =>
    [
      (await watch.objects({ at })).items[0],
      await watch.get(`/objects/default/login?at=${at}`),
      await cluster.get(`/at/${at}/kube/api/v1/namespaces/default/secrets/login`),
    ].map(({ data }) => data.password);

  expect(await passwords()).toEqual(Array(3).fill(btoa("first-password")));
  await watch.patch({ redactSecrets: true });
  expect(await passwords()).toEqual(Array(3).fill(expect.stringMatching(/^redacted:/)));
});

test("does not take a webhook's marker for a cluster-scoped object of its name", async ({ cluster, k8s }) => {
  const node = (n) => ({ kind: "Node", metadata: { name: "hook", labels: { n: `${n}` } } });
  k8s.create(node(0));
  const watch = await cluster.watch({ resource: "nodes" });
  const at = await now();
  await (await cluster.webhook({ existing: true })).receives("added hook", "synced");
  await watch.caches(k8s.update(node(1)));
  // The smallest budget that keeps this history, so that the tail is sealed.
  await cluster.patch({ historyBytes: 4096 });

  expect(shown(await watch.objects({ at }))).toEqual(["hook@0"]);
  expect((await cluster.events("subject=hook")).map(summarize)).toEqual(["updated hook"]);
});

test("selects events by time, namespace and object, in either order", async ({ worker, cluster, k8s }) => {
  const watch = await cluster.watch();
  await watch.caches(k8s.create(version("a/web", 0)));
  const since = await now();
  k8s.create(version("b/web", 0));
  k8s.create(version("a/db", 0));
  await watch.caches(k8s.update(version("a/web", 1)));
  const until = await now();
  k8s.delete(pod("a/web"));
  const all = ["added a/web", "added b/web", "added a/db", "updated a/web", "deleted a/web"];
  const events = await cluster.records(...all);

  for (const [query, indexes] of [
    [`since=${since}&until=${until}`, [1, 2, 3]],
    [`since=${events[1].sequence}&until=${events[2].sequence}`, [1, 2]],

    ["namespace=a", [0, 2, 3, 4]],
    [`subject=a/web&since=${since}`, [3, 4]],
    [`namespace=a&subject=web&until=${until}`, [0, 3]],
  ]) {
    for (const order of ["asc", "desc"]) {
      const found = [];
      for (let page = { next: "", more: true }; page.more; found.push(...page.items.map(summarize))) {
        page = await cluster.get(`/events?${query}&order=${order}&limit=1&after=${page.next}`);
      }
      expect(order === "asc" ? found : found.toReversed(), `${query} ${order}`).toEqual(indexes.map((n) => all[n]));
    }
  }

  const backwards = await cluster.request("GET", `/events?since=${until}&until=${since}`);
  expect([backwards.status, backwards.body.detail]).toEqual([400, "until: is before since. Swap them"]);

  const streams = [`since=${since}&until=${until}&namespace=a`, `since=${since}&subject=b/web`];
  const [bounded, live] = await Promise.all(streams.map((q) => follow(`${worker.url}${cluster.path}/events?${q}`)));
  await bounded.ended;
  await bounded.shows("added a/db", "updated a/web");
  for (const key of ["a/db", "b/web"]) k8s.delete(pod(key));
  await live.shows("added b/web", "deleted b/web");
  live.leave();
});

test("names the manager of a change only where that can be told", async ({ cluster, k8s }) => {
  await cluster.watch();
  const write = (n, entries) => {
    const managedFields = Object.entries(entries).map(([manager, second]) => ({
      ...{ manager, operation: "Update", time: second === null ? undefined : `2026-01-31T10:00:0${second}Z` },
    }));
    k8s.apply(pod("web", { metadata: { managedFields }, spec: { n } }));
  };
  write(0, { helm: 0 });
  write(1, { helm: 0, "kubectl-edit": 1 });
  write(2, { helm: 0, "kubectl-edit": 1 });
  write(3, { helm: 1, "kubectl-edit": 1 });
  write(4, { helm: 2, "kubectl-edit": 2 });
  write(5, { scaler: null, helm: 2 });
  write(6, { scaler: null, helm: 3 });
  k8s.delete(pod("web"));

  const events = await cluster.records("added web", ...Array(6).fill("updated web"), "deleted web");
  const none = undefined;
  expect(events.map(({ data }) => data.manager)).toEqual([
    "helm",
    "kubectl-edit",
    none,
    "helm",
    none,
    "scaler",
    "helm",
    none,
  ]);
  expect(JSON.stringify(events)).not.toContain("managedFields");
});
