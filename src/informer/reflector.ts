/**
 * The reflector keeps a store equal to one collection of the API server, and never gives up.
 *
 *   connect ──► list ──► watch ──► connect      any failure ──► backoff ──► connect
 *      └───────────────────▲ └───► list (when one is due)
 *
 * A resource that cannot be watched has `poll` in place of `watch`.
 */
import { type Clock, onAbort, sleep } from "../kube/clock.ts";
import { hasReason, KubeError, toKubeError } from "../kube/errors.ts";
import type { Source } from "../kube/source.ts";
import { backoffMs } from "./backoff.ts";
import { Health } from "./health.ts";
import { Recorder, type RecorderOptions } from "./recorder.ts";
import { isRestored } from "./rules.ts";
import type { Checkpoint, Store, Version } from "./store.ts";

export interface ReflectorOptions<E extends Version> {
  source: Source;
  store: Store<E>;
  clock: Clock;
  random: () => number;
  /** How often to check the store against a full list. */
  relistMs: number;
  /** The least time between two commits of a watch. */
  groupMs?: number;
  /** Runs before each list, and before a watch resumes after a start or a failure. Throw to hold the stream. */
  guard?(signal: AbortSignal): Promise<void>;
  onError?(error: KubeError): void;
  /** A watch is about to be opened. */
  onConnect?(): void;
}

type State =
  | { step: "connect"; guarded: boolean }
  | { step: "list"; exact: boolean }
  | { step: "watch" }
  | { step: "poll" }
  | { step: "backoff"; error: KubeError };

const RETRY = { firstMs: 800, longestMs: 30_000 };
const REPAIR = { firstMs: 1000, longestMs: 300_000 };
const LONGEST_RETRY_AFTER_MS = 3_600_000;
const POLL_MS = 30_000;
/** A watch that ends sooner than this, with no change, counts as a failure. */
const HEALTHY_WATCH_MS = 1000;

export class Reflector<E extends Version> {
  readonly #options: ReflectorOptions<E>;
  readonly health: Health;
  #watchable = true;
  #failures = 0;
  #repairs = 0;
  /** No watch has worked since the last list, so to list again at once could become a storm. */
  #justListed = false;
  /** A list is failing, so a watch that works in between does not reset the backoff. */
  #listing = false;

  constructor(options: ReflectorOptions<E>) {
    this.#options = options;
    this.health = new Health(options.clock);
  }

