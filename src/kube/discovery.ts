import type { KubeClient, KubeRequest } from "./client.ts";
import { cannot, hasReason, type KubeError, notKubernetes } from "./errors.ts";
import { apiVersionOf, type Resource } from "./types.ts";

/** A resource as the list of its group and version gives it. */
interface ListedResource {
  name: string;
  singularName?: string;
  kind: string;
  namespaced: boolean;
  shortNames?: string[];
  categories?: string[];
  verbs?: string[];
}

interface AggregatedResource {
  resource: string;
  singularResource?: string;
  responseKind?: { kind: string };
  scope: string;
  shortNames?: string[];
  categories?: string[];
  verbs?: string[];
}

/** The answer of `/apis`: `items` where the server aggregates discovery, else `groups`. */
interface GroupList {
  items?: {
    metadata: { name: string };
    versions?: { version: string; freshness?: string; resources?: AggregatedResource[] }[];
  }[];
  groups?: { name: string; versions: { version: string }[]; preferredVersion?: { version: string } }[];
}

export interface GroupVersion {
  group: string;
  version: string;
  resources?: Resource[];
  /** Its server is failing, so `resources` may lack some. */
  stale?: boolean;
}

type Request = Omit<KubeRequest, "path">;

export const CORE: GroupVersion = { group: "", version: "v1" };
const AGGREGATED = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat("application/json")
  .join(",");

/**
 * Finds a resource by any name that kubectl takes, in any letter case.
 *
 * @example
 * await discover(client, "deploy"); // also "Deployment", "deployments.apps", "deployments.v1.apps"
 */
export async function discover(client: KubeClient, name: string, signal?: AbortSignal): Promise<Resource> {
  const action = `find the resource "${name}"`;
  const [wanted = "", ...rest] = name.trim().toLowerCase().split(".");
  const qualifier = rest.join(".");
  const isNamed = (r: Resource): boolean => [r.plural, r.singular, r.kind.toLowerCase()].includes(wanted);
  const isShort = (r: Resource): boolean => r.shortNames.includes(wanted);
  const request = { action, signal };

  if (["", "v1", "v1."].includes(qualifier)) {
    const core = await fetchResources(client, CORE, request);
    const found = core.find(isNamed) ?? core.find(isShort);
    if (found) return found;
  }

  const groups = await fetchGroups(client, request);
  const exact = groups.filter(({ group, version }) => [group, `${version}.${group}`].includes(qualifier));
  const candidates = exact.length > 0 ? exact : groups.filter((g) => !qualifier || g.group.startsWith(`${qualifier}.`));
  let short: Resource | undefined;
  let unavailable: KubeError | undefined;
  for (const candidate of candidates) {
    try {
      const resources = candidate.resources ?? (await fetchResources(client, candidate, request));
      const found = resources.find(isNamed);
      if (found) return found;
      short ??= resources.find(isShort);
    } catch (error) {
      // One broken aggregated API must not hide the others.
      if (!hasReason(error, "ServerError", "BadResponse", "NotFound", "Forbidden")) throw error;
      unavailable ??= error;
    }
  }
  if (short) return short;
  if (unavailable && qualifier && unavailable.reason !== "NotFound") throw unavailable;
  const why = 'the cluster cannot list it. Check "kubectl api-resources", or install its CRD.';
  // The code says that the resource is certainly gone: every server that might have it answered, in any version.
  const mayHaveIt = (g: GroupVersion): boolean =>
    candidates.includes(g)
      ? !!g.stale
      : qualifier.endsWith(`.${g.group}`) && (g.stale || g.resources?.some(isNamed)) !== false;
  const unsure = unavailable || !groups.length || groups.some(mayHaveIt);
  throw cannot("ResourceNotFound", action, why, { code: unsure ? undefined : 404 });
}

export async function fetchResources(client: KubeClient, api: GroupVersion, request: Request): Promise<Resource[]> {
  const { resources } = await client.json<{ resources?: ListedResource[] }>({ ...request, path: apiPath(api) });
  if (!Array.isArray(resources)) throw notKubernetes(request.action);
  return resources.filter((r) => !r.name.includes("/")).flatMap((r) => listable(api, r));
}

/** All but the core, in the server's order of preference. */
export async function fetchGroups(client: KubeClient, request: Request): Promise<GroupVersion[]> {
  const { items, groups } = await client.json<GroupList>({ ...request, path: "/apis", accept: AGGREGATED });
  if (items) {
    return items.flatMap(({ metadata: { name: group }, versions = [] }) =>
      versions.map(({ version, freshness, resources = [] }) => ({
        group,
        version,
        stale: freshness === "Stale",
        resources: resources.flatMap((r) =>
          listable(
            { group, version },
            {
              ...r,
              name: r.resource,
              singularName: r.singularResource,
              kind: r.responseKind?.kind ?? "",
              namespaced: r.scope === "Namespaced",
            },
          ),
        ),
      })),
    );
  }
  return (groups ?? []).flatMap(({ name: group, versions, preferredVersion }) => {
    const ordered = new Set([preferredVersion ?? [], versions].flat().map((v) => v.version));
    return [...ordered].map((version) => ({ group, version }));
  });
}

function listable({ group, version }: GroupVersion, listed: ListedResource): Resource[] {
  const { name: plural, singularName, kind, namespaced, shortNames, categories = [], verbs } = listed;
  if (!verbs?.includes("list")) return [];
  const singular = singularName || kind.toLowerCase();
  const watchable = verbs.includes("watch");
  return [{ group, version, plural, singular, kind, shortNames: shortNames ?? [], categories, namespaced, watchable }];
}

export function apiPath(resource: Pick<Resource, "group" | "version">): string {
  return `${resource.group ? "/apis" : "/api"}/${apiVersionOf(resource)}`;
}

/** The path of a collection. An empty namespace means all of them. */
export function collectionPath(resource: Resource, namespace = ""): string {
  const within = resource.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${apiPath(resource)}${within}/${resource.plural}`;
}

/** Remembers what a name resolved to, for all the streams of a watch. */
export interface Resolver {
  resolve(signal?: AbortSignal): Promise<Resource>;
  /** The next `resolve` asks again: a CRD may be gone, or served in another version. */
  forget(): void;
}

/** With `known`, there is no discovery until the server stops serving it. */
export function createResolver(client: KubeClient, given: string, known?: Resource): Resolver {
  let name = given;
  /** A bare name must not drift to another group's resource while its own is uninstalled. */
  const pin = (resource: Resource): Resource => {
    if (!name.includes(".")) name = `${resource.plural}.${resource.group || "v1."}`;
    return resource;
  };
  let found = known && pin(known);
  let asking: { answer: Promise<Resource>; signal: AbortSignal | undefined } | undefined;
  return {
    forget() {
      found = undefined;
    },
    async resolve(signal) {
      if (found) return found;
      // Callers share one discovery, unless the one who began it has given up.
      if (!asking || asking.signal?.aborted) asking = { answer: discover(client, name, signal), signal };
      const mine = asking;
      try {
        found = pin(await mine.answer);
        return found;
      } finally {
        if (asking === mine) asking = undefined;
      }
    },
  };
}
