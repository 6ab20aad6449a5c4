import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { pod, summarize, widget } from "../../../support/objects.ts";
import { repeatingTwin, versionedByNewest } from "../../../support/odd-servers.ts";
import { CLUSTER_TOKEN, testAlone as test } from "../../../support/scenario.ts";

const reachThrough = async (cluster, { handle }) =>
  cluster.patch({ server: await cluster.serve(handle), token: CLUSTER_TOKEN });

test("does not take a list with the version of its newest object for a restore", async ({ worker, cluster, k8s }) => {
  await reachThrough(cluster, versionedByNewest(k8s, "pods"));
  k8s.create(pod("a"));
  const watch = await cluster.watch();
  k8s.delete(k8s.create(pod("b")));
  await cluster.records("added b", "deleted b");
  await worker.restart();
  await watch.reaches({ phase: "live" });
  await watch.caches(k8s.create(pod("later")));

  await cluster.records("added b", "deleted b", "added later");
});

test("gives a warning and no event for a name that each list repeats", async ({ worker, cluster, k8s }) => {
  k8s.install({ kind: "Widget", versioned: false });
  k8s.create(widget("twin", { spec: { copy: "first" } }));
  await reachThrough(cluster, repeatingTwin(k8s));
  const watch = await cluster.watch({ resource: "widgets" });
  await worker.stop();
  k8s.create(widget("later"));
  await worker.restart();

  const { lastError } = await watch.reaches({ phase: "live", objects: 2 });
  expect((await cluster.events()).map(summarize)).toEqual(["added later"]);
  expect(lastError).toMatchObject({ message: expect.stringContaining("twin") });
});

test("deletes the objects of a CRD that was removed while it was stopped", async ({ worker, cluster, k8s }) => {
  k8s.install({ kind: "Widget" });
  const object = k8s.create(widget("last"));
  const watch = await cluster.watch({ resource: "widgets" });
  const hook = await cluster.webhook();
  await worker.stop();
  k8s.uninstall("widgets");
  await worker.restart();

  const [{ data }] = await hook.receives("deleted last");
  expect(data).toMatchObject({ object, finalStateUnknown: true });
  await watch.reaches({ phase: "retrying", objects: 0, lastError: { reason: "ResourceNotFound" } });
});

/** The header of each answer that comes from the cache. */
async function staleMarks(cluster) {
  const paths = ["/watches/main/objects", "/watches/main/objects/default/web"];
  paths.push("/kube/api/v1/pods", "/kube/api/v1/namespaces/default/pods/web");
  const answers = await Promise.all(paths.map((path) => cluster.request("GET", path)));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  return answers.map(({ headers }) => headers.get("watchpost-stale"));
}

test("keeps the time of the last contact, which changed nothing, in an outage", async ({ worker, cluster, k8s }) => {
  const watch = await cluster.watch();
  const { lastContactAt: first } = await watch.status();
  await eventually(async () => {
    k8s.bookmark();
    expect(Date.parse((await watch.status()).lastContactAt)).toBeGreaterThan(Date.parse(first) + 100);
  });
  k8s.down();
  const { lastContactAt: shown } = await watch.reaches({ phase: "retrying" });
  await worker.stop();
  const stoppedAt = Date.now();
  await worker.restart();

  const kept = Date.parse((await watch.status()).lastContactAt);
  expect(kept).toBeGreaterThanOrEqual(Date.parse(shown));
  expect(kept).toBeLessThanOrEqual(stoppedAt);
});

test("marks its answers as stale until the watch is live again", async ({ worker, cluster, k8s }) => {
  k8s.create(pod("web"));
  const watch = await cluster.watch();
  expect(await staleMarks(cluster)).toEqual(Array(4).fill(null));
  k8s.fail({}, { type: "hang" }, { times: Infinity });
  await worker.restart();

  expect(await staleMarks(cluster)).toEqual(Array(4).fill("true"));
  expect((await worker.api("GET", "/v1/objects?watch=main")).body.stale).toMatchObject([{ cluster: cluster.name }]);
  k8s.clearFaults();
  k8s.down();
  await watch.reaches({ phase: "retrying" });
  expect(await staleMarks(cluster)).toEqual(Array(4).fill("true"));
  k8s.up();
  await watch.reaches({ phase: "live" });
  expect(await staleMarks(cluster)).toEqual(Array(4).fill(null));
});
