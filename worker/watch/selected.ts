/**
 * A watch with `namespaceSelector` has one stream for the whole cluster, and passes over the namespaces that it does not
 * hold. When one joins, the stream stops, that namespace is listed, and the stream resumes.
 *
 * Namespaces come on another connection, which can be ahead of the stream or behind it. So the stream stops before the first
 * change in a namespace that may be new, and one that has left is evicted only after the stream has read up to that.
 */

import { createRecorder } from "../../src/informer/reflector/recorder.ts";
import { HEALTHY_WATCH_MS } from "../../src/informer/reflector/reflector.ts";
import { onAbort, sleep } from "../../src/kube/clock.ts";
import { cannot, hasReason } from "../../src/kube/errors.ts";
import type { Sink, Source } from "../../src/kube/source.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import { compareVersions, newer } from "../../src/kube/versions.ts";
import type { Context } from "../log/index.ts";
import type { Objects } from "../objects/index.ts";
import type { Coverage } from "./coverage.ts";
import type { Selection } from "./selections.ts";
import { createdAtOf, wholeSecond } from "./shape/own-times.ts";
import { QUIET_MS } from "./stream/catch-up.ts";
import type { Stream } from "./stream/streams.ts";

interface SelectedContext extends Context {
  selection: Selection;
  coverage: Coverage;
  objects: Objects;
  stream: Stream;
}

/** More namespaces than this are read from one list of the whole cluster. */
const MOST_LISTED_ALONE = 10;
const LOOK_AGAIN_MS = 100;

/** Reading what a namespace is owed takes less than this, as long as the stream is in contact. */
const DRAIN_MS = 60_000;

/** The wait for word of a namespace that the stream has met first, and how many that never came are remembered. */
const UNKNOWN = { waitMs: 2000, most: 1000 };

const namespaceOf = (object: KubeObject): string => object.metadata?.namespace ?? "";

function only(sink: Sink, isWanted: (object: KubeObject) => boolean): Sink {
  return { ...sink, object: (type, object, bytes) => void (isWanted(object) && sink.object(type, object, bytes)) };
}

/** Keeps one watch's namespaces equal to a selection. */
export class Selected {
  readonly #context: SelectedContext;
  /** The selection's revision that the cache has been brought up to. */
  #revision = -1;
  /** When that was. */
  #followedAt: number;
  /** The namespaces that have left and still have objects. Each is `true` once the stream has read what they were owed. */
  readonly #leaving = new Map<string, boolean>();
  /** When each namespace was created that joined as new. An older object was in an earlier one of that name. */
  readonly #createdAt = new Map<string, number>();
  /** The namespace at which the stream has stopped. */
  #stoppedAt: string | undefined;
  /** What is not worth another wait: namespaces of which no word came, and the changes that were made before that. */
  readonly #unknown: { names: Set<string>; through?: string | undefined } = { names: new Set() };

  constructor(context: SelectedContext) {
    this.#context = context;
    const { catchUp, record } = context.stream;
    // A crash may have come between the first sight of a namespace and its joining.
    const lastStored = Math.min(catchUp.seenUntil, record.value.contactAt ?? Infinity) - UNKNOWN.waitMs;
    this.#followedAt = catchUp.isBehind ? wholeSecond(lastStored) : context.platform.clock.now();
  }

  /** Those that it holds or is about to. Before the first list of namespaces, they are not known. */
  get namespaces(): string[] | undefined {
    const { coverage, selection } = this.#context;
    return coverage.selected && [...new Set([...coverage.selected, ...selection.names])];
  }

  get selection(): Selection {
    return this.#context.selection;
  }

