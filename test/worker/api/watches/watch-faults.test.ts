import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { configMap, kubeEvent, names, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const ALWAYS = { times: Infinity };
const watchRequests = (k8s) => k8s.requests.filter(({ verb }) => verb === "watch");

/** Makes changes that the watch can learn of only from a new list. */
function whileHistoryExpires(k8s, change) {
  k8s.silenceWatches();
  change();
  k8s.compact();
  k8s.dropWatches();
}

test("gives no event when a new stream replays old versions", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  k8s.create(pod("web"));
  const newest = k8s.patch("pods", "web", { spec: { n: 1 } });
  await watch.caches(newest);
  k8s.fail("watch", { type: "replay" });
  k8s.dropWatches();
  k8s.create(pod("later"));

  await cluster.records("added web", "updated web", "added later");
  await watch.caches(newest);
});

test("gives no event for the ADDEDs that follow a list with no version", async ({ cluster, k8s }) => {
  k8s.configure({ emptyListVersion: true, streamingList: "unprocessable" });
  for (const name of names(3)) k8s.create(pod(name));
  await cluster.watch();
  k8s.create(pod("first"));
  await cluster.records("added first");

  k8s.silenceWatches();
  k8s.delete(pod("p-0001"));
  k8s.dropWatches();
  await cluster.records("added first", "deleted p-0001");
});

test.for(["kept", "expired"])(
  "reports a recreated object as deleted, then added, when history is %s",
  async (history, { cluster, k8s }) => {
    const first = k8s.create(pod("web"));
    await cluster.watch();
    k8s.down();
    k8s.delete(first);
    const second = k8s.create(pod("web"));
    if (history === "expired") k8s.compact();
    k8s.up();

    const events = await cluster.records("deleted web", "added web");
    expect(events.map(({ data }) => data.object.metadata.uid)).toEqual([first.metadata.uid, second.metadata.uid]);
  },
);

test.for(["event", "status"])(
  "finds a missed deletion after a 410 that comes as %s",
  async (expiredWatch, { cluster, k8s }) => {
    k8s.configure({ expiredWatch });
    const object = k8s.create(pod("web", { spec: { nodeName: "last-known" } }));
    await cluster.watch();
    const hook = await cluster.webhook();
    whileHistoryExpires(k8s, () => k8s.delete(object));

    const [{ data }] = await hook.receives("deleted web");
    expect(data).toEqual({
      cause: "relist",
      happenedAfter: expect.any(String),
      finalStateUnknown: true,
      gone: true,
      object,
    });
  },
);

test("keeps the exact text when lines and characters are split across chunks", async ({ cluster, k8s }) => {
  const data = { text: 'żółć 日本語 🚀 "quoted" \\ \n \u2028 \0 end' };
  k8s.configure({ chunkSize: 3 });
  k8s.create(configMap("listed", { data }));
  await cluster.watch({ resource: "configmaps" });
  const hook = await cluster.webhook({ existing: true });
  k8s.create(configMap("watched", { data }));

  const [listed, watched] = await hook.receives("added listed", "added watched", "synced");
  expect([listed.data.object.data, watched.data.object.data]).toEqual([data, data]);
});

test("keeps every digit of a 64-bit integer", async ({ cluster, k8s }) => {
  const withCount = (digits) => pod("web", { spec: { count: JSON.rawJSON(digits) } });
  k8s.create(withCount("9007199254740993"));
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ include: ["oldObject", "patch"], filter: "object.spec.count % 2 == 0" });
  expect((await watch.request("GET", "/objects")).text).toContain('"count":9007199254740993');
  k8s.update(withCount("9007199254740992"));

  await hook.receives("updated web");
  expect(hook.receiver.requests[0].body.match(/90071992547409\d\d/g).sort()).toEqual([
    "9007199254740992",
    "9007199254740992",
    "9007199254740993",
  ]);
});

test.for(["works", "error-event", "unprocessable"])(
  "gives an object the same shape from a list and a watch (streaming list: %s)",
  async (streamingList, { cluster, k8s }) => {
    k8s.configure({ streamingList });
    const early = await cluster.watch({}, "early");
    const object = k8s.create(pod("web", { spec: { nodeName: "n" } }));
    const late = await cluster.watch({}, "late");
    expect([await early.caches(object), await late.caches(object)]).toEqual([object, object]);
    expect(object).toMatchObject({ apiVersion: "v1", kind: "Pod" });
  },
);

test("relists with the cause rewind after etcd is restored", async ({ cluster, k8s }) => {
  k8s.create(pod("web", { spec: { n: 0 } }));
  const backup = k8s.snapshot();
  const watch = await cluster.watch();
  k8s.patch("pods", "web", { spec: { n: 1 } });
  await watch.caches(k8s.create(pod("undone")));

  k8s.restore(backup);
  const before = ["updated web", "added undone", "updated web", "deleted undone"];
  const events = await cluster.records(...before);
  expect(events.slice(2)).toMatchObject([
    { data: { cause: "rewind", object: { spec: { n: 0 } } } },
    { data: { cause: "rewind" } },
  ]);
  await watch.reaches({ phase: "live" });
  k8s.create(pod("later"));
  await cluster.records(...before, "added later");
});

