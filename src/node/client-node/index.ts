import type { Informer, KubeConfig, KubernetesObject, ListPromise, ObjectCache } from "@kubernetes/client-node";
import * as k8s from "@kubernetes/client-node";
import { need } from "../../kube/errors.ts";
import { refuseUnknown } from "../../kube/known-options.ts";
import { connect } from "../kubeconfig/connection.ts";
import { loginOf } from "../kubeconfig/login.ts";
import { createCustomSource } from "./custom-watch.ts";
import type { ListFunction } from "./list-function.ts";
import { Cache } from "./list-watch.ts";
import { listWatchSource } from "./source.ts";
import { keepFieldsInWrites, requireSafeWrites } from "./typed-writes.ts";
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
export class ListWatch<T extends KubernetesObject> extends Cache<T> {
  constructor(
    path: string,
    watch: Pick<Watch, "watch" | "config">,
    list: ListPromise<T>,
    autoStart = true,
    labelSelector?: string,
    fieldSelector?: string,
    settings?: { delayFn?: (ms: number) => Promise<void> },
  ) {
    need(typeof list === "function", "listPromiseFn must be a function that resolves to a list");
    need(typeof watch?.watch === "function", "a ListWatch needs a Watch");
    refuseUnknown("ListWatch", settings ?? {}, ["delayFn"]);
    const options = { path, list: () => keepFieldsInWrites().then(() => list()), labelSelector, fieldSelector };
    const { config } = watch;
    const isStandard = [Watch, k8s.Watch].some(({ prototype }) => watch.watch === prototype.watch);
    super((known) =>
      isStandard
        ? listWatchSource({ ...options, connection: connect(config), list: reporting(options.list, config) }, known)
        : createCustomSource({ ...options, watch }),
    );
    requireSafeWrites(config);
    if (autoStart) void super.start();
  }
}

/** The list function goes round the connection, so its refusals must be brought to the credentials' owner. */
function reporting(list: ListFunction, config: KubeConfig): ListFunction {
  return () => {
    const onAnswer = loginOf(config).expectAnswer();
    return list().catch((error: { code?: unknown } | undefined) => {
      if (error?.code === 401) onAnswer(401);
      throw error;
    });
  };
}
