import { expect } from "vitest";
import { eventually, item } from "../../../support/handles.ts";
import { names, pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

test("finds what has fired behind what is pending, and a share's own behind the rest, in one request", async ({
  worker,
  cluster,
  k8s,
}) => {
  for (const name of names(40)) k8s.create(pod(`bank/${name}`));
  k8s.create(pod("shop/web"));
  await cluster.watch();
  await item(worker, `${cluster.path}/alerts/a`).put({ watch: "main", when: "true", forSeconds: 3600 });
  const firing = item(worker, `${cluster.path}/alerts/b`);
  await firing.put({ watch: "main", when: "true" });
  await firing.reaches({ firing: 41 });
  expect((await cluster.get("/instances?fired=true&limit=1")).items).toMatchObject([{ alert: "b" }]);

  const { token } = await item(worker, `/v1/tokens/${cluster.name}`).put({ namespaces: ["shop"] });
  const ask = async (path: string) =>
    (await cluster.request("GET", path, undefined, { authorization: `Bearer ${token}` })).body;
  await eventually(async () =>
    expect((await ask("/instances?limit=2")).items).toMatchObject([{ alert: "a" }, { alert: "b" }]),
  );
  const [{ instance }] = (await ask("/instances?fired=true")).items;
  expect((await cluster.get(`/events?alert=*&instance=${instance}`)).items).toMatchObject([{ subject: "shop/web" }]);
});
