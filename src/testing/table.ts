import type { KubeObject, ObjectMeta } from "../kube/types.ts";
import type { SimulatedResource } from "./resources.ts";

/** An object as the simulated server holds it. */
export interface SimulatedObject extends KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { name: string };
  [field: string]: unknown;
}

/** One write. A deletion holds the object's last content. */
export interface Revision {
  key: string;
  version: bigint;
  object: SimulatedObject;
  deleted: boolean;
  previous?: Revision | undefined;
}

/** The objects of one resource. As in etcd, a key keeps its revisions, so the pages of a list need no copy. */
export class Table {
  readonly resource: SimulatedResource;
  /** The oldest version that can still be listed or watched from. */
  oldest: bigint;
  history: Revision[] = [];
  readonly #latest = new Map<string, Revision>();
  #keys: string[] = [];
  #sorted = true;

  constructor(resource: SimulatedResource, oldest: bigint) {
    this.resource = resource;
    this.oldest = oldest;
  }

  get(key: string): SimulatedObject | undefined {
    const revision = this.#latest.get(key);
    return revision?.deleted ? undefined : revision?.object;
  }

  append(write: Revision): Revision {
    const revision = { ...write, previous: this.#latest.get(write.key) };
    if (!revision.previous) {
      this.#sorted &&= (this.#keys.at(-1) ?? "") < write.key;
      this.#keys.push(write.key);
    }
    this.#latest.set(write.key, revision);
    this.history.push(revision);
    return revision;
  }

  /** What existed at `version`, in key order, from just past the key `after`. */
  scan(version: bigint, { namespace = "", after = "", limit = Infinity, matches = everything }: Scan = {}): Revision[] {
    if (!this.#sorted) this.#keys.sort();
    this.#sorted = true;
    const prefix = namespace && `${namespace}/`;
    const found: Revision[] = [];
    for (let at = firstWhere(this.#keys, (key) => key > after && key >= prefix); found.length < limit; at++) {
      const key = this.#keys[at];
      if (!key?.startsWith(prefix)) break;
      let revision = this.#latest.get(key);
      while (revision && revision.version > version) revision = revision.previous;
      if (revision && !revision.deleted && matches(revision.object)) found.push(revision);
    }
    return found;
  }

  /** The index in `history` of the first write after `version`. */
  indexAfter(version: bigint): number {
    return firstWhere(this.history, (revision) => revision.version > version);
  }

  compact(version: bigint): void {
    this.oldest = version;
    for (const revision of this.history) {
      revision.previous = undefined;
      if (revision.deleted && this.#latest.get(revision.key) === revision) this.#latest.delete(revision.key);
    }
    this.history = [];
    if (this.#keys.length > this.#latest.size) this.#keys = this.#keys.filter((key) => this.#latest.has(key));
  }
}

interface Scan {
  namespace?: string | undefined;
  after?: string | undefined;
  limit?: number;
  matches?: (object: SimulatedObject) => boolean;
}

const everything = (): boolean => true;

/** Binary search: `test` must be false for a start of `items` and true for the rest. */
function firstWhere<T>(items: readonly T[], test: (item: T) => boolean): number {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (test(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}
