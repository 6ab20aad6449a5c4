import type {
  ErrorCallback,
  Informer,
  KubeConfig,
  KubernetesObject,
  ListPromise,
  ObjectCache,
  ObjectCallback,
} from "@kubernetes/client-node";
import * as k8s from "@kubernetes/client-node";
import { systemClock } from "../../kube/clock.ts";
import { need } from "../../kube/errors.ts";
import { refuseUnknown } from "../../kube/known-options.ts";
import { connect } from "../kubeconfig/connection.ts";
import { loginOf } from "../kubeconfig/login.ts";
import { createCustomSource } from "./custom-watch.ts";
import { type Cache, cacheOver, listWatch } from "./list-watch.ts";
import { keepFieldsInWrites, requireSafeWrites } from "./typed-writes.ts";
import { Watch } from "./watch.ts";

export type { ErrorCallback, Informer, ListPromise, ObjectCache, ObjectCallback } from "@kubernetes/client-node";
export { ADD, CHANGE, CONNECT, DELETE, ERROR, UPDATE } from "@kubernetes/client-node";
export { Watch };

type ObjectVerb = "add" | "update" | "delete" | "change";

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
  readonly #cache: Cache<T>;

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
    this.#cache = [Watch, k8s.Watch].some(({ prototype }) => watch.watch === prototype.watch)
      ? listWatch<T>({ ...options, connection: connect(config), expectAnswer: () => loginOf(config).expectAnswer() })
      : cacheOver<T>({}, () => createCustomSource({ ...options, watch, clock: systemClock }));
    requireSafeWrites(config);
    // A method may be passed on as a listener, and a subclass may have replaced it.
    const names = Object.keys(this.#cache) as (keyof Cache<T>)[];
    Object.assign(this, Object.fromEntries(names.map((name) => [name, this[name].bind(this)])));
    if (autoStart) void this.#cache.start();
  }

  on(verb: ObjectVerb, callback: ObjectCallback<T>): void;
  on(verb: "error" | "connect", callback: ErrorCallback): void;
  on(verb: string, callback: ErrorCallback): void {
    this.#cache.on(verb as "error", callback);
  }

  off(verb: ObjectVerb, callback: ObjectCallback<T>): void;
  off(verb: "error" | "connect", callback: ErrorCallback): void;
  off(verb: string, callback: ErrorCallback): void {
    this.#cache.off(verb as "error", callback);
  }

  start(): Promise<void> {
    return this.#cache.start();
  }

  stop(): Promise<void> {
    return this.#cache.stop();
  }

  get(name: string, namespace?: string): T | undefined {
    return this.#cache.get(name, namespace);
  }

  list(namespace?: string): readonly T[] {
    return this.#cache.list(namespace);
  }

  latestResourceVersion(): string {
    return this.#cache.latestResourceVersion();
  }
}
