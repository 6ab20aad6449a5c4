import type { Informer, KubeConfig, KubernetesObject, ListPromise, ObjectCache } from "@kubernetes/client-node";
import { fromKubeconfig } from "../index.ts";
import { loginOf } from "../kubeconfig/login.ts";
import { listWatch } from "./list-watch.ts";

export type { ErrorCallback, Informer, ListPromise, ObjectCache, ObjectCallback } from "@kubernetes/client-node";
export { ADD, CHANGE, CONNECT, DELETE, ERROR, UPDATE } from "@kubernetes/client-node";

/**
 * Takes the place of the function with this name in `@kubernetes/client-node`.
 *
 * @example
 * const informer = makeInformer(config, "/api/v1/pods", () => api.listPodForAllNamespaces());
 * informer.on("update", (pod) => console.log(`${pod.metadata?.name} has changed`));
 * await informer.start();
 */
export function makeInformer<T extends KubernetesObject>(
  kubeconfig: KubeConfig,
  path: string,
  listPromiseFn: ListPromise<T>,
  labelSelector?: string,
): Informer<T> & ObjectCache<T> {
  const connection = fromKubeconfig(kubeconfig);
  const expectAnswer = () => loginOf(kubeconfig).expectAnswer();
  return listWatch({ connection, path, list: listPromiseFn, labelSelector, expectAnswer });
}
