import { expect } from "vitest";
import { pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

async function withPod(cluster, k8s) {
  const watch = await cluster.watch();
  k8s.create(pod("web", { spec: { n: 1 } }));
  await watch.caches(k8s.patch("pods", "web", { spec: { n: 2 } }));
  return async (path, settings, query = "") =>
    (await cluster.request("POST", `${path}/preview?subject=default/web${query}`, settings)).body;
}

test.for([
  [{ filter: "object.spec.n > oldObject.spec.n" }, undefined, null],
  [{ types: ["added"] }, "types", null],
  [{ trigger: ["/status"] }, "trigger", null],
  [{ filter: "false" }, "filter", null],
  [{ filter: "object.absent" }, "filter", { reason: "Filter", message: expect.stringContaining("absent") }],
])("previews a webhook with %j, and stores nothing", async ([settings, leftOut, error], { cluster, k8s }) => {
  const preview = await withPod(cluster, k8s);
  const draft = { url: "https://example.com", watches: ["main"], body: { n: "{{ object.spec.n }}" }, ...settings };
  expect(await preview("/webhooks/draft", draft)).toEqual({ body: '{"n":2}', leftOut, error });
  expect((await cluster.get("/webhooks")).items).toEqual([]);
});

test("previews a stored webhook's new settings without its credentials, and its filter on an alert", async ({
  cluster,
  k8s,
}) => {
  const preview = await withPod(cluster, k8s);
  const settings = { alerts: ["any"], format: "pagerduty" };
  await cluster.request("PUT", "/alerts/any", { watch: "main", when: "false" });
  await cluster.request("PUT", "/webhooks/pager", { ...settings, routingKey: "the-routing-key", paused: true });
  const { body, leftOut } = await preview("/webhooks/pager", {
    ...settings,
    text: "Look",
    filter: "object.spec.n == 1",
  });
  expect([leftOut, JSON.parse(body)]).toMatchObject([
    "filter",
    { routing_key: "[hidden]", payload: { summary: "Look" } },
  ]);
});

test("previews an alert", async ({ cluster, k8s }) => {
  const preview = await withPod(cluster, k8s);
  const alert = { watch: "main", when: "object.spec.n == 2", groupBy: "owner.namespace", summary: "{{ owner.name }}" };
  expect(await preview("/alerts/draft", alert)).toEqual({ holds: true, group: "default", summary: "web", error: null });
  expect(await preview("/alerts/draft", { ...alert, when: "object.absent" })).toMatchObject({
    holds: false,
    error: { message: expect.stringMatching(/^when: /) },
  });
  expect((await cluster.get("/alerts")).items).toEqual([]);
});

test("searches events by a part of their subject", async ({ cluster, k8s }) => {
  const watch = await cluster.watch();
  for (const name of ["web-0", "web-1", "db"]) await watch.caches(k8s.create(pod(name)));
  const subjects = async (query) => (await cluster.get(`/events?${query}`)).items.map(({ subject }) => subject);
  expect(await subjects("search=T/WEB")).toEqual(["default/web-0", "default/web-1"]);
  expect(await subjects("search=web&last=1")).toEqual(["default/web-1"]);
});

test("says which of the named namespaces that look empty exist", async ({ cluster, k8s }) => {
  k8s.create({ kind: "Namespace", metadata: { name: "idle" } });
  k8s.create(pod("web"));
  await cluster.watch({ namespaces: ["default", "idle", "shpo"] });
  expect((await cluster.get("/empty-namespaces")).items).toEqual([
    { name: "idle", exists: true },
    { name: "shpo", exists: false },
  ]);
});
