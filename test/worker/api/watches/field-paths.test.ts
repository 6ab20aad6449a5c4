import { expect } from "vitest";
import { pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

test("selects through a list, and refuses what is no path", async ({ cluster, k8s }) => {
  const web = { name: "web", image: "web:1" };
  k8s.create(pod("meshed", { spec: { containers: [web, { name: "proxy", image: "envoy:1.30" }] } }));
  k8s.create(pod("plain", { spec: { containers: [web] } }));
  const watch = await cluster.watch();

  for (const items of ["[*]", "[]", "[proxy]", ""]) {
    expect(await watch.names({ fieldSelector: `spec.containers${items}.image=envoy:1.30` })).toEqual(["meshed"]);
  }
  const { status, body } = await watch.request("GET", "/objects?fieldSelector=spec.containers[name=proxy].image=a");
  expect([status, body.detail]).toEqual([400, expect.stringContaining("is not a path")]);
});
