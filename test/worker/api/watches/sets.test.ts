import { expect } from "vitest";
import { follow } from "../../../support/event-stream.ts";
import { eventually, watchHandle } from "../../../support/handles.ts";
import { configMap, deployment, names, pod, secret, summarize, widget } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const ALWAYS = { times: Number.POSITIVE_INFINITY };
const WIDGETS = { resource: "*.example.com" };

let relistSeconds = 100_000;
/** Discovery runs every 30 s, and at each change of settings. The second is quicker. */
const rediscover = (set) => set.patch({ relistSeconds: ++relistSeconds });
const reasons = ({ skipped }) => Object.fromEntries(skipped.map(({ resource, reason }) => [resource, reason]));
const sources = (events) => events.map((event) => `${event.source.split("/").at(-1)} ${summarize(event)}`);

test("keeps a member for each kind, and says what it leaves out and why", async ({ cluster, k8s }) => {
  k8s.install({ kind: "Event", group: "events.k8s.io" });
  k8s.install({ kind: "Lease", group: "coordination.k8s.io" });
  k8s.install({ kind: "Secret", group: "example.com" });
  k8s.install({ kind: "Reading", group: "metrics.example", watchable: false });
  k8s.fail({ resource: "nodes" }, { type: "status", status: 403 }, ALWAYS);
  for (const object of [pod("web"), deployment("web"), { ...secret("key"), apiVersion: "v1" }]) k8s.create(object);
  const set = await cluster.watch({ resource: "*", drop: ["/spec"] }, "all");

  const status = await set.status();
  const kinds = ["configmaps", "deployments.apps", "namespaces", "pods", "secrets.example.com"];
  expect(status).toMatchObject({ members: kinds.map((kind) => `all.${kind}`), objects: 4, lastError: null });
  expect(reasons(status)).toEqual({
    ...{ secrets: "Excluded", events: "Excluded", "events.events.k8s.io": "Excluded" },
    ...{ "leases.coordination.k8s.io": "Excluded", nodes: "Forbidden", "readings.metrics.example": "NotWatchable" },
  });
  expect(await cluster.get("/watches/all.pods")).toMatchObject({ resource: "pods", drop: ["/spec"] });
  expect(await cluster.status()).toMatchObject({ phase: "live", watches: 6 });
  expect(k8s.requests.filter(({ path }) => path === "/api/v1/secrets")).toEqual([]);

  k8s.clearFaults();
  await set.patch({ exclude: ["Secret", "*.example.com"], include: ["ev"] });
  await eventually(async () => expect((await set.status()).members).toContain("all.nodes"));
  const changed = await set.reaches({ phase: "live", members: expect.arrayContaining(["all.events"]) });
  expect(reasons(changed)).toMatchObject({ "events.events.k8s.io": "Duplicate", "secrets.example.com": "Excluded" });
  expect(changed.unmatched).toBeUndefined();

  await set.patch({ exclude: ["Pod", "podz", "*.exmaple.com"] });
  await set.reaches({ unmatched: ["podz", "*.exmaple.com"] });
});

test.for([true, false])(
  "is held up by no broken API, with aggregated discovery %s",
  async (aggregatedDiscovery, { cluster, k8s }) => {
    k8s.configure({ aggregatedDiscovery });
    k8s.install({ kind: "Sample", group: "broken.example" });
    k8s.fail(({ path }) => path.startsWith("/apis/broken.example/"), { type: "status", status: 503 }, ALWAYS);
    const set = await cluster.watch({ resource: "*" }, "main");
    const hook = await cluster.webhook();
    k8s.create(pod("web"));
    await hook.receives("added web");
    const named = aggregatedDiscovery
      ? { "samples.broken.example": "ServerError" }
      : { "*.broken.example": "Unavailable" };
    expect(reasons(await set.status())).toMatchObject(named);
  },
);

test("adds the objects of a kind that is installed later, and keeps a removed kind's deletions", async ({
  cluster,
  k8s,
}) => {
  const set = await cluster.addWatch(WIDGETS, "main");
  await set.reaches({ phase: "retrying", synced: true });
  const [mirror, changes] = [await cluster.webhook({ existing: true }, "mirror"), await cluster.webhook()];
  const before = (await set.objects()).metadata.sequence;
  k8s.install({ kind: "Widget" });
  k8s.create(widget("early"));
  await rediscover(set);
  await mirror.receives("added early", "synced");
  expect(mirror.receiver.summary()).toEqual(["added default/early", "synced"]);
  k8s.create(widget("late"));
  await changes.receives("added early", "added late");
  const during = (await set.objects()).metadata.sequence;

  k8s.uninstall("widgets.example.com");
  await set.reaches({ phase: "retrying", members: [], objects: 0 });
  await changes.receives("added early", "added late", "deleted early", "deleted late");
  await cluster.patch({ historyBytes: 2 ** 28 });
  expect(sources(await cluster.events(`watch=main&after=${before}`))).toEqual(
    ["added early", "added late", "deleted early", "deleted late"].map((line) => `main.widgets.example.com ${line}`),
  );
  expect([await set.names({ at: before }), await set.names({ at: during })]).toEqual([[], ["early", "late"]]);
  expect((await cluster.request("GET", "/watches/main.widgets.example.com")).status).toBe(404);
});

