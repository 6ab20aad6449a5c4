import { apiPath } from "../kube/discovery.ts";
import { apiVersionOf } from "../kube/types.ts";
import { type Exchange, jsonReply, type Reply } from "./exchange.ts";
import type { SimulatedResource } from "./resources.ts";
import { unknownPath } from "./status.ts";

const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const STATUS_VERBS = ["get", "patch", "update"];

/** Answers `/version`, and the paths under `/api` and `/apis` that name no resource. */
export function discovery({ request, store, behavior }: Exchange): Reply {
  const path = request.path.replace(/\/$/, "");
  const resources = store.tables.map(({ resource }) => resource);
  if (path === "/version") return jsonReply({ major: "1", minor: "34", gitVersion: "v1.34.0-simulated" });

  if (path === "/api" || path === "/apis") {
    const served = resources.filter(({ group }) => (group === "") === (path === "/api"));
    const groups = [...Map.groupBy(served, ({ group }) => group)];
    if (behavior.aggregatedDiscovery && acceptsAggregated(request.headers.accept)) {
      const items = groups.map(([name, members]) => aggregatedGroup(name, members));
      const list = { kind: "APIGroupDiscoveryList", apiVersion: "apidiscovery.k8s.io/v2", metadata: {}, items };
      return { ...jsonReply(list), headers: { "content-type": AGGREGATED } };
    }
    if (path === "/api") return jsonReply({ kind: "APIVersions", versions: ["v1"], serverAddressByClientCIDRs: [] });
    return jsonReply({ kind: "APIGroupList", apiVersion: "v1", groups: groups.map((entry) => legacyGroup(...entry)) });
  }

  const inGroup = resources.filter(({ group }) => path === `/apis/${group}`);
  if (inGroup[0]) return jsonReply({ kind: "APIGroup", apiVersion: "v1", ...legacyGroup(inGroup[0].group, inGroup) });
  const inVersion = resources.filter((each) => path === apiPath(each));
  if (!inVersion[0]) throw unknownPath();
  const groupVersion = apiVersionOf(inVersion[0]);
  return jsonReply({ kind: "APIResourceList", apiVersion: "v1", groupVersion, resources: inVersion.flatMap(legacy) });
}

function acceptsAggregated(accept = ""): boolean {
  const wanted = AGGREGATED.split(";");
  return accept.split(",").some((type) => wanted.every((part) => type.split(";").some((has) => has.trim() === part)));
}

function verbsOf({ watchable }: SimulatedResource): string[] {
  return ["create", "delete", "get", "list", "patch", "update", ...(watchable ? ["watch"] : [])];
}

/** The server leaves out an empty list. */
const aliasesOf = ({ shortNames, categories }: SimulatedResource): object =>
  Object.fromEntries(Object.entries({ shortNames, categories }).filter(([, names]) => names.length > 0));

function legacyGroup(name: string, members: SimulatedResource[]): object {
  const versions = [...new Set(members.map(({ version }) => version))].map((version) => ({
    groupVersion: `${name}/${version}`,
    version,
  }));
  return { name, versions, preferredVersion: versions[0] };
}

function legacy(resource: SimulatedResource): object[] {
  const { plural: name, singular: singularName, namespaced, kind } = resource;
  const main = { name, singularName, namespaced, kind, verbs: verbsOf(resource), ...aliasesOf(resource) };
  const status = { name: `${name}/status`, singularName: "", namespaced, kind, verbs: STATUS_VERBS };
  return resource.status ? [main, status] : [main];
}

function aggregatedGroup(name: string, members: SimulatedResource[]): object {
  const versions = [...Map.groupBy(members, ({ version }) => version)].map(([version, resources]) => ({
    version,
    resources: resources.map(aggregated),
    freshness: "Current",
  }));
  return { metadata: { name: name || undefined }, versions };
}

function aggregated(resource: SimulatedResource): object {
  const { group, version, kind } = resource;
  const responseKind = { group, version, kind };
  return {
    resource: resource.plural,
    responseKind,
    scope: resource.namespaced ? "Namespaced" : "Cluster",
    singularResource: resource.singular,
    verbs: verbsOf(resource),
    ...aliasesOf(resource),
    subresources: resource.status ? [{ subresource: "status", responseKind, verbs: STATUS_VERBS }] : undefined,
  };
}
