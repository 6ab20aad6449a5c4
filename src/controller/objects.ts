import { createApiSource } from "../kube/api-source.ts";
import { need } from "../kube/errors.ts";
import { listAll } from "../kube/source.ts";
import { apiVersionOf, type KubeObject, keyOf, type Resource, splitKey } from "../kube/types.ts";
import { type Applied, applyTo } from "./server-side-apply.ts";
import type { Found, Streams } from "./streams.ts";
import { type Mutation, ObjectGoneError, type WriterOptions } from "./writer.ts";

/**
 * The objects of one resource, whoever owns them. A namespace is that of the reconciled object unless given. Reads come
 * from the controller's cache where it watches those objects, and else from the server.
 */
export interface Objects<T> {
  get(name: string, namespace?: string): Promise<T | undefined>;
  /** An empty namespace means all. */
  list(namespace?: string): Promise<T[]>;
  create(object: T): Promise<T>;
  /** Like the context's `apply`, but it sets no owner. */
  apply(object: T): Promise<T>;
  /** Like the context's `update`. It throws `ObjectGoneError` if there is no such object. */
  update(name: string, mutate: Mutation<T>, namespace?: string): Promise<T>;
  updateStatus(name: string, mutate: Mutation<T>, namespace?: string): Promise<T>;
  delete(name: string, namespace?: string): Promise<void>;
}

/** What one reconcile reaches the cluster with. */
export interface Access extends WriterOptions {
  streams: Streams;
  applied: Applied;
  signal: AbortSignal;
}

interface Located extends Found {
  /** What names the object. */
  identity: KubeObject;
}

/** What names an object. The namespace is dropped if the resource has none. */
export function identityOf(resource: Resource, name: string, namespace: string | undefined): KubeObject {
  need(namespace || !resource.namespaced, `${resource.plural} need a namespace`);
  const metadata = resource.namespaced ? { name, namespace } : { name };
  return { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata };
}

/** Finds an object by its name. */
export async function locate(
  access: Access,
  resourceName: string,
  name: string | undefined,
  namespace: string | undefined,
): Promise<Located> {
  const { streams, signal } = access;
  const resolver = streams.resolverOf(resourceName);
  const resource = await resolver.resolve(signal);
  // Such a name would be read as another path.
  need(name && !/^\.\.?$|\//.test(name), `${JSON.stringify(name)} is not the name of an object`);
  const identity = identityOf(resource, name, namespace);
  return { ...(await streams.find(resolver, keyOf(identity), signal)), identity };
}

/** A copy of `object` as it will be sent, under the name that was found for it. */
export function named(object: KubeObject, identity: KubeObject): KubeObject {
  const { apiVersion = identity.apiVersion, kind = identity.kind } = object;
  // The server would drop the fields of another version or kind, and take the rest.
  need(
    apiVersion === identity.apiVersion && kind === identity.kind,
    `the object is ${apiVersion} ${kind}, but the resource is ${identity.apiVersion} ${identity.kind}. Name a version as in deployments.v1.apps`,
  );
  const metadata = { ...object.metadata, namespace: undefined, ...identity.metadata };
  return JSON.parse(JSON.stringify({ ...object, ...identity, metadata }));
}

export function objectsOf(resourceName: string, home: string | undefined, access: Access): Objects<KubeObject> {
  const { streams, client, random, applied, signal } = access;
  const find = (name: string | undefined, namespace = home): Promise<Located> =>
    locate(access, resourceName, name, namespace);

  const updater =
    (subresource?: "status"): Objects<KubeObject>["update"] =>
    async (name, mutate, namespace) => {
      const { writer, read, identity } = await find(name, namespace);
      const current = await read();
      if (!current) throw new ObjectGoneError(identity);
      return structuredClone(await writer.update(current, mutate, signal, subresource));
    };

  return {
    get: async (name, namespace) => structuredClone(await (await find(name, namespace)).read()),
    async list(given = home ?? "") {
      const resolver = streams.resolverOf(resourceName);
      const resource = await resolver.resolve(signal);
      const namespace = resource.namespaced ? given : "";
      const stream = streams.covering(resource, namespace);
      if (stream) {
        const { overlay } = stream.writer;
        const keys = new Set([...stream.informer.list(namespace).map(keyOf), ...overlay.keys()]);
        const within = [...keys].filter((key) => !namespace || splitKey(key).namespace === namespace);
        return structuredClone(within.flatMap((key) => overlay.get(key) ?? []));
      }
      const objects: KubeObject[] = [];
      const source = createApiSource({ client, resolver, namespace, random, streamingLists: false });
      await listAll(source, (object) => objects.push(object), signal);
      return objects;
    },
    async create(object) {
      const { name, namespace, generateName } = (object.metadata ?? {}) as Record<string, string | undefined>;
      const { writer, identity } = await find(name ?? generateName, namespace);
      const body = named(object, { ...identity, metadata: { ...identity.metadata, name } });
      return structuredClone(await writer.create(identity, body, signal));
    },
    async apply(object) {
      const { writer, read, identity } = await find(object.metadata?.name, object.metadata?.namespace);
      return structuredClone(await applyTo(writer, await read(), named(object, identity), applied, signal));
    },
    update: updater(),
    updateStatus: updater("status"),
    async delete(name, namespace) {
      const { writer, read } = await find(name, namespace);
      const current = await read();
      if (current) await writer.remove(current, signal);
    },
  };
}
