import type { Selectors } from "../../kube/selection.ts";
import type { Resource } from "../../kube/types.ts";

/** What a path asks the server to watch. */
export interface Target extends Selectors {
  /** Its kind is empty, since a path does not tell it. */
  resource: Resource;
  /** Empty for all. */
  namespace: string;
}

const COLLECTION = /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/watch)?(?:\/namespaces\/([^/]+))?\/([^/]+)\/?$/;

/** As in client-node, `labelSelector` takes the place of one in the path's query. */
export function parsePath(path: string, labelSelector?: string): Target {
  const [, pathname = "", search] = /^([^?]*)(.*)$/s.exec(`${path}`.trim()) ?? [];
  const [, group = "", version, namespace = "", plural] = COLLECTION.exec(pathname) ?? [];
  if (!version || !plural) {
    throw new TypeError(`"${path}" is not the path of a collection, such as /api/v1/namespaces/default/pods`);
  }
  const query = new URLSearchParams(search);
  return {
    resource: { group, version, plural, singular: "", kind: "", shortNames: [], namespaced: true, watchable: true },
    namespace,
    labelSelector: labelSelector ?? query.get("labelSelector") ?? undefined,
    fieldSelector: query.get("fieldSelector") ?? undefined,
  };
}
