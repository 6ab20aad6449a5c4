import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { copyFinder } from "../../src/api/index.ts";
import { parseEnd, parseMoment, parseRange } from "../../src/cli/moment.ts";
import { eventually } from "../support/handles.ts";
import { configMap, deployment, kubeEvent, pod, widget } from "../support/objects.ts";
import { test } from "../support/scenario.ts";
import { commandFor } from "./run.ts";

const commandOf =
  (worker, { name }) =>
  (line) =>
    commandFor(worker)([...line.split(" "), "-c", name]);

function web(manager, second, replicas, image) {
  const managedFields = [{ manager, time: `2026-01-31T10:00:0${second}Z` }];
  const template = { spec: { containers: [{ name: "web", image }] } };
  return deployment("shop/web", { metadata: { managedFields }, spec: { replicas, template } });
}

test("shows an object as it was, and what changed it", async ({ worker, cluster, k8s }) => {
  await cluster.watch({ resource: "deployments" });
  k8s.apply(web("helm", 0, 2, "web:1"));
  k8s.apply(web("kubectl-edit", 1, 3, "web:2"));
  k8s.create(deployment("other/db"));
  const [{ sequence }] = await cluster.records("added shop/web", "updated shop/web", "added other/db");
  const watchpost = commandOf(worker, cluster);

  expect(parse((await watchpost(`get main shop/web --at ${sequence} -o yaml`)).stdout).spec.replicas).toBe(2);
  expect((await watchpost(`get main --at ${sequence} -o wide`)).stdout).toMatch(
    /IMAGES.*\nshop +web +0\/2 .* web:1 .*\n$/,
  );
  expect(await watchpost("get main --at 1h")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("oldest moment"),
  });
  for (const line of ["history main shop/web", "history -n shop --since 1h"]) {
    expect((await watchpost(line)).stdout.replace(/^\d{4}-\S+ \S+ +/gm, "").split("\n")).toEqual([
      "main  shop/web  added  by helm  0/2 ready",
      "main  shop/web  updated  by kubectl-edit  0/2 ready → 0/3 ready",
      "    spec.replicas: 2 → 3",
      "    spec.template.spec.containers[web].image: web:1 → web:2",
      "",
    ]);
  }
  expect((await watchpost("history main web")).stderr).toContain("give the namespace too");

  const tail = commandFor(worker).start(["tail", "-c", cluster.name, "--since", "1h", "-n", "other"]);
  await eventually(() => expect(tail.output.stdout).toMatch(/^\S+ +main +added +other\/db\n$/)).finally(tail.stop);
});

/** The headings of a history, without their times. */
const headings = ({ stdout }) => [...stdout.matchAll(/^\d{4}-\S+ \S+ +(.*)/gm)].map(([, rest]) => rest);
const untilRecorded = (cluster, count) => eventually(async () => expect(await cluster.events()).toHaveLength(count));

test("shows a change that several watches recorded once, in its fullest copy", async ({ worker, cluster, k8s }) => {
  const resource = "configmaps";
  const thin = await cluster.watch({ resource, metadataOnly: true }, "thin");
  await cluster.watch({ resource, labelSelector: "app" }, "some");
  await cluster.watch({ resource }, "full");
  k8s.apply(configMap("a", { data: { n: "1" } }));
  k8s.apply(configMap("a", { data: { n: "2" }, metadata: { labels: { app: "web" } } }));
  k8s.apply(configMap("a", { data: { n: "3" }, metadata: { labels: { tier: "db" } } }));
  await untilRecorded(cluster, 8);
  await thin.patch({ namespaces: ["other"] });
  await untilRecorded(cluster, 9);

  const watchpost = commandOf(worker, cluster);
  const lines = ["history", "history --last 3 -o json", "history some"];
  const [all, last, own] = await Promise.all(lines.map(watchpost));
  const updated = "full  default/a  updated";
  expect(headings(all)).toEqual(["full  default/a  added", updated, updated, "thin  default/a  no longer watched"]);
  expect(all.stdout).toContain("data.n: 2 → 3");
  expect(last.stdout.trim().split("\n")).toHaveLength(3);
  expect(headings(own)).toEqual(["some  default/a  added", expect.stringContaining("no longer matches")]);
});

test("leaves Kubernetes Events out of the history unless they are named", async ({ worker, cluster, k8s }) => {
  k8s.install({ kind: "Widget" });
  await cluster.watch({ resource: "*", include: ["events"] }, "all");
  k8s.create(widget("web"));
  await untilRecorded(cluster, 1);
  for (const name of ["web", "web.1"]) k8s.create(kubeEvent(name));
  await untilRecorded(cluster, 3);

  const watchpost = commandOf(worker, cluster);
  const lines = ["history --last 1", "history all default/web", "history ev", "history -n other"];
  const [last, one, named, none] = await Promise.all(lines.map(watchpost));
  for (const answer of [last, one]) expect(headings(answer)).toEqual(["all.widgets.example.com  default/web  added"]);
  expect(headings(named)).toEqual(["all.events  default/web  added", "all.events  default/web.1  added"]);
  expect(none.stderr).toContain('Events are left out. See them with "watchpost history all.events"');

  await cluster.request("PATCH", "/watches/all", { exclude: ["widgets"] });
  await untilRecorded(cluster, 4);
  expect(headings(await watchpost("history"))[0]).toBe("all.widgets.example.com  default/web  added");
});

