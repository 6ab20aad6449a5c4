import { expect } from "vitest";
import { configMap } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

function applied(data: object) {
  const manifest = { apiVersion: "v1", ...configMap("app", { data }) };
  return configMap("app", { data, metadata: { annotations: { [LAST_APPLIED]: `${JSON.stringify(manifest)}\n` } } });
}

test("neither stores nor sends a dropped field that kubectl has copied", async ({ cluster, k8s }) => {
  k8s.apply(applied({ host: "a", password: "sesame-1" }));
  const watch = await cluster.watch({ resource: "configmaps", drop: ["/data/password"] });
  const hook = await cluster.webhook({ include: ["oldObject", "patch"] });
  k8s.apply(applied({ host: "a", password: "sesame-2" }));
  const cached = await watch.caches(k8s.apply(applied({ host: "b", password: "sesame-3" })));

  expect(cached.metadata.annotations).toEqual(applied({ host: "b" }).metadata.annotations);
  const events = [await cluster.records("updated app"), await hook.receives("updated app")];
  expect(JSON.stringify(events)).not.toContain("sesame");
});
