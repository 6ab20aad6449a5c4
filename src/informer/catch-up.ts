import { listAll, type Source } from "../kube/source.ts";
import { type KubeObject, keyOf, splitKey, versionOf } from "../kube/types.ts";
import { compareVersions } from "../kube/versions.ts";
import type { Cache } from "./cache.ts";
import { type Retrying, retry } from "./reflector/backoff.ts";
import type { Checkpoint } from "./reflector/store.ts";

export interface CatchUpOptions extends Retrying {
  /** Lists the stream's objects. Their metadata is enough. */
  source: Source;
  namespace: string;
  cache: Pick<Cache<KubeObject>, "get" | "list">;
  store: { readonly checkpoint: Checkpoint };
  /** Whether the stream has a watch open. Before that, its checkpoint may be from a future that a restore has undone. */
  isLive(): boolean;
  /** Resolves when the stream has connected or committed, or when `signal` aborts. */
  progress(): Promise<void>;
}

/**
 * Resolves once a stream's cache shows all that the server held at some moment after the call. A watch never says that
 * it is up to date, and a quiet one may not reach the server's version for minutes. So a list says what to wait for.
 */
export async function catchUp(options: CatchUpOptions): Promise<void> {
  const { source, namespace, cache, store, isLive, progress, signal } = options;
  const cached = (key: string): KubeObject | undefined => cache.get(splitKey(key).namespace, splitKey(key).name);
  const hasReached = (version: string | undefined): boolean => compareVersions(store.checkpoint.latest, version) >= 0;

  async function until(holds: () => boolean): Promise<void> {
    while (!signal.aborted && !holds()) await progress();
    signal.throwIfAborted();
  }

  async function compare(): Promise<void> {
    await until(isLive);
    const { listedAt } = store.checkpoint;
    const listed = new Map<string, string | undefined>();
    const version = await listAll(source, (object) => listed.set(keyOf(object), versionOf(object)), signal);
    // A list of the stream's own ends the wait where versions cannot be ordered, or where the server was restored.
    const isPast = (): boolean => hasReached(version) || store.checkpoint.listedAt !== listedAt;

    for (const [key, own] of listed) {
      const isShown = (): boolean => (cached(key) && versionOf(cached(key)) === own) || hasReached(own) || isPast();
      if (!isShown()) await until(isShown);
    }
    for (const key of cache.list(namespace).map(keyOf)) {
      if (!listed.has(key)) await until(() => !cached(key) || isPast());
    }
  }

  await retry(compare, options);
}