describe("the copies of a change", () => {
  const event = (source, type, resourceVersion, data = {}) => ({
    source,
    sequence: `${source}${resourceVersion}`,
    type: `dev.watchpost.object.${type}`,
    data: { cause: "watch", object: { metadata: { uid: "u", resourceVersion } }, ...data },
  });

  it("are known far apart, and forgotten in the end", () => {
    const originalOf = copyFinder();
    for (let version = 1; version <= 250_000; version++) originalOf(event("a", "updated", version));
    expect([150_000, 1].map((version) => originalOf(event("b", "updated", version)))).toEqual(["a150000", undefined]);
  });

  it("include a deletion that a list found, which is no copy of the change before it", () => {
    const events = [
      event("a", "updated", 1),
      event("b", "deleted", 1, { cause: "relist", gone: true }),
      event("a", "deleted", 2, { gone: true }),
    ];
    expect(events.map(copyFinder())).toEqual([undefined, undefined, "b1"]);
  });

  it("are never of one watch, which may see a version again after a restore", () => {
    expect([event("a", "updated", 1), event("a", "updated", 1)].map(copyFinder())).toEqual([undefined, undefined]);
  });
});

test("replays to a webhook, and retries it now", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  k8s.create(pod("web"));
  await cluster.records("added web");
  const hook = await cluster.webhook({ retrySeconds: [3600] });
  const [watchpost, accept] = [commandOf(worker, cluster), hook.rejects("web", 500)];
  expect((await watchpost("replay hook --since 1h")).stdout).toContain("1 event to send");
  await hook.reaches({ failures: 1 });
  accept();
  expect((await watchpost("retry hook")).code).toBe(0);
  await hook.receives("added web");
  expect(await watchpost("replay hook --since noon")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("10:05"),
  });
});

describe("a moment as a person types it", () => {
  const now = new Date(2026, 0, 31, 10, 30);

  it.each([
    ["90m", new Date(2026, 0, 31, 9, 0)],
    [" 1H30M ", new Date(2026, 0, 31, 9, 0)],
    ["10:05", new Date(2026, 0, 31, 10, 5)],
    ["9:05:30", new Date(2026, 0, 31, 9, 5, 30)],
    ["23:00", new Date(2026, 0, 30, 23, 0)],
    ["2026-01-30", new Date(2026, 0, 30)],
    ["2026-01-30 10:05", new Date(2026, 0, 30, 10, 5)],
    ["2026-01-30T10:05:00+01:00", new Date("2026-01-30T09:05:00Z")],
  ])("reads %j", (text, time) => {
    expect(parseMoment(text, now)).toBe(time.toISOString());
  });

  it.each(["", "5", "25:00", "10:05Z", "2026-02-30", "01/02/2026", "-1h", "999999w"])("refuses %j", (text) => {
    expect(() => parseMoment(text, now)).toThrow("Give an age");
  });
});

describe("a range as a person types it", () => {
  const on = (day: number, hours: number, minutes: number, ms = 0) => new Date(2026, 0, day, hours, minutes, 0, ms);

  it.each([
    ["10:00", "10:10", on(20, 10, 5), on(20, 10, 0), on(20, 10, 10, 999)],
    ["10:00", "10:10", on(20, 9, 0), on(19, 10, 0), on(19, 10, 10, 999)],
    ["08:00", "23:00", on(20, 10, 5), on(20, 8, 0), on(20, 23, 0, 999)],
    ["23:00", "01:00", on(20, 0, 30), on(19, 23, 0), on(20, 1, 0, 999)],
    ["23:00", "01:00", on(20, 9, 0), on(19, 23, 0), on(20, 1, 0, 999)],
    ["2h", "10:10", on(20, 10, 5), on(20, 8, 5), on(20, 10, 10, 999)],
    ["2h", "1h", on(20, 10, 5), on(20, 8, 5), on(20, 9, 5)],
  ])("reads %s to %s at %s", (since, until, now, start, end) => {
    expect(parseRange({ since, until }, now)).toEqual({ since: start.toISOString(), until: end.toISOString() });
  });

  it.each([
    ["10:10", "10:00", "is before --since"],
    ["23:10", "23:00", "is before --since"],
    ["1h", "2h", "is before --since"],
    ["10:00", "2026-01-19 10:10", "is before --since"],
    ["2026-01-21", undefined, "in the future"],
  ])("refuses %s to %s", (since, until, message) => {
    expect(() => parseRange({ since, until }, on(20, 12, 0))).toThrow(message);
  });

  it("ends with the whole of a second, as far as that has come, unless a fraction is given", () => {
    const now = on(20, 10, 5, 300);
    const ends = ["10:04:00", "10:05:00", "10:04:00.250"].map((text) => new Date(parseEnd(text, now)));
    expect(ends).toEqual([on(20, 10, 4, 999), now, on(20, 10, 4, 250)]);
  });
});
