import type { Informer } from "../informer/informer.ts";
import { type KubeObject, keyOf } from "../kube/types.ts";
import { compareVersions } from "../kube/versions.ts";

interface Answer<T> {
  object: T;
  /** The answer was to a deletion. */
  deleted: boolean;
  /** For versions that cannot be ordered: those known to come before it. */
  earlier: Set<string | undefined>;
  rewinds: number;
}

/** The informer's cache, with the server's answers laid over it until the watch has caught up with them. */
export class Overlay<T extends KubeObject> {
  readonly #informer: Informer<T>;
  readonly #answers = new Map<string, Answer<T>>();
  #sweepAt = 64;

  constructor(informer: Informer<T>) {
    this.#informer = informer;
  }

  get(key: string): T | undefined {
    const answer = this.#pending(key);
    if (!answer) return this.#informer.get(key);
    return answer.deleted ? undefined : answer.object;
  }

  /** `cached` with the answers laid over it, and with those answers that `belongs` takes. */
  over(cached: T[], belongs: (object: T) => boolean): T[] {
    const keys = new Set([...cached.map(keyOf), ...this.#answers.keys()]);
    return [...keys].flatMap((key) => this.get(key) ?? []).filter(belongs);
  }

  record(object: T, { deleted = false } = {}): void {
    const key = keyOf(object);
    const before = this.#pending(key);
    // Answers to requests that overlapped can arrive out of order.
    if (!deleted && compareVersions(versionOf(object), versionOf(before?.object)) < 0) return;
    const earlier = new Set([...(before?.earlier ?? []), versionOf(before?.object ?? this.#informer.get(key))]);
    this.#answers.set(key, { object, deleted, earlier, rewinds: this.#informer.status.rewinds });
    if (this.#answers.size < this.#sweepAt) return;
    for (const other of this.#answers.keys()) this.#pending(other);
    this.#sweepAt = Math.max(64, 2 * this.#answers.size);
  }

  #pending(key: string): Answer<T> | undefined {
    const answer = this.#answers.get(key);
    if (!answer || !this.#isCaughtUp(key, answer)) return answer;
    this.#answers.delete(key);
    return undefined;
  }

  #isCaughtUp(key: string, { object, deleted, earlier, rewinds }: Answer<T>): boolean {
    if (this.#informer.status.rewinds !== rewinds) return true;
    const cached = this.#informer.get(key);
    const isOrdered = compareVersions(versionOf(object), "1") >= 0;
    const seen = this.#informer.hasSeen(object) || (!isOrdered && !earlier.has(versionOf(cached)));
    // The answer to a deletion carries the version from before it.
    return deleted ? seen && cached?.metadata?.uid !== object.metadata?.uid : seen;
  }
}

function versionOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata?.resourceVersion;
}
