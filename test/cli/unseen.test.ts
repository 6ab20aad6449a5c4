import { expect } from "vitest";
import { ageOut, eventually } from "../support/handles.ts";
import { deployment, pod } from "../support/objects.ts";
import { addCluster, test, testAlone } from "../support/scenario.ts";
import { commandFor } from "./run.ts";

const commandOf =
  (worker, { name }) =>
  (...args: string[]) =>
    commandFor(worker)([...args, "-c", name]);
const now = () => new Date().toISOString();
const wholeSecond = (time: string) => time.replace(/\.\d+/, "");
const nextSecond = (time = now()) => eventually(() => expect(wholeSecond(now()) > wholeSecond(time)).toBe(true));
/** The subject and verb of each heading. */
const headings = (stdout: string) =>
  stdout.split("\n").flatMap((line) => (/^\S/.test(line) ? line.split("  ").slice(2, 4).join(" ") : []));

const web = (image: string, time: string) =>
  deployment("shop/web", {
    metadata: { managedFields: [{ manager: "kubectl-set", time: wholeSecond(time) }] },
    spec: { template: { spec: { containers: [{ name: "web", image }] } } },
  });

/** The deployments' watch is cut off while an image is set, and the pods' watch sees a pod come after that. */
async function changeUnseen(cluster, k8s) {
  k8s.apply(web("web:1", "2020-01-01T00:00:00Z"));
  k8s.create(deployment("shop/old"));
  const watch = await cluster.watch({ resource: "deployments" });
  await cluster.watch({}, "pods");
  const reconnect = k8s.fail({ resource: "deployments" }, { type: "status", status: 503 }, { times: Infinity });
  k8s.dropWatches({ resource: "deployments" });
  await watch.reaches({ phase: "retrying" });
  await nextSecond();
  const changedAt = now();
  k8s.apply(web("web:2", changedAt));
  k8s.delete("deployments.apps", "shop/old");
  await nextSecond();
  k8s.create(pod("shop/web-1"));
  await cluster.records("added shop/web-1");
  const cutAt = now();
  reconnect();
  await cluster.records("added shop/web-1", "updated shop/web", "deleted shop/old");
  await watch.reaches({ phase: "live" });
  return { changedAt, cutAt };
}

test("shows a change that was found late where it happened, and names the gap", async ({ worker, cluster, k8s }) => {
  const { changedAt, cutAt } = await changeUnseen(cluster, k8s);
  const watchpost = commandOf(worker, cluster);
  const gap = /warning: the watch main did not see the cluster from \S+ \S+ to /;
  for (const range of [[], ["--since", changedAt, "--until", cutAt]]) {
    const { stdout, stderr } = await watchpost("history", ...range);
    expect(headings(stdout)).toEqual(["shop/old deleted", "shop/web updated", "shop/web-1 added"]);
    expect(stdout).toMatch(/^between \S+ \S+ and \S+ \S+ {2}main {2}shop\/old/);
    expect(stdout).toContain(`${new Date(changedAt).toLocaleString("sv-SE")}  main  shop/web  updated`);
    expect(stderr).toMatch(gap);
  }
  expect(headings((await watchpost("history", "--until", cutAt, "--last", "1")).stdout)).toEqual(["shop/web-1 added"]);

  const json = await watchpost("history", "-o", "json");
  const subjects = json.stdout.split("\n").flatMap((line) => (line ? JSON.parse(line).subject : []));
  expect(subjects).toEqual(["shop/web-1", "shop/web", "shop/old"]);
  expect(json.stderr).toMatch(gap);

  const tail = commandFor(worker).start(["tail", "-c", cluster.name, "--since", changedAt]);
  await eventually(() => expect(tail.output.stdout).toMatch(/^between \S+ and \S+ +main +deleted/m)).finally(tail.stop);
  expect(tail.output.stderr).toMatch(gap);
  await cluster.webhook();
  expect((await watchpost("replay", "hook", "--since", changedAt)).stderr).toMatch(gap);
});

test("does not say that nothing was there at a moment that it did not see", async ({ worker, cluster, k8s }) => {
  const { cutAt } = await changeUnseen(cluster, k8s);
  const get = (...args: string[]) => commandOf(worker, cluster)("get", "main", "--at", cutAt, ...args);
  const { stderr } = await get("-l", "app=new");
  expect(stderr).toContain("did not see the cluster");
  expect(stderr).not.toContain("No objects found");
  expect(await get("shop/new")).toMatchObject({ code: 1, stderr: expect.stringContaining("may have had it") });
});

test("names a gap that began after the last change", async ({ worker, cluster, k8s }) => {
  const watch = await cluster.watch();
  k8s.create(pod("web"));
  await cluster.records("added web");
  await nextSecond();
  k8s.down();
  await watch.reaches({ phase: "retrying" });
  expect((await commandOf(worker, cluster)("history")).stderr).toMatch(/did not see the cluster from .* until now/);
});

test("warns where history begins, and does not call what is gone unchanged", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  k8s.create(pod("web"));
  await cluster.records("added web");
  await ageOut(cluster, async () => expect(await cluster.events()).toEqual([]));
  const history = (...args: string[]) => commandOf(worker, cluster)("history", ...args);
  expect((await history("--since", "1h")).stderr).toMatch(/history begins at .*\nNothing is recorded/);
  expect(await history()).toMatchObject({ code: 0, stdout: "" });
});

