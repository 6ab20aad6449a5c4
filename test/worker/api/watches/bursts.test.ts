/** In a burst, the Worker reads a response in another way. These tests meet each ending with that way in use. */
import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { names, pod } from "../../../support/objects.ts";
import { testAlone as test } from "../../../support/scenario.ts";

const PODS = 1000;

function burst(k8s, n = 0) {
  const resume = k8s.pauseWatches();
  const last = names(PODS).map((name) => k8s.apply(pod(name, { spec: { n } })));
  resume();
  return last.at(-1);
}

test("holds back none of a burst's last events, nor one that follows", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  await watch.caches(burst(k8s));
  await watch.caches(k8s.create(pod("lone")));
  await watch.caches(burst(k8s, 1));
  expect(k8s.requests.filter(({ verb, query }) => verb === "watch" && query.resourceVersion)).toHaveLength(1);
});

test.for(["dropWatches", "endWatches"])("loses nothing when a burst meets %s", async (ending, { cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ batch: 1000 });
  burst(k8s);
  await eventually(() => expect(hook.receiver.events.length).toBeGreaterThan(PODS / 4));
  burst(k8s, 1);
  k8s[ending]();
  await watch.caches(k8s.create(pod("later")));
  await hook.reaches({ pending: 0, delivered: 2 * PODS + 1 });
  expect(cluster.lists()).toHaveLength(1);
});

test("closes a streaming list, a failed watch and a deleted one, though they are silent", async ({ cluster, k8s }) => {
  burst(k8s);
  const watch = await cluster.watch();
  await eventually(() => expect(k8s.openWatches).toHaveLength(1), 10_000);

  await watch.caches(burst(k8s, 1));
  const { length } = k8s.requests;
  k8s.inject(JSON.stringify({ type: "ERROR", object: { code: 500, message: "etcd is away" } }));
  await eventually(() => expect(k8s.requests.slice(length).map(({ verb }) => verb)).toContain("watch"));
  await eventually(() => expect(k8s.openWatches).toHaveLength(1), 10_000);

  await watch.caches(burst(k8s, 2));
  await watch.request("DELETE");
  await eventually(() => expect(k8s.openWatches).toEqual([]), 10_000);
});
