import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { pod } from "../../../support/objects.ts";
import { test, testAlone } from "../../../support/scenario.ts";

const namespace = (name: string, team = "shop") => ({ kind: "Namespace", metadata: { name, labels: { team } } });
const BY_LABEL = { namespaceSelector: "team=shop" };
const forbid = (k8s, match) => k8s.fail(match, { type: "status", status: 403 }, { times: Number.POSITIVE_INFINITY });

test("takes in a namespace that gets the label, and lets go of one that loses it", async ({ cluster, k8s }) => {
  for (const object of [namespace("a"), namespace("b", "bank"), pod("a/one"), pod("b/two")]) k8s.create(object);
  const watch = await cluster.watch(BY_LABEL);
  const [mirror, changes] = [await cluster.webhook({ existing: true }, "mirror"), await cluster.webhook()];
  await mirror.receives("added a/one", "synced");
  k8s.delete(k8s.create(pod("b/fleeting")));
  const before = (await watch.objects()).metadata.sequence;

  k8s.update(namespace("b"));
  await eventually(async () => expect(await watch.names()).toEqual(["one", "two"]));
  k8s.update(namespace("a", "bank"));
  k8s.create(pod("b/three"));
  const [left] = await changes.receives("deleted a/one", "added b/three");
  expect([left.data.cause, left.data.gone]).toEqual(["scope", undefined]);
  const [, , gained] = await mirror.receives("added a/one", "synced", "added b/two", "deleted a/one", "added b/three");
  expect(gained.data.cause).toBe("existing");
  await watch.reaches({ namespaces: 1, objects: 2 });
  expect(cluster.lists().map((list) => list.namespace ?? "")).toEqual(["", "b"]);

  const statusOf = async (path) => (await cluster.request("GET", path)).status;
  const pods = (name) => `/kube/api/v1/${name}pods`;
  const paths = [pods("namespaces/b/"), pods("namespaces/a/"), pods(""), `/at/${before}${pods("namespaces/b/")}`];
  expect(await Promise.all(paths.map(statusOf))).toEqual([200, 403, 403, 410]);
  expect(await watch.names({ at: before })).toEqual(["one"]);
  expect(await statusOf(`/watches/main/objects?namespace=b&at=${before}`)).toBe(410);
});

testAlone(
  "finds the namespaces that came, went or were relabelled while it was down",
  async ({ worker, cluster, k8s }) => {
    for (const name of ["kept", "relabelled", "removed"])
      for (const make of [namespace(name), pod(`${name}/p`)]) k8s.create(make);
    const watch = await cluster.watch(BY_LABEL);
    const hook = await cluster.webhook();
    await worker.stop();
    for (const object of [namespace("new"), pod("new/p"), namespace("relabelled", "bank")]) k8s.apply(object);
    k8s.delete("namespaces", "removed");
    k8s.delete(k8s.create(pod("kept/fleeting")));
    await worker.restart();
    await hook.receives(
      "added new/p",
      "deleted relabelled/p",
      "deleted removed/p",
      "added kept/fleeting",
      "deleted kept/fleeting",
    );
    expect((await watch.objects()).items.map(({ metadata }) => metadata.namespace)).toEqual(["kept", "new"]);
  },
);

test("says so when it may not list namespaces, or the kind has none", async ({ cluster, k8s }) => {
  const nodes = await cluster.addWatch({ resource: "nodes", ...BY_LABEL }, "nodes");
  await nodes.reaches({ lastError: { reason: "Invalid", message: expect.stringContaining("cluster-scoped") } });
  forbid(k8s, ({ resource, name }) => resource === "namespaces" && !name);
  const watch = await cluster.addWatch({ namespaceSelector: "other" });
  const lastError = { reason: "Forbidden", message: expect.stringContaining("list namespaces") };
  await watch.reaches({ phase: "retrying", synced: false, lastError });
  expect((await watch.request("GET", "/objects")).status).toBe(503);
});

test("serves the other namespaces while one is forbidden, and says synced only once all are there", async ({
  cluster,
  k8s,
}) => {
  for (const key of ["open/one", "shut/two"]) k8s.create(pod(key));
  const allow = forbid(k8s, { namespace: "shut" });
  const mirror = await cluster.webhook({ existing: true }, "mirror");
  const changes = await cluster.webhook();
  const watch = await cluster.addWatch({ namespaces: ["open", "shut"] });
  await mirror.receives("added open/one");
  k8s.create(pod("open/three"));
  await changes.receives("added open/three");

  const named = await watch.request("GET", "/objects?namespace=open");
  expect([named.body.items.length, named.headers.get("watchpost-stale")]).toEqual([2, null]);
  expect((await cluster.get("/kube/api/v1/namespaces/open/pods")).items).toHaveLength(2);
  for (const tail of ["", "?namespace=shut", "/shut/two"]) {
    const { status, body } = await watch.request("GET", `/objects${tail}`);
    expect([status, body.detail]).toEqual([503, expect.stringContaining('pods in "shut": forbidden')]);
  }
  await watch.reaches({ phase: "retrying", synced: false, objects: 2, lastError: { reason: "Forbidden" } });
  await mirror.reaches({ pending: 0, delivered: 2 });
  expect((await cluster.get("/empty-namespaces")).items).toEqual([]);

  allow();
  await mirror.receives("added open/one", "added open/three", "added shut/two", "synced");
  expect(mirror.receiver.summary().at(-1)).toBe("synced");
  await watch.reaches({ phase: "live", synced: true, objects: 3 });
  await changes.reaches({ pending: 0, delivered: 1 });
  const at = named.body.metadata.sequence;
  expect(await watch.names({ at, namespace: "open" })).toEqual(["one", "three"]);
  expect((await watch.request("GET", `/objects?at=${at}`)).status).toBe(410);
});

test("is complete once the forbidden namespace is taken out", async ({ cluster, k8s }) => {
  k8s.create(pod("open/one"));
  forbid(k8s, { namespace: "shut" });
  const mirror = await cluster.webhook({ existing: true });
  const watch = await cluster.addWatch({ namespaces: ["open", "shut"] });
  await mirror.receives("added open/one");
  await watch.patch({ namespaces: ["open"] });
  await mirror.receives("added open/one", "synced");
  expect(await watch.names()).toEqual(["one"]);
});