  /** The stream's source, from that of the whole cluster. `pagesOf` lists one namespace, or with the empty one all. */
  filter(
    source: Source,
    pagesOf: (namespace: string) => Source,
  ): Source & { catchUp(signal: AbortSignal): Promise<void> } {
    const catchUp = (signal: AbortSignal): Promise<void> => this.#catchUp(pagesOf, signal);
    return {
      ...source,
      // The objects of a resource that is gone must still be deleted.
      catchUp: (signal) =>
        catchUp(signal).catch((error) => (hasReason(error, "ResourceNotFound") ? undefined : Promise.reject(error))),
      list: async (at, sink, signal) => {
        // An exact list would show a namespace that was listed since as older than the cache has it.
        if (at && this.#newest) return undefined;
        // The list would take the objects of a relabelled one for gone. Those of a deleted one are.
        await this.#evict((namespace) => this.selection.find(namespace) !== undefined, signal);
        return source.list(
          at,
          only(sink, (object) => this.#holds(object) || this.#leaving.has(namespaceOf(object))),
          signal,
        );
      },
      watch: async (from, sink, signal) => {
        if (this.#newest && compareVersions(await source.currentVersion(signal), this.#newest) < 0) {
          throw cannot("Expired", source.describe("watch"), "the server is behind a list that it gave.");
        }
        await catchUp(signal);
        await this.#watch(source, from, sink, signal);
      },
    };
  }

  get #ahead(): Map<string, string> {
    return new Map(this.#context.stream.record.value.ahead);
  }

  /** The version of the last list of a namespace, while the stream has yet to reach it. */
  get #newest(): string | undefined {
    return [...this.#ahead.values()].reduce(newer, undefined);
  }

  #holds(object: KubeObject): boolean {
    return this.#context.coverage.heldSince(namespaceOf(object)) !== undefined;
  }

  /** Whether a change that the watch brings is recorded. */
  #takes(type: string, object: KubeObject, ahead: Map<string, string>): boolean {
    const [namespace, version] = [namespaceOf(object), object.metadata?.resourceVersion];
    const isHeld = this.#holds(object);
    if (!isHeld && !this.#leaving.has(namespace)) return false;
    // A list that was cut short needs a deletion, even one that it has shown.
    if (type === "DELETED") return true;
    if (this.#createdAt.has(namespace) && createdAtOf(object) < (this.#createdAt.get(namespace) ?? 0)) return false;
    if (isHeld) return !(compareVersions(version, ahead.get(namespace)) <= 0);
    // Versions of two resources need not be in order. Where they are, this keeps out what followed the new labels.
    return !(compareVersions(version, this.selection.find(namespace)?.resourceVersion) > 0);
  }

  /** Whether a change that is not recorded may be the first of a new namespace that matches. */
  #mayBeNew(object: KubeObject): boolean {
    const namespace = namespaceOf(object);
    if (this.#holds(object)) return false;
    if (this.selection.find(namespace)) return this.selection.isNewSince(namespace, this.#followedAt);
    const { names, through } = this.#unknown;
    return !names.has(namespace) && !(compareVersions(object.metadata?.resourceVersion, through) <= 0);
  }

  /** Ends, as a timeout would, when there is a namespace to see to. It lasts a second at least, so many share one stop. */
  async #watch(source: Source, from: string | undefined, sink: Sink, signal: AbortSignal): Promise<void> {
    const { selection, platform, stream } = this.#context;
    const { clock } = platform;
    const isCatchingUp = stream.catchUp.position === undefined;
    const target =
      this.#leaving.size > 0 ? await source.currentVersion(signal) : isCatchingUp ? stream.catchUp.target : undefined;
    const connection = new AbortController();
    const cleanups = [onAbort(signal, () => connection.abort(signal.reason))];
    const hasRead = (): boolean =>
      compareVersions(stream.store.checkpoint.latest, target) >= 0 ||
      clock.now() - (stream.health.contactAt ?? 0) >= QUIET_MS;
    let mayEnd = false;
    const check = (): void => {
      if (!mayEnd) return;
      const isLeaving = this.#leaving.size > 0;
      const isRead = isLeaving && this.#stoppedAt === undefined && hasRead();
      for (const namespace of isRead ? this.#leaving.keys() : []) this.#leaving.set(namespace, true);
      if (this.#stoppedAt !== undefined || (isLeaving ? isRead : selection.revision !== this.#revision)) {
        // Word of a namespace shows that the cluster is in reach, so the silence before this stop was no lapse.
        stream.health.contactAt = clock.now();
        connection.abort();
      } else if (isLeaving) cleanups.push(clock.after(LOOK_AGAIN_MS, check));
    };
    const opened = (): void => {
      sink.opened();
      const listen = (): void => {
        mayEnd = true;
        if (this.#leaving.size === 0) selection.listeners.add(check);
        check();
      };
      cleanups.push(clock.after(HEALTHY_WATCH_MS, listen), () => selection.listeners.delete(check));
    };
    try {
      await source.watch(from, { ...this.#sieve(sink, target, check), opened }, connection.signal);
    } catch (error) {
      if (signal.aborted || error !== connection.signal.reason) throw error;
    } finally {
      for (const cleanup of cleanups) cleanup();
    }
  }

  /** What is passed over moves no checkpoint, which saves a write for each. So reaching `target` counts as a bookmark. */
  #sieve(sink: Sink, target: string | undefined, onStop: () => void): Sink {
    const ahead = this.#ahead;
    let awaited = target;
    return {
      ...sink,
      bookmark: (...given) => void (this.#stoppedAt === undefined && sink.bookmark(...given)),
      object: (type, object, bytes) => {
        if (this.#stoppedAt !== undefined) return;
        if (this.#takes(type, object, ahead)) return sink.object(type, object, bytes);
        if (this.#mayBeNew(object)) {
          this.#stoppedAt = namespaceOf(object);
          return onStop();
        }
        // Deletions can share a version, so more may follow one that is at the target.
        const age = compareVersions(object.metadata?.resourceVersion, awaited);
        if (!awaited || !(type === "DELETED" ? age > 0 : age >= 0)) return;
        sink.bookmark(awaited, object);
        awaited = undefined;
      },
    };
  }

  /** Each step can be cut short and run again. */
  async #catchUp(pagesOf: (namespace: string) => Source, signal: AbortSignal): Promise<void> {
    const { db, platform, selection, coverage, objects, stream } = this.#context;
    await selection.listed.wait(signal);
    await this.#awaitWord(signal);
    if (selection.revision !== this.#revision) {
      const [{ revision, names }, now] = [selection, platform.clock.now()];
      // Under a new selector the stream has them all already, or is going to list them.
      if (!coverage.selected) db.transact(() => coverage.join(names));
      const left = coverage.selected?.filter((namespace) => !selection.has(namespace)) ?? [];
      if (left.length > 0) coverage.leave(left);
      for (const namespace of left) this.#createdAt.delete(namespace);
      // One with no object may have left just before a restart, and still be owed changes.
      const earlier = this.#revision < 0 ? coverage.leftSince(this.#followedAt - DRAIN_MS) : [];
      for (const namespace of [...left, ...earlier, ...objects.namespaces()]) {
        if (!selection.has(namespace) && !this.#leaving.has(namespace)) this.#leaving.set(namespace, false);
      }
      for (const namespace of names) this.#leaving.delete(namespace);
      const joining = names.filter((namespace) => !coverage.heldSince(namespace));
      for (const [isNew, all] of Map.groupBy(joining, (namespace) =>
        selection.isNewSince(namespace, this.#followedAt),
      )) {
        if (all.length > MOST_LISTED_ALONE) await this.#join(all, isNew, pagesOf(""), signal);
        else for (const namespace of all) await this.#join([namespace], isNew, pagesOf(namespace), signal);
      }
      this.#revision = revision;
      this.#followedAt = now;
    }
    const isOwedNothing = (namespace: string): boolean =>
      this.#leaving.get(namespace) ||
      compareVersions(stream.store.checkpoint.latest, selection.find(namespace)?.resourceVersion) >= 0;
    await this.#evict(isOwedNothing, signal);
  }

  /** Gives the selection a moment to hear of the namespace at which the stream has stopped. */
  async #awaitWord(signal: AbortSignal): Promise<void> {
    const { platform, selection, stream } = this.#context;
    const [namespace, end] = [this.#stoppedAt, platform.clock.now() + UNKNOWN.waitMs];
    const isUnknown = (): boolean => namespace !== undefined && !selection.find(namespace);
    while (isUnknown() && !signal.aborted && platform.clock.now() < end)
      await sleep(platform.clock, LOOK_AGAIN_MS, signal);
    signal.throwIfAborted();
    this.#stoppedAt = undefined;
    if (!isUnknown()) return;
    if (this.#unknown.names.size >= UNKNOWN.most) this.#unknown.names.clear();
    this.#unknown.names.add(namespace ?? "");
    this.#unknown.through = stream.catchUp.target;
  }

  async #evict(isDue: (namespace: string) => boolean, signal: AbortSignal): Promise<void> {
    for (const namespace of [...this.#leaving.keys()].filter(isDue)) {
      await this.#context.stream.store.evict(namespace, signal);
      this.#leaving.delete(namespace);
    }
  }

  /** A new namespace that had nothing at the checkpoint needs no list, since the stream is going to bring each of its changes. */
  async #join(namespaces: string[], isNew: boolean, source: Source, signal: AbortSignal): Promise<void> {
    const { db, platform, coverage, selection, stream } = this.#context;
    const { store, health, record } = stream;
    const joining = new Set(namespaces);
    await source.connect(signal);
    if (isNew && (await this.#wereEmpty(joining, source, signal))) {
      signal.throwIfAborted();
      for (const namespace of namespaces) this.#createdAt.set(namespace, selection.find(namespace)?.createdAt ?? 0);
      return db.transact(() => {
        // They were empty at the last bookmark, which may be only in memory.
        record.amend({});
        coverage.join(namespaces);
      });
    }
    const onInvalid = (): void => store.commit(() => ({ ...store.checkpoint, mustList: true }));
    const writer = store.gain(isNew ? this.#followedAt : undefined);
    const recorder = createRecorder({ store, health, signal, onInvalid, writer, clock: platform.clock });
    const sink = only(recorder, (object) => joining.has(namespaceOf(object)));
    const { resourceVersion: version } = (await source.list(undefined, sink, signal)) ?? {};
    recorder.end();
    signal.throwIfAborted();
    const listed = version ? namespaces.map((namespace): [string, string] => [namespace, version]) : [];
    db.transact(() => {
      record.amend({ ahead: [...new Map([...this.#ahead, ...listed])] });
      coverage.join(namespaces);
    });
  }

  async #wereEmpty(namespaces: Set<string>, source: Source, signal: AbortSignal): Promise<boolean> {
    const { objects, stream } = this.#context;
    const { latest, mustList } = stream.store.checkpoint;
    // A list that was cut short may have stored some objects already.
    if (!latest || mustList || objects.namespaces().some((namespace) => namespaces.has(namespace))) return false;
    let isEmpty = true;
    const ignore = (): undefined => {};
    const object: Sink["object"] = (_, item) => {
      isEmpty &&= !namespaces.has(namespaceOf(item));
    };
    const invalid = (): void => {
      isEmpty = false;
    };
    return (
      !!(await source.list(latest, { object, invalid, opened: ignore, bookmark: ignore, pause: ignore }, signal)) &&
      isEmpty
    );
  }
}
