import { need } from "../kube/errors.ts";
import { equal } from "../kube/json.ts";
import { joinKey, type KubeObject, keyOf, splitKey, versionOf } from "../kube/types.ts";
import type { Barrier } from "./barrier.ts";
import type { Cache } from "./cache.ts";
import type { InformerEvent } from "./events.ts";
import { createInterner } from "./intern.ts";
import type { Change, Checkpoint, Store, Version, Writer } from "./reflector/store.ts";

interface MemoryEntry<T> extends Version {
  namespace: string;
  name: string;
  object: T;
  /** What the cache held when the rules asked. */
  old: T | undefined;
}

export interface MemoryStoreOptions<T> {
  cache: Cache<T>;
  /** Empty for all. */
  namespace: string;
  synced: Barrier;
  /** Whether an object that leaves the cache is known not to exist. */
  gone: boolean;
  transform: ((object: T) => T) | undefined;
  /** `touched` has the keys that got a new version with no event. */
  onCommit(events: InformerEvent<T>[], touched: string[]): void;
}

export type MemoryStore<T> = Store<MemoryEntry<T>> & { checkpoint: Checkpoint };

/** The reflector's store for one stream of the library's informer. */
export function createMemoryStore<T extends KubeObject>(options: MemoryStoreOptions<T>): MemoryStore<T> {
  const { cache, synced, gone, transform, onCommit } = options;
  const events: InformerEvent<T>[] = [];
  const touched: string[] = [];
  const intern = createInterner();

  function apply(change: Change<MemoryEntry<T>>, listed?: Set<string>): boolean {
    if (change.type === "deleted") {
      const { type, key, entry, cause, replaced } = change;
      const { namespace, name } = splitKey(key);
      const object = entry?.object ?? (cache.get(namespace, name) as T);
      cache.set(namespace, name);
      events.push({ type, key, object, finalStateUnknown: !entry, gone: replaced ?? gone, cause });
      return true;
    }
    const { key, namespace, name, object, old } = change.entry;
    listed?.add(key);
    if (change.type === "confirmed") return false;
    const oldObject = change.type === "updated" && old;
    cache.set(namespace, name, object);
    if (change.type === "touched") {
      touched.push(key);
      return true;
    }
    const { cause } = change;
    events.push(oldObject ? { type: "updated", key, object, oldObject, cause } : { type: "added", key, object, cause });
    return true;
  }

  const writer = (listed?: Set<string>): Writer<MemoryEntry<T>> => ({
    commit(work) {
      store.checkpoint = work((change) => apply(change, listed));
      onCommit(events.splice(0), touched.splice(0));
    },
  });

  const store: MemoryStore<T> = {
    ...writer(),
    checkpoint: { mustList: true },
    prepare(received) {
      const { namespace = "", name = "", uid = "", resourceVersion = "" } = received.metadata ?? {};
      intern(received);
      let object = received as T;
      if (transform) {
        object = transform(object);
        need(object, "transform must return an object");
        // The cache goes by these fields, so a transform cannot take them away.
        const identity = Object.entries({ name, namespace, uid, resourceVersion }).filter(([, value]) => value);
        object = { ...object, metadata: { ...object.metadata, ...Object.fromEntries(identity) } };
      }
      cache.prepare(object);
      return { key: joinKey(namespace, name), namespace, name, uid, resourceVersion, object, old: undefined };
    },
    stored(entry) {
      entry.old = cache.get(entry.namespace, entry.name);
      const metadata = entry.old?.metadata;
      return metadata && { uid: metadata.uid ?? "", resourceVersion: metadata.resourceVersion ?? "" };
    },
    sameContent({ old, object }) {
      const { metadata } = object;
      // Metadata first, where most changes leave a mark.
      const sameMetadata = equal({ ...old?.metadata, resourceVersion: versionOf(object) }, metadata);
      return sameMetadata && equal({ ...old, metadata }, object);
    },
    beginList() {
      const listed = new Set<string>();
      const isMissing = (key: string): boolean => !listed.has(key);
      return {
        ...writer(listed),
        missing: () => [cache.list(options.namespace).map(keyOf).filter(isMissing)],
        finish: (checkpoint) => store.commit(() => checkpoint),
      };
    },
    synced: (signal) => synced.wait(signal),
  };
  return store;
}
