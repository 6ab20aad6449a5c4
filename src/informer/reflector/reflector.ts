/**
 * The reflector keeps a store equal to one collection of the API server, and never gives up. Each state is a function
 * that does its work and returns the next state.
 *
 *   connect ──► list ──► watch ──► connect      any failure ──► backoff ──► connect
 *      └───────────────────▲ └───► list (when one is due)
 *
 * A resource that cannot be watched has `poll` in place of `watch`.
 */
import { type Clock, onAbort, sleep } from "../../kube/clock.ts";
import { cannot, hasReason, KubeError, toKubeError } from "../../kube/errors.ts";
import type { Source } from "../../kube/source.ts";
import { backoffMs } from "./backoff.ts";
import { type Health, problemOf } from "./health.ts";
import { createRecorder, type GroupTimer } from "./recorder.ts";
import { createRepeatFilter } from "./repeats.ts";
import { restoreCheck } from "./restore.ts";
import { isRestored, voided } from "./rules.ts";
import type { Checkpoint, List, Store, Version } from "./store.ts";

export interface ReflectorOptions<E extends Version> {
  source: Source;
  store: Store<E>;
  /** The reflector keeps it up to date. */
  health: Health;
  clock: Clock;
  random: () => number;
  signal: AbortSignal;
  /** How often to check the store against a full list. */
  relistMs: number;
  /** Called for each watch. Aborting `connection` fails the watch with that reason. */
  group?(connection: AbortController): GroupTimer;
  /** Runs before each list, and before a watch resumes after a start or a failure. Throw to hold the stream. */
  guard?(): Promise<void>;
  onError(error: KubeError): void;
  /** A watch is about to be opened. */
  onConnect?(): void;
  /** The stream may have become `live`. */
  onContact?(): void;
  /** The server no longer has the resource, and its objects have been deleted. */
  onGone?(): void;
}

type State = () => Promise<State>;

const FIRST_RETRY_MS = 800;
const LONGEST_RETRY_MS = 30_000;
const LONGEST_REPAIR_MS = 300_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;
const POLL_MS = 30_000;
/** A watch that ends sooner than this, with no change, counts as a failure. */
export const HEALTHY_WATCH_MS = 1000;
/** A stream stays `live` for this long between one connection and the next. */
const RECONNECT_MS = 5000;
/** While one watch follows on another, the server is asked this often whether it was restored. */
const RESTORE_CHECK_MS = 300_000;
/** Polling begins after this many watches in a row are refused, and ends with the first that is not. */
const MOST_REFUSALS = 3;
/** A resource must be absent for this long before its objects go, since discovery can lag when a server starts. */
const ABSENT_MS = 3000;

