/** Discovery documents that name the watched resources and no others. */
import { apiVersionOf, type Resource } from "../../../src/kube/types.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { Problem } from "../../problem.ts";

/** Not the cluster's version: a client would infer features from it that the cache does not have. */
export const VERSION = { major: "0", minor: "0", gitVersion: "v0.0.0-watchpost" };

function watchedResources(cluster: Cluster): Resource[] {
  const resources = cluster.watches.all().flatMap(({ record }) => record.resource ?? []);
  return [...new Map(resources.map((resource) => [`${apiVersionOf(resource)}/${resource.plural}`, resource])).values()];
}

function resourcesWhere(cluster: Cluster, what: string, test: (resource: Resource) => boolean): Resource[] {
  const resources = watchedResources(cluster).filter(test);
  if (resources.length > 0) return resources;
  throw new Problem(404, `no watch follows a resource of ${JSON.stringify(what)}. Add one.`);
}

export function coreVersions(cluster: Cluster): object {
  // kubectl counts a version with no resources as a failed discovery.
  const versions = watchedResources(cluster).some(({ group }) => !group) ? ["v1"] : [];
  return { kind: "APIVersions", versions, serverAddressByClientCIDRs: [] };
}

export function apiGroup(cluster: Cluster, name: string): object {
  const found = new Set(resourcesWhere(cluster, name, ({ group }) => group === name).map(({ version }) => version));
  const versions = [...found].map((version) => ({ groupVersion: `${name}/${version}`, version }));
  return { kind: "APIGroup", apiVersion: "v1", name, versions, preferredVersion: versions[0] };
}

export function apiGroups(cluster: Cluster): object {
  const names = new Set(watchedResources(cluster).flatMap(({ group }) => group || []));
  return { kind: "APIGroupList", apiVersion: "v1", groups: [...names].map((name) => apiGroup(cluster, name)) };
}

export function apiResources(cluster: Cluster, groupVersion: string): object {
  const resources = resourcesWhere(cluster, groupVersion, (resource) => apiVersionOf(resource) === groupVersion).map(
    ({ plural: name, singular: singularName, namespaced, kind, shortNames }) => ({
      ...{ name, singularName, namespaced, kind, shortNames },
      verbs: ["get", "list"],
    }),
  );
  return { kind: "APIResourceList", apiVersion: "v1", groupVersion, resources };
}
