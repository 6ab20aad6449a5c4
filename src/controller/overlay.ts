import { CHANGE_TYPES } from "../informer/events.ts";
import type { Informer } from "../informer/types.ts";
import { type KubeObject, keyOf, uidOf, versionOf } from "../kube/types.ts";
import { compareVersions } from "../kube/versions.ts";

/** The informer's cache, with the server's answers laid over it until the watch has caught up with them. */
export interface Overlay<T> {
  get(key: string): T | undefined;
  /** The keys that have an answer laid over them. */
  keys(): Iterable<string>;
  record(object: T, deleted?: boolean): void;
}

interface Answer<T> {
  object: T;
  deleted: boolean;
  /** For versions that cannot be ordered: those known to come before it. */
  earlier: Set<string | undefined>;
  rewinds: number;
}

/**
 * `onSkipped` gets an answer that the cache went past without holding it. There may have been no event for that: a
 * relist shows nothing of an object that was created and deleted since the last watch.
 */
export function createOverlay<T extends KubeObject>(informer: Informer<T>, onSkipped: (answer: T) => void): Overlay<T> {
  const answers = new Map<string, Answer<T>>();
  for (const type of CHANGE_TYPES) informer.on(type, ({ key }) => void pending(key));
  informer.on("connect", () => [...answers.keys()].map((key) => pending(key)));

  function pending(key: string, isNew = false): Answer<T> | undefined {
    const answer = answers.get(key);
    if (!answer) return undefined;
    const { object, deleted, earlier, rewinds } = answer;
    const cached = informer.get(key);
    const isOrdered = compareVersions(versionOf(object), "1") >= 0;
    const seen = informer.hasSeen(object) || (!isOrdered && !earlier.has(versionOf(cached)));
    // The answer to a deletion carries the version from before it.
    const behind = !seen || (deleted && uidOf(cached) === uidOf(object));
    if (behind && informer.status.rewinds === rewinds) return answer;
    answers.delete(key);
    if (!isNew && !deleted && versionOf(cached) !== versionOf(object)) onSkipped(object);
    return undefined;
  }

  return {
    get(key) {
      const answer = pending(key);
      return answer?.deleted ? undefined : (answer?.object ?? informer.get(key));
    },
    keys: () => answers.keys(),
    record(object, deleted = false) {
      const key = keyOf(object);
      const before = pending(key);
      // Answers to requests that overlapped can arrive out of order.
      if (!deleted && compareVersions(versionOf(object), versionOf(before?.object)) < 0) return;
      const earlier = new Set(before?.earlier).add(versionOf(before?.object ?? informer.get(key)));
      answers.set(key, { object, deleted, earlier, rewinds: informer.status.rewinds });
      pending(key, true);
    },
  };
}

/** For objects that no informer follows. Nothing would bring it up to date, so it serves one call. */
export function createScratchOverlay<T extends KubeObject>(): Overlay<T> {
  const answers = new Map<string, T | undefined>();
  return {
    get: (key) => answers.get(key),
    keys: () => answers.keys(),
    record: (object, deleted) => void answers.set(keyOf(object), deleted ? undefined : object),
  };
}
