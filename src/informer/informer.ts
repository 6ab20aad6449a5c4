import { onAbort, sleep, systemClock } from "../kube/clock.ts";
import { refuseUnknown } from "../kube/known-options.ts";
import { canBeLeft } from "../kube/selection.ts";
import type { Source } from "../kube/source.ts";
import { joinKey, type KubeObject, keyOf, splitKey, versionOf } from "../kube/types.ts";
import { compareVersions } from "../kube/versions.ts";
import { type Backlog, createBacklog, type Handler } from "./backlog.ts";
import { Barrier } from "./barrier.ts";
import { type Cache, createCache } from "./cache.ts";
import { catchUp } from "./catch-up.ts";
import { createSaver, type Saver } from "./checkpoint.ts";
import { CHANGE_TYPES, type InformerEvent } from "./events.ts";
import { createIteration, type Iteration } from "./iteration.ts";
import { createListeners, HandlerError } from "./listeners.ts";
import { createMemoryStore } from "./memory-store.ts";
import { checkOptions, checkState, type InformerOptions, type InformerState, scopeOf } from "./options.ts";
import { newHealth, statusOf } from "./reflector/health.ts";
import { reflect } from "./reflector/reflector.ts";
import { resumable } from "./resumption.ts";
import type { Informer, InformerEvents, InformerStatus, StartOptions } from "./types.ts";

