import { createApiSource } from "../kube/api-source.ts";
import { createClient } from "../kube/client.ts";
import { createResolver, type Resolver } from "../kube/discovery.ts";
import { refuseUnknown } from "../kube/known-options.ts";
import type { KubeObject } from "../kube/types.ts";
import { informerOver } from "./informer.ts";
import { INFORMER_OPTIONS, type InformerOptions } from "./options.ts";
import type { Informer } from "./types.ts";

/** `known` is a resolver that has already found the resource. */
export function connectInformer<T extends KubeObject>(options: InformerOptions<T>, known?: Resolver): Informer<T> {
  // A missing connection gets the same error as a missing server.
  const { connection = { server: "" }, resource, clock, random = Math.random } = options;
  const client = createClient(connection, clock);
  refuseUnknown("a connection", connection, ["server", "token", "headers", "fetch"]);
  const resolver = known ?? createResolver(client, resource);
  return informerOver({ ...options, server: connection.server }, (namespace, overrides) =>
    createApiSource({ ...options, ...overrides, client, resolver, random, namespace }),
  );
}

/**
 * Makes an informer on any resource. It needs only `fetch`, and does nothing until it is started.
 *
 * @example
 * const pods = createInformer<V1Pod>({ connection: { server, token }, resource: "pods" });
 * pods.on("deleted", ({ key }) => console.log(`${key} is gone`));
 * await pods.start();
 * console.log(pods.list("default").length);
 */
export function createInformer<T extends KubeObject = KubeObject>(options: InformerOptions<T>): Informer<T> {
  refuseUnknown("createInformer", options, [...INFORMER_OPTIONS, "checkpoint"]);
  return connectInformer(options);
}
