import { equal } from "../kube/json.ts";
import { joinKey, type KubeObject, keyOf, splitKey } from "../kube/types.ts";
import type { Barrier } from "./barrier.ts";
import type { Cache } from "./cache.ts";
import type { InformerEvent } from "./events.ts";
import type { Change, Checkpoint, Store, Version } from "./store.ts";

export interface MemoryEntry<T> extends Version {
  namespace: string;
  name: string;
  object: T;
}

export interface MemoryStoreOptions<T extends KubeObject> {
  cache: Cache<T>;
  /** Empty for all. */
  namespace: string;
  checkpoint: Checkpoint;
  synced: Barrier;
  deletionMeansGone: boolean;
  transform: ((object: T) => T) | undefined;
  /** Called after each commit. There are no events until `synced` is open. */
  onCommit(events: InformerEvent<T>[]): void;
}

/** The reflector's store for one stream of the library's informer. */
export class MemoryStore<T extends KubeObject> implements Store<MemoryEntry<T>> {
  readonly #options: MemoryStoreOptions<T>;
  readonly outdated = false;
  checkpoint: Checkpoint;
  #events: InformerEvent<T>[] = [];
  #listed: Set<string> | undefined;

  constructor(options: MemoryStoreOptions<T>) {
    this.#options = options;
    this.checkpoint = options.checkpoint;
  }

  prepare(received: KubeObject): MemoryEntry<T> {
    const { cache, transform } = this.#options;
    const { namespace = "", name = "", uid = "", resourceVersion = "" } = received.metadata ?? {};
    let object = received as T;
    if (transform) {
      const result = transform(object);
      if (typeof result !== "object" || result === null) throw new TypeError("transform must return an object");
      // The cache goes by these fields, so a transform cannot take them away.
      const identity = Object.entries({ name, namespace, uid, resourceVersion }).filter(([, value]) => value);
      object = { ...result, metadata: { ...result.metadata, ...Object.fromEntries(identity) } };
    }
    cache.prepare(object);
    return { key: joinKey(namespace, name), namespace, name, uid, resourceVersion, object };
  }

  stored({ namespace, name }: MemoryEntry<T>): Omit<Version, "key"> | undefined {
    const metadata = this.#options.cache.get(namespace, name)?.metadata;
    return metadata && { uid: metadata.uid ?? "", resourceVersion: metadata.resourceVersion ?? "" };
  }

  sameContent({ namespace, name, object }: MemoryEntry<T>): boolean {
    const old = this.#options.cache.get(namespace, name);
    const metadata = { ...old?.metadata, resourceVersion: object.metadata?.resourceVersion };
    // Metadata first, where most changes leave a mark.
    return equal(metadata, object.metadata) && equal({ ...old, metadata: object.metadata }, object);
  }

  commit(work: () => Checkpoint): void {
    this.checkpoint = work();
    const events = this.#events;
    this.#events = [];
    this.#options.onCommit(events);
  }

  apply(change: Change<MemoryEntry<T>>): boolean {
    const { cache, deletionMeansGone } = this.#options;
    if (change.type === "deleted") {
      const { key, entry, cause, replaced = false } = change;
      const { namespace, name } = splitKey(key);
      const object = entry?.object ?? cache.get(namespace, name);
      cache.delete(namespace, name);
      const gone = replaced || deletionMeansGone;
      if (object) this.#emit({ type: "deleted", key, object, finalStateUnknown: !entry, gone, cause });
      return true;
    }
    const { key, namespace, name, object } = change.entry;
    this.#listed?.add(key);
    if (change.type === "confirmed") return false;
    const oldObject = cache.get(namespace, name);
    cache.set(namespace, name, object);
    if (change.type === "touched") return true;
    const { cause } = change;
    this.#emit(oldObject ? { type: "updated", key, object, oldObject, cause } : { type: "added", key, object, cause });
    return true;
  }

  beginList(): void {
    this.#listed = new Set();
  }

  unlisted(): Iterable<string[]> {
    const { cache, namespace } = this.#options;
    const missing = cache
      .list(namespace)
      .map(keyOf)
      .filter((key) => !this.#listed?.has(key));
    return missing.length > 0 ? [missing] : [];
  }

  endList(): void {
    this.#listed = undefined;
  }

  synced(signal: AbortSignal): Promise<void> {
    this.#listed = undefined;
    return this.#options.synced.wait(signal);
  }

  breathe(): undefined {
    return undefined;
  }

  #emit(event: InformerEvent<T>): void {
    if (this.#options.synced.isOpen) this.#events.push(event);
  }
}
