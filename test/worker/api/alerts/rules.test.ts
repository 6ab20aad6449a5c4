import { expect } from "vitest";
import { RULE_NAMES } from "../../../../src/preset/index.ts";
import { item } from "../../../support/handles.ts";
import { pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";
import { apiClient } from "../../../support/worker.ts";

test("lists the rules, each with settings that make an alert, and names them for an unknown one", async ({
  worker,
  cluster,
}) => {
  const { items } = (await worker.api("GET", "/v1/rules")).body;
  expect(items.map(({ name }) => name)).toEqual(RULE_NAMES);
  for (const { name, resources, ...settings } of items) {
    expect(await item(worker, `${cluster.path}/alerts/${name}`).put({ rule: name })).toMatchObject(settings);
    expect(resources[0]).toBe(settings.watch);
  }
  const { status, body } = await cluster.request("PUT", "/alerts/a", { rule: "crashloop" });
  expect([status, RULE_NAMES.filter((name) => !body.detail.includes(name))]).toEqual([400, []]);
});

test("keeps only the settings that differ from the rule's, through GET and PUT, PATCH and dryRun", async ({
  worker,
  cluster,
}) => {
  const alert = item(worker, `${cluster.path}/alerts/mine`);
  const dryRun = async (method: string, body: object) => (await alert.request(method, "?dryRun=true", body)).body;
  const settingsOf = ({ status: _, ...settings }) => settings;
  const given = { rule: "crash-loop", forSeconds: 60 };
  expect(await dryRun("PUT", given)).toEqual({ name: "mine", ...given, changes: [] });
  const made = await alert.put(given);
  expect(made).toMatchObject({ ...given, watch: "pods", resolveSeconds: 300, status: { missingWatch: true } });
  for (const body of [given, await alert.get()]) {
    expect((await dryRun("PUT", body)).changes).toEqual([]);
    expect(settingsOf(await alert.put(body))).toEqual(settingsOf(made));
  }

  expect((await dryRun("PATCH", { resolveSeconds: 0 })).changes).toEqual(["resolveSeconds"]);
  expect(await alert.patch({ resolveSeconds: 0 })).toMatchObject({ ...given, resolveSeconds: 0 });
  expect(await alert.patch({ forSeconds: null })).toMatchObject({ forSeconds: 300, resolveSeconds: 0 });
  expect(await alert.patch({ rule: "image-pull" })).toMatchObject({
    forSeconds: 120,
    resolveSeconds: 0,
    when: expect.stringContaining("ErrImagePull"),
  });
  const refused = await alert.request("PATCH", "", { rule: "oom-kill", forSeconds: 5 });
  expect([refused.status, refused.body.detail]).toEqual([400, expect.stringMatching(/forSeconds.*must be 0/)]);
});

test("previews a since that fails", async ({ cluster, k8s }) => {
  k8s.create(pod("a"));
  await cluster.watch();
  const settings = { rule: "pod-pending", since: "object.nothing" };
  const { body } = await cluster.request("POST", "/alerts/a/preview?subject=default/a", settings);
  expect(body.error.message).toMatch(/^since: /);
});

test("shows a scoped token a rule's alert only if it may see the watch that holds the kind", async ({
  worker,
  cluster,
  k8s,
}) => {
  k8s.create(pod("shop/web", { status: { phase: "Pending" } }));
  await cluster.watch({ resource: "*" }, "all");
  const alert = item(worker, `${cluster.path}/alerts/pending`);
  await alert.put({ rule: "pod-pending", forSeconds: 0 });
  await alert.reaches({ firing: 1 });
  const seenBy = async (name: string, scope: object) => {
    const { token } = await item(worker, `/v1/tokens/${cluster.name}-${name}`).put(scope);
    const get = (tail: string) => apiClient(worker.url, token)("GET", cluster.path + tail);
    return [
      (await get("/alerts")).body.items.length,
      (await get("/alerts/pending/instances")).status,
      (await get("/events?alert=*")).body.items.length,
      (await get("/watches/po/objects")).status,
    ];
  };
  expect(await seenBy("set", { watches: ["all"] })).toEqual([1, 200, 1, 200]);
  expect(await seenBy("member", { watches: ["all.pods"] })).toEqual([1, 200, 1, 200]);
  expect(await seenBy("other", { watches: ["all.configmaps"] })).toEqual([0, 403, 0, 403]);
  expect(await seenBy("name", { watches: ["pods"] })).toEqual([0, 403, 0, 403]);
  expect(await seenBy("shop", { namespaces: ["shop"] })).toEqual([0, 403, 1, 200]);
  expect(await seenBy("bank", { namespaces: ["bank"] })).toEqual([0, 403, 0, 200]);
});