/** An informer over any source: a reflector for each namespace, one cache, and a backlog for each consumer. */
export function informerOver<T extends KubeObject>(
  options: Omit<InformerOptions<T>, "connection"> & { server?: string },
  sourceOf: (namespace: string, overrides?: { metadataOnly: true; streamingLists: false }) => Source,
): Informer<T> {
  checkOptions(options);
  const { clock = systemClock, random = Math.random, backlogLimit: limit = 10_000, concurrency = 100 } = options;
  const { signal: outer, relistSeconds = 21_600, resyncSeconds, transform, state, checkpoint, server } = options;
  const scope = scopeOf(options);
  const origin = { server, transform: `${transform ?? ""}` };
  const cache = createCache(options.indexes);
  const synced = new Barrier();
  const listeners = createListeners<InformerEvents<T>>(...CHANGE_TYPES, "error", "connect");
  const iterations = new Set<Iteration<T>>();
  const queueing = { clock, random, limit };
  const onError = (error: Error): void => listeners.tell("error", error);
  const backlog = createBacklog<T>({
    ...queueing,
    concurrency,
    handlersOf: ({ type }) => listeners.of(type) as Handler<T>[],
    onError: (error, { type, key }) => onError(new HandlerError(`the ${type} handler`, key, error)),
  });
  const streams = scope.namespaces.map((namespace) => {
    const store = createMemoryStore({ cache, namespace, synced, transform, gone: !canBeLeft(options), onCommit });
    return { namespace, store, source: sourceOf(namespace), health: newHealth() };
  });
  const saver: Saver<T> | undefined =
    checkpoint &&
    createSaver({
      store: checkpoint,
      clock,
      revision: () => (synced.isOpen ? `${commits} ${pendingCount()}` : undefined),
      state: snapshot,
      update: (events, keys) => ({
        checkpoints: checkpointsNow(),
        events,
        touched: keys.flatMap((key) => get(key) ?? []),
      }),
      onSaved: backlog.push,
      onError,
    });
  let run: { controller: AbortController; started: Promise<void>; ended: Promise<unknown> } | undefined;
  let stopped: Promise<unknown> | undefined;
  let commits = 0;
  let isResumed = false;
  /** Opens at the next commit or contact. */
  let progress: Barrier | undefined;

  const loops = (): Backlog<T>[] => [...iterations].map((loop) => loop.backlog);
  const unsaved = (): InformerEvent<T>[] => saver?.unsaved() ?? [];
  const pendingCount = (): number => backlog.size() + unsaved().length;

  const existing = (): InformerEvent<T>[] =>
    cache.list().map((object) => ({ type: "added", key: keyOf(object), object, cause: "existing" }));

  function onProgress(): void {
    progress?.open();
    progress = undefined;
  }

  function onCommit(events: InformerEvent<T>[], touched: string[]): void {
    commits++;
    onProgress();
    if (!synced.isOpen && streams.some(({ store }) => store.checkpoint.mustList)) return;
    const news = synced.isOpen ? events : existing();
    synced.open();
    // Loops come first: a handler may begin a new one, which starts from a cache that already holds the change.
    for (const each of loops()) each.push(news);
    if (saver) saver.add(news, touched);
    else backlog.push(news);
  }

  function complete(): Cache<T> {
    if (!synced.isOpen) throw new Error("the cache is not complete yet. Await start() first.");
    return cache;
  }

  function get(name: string, namespace?: string): T | undefined {
    const key = splitKey(joinKey(namespace, name));
    return complete().get(key.namespace, key.name);
  }

  async function resync(ms: number, signal: AbortSignal): Promise<void> {
    for (await synced.wait(signal); ; ) {
      await sleep(clock, ms, signal);
      if (signal.aborted) return;
      const events = existing().map(
        ({ key, object }): InformerEvent<T> => ({ type: "updated", key, object, oldObject: object, cause: "resync" }),
      );
      // An object with an event still waiting is about to be seen anyway.
      const saving = new Set(unsaved().map(({ key }) => key));
      for (const each of [...loops(), backlog])
        each.push(events.filter(({ key }) => !each.has(key) && !saving.has(key)));
    }
  }

  const checkpointsNow = (): InformerState<T>["checkpoints"] =>
    streams.map(({ namespace, store }) => [namespace, store.checkpoint]);

  function snapshot(): InformerState<T> {
    const pending = backlog.events().concat(unsaved());
    return { version: 1, ...origin, scope, checkpoints: checkpointsNow(), objects: complete().list(), pending };
  }

  function resume(saved: InformerState<T>): void {
    const { checkpoints, objects, pending } = resumable(saved, origin);
    for (const object of objects) cache.prepare(object);
    for (const object of objects) {
      const { namespace, name } = splitKey(keyOf(object));
      cache.set(namespace, name, object);
    }
    for (const { namespace, store } of streams)
      store.checkpoint = new Map(checkpoints).get(namespace) ?? store.checkpoint;
    isResumed = true;
    synced.open();
    for (const loop of iterations) loop.backlog.push(existing());
    backlog.repeat(pending);
  }

  async function load(signal: AbortSignal): Promise<void> {
    const saved = (await checkpoint?.load()) as InformerState<T> | undefined;
    if (!saved || signal.aborted) return;
    checkState("the checkpoint", saved, options);
    resume(saved);
  }

  function follow(signal: AbortSignal): Promise<unknown> {
    const callbacks = { onError, onConnect: () => listeners.tell("connect", undefined), onContact: onProgress };
    const common = { ...callbacks, clock, random, signal, relistMs: relistSeconds * 1000 };
    const reflectors = streams.map((stream) => reflect({ ...stream, ...common }));
    return Promise.all([...reflectors, saver?.run(signal), resyncSeconds && resync(resyncSeconds * 1000, signal)]);
  }

  function begin(): NonNullable<typeof run> {
    const controller = new AbortController();
    const { signal } = controller;
    const started = synced.wait(signal).then(() => (synced.isOpen ? saver?.flushed() : signal.throwIfAborted()));
    // A caller that did not wait for the start has no use for its rejection.
    started.catch(() => {});
    if (outer?.aborted) controller.abort(outer.reason);
    for (const { health } of streams) health.liveUntil = 0;
    // To go on without a checkpoint that cannot be loaded would overwrite it.
    const refuse = (error: Error): void => {
      onError(error);
      controller.abort(error);
      if (run === begun) void stop();
    };
    const ended =
      checkpoint && commits === 0 && !synced.isOpen ? load(signal).then(() => follow(signal), refuse) : follow(signal);
    const begun = { controller, started, ended };
    run = begun;
    onAbort(signal, onAbort(outer, stop));
    backlog.setOpen(!signal.aborted);
    return begun;
  }

  function start(options?: StartOptions): Promise<void> {
    refuseUnknown("start", options ?? {}, ["catchUp"]);
    const { started, controller } = run ?? begin();
    if (!options?.catchUp) return started;
    const { signal } = controller;
    const wasComplete = synced.isOpen;
    const caughtUp = started.then(async () => {
      // A first list has just ended.
      if (!wasComplete && !isResumed) return;
      const waits = streams.map(({ namespace, store, health }) =>
        catchUp({
          source: sourceOf(namespace, { metadataOnly: true, streamingLists: false }),
          isLive: () => health.liveUntil === Infinity,
          progress() {
            progress ??= new Barrier();
            return progress.wait(signal);
          },
          ...{ namespace, cache, store, clock, random, signal, onError },
        }),
      );
      await Promise.all(waits);
      await saver?.flushed();
    });
    caughtUp.catch(() => {});
    return caughtUp;
  }

  async function stop(): Promise<void> {
    const last = run;
    run = undefined;
    backlog.setOpen(false);
    for (const iteration of iterations) void iteration.return();
    last?.controller.abort(outer?.reason);
    stopped = last?.ended ?? stopped;
    await stopped;
  }

  if (state) resume(state);

  return {
    on: listeners.add,
    start,
    stop,
    get status(): InformerStatus {
      const health = streams.map((stream) => stream.health);
      const total = (count: "relists" | "rewinds"): number => health.reduce((sum, each) => sum + each[count], 0);
      const status = statusOf(health, clock.now());
      return {
        ...status,
        phase: run ? status.phase : "stopped",
        synced: synced.isOpen,
        pending: pendingCount(),
        relists: total("relists"),
        rewinds: total("rewinds"),
      };
    },
    get,
    list: (namespace) => complete().list(namespace),
    byIndex: (index, value) => complete().byIndex(index, value),
    hasSeen({ metadata: { namespace = "", name = "", resourceVersion } = {} }) {
      const position = streams.find((stream) => [namespace, ""].includes(stream.namespace))?.store.checkpoint;
      // A list that is under way may not have reached this object.
      const latest = position?.mustList ? undefined : position?.latest;
      const cached = versionOf(cache.get(namespace, name));
      return [cached, latest].some((version) => compareVersions(version, resourceVersion) >= 0);
    },
    snapshot,
    [Symbol.asyncIterator]() {
      const iteration: Iteration<T> = createIteration(queueing, () => iterations.delete(iteration));
      iterations.add(iteration);
      if (synced.isOpen) iteration.backlog.push(existing());
      void start();
      return iteration;
    },
  };
}