  /** Resolves only when `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    let state: State = { step: "connect", guarded: true };
    while (!signal.aborted) {
      try {
        state = await this.#step(state, signal);
      } catch (error) {
        state = { step: "backoff", error: toKubeError(error) };
      }
    }
  }

  #step(state: State, signal: AbortSignal): Promise<State> {
    switch (state.step) {
      case "connect":
        return this.#connect(state.guarded, signal);
      case "list":
        return this.#list(state.exact, signal);
      case "watch":
        return this.#watch(signal);
      case "poll":
        return this.#poll(signal);
      case "backoff":
        return this.#backoff(state.error, signal);
    }
  }

  async #connect(guarded: boolean, signal: AbortSignal): Promise<State> {
    const { source, store, guard } = this.#options;
    const { resourceVersion, latest, mustList, rewound } = store.checkpoint;
    this.#watchable = (await source.connect(signal)).watchable;
    const resumable = this.#watchable && !mustList && resourceVersion !== undefined;
    if (guarded || !resumable) await guard?.(signal);

    // A watch from a version that the server has not reached would stay silent.
    if (latest && !rewound && isRestored(store.checkpoint, await source.currentVersion(signal))) {
      if (!guarded && resumable) await guard?.(signal);
      this.#amend({ mustList: true, rewound: true }, signal);
      this.health.rewinds++;
      return { step: "list", exact: false };
    }
    return resumable && !store.outdated ? { step: "watch" } : { step: "list", exact: resumable };
  }

  async #list(exact: boolean, signal: AbortSignal): Promise<State> {
    const { source, store, clock } = this.#options;
    signal.throwIfAborted();
    this.#listing = true;
    store.beginList(exact);
    const recorder = this.#recorder("list", signal, {});
    const outcome = await source.list(exact ? store.checkpoint.latest : undefined, recorder, signal);
    if (!outcome.complete) return { step: "list", exact: false };
    recorder.flush();

    const { repairAt } = recorder;
    await this.#inferDeletions(outcome.exhaustive && repairAt === undefined, signal);
    signal.throwIfAborted();
    if (store.checkpoint.listedAt !== undefined) this.health.relists++;
    const { resourceVersion } = outcome;
    store.commit(() => {
      store.endList();
      return { resourceVersion, latest: resourceVersion, listedAt: clock.now(), repairAt };
    });
    if (repairAt === undefined && exact) this.#repairs = 0;
    this.#listing = false;
    this.#justListed = true;
    this.health.listed();
    return { step: this.#watchable ? "watch" : "poll" };
  }

  /** Where the list may have left something out, the server is asked about each missing key. */
  async #inferDeletions(exhaustive: boolean, signal: AbortSignal): Promise<void> {
    const { source, store } = this.#options;
    const cause = store.checkpoint.rewound ? "rewind" : "relist";
    signal.throwIfAborted();
    for (const keys of store.unlisted()) {
      const gone: string[] = [];
      for (const key of keys) if (exhaustive || !(await source.has(key, signal))) gone.push(key);
      signal.throwIfAborted();
      store.commit(() => {
        for (const key of gone) store.apply({ type: "deleted", key, cause });
        return { ...store.checkpoint, mustList: true };
      });
      await store.breathe();
      signal.throwIfAborted();
    }
  }

  async #watch(signal: AbortSignal): Promise<State> {
    const { source, store, guard, onConnect } = this.#options;
    await store.synced(signal);
    signal.throwIfAborted();
    onConnect?.();
    const end = await this.#follow(signal);
    if (end.how === "due") {
      const { mustList, resourceVersion } = store.checkpoint;
      // Only an exact list is safe without asking again whether the server was restored.
      if (mustList || !resourceVersion) return { step: "connect", guarded: true };
      await guard?.(signal);
      return { step: "list", exact: true };
    }
    if (end.how === "failed") {
      if (!hasReason(end.error, "Expired")) throw end.error;
      this.#amend({ mustList: true }, signal);
      if (this.#justListed) throw end.error;
    } else if (!end.healthy) {
      const remedy = "Check that no proxy in front of the server cuts or refuses long responses.";
      throw new KubeError("WatchClosed", `cannot watch ${source.description}: it was closed at once. ${remedy}`);
    }
    return { step: "connect", guarded: false };
  }

  /** Follows one watch connection to its end. */
  async #follow(
    signal: AbortSignal,
  ): Promise<{ how: "closed"; healthy: boolean } | { how: "due" } | { how: "failed"; error: unknown }> {
    const { source, store, clock, relistMs } = this.#options;
    const connection = new AbortController();
    const cleanups = [onAbort(signal, () => connection.abort(signal.reason))];
    const startedAt = clock.now();
    let healthy = false;
    let due = false;
    const provenHealthy = (): void => {
      healthy = true;
      this.#justListed = false;
      if (this.#listing) return;
      this.#failures = 0;
      this.health.live();
    };
    const listAt = (time: number): void => {
      const stop = (): void => {
        due = true;
        connection.abort();
      };
      // Not at once, even if overdue: the watch first brings the history that a list would skip.
      cleanups.push(clock.after(Math.max(time - clock.now(), HEALTHY_WATCH_MS + 1), stop));
    };
    const recorder = this.#recorder("watch", signal, {
      onOpened: () => {
        const { listedAt = 0, repairAt = Number.POSITIVE_INFINITY } = store.checkpoint;
        this.health.opened();
        cleanups.push(clock.after(HEALTHY_WATCH_MS, provenHealthy));
        listAt(Math.min(listedAt + relistMs, repairAt));
      },
      onCommitted: (changes, replays) => {
        this.health.replays += replays;
        if (changes > 0) provenHealthy();
      },
      onInvalid: (error) => {
        const repairAt = this.#damaged(error);
        listAt(repairAt);
        return repairAt;
      },
      onFailed: (error) => connection.abort(error),
    });

    const failure = await source.watch(store.checkpoint.resourceVersion, recorder, connection.signal).then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    for (const cleanup of cleanups) cleanup();
    // A commit that failed has left a gap, so nothing after it may be committed.
    if (connection.signal.aborted && !due) {
      recorder.discard();
      return { how: "failed", error: connection.signal.reason };
    }
    recorder.flush();
    if (due) return { how: "due" };
    // Behind a buffering proxy, the headers of a long watch come only with its end.
    if (!failure && clock.now() - startedAt >= HEALTHY_WATCH_MS) provenHealthy();
    return failure ? { how: "failed", error: failure.error } : { how: "closed", healthy };
  }

  async #poll(signal: AbortSignal): Promise<State> {
    const { store, clock, relistMs } = this.#options;
    await store.synced(signal);
    this.#failures = 0;
    this.health.live();
    await sleep(clock, Math.min(POLL_MS, relistMs), signal);
    return { step: "connect", guarded: true };
  }

  async #backoff(error: KubeError, signal: AbortSignal): Promise<State> {
    const { clock, random, onError } = this.#options;
    if (signal.aborted) return { step: "connect", guarded: true };
    this.health.failed(error);
    onError?.(error);
    const asked = Math.min(error.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS);
    await sleep(clock, Math.max(asked, backoffMs(++this.#failures, RETRY, random)), signal);
    return { step: "connect", guarded: true };
  }

  /** Reports an entry that could not be read, and returns the time for a list that makes up for it. */
  #damaged(error: KubeError): number {
    const { clock, random, onError } = this.#options;
    this.health.warn(error);
    onError?.(error);
    return clock.now() + backoffMs(++this.#repairs, REPAIR, random);
  }

  #amend(fields: Checkpoint, signal: AbortSignal): void {
    const { store } = this.#options;
    signal.throwIfAborted();
    store.commit(() => ({ ...store.checkpoint, ...fields }));
  }

  #recorder(mode: "list" | "watch", signal: AbortSignal, hooks: Partial<RecorderOptions<E>>): Recorder<E> {
    const { store, clock, groupMs = 0 } = this.#options;
    return new Recorder({
      store,
      clock,
      mode,
      groupMs,
      signal,
      onOpened: () => {},
      onContact: () => this.health.contact(),
      onCommitted: () => {},
      onInvalid: (error) => this.#damaged(error),
      onFailed: () => {},
      ...hooks,
    });
  }
}