test.for([
  ["answers 410", { type: "status", status: 410 }],
  ["breaks off", { type: "break", afterBytes: 2000 }],
  ["ends early", { type: "close", afterBytes: 2000 }],
])("infers no false deletion when page two of a relist %s", async ([, fault], { cluster, k8s }) => {
  k8s.configure({ streamingList: "unprocessable" });
  for (const name of names(1100)) k8s.create(pod(name));
  const watch = await cluster.watch();
  k8s.fail({ verb: "list", page: 2 }, fault);
  const before = cluster.lists().length;

  whileHistoryExpires(k8s, () => k8s.delete(pod("p-0007")));

  await cluster.records("deleted p-0007");
  await watch.reaches({ phase: "live", objects: 1099 });
  expect(cluster.lists().length - before).toBeGreaterThanOrEqual(2);
});

test("waits as long as a 429 asks", async ({ cluster, k8s }) => {
  k8s.fail({ resource: "pods" }, { type: "status", status: 429, retryAfter: 2 });
  const watch = await cluster.addWatch();
  await watch.reaches({ phase: "live" });
  const [refused, next] = k8s.requests.filter(({ resource }) => resource === "pods");
  expect(next.at - refused.at).toBeGreaterThanOrEqual(1950);
});

test.for([
  ["403", { type: "status", status: 403 }, "Forbidden", /Grant list and watch/],
  ["a proxy's page", { type: "html" }, "BadResponse", /proxy/],
  ["a proxy's page with 200", { type: "html", status: 200 }, "BadResponse", /proxy/],
  ["a stream that ends at once", { type: "close" }, "WatchClosed", /./],
])("backs off and says why while each watch gets %s", async ([, fault, reason, message], { cluster, k8s }) => {
  const watch = await cluster.watch();
  const mend = k8s.fail("watch", fault, ALWAYS);
  k8s.dropWatches();
  await watch.reaches({ phase: "retrying", lastError: { reason, message: expect.stringMatching(message) } });
  await eventually(() => expect(watchRequests(k8s).length).toBeGreaterThanOrEqual(4));
  mend();

  const [, first, , third] = watchRequests(k8s);
  expect(third.at - first.at).toBeGreaterThan(1000);
  k8s.create(pod("later"));
  await cluster.records("added later");
  await watch.reaches({ phase: "live" });
});

test.for(["{broken", '{"type":"MODIFIED","object":{"metadata":{}}}', "null"])(
  "reports the line %s, and finds the change that it hid",
  async (text, { cluster, k8s }) => {
    const watch = await cluster.watch();
    const hook = await cluster.webhook();
    k8s.fail("watch", { type: "garbage", text, at: 1, replace: true });
    k8s.dropWatches();
    for (const name of ["before", "hidden", "after"]) k8s.create(pod(name));

    await hook.receives("added before", "added hidden", "added after");
    await watch.reaches({ lastError: { reason: "InvalidObject" } });
  },
);

test("reports a list item that is no object, keeps the others, and infers no deletion", async ({ cluster, k8s }) => {
  k8s.configure({ streamingList: "unprocessable" });
  for (const name of names(3)) k8s.create(pod(name));
  const watch = await cluster.watch();
  k8s.fail(({ verb, query }) => verb === "list" && query.limit !== "1", {
    type: "garbage",
    text: "{}",
    at: 1,
    replace: true,
  });
  whileHistoryExpires(k8s, () => k8s.create(pod("z-new")));

  await watch.reaches({ lastError: { reason: "InvalidObject" } });
  k8s.create(pod("z-newer"));
  await cluster.records("added z-new", "added z-newer");
});

test("retries when the very first connection is refused", async ({ cluster, k8s }) => {
  k8s.down();
  const watch = await cluster.addWatch();
  await watch.reaches({ phase: "retrying", synced: false, lastError: { reason: "Unreachable" } });
  k8s.up();
  await watch.reaches({ phase: "live", synced: true, lastError: null });
});

test("gives each of three deletions at one version once, when the stream breaks among them", async ({
  cluster,
  k8s,
}) => {
  const doomed = ["a", "b", "c"].map((name) => k8s.create(kubeEvent(name)));
  await cluster.watch({ resource: "events" });
  k8s.fail("watch", { type: "break", afterBytes: JSON.stringify(doomed[0]).length + 60 });
  k8s.dropWatches();
  k8s.deleteTogether(doomed);
  k8s.create(kubeEvent("later"));

  await cluster.records("deleted a", "deleted b", "deleted c", "added later");
  expect(watchRequests(k8s).length).toBeGreaterThanOrEqual(3);
});
