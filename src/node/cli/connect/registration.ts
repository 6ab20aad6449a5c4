/** What `connect` asks of Watchpost. */
import { KUBECONFIG_BINDING } from "../../serve/defaults.ts";
import { toDnsLabel } from "../../serve/local-cluster.ts";
import { type Api, clusterPath, hasStatus } from "../api/client.ts";
import type { Overview } from "../api/clusters.ts";
import type { WatchView } from "../api/types.ts";
import { Failure } from "../output/terminal.ts";
import type { Readable } from "./manifests.ts";

export interface Write {
  name: string;
  /** `PATCH` keeps the settings that `connect` has no say in. */
  method: "PUT" | "PATCH";
  path: string;
  body: Record<string, unknown>;
}

export interface Route {
  server?: string;
  binding?: string;
  header?: Record<string, string>;
}

export function clusterWrite(
  name: string,
  route: Route,
  own: { server: string; uid: string },
  present?: Overview,
): Write {
  if (present?.binding === KUBECONFIG_BINDING) {
    throw new Error(
      `"watchpost serve" already reads cluster "${name}" with a kubeconfig. Add watches with "watchpost apply".`,
    );
  }
  if (present?.uid && present.uid !== own.uid) {
    throw new Error(
      `"${name}" is the name of another cluster than ${own.server}. Check --context, or choose another name.`,
    );
  }
  const server = route.server ?? present?.server ?? own.server;
  // With the UID pinned from the start, a --server that leads elsewhere is never watched.
  const body = { server, binding: route.binding, headers: route.header, uid: own.uid };
  return { name, method: present ? "PATCH" : "PUT", path: clusterPath(name), body };
}

export function qualified({ plural, group }: Pick<Readable, "plural" | "group">): string {
  return group ? `${plural}.${group}` : plural;
}

export function resourceOf({ resource, status }: WatchView): string {
  return status.resource ? qualified(status.resource) : resource.toLowerCase();
}

/** A watch for each resource, named after it. A resource that is watched under another name needs none. */
export function watchWrites(
  cluster: string,
  resources: Readable[],
  namespaces?: string[],
  present: WatchView[] = [],
): Write[] {
  const owners = new Map(present.map((watch) => [watch.name, resourceOf(watch)]));
  return resources.flatMap((found) => {
    const resource = qualified(found);
    const isFree = (name: string): boolean => (owners.get(name) ?? resource) === resource;
    const name = isFree(found.plural) ? found.plural : toDnsLabel(`${found.plural}-${found.group || "core"}`);
    const exists = owners.has(name);
    if (!exists && [...owners.values()].includes(resource)) return [];
    owners.set(name, resource);
    const body = { resource, namespaces: (found.namespaced && namespaces) || null };
    return { name, method: exists ? "PATCH" : "PUT", path: clusterPath(cluster, "watches", name), body };
  });
}

/** Lets Watchpost object before anything is created in the cluster. */
export async function checkWrites(api: Api, writes: Write[]): Promise<void> {
  for (const { method, path, body } of writes) {
    // The stored token stands aside, since a new one will come with the real request.
    const credentials = "server" in body ? { token: null, renewToken: false } : {};
    await api.json(method, path, { query: { dryRun: true }, body: { ...body, ...credentials } }).catch((error) => {
      if (!hasStatus(error, 400)) throw error;
      const remedy =
        "Say how Watchpost reaches the API server with --server, and --binding or --header where it needs one.";
      throw new Failure([`Watchpost refuses these settings: ${error.message}.`, ...("server" in body ? [remedy] : [])]);
    });
  }
}
