import { expect } from "vitest";
import { eventually, now } from "../../../support/handles.ts";
import { configMap, names, pod, summarize } from "../../../support/objects.ts";
import { test, testAlone } from "../../../support/scenario.ts";
import { apiClient } from "../../../support/worker.ts";

const ALWAYS = { times: Number.POSITIVE_INFINITY };
const covering = (time: string) => (gap) => gap.from < time && (gap.to === null || time < gap.to);

testAlone("marks the time for which it was down in every answer about the past", async ({ worker, cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook();
  await now();
  await watch.caches(k8s.create(pod("web")));
  await worker.stop();
  const made = k8s.create(pod("new"));
  const during = await now();
  await worker.restart();
  await watch.caches(made);
  const after = await now();

  const gaps = [{ watch: "main", from: expect.any(String), to: expect.any(String) }];
  const page = await cluster.get(`/events?since=${during}&until=${during}`);
  expect([page.items, page.gaps, page.gaps.some(covering(during))]).toEqual([[], gaps, true]);
  expect((await watch.objects({ at: during })).gaps).toEqual(page.gaps);
  expect((await hook.request("POST", "/replay", { since: during })).body.gaps).toEqual(page.gaps);
  const lacking = await watch.request("GET", `/objects/default/new?at=${during}`);
  expect(lacking.body).toMatchObject({
    status: 404,
    gaps: page.gaps,
    detail: expect.stringContaining("may have existed"),
  });
  for (const path of [`/watches/main/objects/default/web?at=${during}`, `/at/${during}/kube/api/v1/pods`]) {
    expect(JSON.parse((await cluster.request("GET", path)).headers.get("watchpost-gaps")), path).toEqual(page.gaps);
  }
  const stream = await cluster.request("GET", `/events?since=${during}&until=${during}`, undefined, {
    accept: "text/event-stream",
  });
  expect(JSON.parse(stream.headers.get("watchpost-gaps"))).toEqual(page.gaps);
  expect([(await cluster.get(`/events?since=${after}`)).gaps, (await watch.objects({ at: after })).gaps]).toEqual([
    [],
    [],
  ]);
});

test("marks the time before a watch began, and an outage that lasts", async ({ cluster, k8s }) => {
  const since = "2020-01-01T00:00:00.000Z";
  const watch = await cluster.watch();
  const began = await now();
  expect((await cluster.get("/events")).gaps).toEqual([]);
  expect((await cluster.get(`/events?until=${since}`)).gaps).toMatchObject([{ from: since }]);
  k8s.down();
  await watch.reaches({ phase: "retrying" });
  const [before, outage, ...others] = (await cluster.get(`/events?since=${since}`)).gaps;
  expect([before.from, before.to < began, outage.from > began, outage.to, others]).toEqual([
    since,
    true,
    true,
    null,
    [],
  ]);
});

test.for(["watch", "relist"])(
  "says of a change that a %s found late when it happened",
  async (cause, { cluster, k8s }) => {
    const writtenAt = (...times: string[]) => ({
      managedFields: times.map((time, n) => ({ manager: `tool-${n}`, operation: "Update", time })),
    });
    for (const name of ["web", "untimed", "gone"])
      k8s.create(pod(name, { metadata: writtenAt("2020-01-01T00:00:00Z") }));
    const watch = await cluster.watch();
    k8s.down();
    await watch.reaches({ phase: "retrying" });
    const during = await now();
    const second = during.replace(/\.\d+/, "");
    k8s.update(pod("web", { metadata: writtenAt("2020-01-01T00:00:00Z", second), spec: { image: "bad" } }));
    k8s.update(pod("untimed", { metadata: writtenAt("2020-01-01T00:00:00Z"), spec: { image: "bad" } }));
    k8s.delete(pod("gone"));
    if (cause === "relist") k8s.compact();
    k8s.up();
    await watch.reaches({ phase: "live", objects: 2 });
    await watch.caches(k8s.create(pod("prompt")));

    const found = Object.fromEntries(
      (await cluster.events()).map(({ subject, time, data }) => [
        subject.slice(8),
        [data.happenedAfter && data.happenedAfter < during && during < time, data.happenedAt],
      ]),
    );
    expect(found).toEqual({
      web: [true, new Date(second).toISOString()],
      untimed: [true, undefined],
      gone: [true, undefined],
      prompt: [undefined, undefined],
    });
  },
);

test("shows what a narrowed set held then, and marks the namespace as unseen since", async ({ cluster, k8s }) => {
  for (const key of ["shop/a", "bank/b"]) k8s.create(pod(key));
  const set = await cluster.watch({ resource: "*", exclude: ["ns"] }, "all");
  const before = await now();
  await set.patch({ namespaces: ["shop"] });
  await set.reaches({ phase: "live", objects: 1 });
  expect(await set.names({ namespace: "bank", at: before })).toEqual(["b"]);
  const later = await set.objects({ namespace: "bank", at: await now() });
  expect([later.items, later.gaps]).toEqual([
    [],
    expect.arrayContaining([{ watch: "all.pods", from: expect.any(String), to: null }]),
  ]);
  expect((await cluster.get(`/events?namespace=shop&since=${before}`)).gaps).toEqual([]);
});

test("marks for a token the time before its namespace was watched", async ({ worker, cluster }) => {
  const watch = await cluster.watch({ namespaces: ["shop"] });
  const since = await now();
  await watch.patch({ namespaces: ["shop", "bank"] });
  await watch.reaches({ phase: "live" });
  const { token } = (await worker.api("PUT", `/v1/tokens/${cluster.name}`, { namespaces: ["bank"] })).body;
  const { body } = await apiClient(worker.url, token)("GET", `${cluster.path}/events?since=${since}`);
  expect(body.gaps).toEqual([{ watch: "main", from: since, to: expect.any(String) }]);
});

test("refuses a moment before a set began with the oldest that works", async ({ cluster, k8s }) => {
  k8s.create(pod("web"));
  k8s.fail({ resource: "pods", verb: "watch" }, { type: "delay", ms: 300 });
  const set = await cluster.watch({ resource: "*", exclude: ["ns"] }, "all");
  const { status, body } = await set.request("GET", "/objects?at=2020-01-01T00:00:00Z");
  expect([status, await set.names({ at: body.oldest })]).toEqual([410, ["web"]]);
});

test("tells those who ask that an object is watched again", async ({ cluster, k8s }) => {
  k8s.create(pod("bank/b"));
  const watch = await cluster.watch();
  const since = await now();
  await watch.patch({ namespaces: ["shop"] });
  await watch.patch({ namespaces: null });
  await watch.reaches({ phase: "live", objects: 1 });
  const causes = async (query = "") => (await cluster.events(`since=${since}${query}`)).map(({ data }) => data.cause);
  expect([await causes(), await causes("&existing=true")]).toEqual([["scope"], ["scope", "existing"]]);
});

test("gives the same events for any limit, after a watch was widened", async ({ cluster, k8s }) => {
  for (const name of names(3)) k8s.create(pod(`bank/${name}`));
  const watch = await cluster.watch({ namespaces: ["shop"] });
  const { sequence } = (await watch.objects()).metadata;
  for (const name of ["a", "b"]) await watch.caches(k8s.create(pod(`shop/${name}`)));
  await watch.patch({ namespaces: ["shop", "bank"] });
  await watch.reaches({ phase: "live", objects: 5 });
  await watch.caches(k8s.create(pod("shop/c")));
  const paged = async (limit: number, next = "") => {
    const found = [];
    for (let page = { next, more: true }; page.more; found.push(...page.items.map(summarize))) {
      page = await cluster.get(`/events?limit=${limit}&after=${page.next}`);
    }
    return found;
  };
  for (const limit of [1, 2, 500]) {
    expect(await paged(limit)).toEqual(["added shop/a", "added shop/b", "added shop/c"]);
    expect(await paged(limit, sequence)).toHaveLength(6);
  }
});

test.for([
  ["has no rights", { resource: "*" }, "Forbidden"],
  ["names a group that the cluster lacks", { resource: "*.aps" }, "ResourceNotFound"],
  ["has a selector that every kind refuses", { resource: "*", fieldSelector: "spec.nothing=x" }, "Invalid"],
])("does not call a set live that %s, and passes no check", async ([, settings, reason], { cluster, k8s }) => {
  const status = { Forbidden: 403, Invalid: 400 }[reason];
  if (status) k8s.fail({ verb: "list" }, { type: "status", status }, ALWAYS);
  const set = await cluster.addWatch(settings, "all");
  await set.reaches({ synced: true });
  const lastError = { reason, message: expect.stringContaining("records nothing") };
  await eventually(async () => expect(await cluster.status()).toMatchObject({ phase: "retrying", lastError }), 2000);
  expect((await cluster.get("/checks")).items.at(-1)).toMatchObject({ name: "watch all", ok: false, reason });
  expect((await cluster.get("/events?since=2020-01-01T00:00:00Z")).gaps).toMatchObject([{ watch: "all", to: null }]);
});

test("passes no check with a server that tells anyone its version, and nothing else", async ({ cluster, k8s }) => {
  k8s.fail(({ path }) => path !== "/version", { type: "status", status: 403 }, ALWAYS);
  expect((await cluster.get("/checks")).items).toMatchObject([{ name: "connection", ok: false, reason: "Forbidden" }]);
});

test("answers kubectl from the watch that keeps most, now and for the past", async ({ cluster, k8s }) => {
  k8s.create(configMap("map", { data: { a: "1" }, status: { phase: "Fine" } }));
  const drops = { a: ["/status"], b: ["/status/phase"], c: [], d: ["/data"] };
  for (const [name, drop] of Object.entries(drops)) await cluster.watch({ resource: "configmaps", drop }, name);
  for (const base of ["", `/at/${await now()}`]) {
    const { items } = await cluster.get(`${base}/kube/api/v1/configmaps`);
    expect(items).toMatchObject([{ data: { a: "1" }, status: { phase: "Fine" } }]);
  }
});

test.for([
  "spec.containers[*].image",
  "spec.containers[app].image",
  "spec.containers.image",
  "spec.containers[0].image",
])("refuses to select on %s where the watch drops it", async (field, { cluster }) => {
  await cluster.watch({ drop: ["/spec/containers/*/image"] });
  expect((await cluster.request("GET", `/kube/api/v1/pods?fieldSelector=${field}=x`)).status).toBe(403);
});
