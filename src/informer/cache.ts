/** Gives the values under which an object can be looked up. */
export type Indexer<T> = (object: T) => string | readonly string[] | undefined;

/** The library's objects, by namespace and name and by each index. */
export interface Cache<T> {
  get(namespace: string, name: string): T | undefined;
  /** With no namespace, all. */
  list(namespace?: string): T[];
  byIndex(index: string, value: string): T[];
  /** Runs the indexers, which may throw, ahead of `set`, which must not. */
  prepare(object: T): void;
  /** Without an object, it deletes. */
  set(namespace: string, name: string, object?: T): void;
}

/** Sets or deletes a member of a group, and keeps no empty group. */
function put<K, T>(groups: Map<string, Map<K, T>>, group: string, key: K, value: T | undefined): void {
  const members = groups.get(group) ?? new Map<K, T>();
  if (value) members.set(key, value);
  else members.delete(key);
  if (members.size === 0) groups.delete(group);
  else if (members.size === 1) groups.set(group, members);
}

export function createCache<T extends object>(indexes: Record<string, Indexer<T>> = {}): Cache<T> {
  const indexers = Object.entries(indexes);
  const isIndexed = indexers.length > 0;
  const namespaces = new Map<string, Map<string, T>>();
  const indexed = new Map<string, Map<T, T>>();
  /** Each object's entries in `indexed`, as they were when it came, so that an indexer need not be pure. */
  const entries = new WeakMap<T, string[]>();
  const entry = (index: string, value: string): string => `${index}\0${value}`;
  const get: Cache<T>["get"] = (namespace, name) => namespaces.get(namespace)?.get(name);
  const members = (group: Map<unknown, T> | undefined): T[] => [...(group?.values() ?? [])];

  /** Without a `member`, it takes the object out of the indexes. */
  function reindex(object: T | undefined, member?: T): void {
    if (object) for (const group of entries.get(object) ?? []) put(indexed, group, object, member);
  }

  return {
    get,
    list: (namespace) => (namespace ? members(namespaces.get(namespace)) : [...namespaces.values()].flatMap(members)),
    byIndex(index, value) {
      if (!Object.hasOwn(indexes, index)) throw new RangeError(`the indexes option has no "${index}"`);
      return members(indexed.get(entry(index, value)));
    },
    prepare(object) {
      if (!isIndexed) return;
      const values = indexers.flatMap(([index, valuesOf]) =>
        [valuesOf(object) ?? []].flat().map((v) => entry(index, v)),
      );
      entries.set(object, values);
    },
    set(namespace, name, object) {
      if (isIndexed) {
        reindex(get(namespace, name));
        reindex(object, object);
      }
      put(namespaces, namespace, name, object);
    },
  };
}
