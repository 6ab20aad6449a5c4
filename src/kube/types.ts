/** The metadata fields that Watchpost reads. The types of `@kubernetes/client-node` fit this shape. */
export interface ObjectMeta {
  name?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string | Date;
  deletionTimestamp?: string | Date;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
}

/** What discovery says of one resource. */
export interface Resource {
  /** Empty for the core group. */
  group: string;
  version: string;
  plural: string;
  singular: string;
  kind: string;
  shortNames: string[];
  /** Such as `all`. Unset where discovery has not been asked for them. */
  categories?: string[];
  namespaced: boolean;
  watchable: boolean;
}

export function apiVersionOf(resource: Pick<Resource, "group" | "version">): string {
  return resource.group ? `${resource.group}/${resource.version}` : resource.version;
}

/** It is empty for the core group. */
export function groupOf(apiVersion = ""): string {
  return apiVersion.replace(/\/?[^/]*$/, "");
}

/** A kind as kubectl writes it: `pod` or `deployment.apps`. */
export function qualifiedKind({ apiVersion, kind = "" }: Pick<KubeObject, "apiVersion" | "kind">): string {
  return qualifiedName({ plural: kind.toLowerCase(), group: groupOf(apiVersion) });
}

/** `pods` or `deployments.apps`. */
export function qualifiedName({ plural, group }: Pick<Resource, "plural" | "group">): string {
  return group ? `${plural}.${group}` : plural;
}

/** `namespace/name`, or the name alone where there is no namespace. */
export function joinKey(namespace: string | undefined, name: string): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function splitKey(key: string): { namespace: string; name: string } {
  const slash = key.indexOf("/");
  return { namespace: slash < 0 ? "" : key.slice(0, slash), name: key.slice(slash + 1) };
}

export function keyOf(object: KubeObject): string {
  return joinKey(object.metadata?.namespace, object.metadata?.name ?? "");
}

export function uidOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata?.uid;
}

export function versionOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata?.resourceVersion;
}

export function ownersOf(object: KubeObject): OwnerReference[] {
  return object.metadata?.ownerReferences ?? [];
}

/** Whether its deletion has begun. */
export function isDeleting(object: KubeObject): boolean {
  return !!object.metadata?.deletionTimestamp;
}

/** The annotation in which `kubectl apply` keeps the manifest that it was last given. */
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
