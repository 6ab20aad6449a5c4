import type { Selectors } from "../../kube/selection.ts";
import type { Resource } from "../../kube/types.ts";

/** What a path asks the server to watch. */
export interface Target extends Selectors {
  /** Its kind is empty, since a path does not tell it. */
  resource: Resource;
  /** Empty for all. */
  namespace: string;
  /** Of the one object, if the path has it. `fieldSelector` then has it too. */
  name?: string | undefined;
}

// An empty namespace means all. Only under the old prefix `/watch` can a path name one object.
const COLLECTION = /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/watch)?(?:\/namespaces\/([^/]*))?\/([^/]+)\/?$/;
const ONE_OBJECT = /^\/(?:api|apis\/([^/]+))\/([^/]+)\/watch(?:\/namespaces\/([^/]+))?\/([^/]+)\/([^/]+)\/?$/;

/** As in client-node, a selector that is given takes the place of the one in the path's query. */
export function parsePath(path: string, selectors: Selectors = {}): Target {
  const [, pathname = "", search] = /^([^?]*)(.*)$/s.exec(`${path}`.trim()) ?? [];
  const [, group = "", version, namespace = "", plural, name] =
    COLLECTION.exec(pathname) ?? ONE_OBJECT.exec(pathname) ?? [];
  if (!version || !plural) {
    throw new TypeError(`"${path}" is not the path of a collection, such as /api/v1/namespaces/default/pods`);
  }
  const query = new URLSearchParams(search);
  const fieldSelector = selectors.fieldSelector ?? query.get("fieldSelector");
  return {
    resource: { group, version, plural, singular: "", kind: "", shortNames: [], namespaced: true, watchable: true },
    namespace,
    name,
    labelSelector: selectors.labelSelector ?? query.get("labelSelector") ?? undefined,
    fieldSelector: [fieldSelector, name && `metadata.name=${name}`].filter(Boolean).join() || undefined,
  };
}