/** Resolves only when `signal` aborts. */
export async function reflect<E extends Version>(options: ReflectorOptions<E>): Promise<void> {
  const { source, store, health, clock, random, signal, relistMs, guard, onError, onConnect, onContact } = options;
  const wasRestored = restoreCheck(source, store, signal);
  let watchable = true;
  let failures = 0;
  let repairs = 0;
  let refusals = 0;
  let absentSince = Infinity;
  let checkedAt = 0;
  /** The server has refused the checkpoint as too old. */
  let expired = false;
  /** No watch has worked since the last list, so to list again at once could become a storm. */
  let justListed = false;
  /** A list is failing, so a watch that works in between does not reset the backoff. */
  let listing = false;

  /** After any `await` the reflector may have been stopped, and its store handed to another. */
  const ours = (): Store<E> => {
    signal.throwIfAborted();
    return store;
  };
  const amend = (fields: Checkpoint): void => ours().commit(() => ({ ...store.checkpoint, ...fields }));

  function warn(error: KubeError): void {
    health.warning = problemOf(error, clock.now());
    onError(error);
  }

  /** Reports an entry that could not be read, and returns the time for a list that makes up for it. */
  function damaged(error: KubeError): number {
    warn(error);
    return clock.now() + backoffMs(++repairs, FIRST_RETRY_MS, LONGEST_REPAIR_MS, random);
  }

  function live(): void {
    failures = 0;
    health.liveUntil = Infinity;
    health.failure = undefined;
    onContact?.();
  }

  function disconnected(): void {
    health.liveUntil = Math.min(health.liveUntil, clock.now() + RECONNECT_MS);
  }

  /** A watch from a version that the server has not reached would stay silent. */
  async function noticeRestore(): Promise<boolean> {
    checkedAt = clock.now();
    if (!(await wasRestored())) return false;
    await guard?.();
    amend({ mustList: true, rewound: true });
    health.rewinds++;
    return true;
  }

  /** Deletes what a list lacks. With `ask`, the server is asked about each key first. Returns whether any went. */
  async function deleteMissing(list: List<E>, version?: string, ask?: unknown): Promise<boolean> {
    const cause = ours().checkpoint.rewound ? "rewind" : "relist";
    let deleted = false;
    for (const keys of list.missing()) {
      const gone: string[] = [];
      for (const key of keys) if (!(ask && (await source.has(key, signal)))) gone.push(key);
      ours();
      list.commit((apply) => {
        for (const key of gone) deleted = apply({ type: "deleted", key, cause });
        return gone.length > 0 ? voided(store.checkpoint, version) : store.checkpoint;
      });
      await store.yield?.();
      ours();
    }
    return deleted;
  }

  /** Where discovery is sure that the resource is gone, so are its objects. */
  async function noticeAbsence(error: unknown): Promise<never> {
    const absent = hasReason(error, "ResourceNotFound") && error.code;
    absentSince = absent ? Math.min(absentSince, clock.now()) : Infinity;
    if (clock.now() - absentSince >= ABSENT_MS) {
      await guard?.();
      await deleteMissing(ours().beginList(false));
      options.onGone?.();
    }
    throw error;
  }

  async function connect(guarded = true): Promise<State> {
    watchable = await source.connect(signal).catch(noticeAbsence);
    absentSince = Infinity;
    const { resourceVersion, latest, mustList } = store.checkpoint;
    const resumable = watchable && !mustList && resourceVersion;
    if (guarded || !resumable) await guard?.();
    if ((await noticeRestore()) || !resumable) return list;
    return store.outdated ? () => list(latest) : watch;
  }

  /** With `at`, it lists exactly what the store should already hold, and so skips no history. */
  async function list(at?: string): Promise<State> {
    let repairAt: number | undefined;
    listing = true;
    const writer = ours().beginList(!!at);
    const repeats = createRepeatFilter(store);
    const onInvalid = (error: KubeError): void => {
      repairAt = damaged(error);
    };
    const recorder = createRecorder({ ...options, writer, repeats, onInvalid });
    const outcome = await source.list(at, recorder, signal);
    // A restored server refuses an exact list too.
    if (!outcome && at) await noticeRestore();
    if (!outcome) return list;
    recorder.end();

    const listVersion = outcome.resourceVersion;
    const deleted = await deleteMissing(writer, listVersion, outcome.partial || repairAt);
    // Such a deletion may be newer than the list, and a watch from the list's version would bring the object back.
    if (deleted && repairAt) return list;
    const { latest, rewound, listedAt } = ours().checkpoint;
    // A watch from a list's low version would replay what came after it.
    const isLow = !rewound && !expired && isRestored({ latest }, listVersion);
    const resourceVersion = isLow ? latest : listVersion;
    const repeated = repeats.repeated.size > 0 ? [...repeats.repeated] : undefined;
    writer.finish({ resourceVersion, latest: resourceVersion, listedAt: clock.now(), repairAt, repeated });
    if (repeated) warn(cannot("InvalidObject", source.describe("list"), `${repeated[0]} comes twice. One is kept.`));
    if (listedAt !== undefined) health.relists++;
    if (at && !repairAt) repairs = 0;
    listing = expired = false;
    justListed = true;
    health.failure = undefined;
    return watchable ? (isLow ? connect : watch) : poll;
  }

  async function watch(): Promise<State> {
    await store.synced(signal);
    const { resourceVersion, listedAt = 0, repairAt = Infinity } = ours().checkpoint;
    const startedAt = clock.now();
    const listDueAt = Math.min(listedAt + relistMs, repairAt);
    // A failed list that only stood in for the watch is not made again.
    listing &&= listDueAt <= startedAt;
    const connection = new AbortController();
    const cleanups = [onAbort(signal, () => connection.abort())];
    let healthy = false;
    let due = false;
    const prove = (): void => {
      healthy = true;
      justListed = false;
      refusals = 0;
      if (!listing) live();
    };
    const listAt = (time: number): void => {
      const stop = (): void => {
        due = true;
        connection.abort();
      };
      // Not at once, even if overdue: the watch first brings the history that a list would skip.
      cleanups.push(clock.after(Math.max(time - clock.now(), HEALTHY_WATCH_MS), stop));
    };
    const opened = (): void => {
      // A failure stays on show until the watch has proved itself, since many come after the headers.
      health.liveUntil = Infinity;
      health.contactAt = clock.now();
      cleanups.push(clock.after(HEALTHY_WATCH_MS, prove));
      listAt(listDueAt);
      onContact?.();
    };
    const recorder = createRecorder({
      ...options,
      writer: store,
      onInvalid: (error) => listAt(damaged(error)),
      watch: { opened, changed: prove },
      timer: options.group?.(connection),
    });

    onConnect?.();
    try {
      await source.watch(resourceVersion, recorder, connection.signal).finally(recorder.end);
      // Behind a buffering proxy, the headers of a long watch come only with its end.
      if (clock.now() - startedAt >= HEALTHY_WATCH_MS) prove();
    } catch (error) {
      if (due && error === connection.signal.reason) return relist;
      if (hasReason(error, "MethodNotAllowed") && ++refusals >= MOST_REFUSALS) {
        warn(new KubeError(error.reason, `${error.message} Meanwhile it is polled.`));
        return justListed ? poll : list;
      }
      if (!hasReason(error, "Expired")) throw error;
      expired = true;
      amend({ mustList: true });
      if (justListed) throw error;
      return connect;
    } finally {
      for (const cleanup of cleanups) cleanup();
      disconnected();
    }
    // A restore ends a watch early, or leaves it silent.
    const now = clock.now();
    const ranItsTime =
      now - startedAt >= (source.timeoutMs?.() ?? Infinity) && now - (health.contactAt ?? 0) < RECONNECT_MS;
    if (healthy && ranItsTime && now - checkedAt < RESTORE_CHECK_MS && !store.checkpoint.mustList) return watch;
    if (healthy) return () => connect(false);
    throw cannot(
      "WatchClosed",
      source.describe("watch"),
      "it was closed at once. Check that no proxy cuts long responses.",
    );
  }

  async function relist(): Promise<State> {
    const { mustList, latest } = store.checkpoint;
    // Only an exact list is safe without asking again whether the server was restored.
    if (mustList || !latest) return connect;
    await guard?.();
    return () => list(latest);
  }

  async function poll(): Promise<State> {
    await store.synced(signal);
    live();
    await sleep(clock, Math.min(POLL_MS, relistMs), signal);
    disconnected();
    justListed = false;
    return connect;
  }

  async function backoff(error: KubeError): Promise<State> {
    health.liveUntil = 0;
    health.failure = problemOf(error, clock.now());
    onError(error);
    const asked = Math.min(error.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS);
    await sleep(clock, Math.max(asked, backoffMs(++failures, FIRST_RETRY_MS, LONGEST_RETRY_MS, random)), signal);
    return connect;
  }

  for (let state: State = connect; !signal.aborted; ) {
    state = await state().catch((error: unknown) => () => backoff(toKubeError(error)));
  }
}
