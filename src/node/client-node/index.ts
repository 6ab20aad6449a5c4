import type { Informer, KubeConfig, KubernetesObject, ListPromise, ObjectCache } from "@kubernetes/client-node";
import * as k8s from "@kubernetes/client-node";
import { systemClock } from "../../kube/clock.ts";
import { need } from "../../kube/errors.ts";
import { connect } from "../kubeconfig/connection.ts";
import { loginOf } from "../kubeconfig/login.ts";
import { createCustomSource } from "./custom-watch.ts";
import { type Cache, cacheOver, listWatch } from "./list-watch.ts";
import { acceptWireForm } from "./renamed-fields.ts";
import { Watch } from "./watch.ts";

export type { ErrorCallback, Informer, ListPromise, ObjectCache, ObjectCallback } from "@kubernetes/client-node";
export { ADD, CHANGE, CONNECT, DELETE, ERROR, UPDATE } from "@kubernetes/client-node";
export { Watch };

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
  return new ListWatch(path, new Watch(kubeconfig), listPromiseFn, false, labelSelector);
}

/**
 * Takes the place of the class with this name in `@kubernetes/client-node`.
 *
 * @example
 * const pods = new ListWatch("/api/v1/pods", new Watch(config), () => api.listPodForAllNamespaces());
 * setInterval(() => console.log(pods.list("default").length), 2000);
 */
export class ListWatch<T extends KubernetesObject> implements Cache<T> {
  declare on: Cache<T>["on"];
  declare off: Cache<T>["off"];
  declare start: Cache<T>["start"];
  declare stop: Cache<T>["stop"];
  declare get: Cache<T>["get"];
  declare list: Cache<T>["list"];
  declare latestResourceVersion: Cache<T>["latestResourceVersion"];

  constructor(
    path: string,
    watch: Pick<Watch, "watch" | "config">,
    list: ListPromise<T>,
    autoStart = true,
    labelSelector?: string,
    fieldSelector?: string,
  ) {
    need(typeof list === "function", "listPromiseFn must be a function that resolves to a list");
    need(typeof watch?.watch === "function", "a ListWatch needs a Watch");
    const options = { path, list: () => acceptWireForm().then(() => list()), labelSelector, fieldSelector };
    const { config } = watch;
    const cache = [Watch, k8s.Watch].some(({ prototype }) => watch.watch === prototype.watch)
      ? listWatch<T>({ ...options, connection: connect(config), expectAnswer: () => loginOf(config).expectAnswer() })
      : cacheOver<T>({}, () => createCustomSource({ ...options, watch, clock: systemClock }));
    Object.assign(this, cache);
    if (autoStart) void cache.start();
  }
}
