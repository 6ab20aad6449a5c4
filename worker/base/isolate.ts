const IDLE_MS = 60_000;

/**
 * What the clusters in one isolate share, since its 128 MB are for all of them. An object is evicted with no warning,
 * so whatever it holds here lapses by itself.
 */
export class Isolate {
  readonly #busyAt = new Map<string, number>();
  /** The lists that are under way, with the time at which each last got data. */
  readonly lists = new Map<object, number>();

  /** A busy cluster's part of a memory budget, from 0 to 1. */
  fractionFor(cluster: string, now: number): number {
    this.#busyAt.set(cluster, now);
    for (const [other, at] of this.#busyAt) if (now - at > IDLE_MS) this.#busyAt.delete(other);
    return 1 / this.#busyAt.size;
  }
}
