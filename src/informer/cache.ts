import type { KubeObject } from "../kube/types.ts";

/** Gives the values under which an object can be looked up. */
export type Indexer<T> = (object: T) => string | readonly string[] | undefined;

interface Index<T> {
  valuesOf: Indexer<T>;
  objects: Map<string, Set<T>>;
}

/** The library's objects, by namespace and name and by each index. */
export class Cache<T extends KubeObject> {
  readonly #namespaces = new Map<string, Map<string, T>>();
  readonly #indexes = new Map<string, Index<T>>();
  /** As they were when it was stored, so that an indexer need not be pure. */
  readonly #indexed = new WeakMap<T, string[][]>();

  constructor(indexes: Record<string, Indexer<T>> = {}) {
    for (const [name, valuesOf] of Object.entries(indexes)) this.#indexes.set(name, { valuesOf, objects: new Map() });
  }

  get(namespace: string, name: string): T | undefined {
    return this.#namespaces.get(namespace)?.get(name);
  }

  /** An empty namespace means all. */
  list(namespace = ""): T[] {
    if (namespace) return [...(this.#namespaces.get(namespace)?.values() ?? [])];
    return [...this.#namespaces.values()].flatMap((objects) => [...objects.values()]);
  }

  byIndex(name: string, value: string): T[] {
    const index = this.#indexes.get(name);
    if (!index) throw new RangeError(`there is no index ${JSON.stringify(name)}. Declare it in the indexes option.`);
    return [...(index.objects.get(value) ?? [])];
  }

  /** Runs the indexers, which may throw, ahead of `set`, which must not. */
  prepare(object: T): void {
    if (this.#indexes.size === 0) return;
    const values = [...this.#indexes.values()].map(({ valuesOf }) => [valuesOf(object) ?? []].flat());
    this.#indexed.set(object, values);
  }

  set(namespace: string, name: string, object: T): void {
    const objects = this.#namespaces.get(namespace) ?? new Map<string, T>();
    if (objects.size === 0) this.#namespaces.set(namespace, objects);
    if (this.#indexes.size > 0) {
      this.#reindex(objects.get(name), "delete");
      this.#reindex(object, "add");
    }
    objects.set(name, object);
  }

  delete(namespace: string, name: string): void {
    const objects = this.#namespaces.get(namespace);
    this.#reindex(objects?.get(name), "delete");
    objects?.delete(name);
    if (objects?.size === 0) this.#namespaces.delete(namespace);
  }

  #reindex(object: T | undefined, change: "add" | "delete"): void {
    const values = object && this.#indexed.get(object);
    if (!values) return;
    for (const [position, { objects }] of [...this.#indexes.values()].entries()) {
      for (const value of values[position] ?? []) {
        const members = objects.get(value) ?? new Set<T>();
        members[change](object);
        if (members.size > 0) objects.set(value, members);
        else objects.delete(value);
      }
    }
  }
}
