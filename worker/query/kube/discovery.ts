/** Discovery documents that name the watched resources and no others. */
import { apiVersionOf, type Resource } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";

/** Not the cluster's version: a client would infer features from it that the cache does not have. */
export const VERSION = { major: "0", minor: "0", gitVersion: "v0.0.0-watchpost" };

function resourcesWhere(watched: Resource[], what: string, test: (resource: Resource) => boolean): Resource[] {
  const resources = watched.filter(test);
  if (resources.length > 0) return resources;
  throw new Refusal("missing", `no watch follows a resource of ${JSON.stringify(what)}. Add one.`);
}

export function coreVersions(watched: Resource[]): object {
  // kubectl counts a version with no resources as a failed discovery.
  const versions = watched.some(({ group }) => !group) ? ["v1"] : [];
  return { kind: "APIVersions", versions, serverAddressByClientCIDRs: [] };
}

export function apiGroup(watched: Resource[], name: string): object {
  const found = new Set(resourcesWhere(watched, name, ({ group }) => group === name).map(({ version }) => version));
  const versions = [...found].map((version) => ({ groupVersion: `${name}/${version}`, version }));
  return { kind: "APIGroup", apiVersion: "v1", name, versions, preferredVersion: versions[0] };
}

/** Kubernetes' own groups come first, as in the cluster: kubectl takes the first that has a name, and prints in this order. */
export function apiGroups(watched: Resource[]): object {
  const rank = (group: string): number => (!group.includes(".") ? 0 : group.endsWith(".k8s.io") ? 1 : 2);
  const names = [...new Set(watched.flatMap(({ group }) => group || []))].sort().sort((a, b) => rank(a) - rank(b));
  return { kind: "APIGroupList", apiVersion: "v1", groups: names.map((name) => apiGroup(watched, name)) };
}

export function apiResources(watched: Resource[], groupVersion: string): object {
  const resources = resourcesWhere(watched, groupVersion, (resource) => apiVersionOf(resource) === groupVersion).map(
    ({ plural: name, singular: singularName, namespaced, kind, shortNames, categories }) => ({
      ...{ name, singularName, namespaced, kind, shortNames, categories },
      verbs: ["get", "list", "watch"],
    }),
  );
  resources.sort((a, b) => a.name.localeCompare(b.name));
  return { kind: "APIResourceList", apiVersion: "v1", groupVersion, resources };
}
