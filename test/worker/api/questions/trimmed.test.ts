import { expect } from "vitest";
import { ageOut, eventually, now } from "../../../support/handles.ts";
import { configMap } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

test("refuses a moment that history no longer holds, and answers for the oldest one", async ({ cluster, k8s }) => {
  for (const name of ["edited", "early", "late"]) k8s.create(configMap(`shop/${name}`, { data: { a: "1" } }));
  const watch = await cluster.watch({ resource: "configmaps" });
  const lost = await now();
  k8s.delete("configmaps", "shop/early");
  await watch.caches(k8s.patch("configmaps", "shop/edited", { data: { a: "2" } }));
  await ageOut(cluster, async () => expect(await cluster.events()).toEqual([]));
  await cluster.patch({ historySeconds: 3600 });
  k8s.delete("configmaps", "shop/late");
  await watch.caches(k8s.patch("configmaps", "shop/edited", { data: { a: "3" } }));

  const ask = (query: string) => cluster.request("GET", query);
  const refusals = await Promise.all([`/diff?from=${lost}`, `/manifests?namespace=shop&at=${lost}`].map(ask));
  expect(refusals.map(({ status }) => status)).toEqual([410, 410]);
  const { oldest } = refusals[0].body;
  await eventually(async () =>
    expect((await cluster.get(`/diff?from=${oldest}`)).items).toMatchObject([
      { object: { name: "edited" }, changes: [{ path: "data.a", from: "2", to: "3" }] },
      { object: { name: "late" }, type: "deleted" },
    ]),
  );
  expect((await cluster.get(`/manifests?namespace=shop&at=${oldest}`)).items).toMatchObject([
    { manifest: { metadata: { name: "edited" }, data: { a: "2" } } },
    { manifest: { metadata: { name: "late" }, data: { a: "1" } } },
  ]);

  const beforeDeletion = (name: string) => ask(`/manifests?resource=cm&subject=shop/${name}&beforeDeletion=true`);
  expect((await beforeDeletion("late")).body.items).toMatchObject([{ manifest: { data: { a: "1" } } }]);
  expect((await beforeDeletion("early")).body.detail).toContain('no deletion of "shop/early" is recorded');
});