test("has tail from now say nothing of a gap that is over", async ({ worker, cluster, k8s }) => {
  const watch = await cluster.watch();
  k8s.create(pod("shop/before"));
  await cluster.records("added shop/before");
  const reconnect = k8s.fail({ resource: "pods" }, { type: "status", status: 503 }, { times: Infinity });
  k8s.dropWatches({ resource: "pods" });
  await watch.reaches({ phase: "retrying" });
  reconnect();
  await watch.reaches({ phase: "live" });
  const { output, stop } = commandFor(worker).start(["tail", "-c", cluster.name]);
  await eventually(() => expect(output.stderr).toContain("Following"));
  k8s.create(pod("shop/after"));
  await eventually(() => expect(output.stdout).toContain("shop/after")).finally(stop);
  expect(output.stderr).not.toContain("warning");
});

test("has tail say when a watch loses its cluster", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const { output, stop } = commandFor(worker).start(["tail", "-c", cluster.name]);
  await eventually(() => expect(output.stderr).toContain("Following"));
  k8s.down();
  await eventually(() => expect(output.stderr).toContain("warning: watch main is retrying")).finally(stop);
});

test("says that nothing changed only of what it watched", async ({ worker, cluster }) => {
  const history = async (...args: string[]) => (await commandOf(worker, cluster)("history", ...args)).stderr;
  expect(await history()).toContain("Nothing is watched");
  await cluster.watch({ resource: "nodes" }, "nodes");
  expect(await history("-n", "shop")).toContain("Nothing is recorded of the namespace shop");
  await cluster.watch({ namespaces: ["shop"], labelSelector: "app=web" });
  for (const unseen of [
    ["--since", "2h", "--until", "1h"],
    ["--until", "1h"],
    ["-n", "bank"],
  ]) {
    const stderr = await history("main", ...unseen);
    expect(stderr).toContain("the watch main did not see");
    expect(stderr).not.toContain("No changes found");
  }
  expect(await history("main")).toBe(
    "No changes found in the watch main.\nThe watch main holds only objects in shop that match app=web.\n",
  );
  const { stderr } = await commandOf(worker, cluster)("get", "main", "-n", "bank");
  expect(stderr).toContain("does not hold the namespace bank");
  expect(stderr).not.toContain("No objects found");
});

test("tells an object that left a watch from one that was deleted", async ({ worker, cluster, k8s }) => {
  for (const name of ["shop/web", "bank/db", "other/job"]) k8s.create(pod(name, { metadata: { labels: { a: "b" } } }));
  const watch = await cluster.watch({ namespaces: ["shop", "bank"] });
  await watch.patch({ namespaces: ["shop"] });
  await cluster.records("deleted bank/db");
  await watch.patch({ namespaces: ["shop", "bank", "other"] });
  await watch.reaches({ phase: "live", objects: 3 });
  await watch.patch({ labelSelector: "a=b", drop: ["/spec"] });
  await watch.reaches({ phase: "live" });
  k8s.patch("pods", "shop/web", { metadata: { labels: { a: "c" } } });
  await watch.reaches({ objects: 2 });

  const lines = [
    "bank/db no longer watched",
    "bank/db watched again",
    "shop/web deleted, or no longer matches the selector",
  ];
  for (const range of [[], ["--since", "1h"], ["--last", "2"]]) {
    expect(headings((await commandOf(worker, cluster)("history", ...range)).stdout)).toEqual(lines);
  }
});

test("takes in the change of the second that history printed", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  await nextSecond();
  k8s.create(pod("web"));
  await cluster.records("added web");
  const watchpost = commandOf(worker, cluster);
  const printed = (await watchpost("history")).stdout.slice(0, 19);
  expect((await watchpost("get", "main", "--at", printed)).stdout).toContain("web");
  expect((await watchpost("history", "--since", printed, "--until", printed)).stdout).toContain("default/web  added");
});

test("reads a range that ends later today, and refuses one that is backwards", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  k8s.create(pod("web"));
  await cluster.records("added web");
  const inMinutes = (minutes: number) => new Date(Date.now() + minutes * 60_000).toLocaleString("sv-SE").slice(11, 16);
  const history = (since: string, until: string) =>
    commandOf(worker, cluster)("history", "--since", since, "--until", until);
  expect((await history(inMinutes(-5), inMinutes(5))).stdout).toContain("default/web  added");
  expect(await history(inMinutes(-5), inMinutes(-10))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Swap"),
  });
});

testAlone("names each cluster that has no such watch", async ({ worker, cluster, k8s }) => {
  const other = await addCluster(worker);
  k8s.create(pod("shop/web"));
  await cluster.watch({}, "everywhere");
  await cluster.watch({}, "here");
  await other.watch({ namespaces: ["bank"] }, "everywhere");
  const get = (...args: string[]) => commandFor(worker)(["get", "--all-clusters", ...args]);
  expect((await worker.api("GET", "/v1/objects?watch=here")).body.unwatched).toEqual([{ cluster: other.name }]);
  expect(await get("here")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("web"),
    stderr: `warning: cluster ${other.name} is left out: it has no watch "here".\n`,
  });
  expect((await get("everywhere")).stderr).toBe("");
  expect((await get("everywhere", "-n", "shop")).stderr).toContain(`${other.name} is left out`);
  expect(await get("nowhere")).toMatchObject({ code: 1, stderr: expect.stringContaining("no cluster has") });
  await other.close();
});
