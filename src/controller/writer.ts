import { backoffMs } from "../informer/backoff.ts";
import type { KubeClient, KubeRequest } from "../kube/client.ts";
import { type Clock, sleep } from "../kube/clock.ts";
import { collectionPath, type Resolver } from "../kube/discovery.ts";
import { hasReason, KubeError } from "../kube/errors.ts";
import { apiVersionOf, joinKey, type KubeObject, keyOf, splitKey } from "../kube/types.ts";
import { mergePatch } from "./merge-patch.ts";
import type { Overlay } from "./overlay.ts";

/** Gets a copy of the current object, and changes it or returns the wanted one. It may run more than once. */
// biome-ignore lint/suspicious/noConfusingVoidType: a function that only mutates returns void
export type Mutation<T> = (object: T) => T | undefined | void;

/** The object that a write was meant for has been deleted, and perhaps made again. */
export class ObjectGoneError extends Error {
  override readonly name = "ObjectGoneError";
  readonly uid: string | undefined;

  constructor(object: KubeObject) {
    super(`${keyOf(object)} no longer exists`);
    this.uid = object.metadata?.uid;
  }
}

export interface WriterOptions<T extends KubeObject> {
  client: KubeClient;
  resolver: Resolver;
  overlay: Overlay<T>;
  clock: Clock;
  random: () => number;
}

const MOST_CONFLICTS = 100;
const CONFLICT = { firstMs: 2, longestMs: 500 };

function mutated<T>(object: T, mutate: Mutation<T>): T {
  const copy = structuredClone(object);
  const result = mutate(copy);
  if (result instanceof Promise) throw new TypeError("a write's function must not be async");
  // An arrow function that only assigns returns the assigned value, which is not the object.
  const wanted = (result as KubeObject | undefined)?.metadata ? result : copy;
  return JSON.parse(JSON.stringify(wanted));
}

/** Writes to one resource. A write reads the overlay, sends only a difference, and absorbs conflicts. */
export class Writer<T extends KubeObject> {
  readonly #options: WriterOptions<T>;

  constructor(options: WriterOptions<T>) {
    this.#options = options;
  }

  /** Changes the object that has `target`'s UID. With `"status"`, only its status. */
  async update(target: T, mutate: Mutation<T>, part: "object" | "status", signal: AbortSignal): Promise<T> {
    const { overlay, clock, random } = this.#options;
    const key = keyOf(target);
    const same = (object: T | undefined): T => {
      if (object && object.metadata?.uid === target.metadata?.uid) return object;
      throw new ObjectGoneError(target);
    };
    // An object that has left the selector is out of the cache, and still exists.
    let current = same(overlay.get(key) ?? (await this.#read(key, target, signal)));
    for (let conflicts = 1; ; conflicts++) {
      const patch = patchFor(current, mutated(current, mutate), part);
      if (!patch) return current;
      try {
        const body = { type: "application/merge-patch+json", json: patch };
        const tail = part === "status" ? "/status" : "";
        return this.#record(await this.#send(`update ${key}`, key, { method: "PATCH", body, signal }, tail));
      } catch (error) {
        // A wrong UID is 422, and a missing object looks like a missing subresource.
        if (!hasReason(error, "Conflict", "NotFound", "Invalid")) throw error;
        if (conflicts > 1) await sleep(clock, backoffMs(conflicts, CONFLICT, random), signal);
        current = same(await this.#read(key, current, signal));
        if (error.reason === "NotFound" && part === "status") {
          throw new KubeError("NotFound", `${key} has no status subresource. Add one to its CRD, or use update().`);
        }
        if (error.reason !== "Conflict" || conflicts === MOST_CONFLICTS) throw error;
      }
    }
  }

  /** Updates the object with this name, or creates it from a blank one. */
  async apply(namespace: string | undefined, name: string, mutate: Mutation<T>, signal: AbortSignal): Promise<T> {
    const { overlay, resolver } = this.#options;
    const resource = await resolver.resolve(signal);
    const metadata = resource.namespaced ? { name, namespace } : { name };
    if (resource.namespaced && !namespace) throw new TypeError(`${resource.plural} need a namespace`);
    const key = joinKey(metadata.namespace, name);
    let current = overlay.get(key);
    for (let conflicts = 1; ; conflicts++) {
      try {
        if (current) return await this.update(current, mutate, "object", signal);
        const identity = { apiVersion: apiVersionOf(resource), kind: resource.kind };
        const wanted = mutated({ ...identity, metadata } as T, mutate);
        const json = { ...wanted, ...identity, metadata: { ...wanted.metadata, ...metadata } };
        const request = { method: "POST", body: { type: "application/json", json }, signal };
        return this.#record(await this.#send(`create ${key}`, joinKey(metadata.namespace, ""), request));
      } catch (error) {
        if (!(error instanceof ObjectGoneError || hasReason(error, "Conflict")) || conflicts === MOST_CONFLICTS)
          throw error;
        current = await this.#read(key, current, signal);
      }
    }
  }

  /** Deletes the object that has `target`'s UID, if it still exists. */
  async delete(target: T, signal: AbortSignal): Promise<void> {
    if (target.metadata?.deletionTimestamp) return;
    const key = keyOf(target);
    const json = { preconditions: { uid: target.metadata?.uid }, propagationPolicy: "Background" };
    const request = { method: "DELETE", body: { type: "application/json", json }, signal };
    const answer = await this.#send(`delete ${key}`, key, request).catch((error: unknown) => {
      if (!hasReason(error, "NotFound", "Conflict")) throw error;
    });
    if (answer?.metadata?.deletionTimestamp) this.#record(answer);
    else this.#options.overlay.record(target, { deleted: true });
  }

  async #read(key: string, known: T | undefined, signal: AbortSignal): Promise<T | undefined> {
    try {
      return this.#record(await this.#send(`get ${key}`, key, { signal }));
    } catch (error) {
      if (!hasReason(error, "NotFound")) throw error;
      if (known) this.#options.overlay.record(known, { deleted: true });
      return undefined;
    }
  }

  #record(object: T): T {
    const { deletionTimestamp, finalizers, ...rest } = object.metadata ?? {};
    const grace = (rest as { deletionGracePeriodSeconds?: number }).deletionGracePeriodSeconds;
    // Removing the last finalizer deletes the object, though the answer does not say so.
    this.#options.overlay.record(object, { deleted: Boolean(deletionTimestamp) && !finalizers?.length && !grace });
    return object;
  }

  async #send(action: string, key: string, request: Partial<KubeRequest>, tail = ""): Promise<T> {
    const { client, resolver } = this.#options;
    const { namespace, name } = splitKey(key);
    const collection = collectionPath(await resolver.resolve(request.signal), namespace);
    return client.json<T>({
      ...request,
      action,
      path: name ? `${collection}/${encodeURIComponent(name)}${tail}` : collection,
    });
  }
}

function patchFor(current: KubeObject, wanted: KubeObject, part: "object" | "status"): object | undefined {
  const { name, namespace, uid, resourceVersion } = current.metadata ?? {};
  const statusOf = (object: object): object => ({ status: (object as { status?: unknown }).status });
  const identity = { name, namespace, uid, resourceVersion };
  const patch =
    part === "status"
      ? mergePatch(statusOf(current), statusOf(wanted))
      : mergePatch(current, { ...wanted, metadata: { ...wanted.metadata, ...identity } });
  // The server ignores the UID on some paths. The version ties the write to this very object on all of them.
  return patch && { ...patch, metadata: { ...(patch.metadata as object), uid, resourceVersion } };
}
