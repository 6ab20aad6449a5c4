import { ApiSource } from "../kube/api-source.ts";
import { KubeClient } from "../kube/client.ts";
import { Resolver } from "../kube/discovery.ts";
import type { KubeObject } from "../kube/types.ts";
import { Informer } from "./informer.ts";
import type { InformerOptions } from "./options.ts";

/** An informer with the client and resolver that it reads through, for those who also write. */
export function connectInformer<T extends KubeObject>(
  options: InformerOptions<T>,
): { informer: Informer<T>; client: KubeClient; resolver: Resolver } {
  const { connection, resource, labelSelector, fieldSelector, metadataOnly, clock, random = Math.random } = options;
  const client = new KubeClient(connection, { clock });
  const resolver = new Resolver(client, resource);
  const reading = { client, resolver, labelSelector, fieldSelector, metadataOnly, random };
  return { informer: new Informer(options, (namespace) => new ApiSource({ ...reading, namespace })), client, resolver };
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
  return connectInformer(options).informer;
}
