import { afterAll, beforeAll, vi } from "vitest";
import { type Cluster, startCluster } from "../support/real-cluster.ts";
import { collection } from "./stage.ts";

const DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** One cluster with widgets for the tests of a file. */
export function useWidgets() {
  const shared = {} as { cluster: Cluster; widgets: ReturnType<typeof widgetsOf> };
  beforeAll(async () => {
    shared.cluster = await startCluster();
    shared.widgets = widgetsOf(shared.cluster, "example.com");
    await shared.widgets.install();
  });
  afterAll(() => shared.cluster?.close());
  return shared;
}

/** A custom resource `widgets.GROUP` that takes any content and has a status subresource. Objects go to `default`. */
export function widgetsOf(cluster: Cluster, group: string) {
  const definitions = collection(cluster, DEFINITIONS);
  const resource = `widgets.${group}`;
  const path = `/apis/${group}/v1/namespaces/default/widgets`;
  const untilStatus = (path: string, status: number) => {
    const read = () =>
      cluster.request("GET", path).then(
        () => 200,
        (error) => error.status,
      );
    return vi.waitUntil(async () => (await read()) === status, { timeout: 90_000 });
  };
  return {
    ...collection(cluster, path, { apiVersion: `${group}/v1`, kind: "Widget" }),
    resource,
    path,
    async install() {
      const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
      const versions = [{ name: "v1", served: true, storage: true, schema, subresources: { status: {} } }];
      const names = { plural: "widgets", kind: "Widget", shortNames: ["wd"] };
      await definitions.create(resource, { spec: { group, scope: "Namespaced", names, versions } });
      await untilStatus(path, 200);
    },
    async uninstall() {
      await definitions.delete(resource);
      await untilStatus(`${DEFINITIONS}/${resource}`, 404);
    },
  };
}