test("deletes the objects of a kind that is excluded, and of the cluster's own once it has namespaces", async ({
  cluster,
  k8s,
}) => {
  for (const object of [pod("web"), configMap("map"), { kind: "Node", metadata: { name: "n1" } }]) k8s.create(object);
  const set = await cluster.watch({ resource: "*", exclude: ["ns"] }, "main");
  const hook = await cluster.webhook();
  await set.patch({ exclude: ["ns", "cm"], namespaces: ["default"] });
  const events = await hook.receives("deleted map", "deleted n1");
  expect(events.map(({ data }) => [data.cause, data.gone])).toEqual(Array(2).fill(["scope", undefined]));
  await eventually(async () => expect(reasons(await set.status())).toMatchObject({ nodes: "ClusterScoped" }));
  expect(await set.names()).toEqual(["web"]);
});

test("stands for its members in lists, the fleet, streams and /kube/", async ({ worker, cluster, k8s }) => {
  for (const name of names(3)) for (const make of [pod, configMap]) k8s.create(make(name));
  const name = `set-${cluster.name}`;
  const set = await cluster.watch({ resource: "*", namespaces: ["default"] }, name);
  const paged = async (path) => {
    const items = [];
    for (let next = ""; next !== undefined; ) {
      const { body } = await worker.api("GET", `${path}limit=2&continue=${next}`);
      items.push(
        ...body.items.map(({ object, ...item }) => `${(object ?? item).kind} ${(object ?? item).metadata.name}`),
      );
      next = body.metadata.continue;
    }
    return items;
  };
  const all = ["ConfigMap", "Pod"].flatMap((kind) => names(3).map((each) => `${kind} ${each}`));
  expect(await paged(`${set.path}/objects?`)).toEqual(all);
  expect(await paged(`/v1/objects?watch=${name}&`)).toEqual(all);
  expect(await paged(`/v1/objects?watch=${name}.pods&`)).toEqual(all.slice(3));
  expect((await cluster.get("/kube/api/v1/namespaces/default/pods")).items).toHaveLength(3);
  expect((await set.request("GET", "/objects/default/p-0000")).body.detail).toMatch(/is a set/);

  const stream = await follow(`${worker.url}${cluster.path}/events?watch=${name}`);
  k8s.create(deployment("shop"));
  await stream.shows("added shop");
  stream.leave();
});

test("keeps a member's backlog when a webhook goes from that member to its set, and back", async ({ cluster, k8s }) => {
  await cluster.watch({ resource: "*" }, "main");
  const hook = await cluster.webhook({ watches: ["main.pods"], paused: true });
  for (const object of [pod("first"), configMap("unwanted")]) k8s.create(object);
  await eventually(async () => expect(await cluster.events()).toHaveLength(2));
  await hook.patch({ watches: ["main"] });
  k8s.create(configMap("dropped"));
  await hook.reaches({ pending: 2, missingWatches: [] });
  await hook.patch({ watches: ["main.pods"], paused: false });
  await hook.receives("added first");
  await hook.reaches({ pending: 0, delivered: 1 });
});

test("changes its members only as a whole, and takes them with it", async ({ worker, cluster, k8s }) => {
  k8s.install({ kind: "Widget" });
  k8s.create(widget("w"));
  const set = await cluster.watch(WIDGETS, "main");
  const member = watchHandle(worker, `${cluster.path}/watches/main.widgets.example.com`);
  for (const method of ["PUT", "PATCH", "DELETE"]) {
    const { status, body } = await member.request(
      method,
      "",
      method === "DELETE" ? undefined : { resource: "widgets" },
    );
    expect([status, body.detail]).toEqual([409, expect.stringContaining('member of the set "main"')]);
  }
  const { sequence } = (await set.objects()).metadata;
  expect((await set.request("PUT", "?dryRun=true", await set.get())).body.changes).toEqual([]);
  await set.delete();
  expect((await cluster.get("/watches")).items).toEqual([]);
  await cluster.watch(WIDGETS, "main");
  expect((await cluster.request("GET", `/events?watch=main&after=${sequence}`)).status).toBe(410);
});

test("refuses settings that make no set, and names the field", async ({ cluster }) => {
  await cluster.addWatch({ resource: "*" }, "all");
  const mistakes = [
    ["new", { resource: "pods", exclude: ["secrets"] }, /^exclude: goes only with a set/],
    ["new", { resource: "pod*" }, /^resource: /],
    ["new", { resource: "pods", include: ["secrets"] }, /^include: goes only with a set/],
    ["new", { resource: "*", include: ["pods"] }, /^include\.0: must be secrets, events or leases/],
    ["new", { resource: "*", include: ["ev"], exclude: ["Event"] }, /^include: names a kind that is also excluded/],
    ["new", { resource: "*", exclude: ["a b"] }, /^exclude\.0: /],
    ["new", { resource: "*", namespaces: ["a"], namespaceSelector: "a=b" }, /^namespaceSelector: cannot be given with/],
    ["new", { resource: "*", namespaceSelector: "a in (" }, /^namespaceSelector: /],
    ["all.mine", { resource: "pods" }, /^watch: must be a DNS label/],
    ["all", { resource: "pods" }, /^resource: cannot be changed/],
  ] as const;
  for (const [name, settings, message] of mistakes) {
    const { status, body } = await cluster.request("PUT", `/watches/${name}`, settings);
    expect([status, body.detail]).toEqual([400, expect.stringMatching(message)]);
  }
});

test("records no more for leaving a kind out, and a Secret only when include names it", async ({ cluster }) => {
  const set = await cluster.watch({ resource: "*", exclude: ["cm"] }, "all");
  const kinds = async () => (await set.status()).members.map((name) => name.slice(4));
  expect(await kinds()).toEqual(["deployments.apps", "namespaces", "nodes", "pods"]);
  await set.patch({ include: ["Secret"] });
  await eventually(async () =>
    expect(await kinds()).toEqual(["deployments.apps", "namespaces", "nodes", "pods", "secrets"]),
  );
});
