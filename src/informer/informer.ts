/**
 * The informer's contract:
 *
 * - For each object, events run `added`, any number of `updated`, `deleted`. A name with a new UID is a new object.
 * - A reconnect or relist gives no event unless the cluster changed, and no version follows a newer one unless its
 *   cause is `rewind`.
 * - When a handler runs, the cache already shows its event or a later one. There is no event and no answer until the
 *   first list is complete.
 * - It never gives up. What is wrong shows in `status` and goes to the `error` listeners.
 */
import { type Clock, onAbort, sleep, systemClock } from "../kube/clock.ts";
import { canBeLeft, compileSelectors, type Selectors } from "../kube/selectors.ts";
import type { Source } from "../kube/source.ts";
import { type KubeObject, keyOf, splitKey } from "../kube/types.ts";
import { compareVersions } from "../kube/versions.ts";
import { Backlog, type Handler } from "./backlog.ts";
import { Barrier } from "./barrier.ts";
import { Cache } from "./cache.ts";
import type { AddedEvent, DeletedEvent, InformerEvent, UpdatedEvent } from "./events.ts";
import { combineHealth, type Health, type StreamStatus } from "./health.ts";
import { Iteration } from "./iteration.ts";
import { ErrorListeners, HandlerError, Listeners } from "./listeners.ts";
import { MemoryStore } from "./memory-store.ts";
import { checkOptions, type InformerOptions, type InformerState, scopeOf } from "./options.ts";
import { Reflector } from "./reflector.ts";

export interface InformerEvents<T> {
  added: AddedEvent<T>;
  updated: UpdatedEvent<T>;
  deleted: DeletedEvent<T>;
  /** A `KubeError` or a `HandlerError`. The informer retries by itself. */
  error: Error;
  /** A watch connection is about to be opened. */
  connect: undefined;
}

export interface InformerStatus extends StreamStatus {
  synced: boolean;
  /** Events that the handlers have not finished with. */
  pending: number;
  /** How often the cluster was found restored to an earlier state. */
  rewinds: number;
}

type Options<T> = Omit<InformerOptions<T>, "connection">;

/** A cache of one resource that follows the cluster. `createInformer` makes one. */
export class Informer<T extends KubeObject = KubeObject> implements AsyncIterable<InformerEvent<T>> {
  readonly #options: Options<T>;
  readonly #timing: { clock: Clock; random: () => number; limit: number };
  readonly #cache: Cache<T>;
  readonly #synced = new Barrier();
  readonly #streams = new Map<string, { store: MemoryStore<T>; source: Source }>();
  readonly #backlog: Backlog<T>;
  readonly #iterations = new Set<Iteration<T>>();
  readonly #listeners: { [Type in keyof InformerEvents<T>]: Listeners<InformerEvents<T>[Type]> } = {
    added: new Listeners(),
    updated: new Listeners(),
    deleted: new Listeners(),
    error: new ErrorListeners(),
    connect: new Listeners(),
  };
  #run: { controller: AbortController; started: Promise<void>; ended: Promise<unknown> } | undefined;
  #health: Health[] = [];

  constructor({ state, ...options }: Options<T>, sourceOf: (namespace: string) => Source) {
    checkOptions({ ...options, state });
    const { clock = systemClock, random = Math.random, backlogLimit: limit = 10_000, concurrency = 100 } = options;
    this.#options = options;
    this.#timing = { clock, random, limit };
    this.#cache = new Cache(options.indexes);
    this.#backlog = new Backlog({
      ...{ clock, random, limit, concurrency },
      handlersOf: ({ type }) => this.#listeners[type].all as readonly Handler<InformerEvent<T>>[],
      onError: (error, { type, key }) =>
        this.#listeners.error.tell(new HandlerError(`the ${type} handler`, key, error)),
    });
    const checkpoints = new Map(state?.checkpoints);
    for (const namespace of scopeOf(options).namespaces) {
      const store = new MemoryStore<T>({
        ...{ cache: this.#cache, namespace, synced: this.#synced, transform: options.transform },
        checkpoint: checkpoints.get(namespace) ?? { mustList: true },
        deletionMeansGone: !canBeLeft(options),
        onCommit: (events) => this.#committed(events),
      });
      this.#streams.set(namespace, { store, source: sourceOf(namespace) });
    }
    if (state) this.#restore(state);
  }

  /**
   * Adds a handler, and returns a function that removes it. One that throws or rejects is called again with backoff;
   * later events of that object wait, and other objects do not. Add handlers before `start()` to see the first list.
   *
   * @example
   * informer.on("updated", ({ object, oldObject }) => console.log(oldObject.status, object.status));
   */
  on<Type extends keyof InformerEvents<T>>(
    type: Type,
    handler: (event: InformerEvents<T>[Type]) => unknown,
  ): () => void {
    if (!Object.hasOwn(this.#listeners, type)) {
      throw new RangeError(`there is no "${type}" event. There are ${Object.keys(this.#listeners).join(", ")}.`);
    }
    return this.#listeners[type].add(handler);
  }

  /** Resolves once the cache is complete, and rejects only if stopped before then. Calling it again starts nothing. */
  start(): Promise<void> {
    if (this.#run) return this.#run.started;
    const { signal: outer, relistSeconds = 21_600, resyncSeconds } = this.#options;
    if (outer?.aborted) return Promise.reject(outer.reason);
    const controller = new AbortController();
    const { signal } = controller;
    const reflectors = [...this.#streams.values()].map(
      (stream) =>
        new Reflector({
          ...{ ...stream, ...this.#timing, relistMs: relistSeconds * 1000 },
          onError: (error) => this.#listeners.error.tell(error),
          onConnect: () => this.#listeners.connect.tell(undefined),
        }),
    );
    this.#health = reflectors.map(({ health }) => health);
    const started = this.#synced.wait(signal).then(() => (this.#synced.isOpen ? undefined : signal.throwIfAborted()));
    // A caller that did not wait for the start has no use for its rejection.
    started.catch(() => {});
    const ended = Promise.all([
      ...reflectors.map((reflector) => reflector.run(signal)),
      resyncSeconds && this.#resyncEvery(resyncSeconds * 1000, signal),
    ]);
    this.#run = { controller, started, ended };
    const unlisten = onAbort(outer, () => void this.stop());
    onAbort(signal, unlisten);
    this.#backlog.open();
    return started;
  }

  /** Closes the connections and ends each `for await`. The cache stays, and `start()` resumes from it. */
  async stop(): Promise<void> {
    const run = this.#run;
    this.#run = undefined;
    this.#backlog.close();
    for (const iteration of this.#iterations) void iteration.return();
    run?.controller.abort(this.#options.signal?.reason ?? new DOMException("the informer was stopped", "AbortError"));
    await run?.ended;
  }

  get status(): InformerStatus {
    const rewinds = this.#rewinds;
    return { ...combineHealth(this.#health), synced: this.#synced.isOpen, pending: this.#backlog.size, rewinds };
  }

  /** Takes a name and its namespace, or a key. Objects are shared with the cache: copy one before you change it. */
  get(name: string, namespace?: string): T | undefined {
    const key = namespace ? { namespace, name } : splitKey(name);
    return this.#complete.get(key.namespace, key.name);
  }

  /**
   * The cached objects of a namespace, or of all, or those that match selectors.
   *
   * @example
   * informer.list({ namespace: "shop", fieldSelector: "status.phase!=Running" });
   */
  list(query: string | (Selectors & { namespace?: string | undefined }) = ""): T[] {
    if (typeof query === "string") return this.#complete.list(query);
    return this.#complete.list(query.namespace).filter(compileSelectors(query));
  }

  /** The objects for which an indexer of the `indexes` option gave this value. */
  byIndex(index: string, value: string): T[] {
    return this.#complete.byIndex(index, value);
  }

  /** Whether the cache has caught up with a version of an object, such as the answer to a write. */
  hasSeen({ metadata: { namespace = "", name = "", resourceVersion } = {} }: KubeObject): boolean {
    const { checkpoint } = (this.#streams.get(namespace) ?? this.#streams.get(""))?.store ?? {};
    const cached = this.#cache.get(namespace, name)?.metadata?.resourceVersion;
    return compareVersions(cached, resourceVersion) >= 0 || compareVersions(checkpoint?.latest, resourceVersion) >= 0;
  }

  /** The whole state as plain JSON. Passed as the `state` option, it resumes with no list and no false event. */
  snapshot(): InformerState<T> {
    return {
      version: 1,
      scope: scopeOf(this.#options),
      checkpoints: [...this.#streams].map(([namespace, { store }]) => [namespace, store.checkpoint]),
      objects: this.list(),
      pending: this.#backlog.events(),
    };
  }

  /** Starts the informer, and yields an `added` for each cached object and then every change. */
  [Symbol.asyncIterator](): AsyncIterableIterator<InformerEvent<T>> {
    const iteration: Iteration<T> = new Iteration(this.#timing, () => this.#iterations.delete(iteration));
    this.#iterations.add(iteration);
    if (this.#synced.isOpen) iteration.backlog.push(this.#existing());
    this.start().catch(() => iteration.return());
    return iteration;
  }

  get #complete(): Cache<T> {
    if (!this.#synced.isOpen) throw new Error("the cache is not complete yet. Await start() first.");
    return this.#cache;
  }

  get #rewinds(): number {
    return this.#health.reduce((sum, { rewinds }) => sum + rewinds, 0);
  }

  #existing(): InformerEvent<T>[] {
    return this.#cache.list().map((object) => ({ type: "added", key: keyOf(object), object, cause: "existing" }));
  }

  #committed(events: InformerEvent<T>[]): void {
    if (this.#synced.isOpen) {
      if (events.length > 0) this.#publish(events);
    } else if ([...this.#streams.values()].every(({ store }) => !store.checkpoint.mustList)) {
      this.#synced.open();
      this.#publish(this.#existing());
    }
  }

  #publish(events: InformerEvent<T>[]): void {
    // Loops first: a handler may begin a new one, which starts from a cache that already holds these.
    for (const { backlog } of this.#iterations) backlog.push(events);
    this.#backlog.push(events);
  }

  async #resyncEvery(ms: number, signal: AbortSignal): Promise<void> {
    await this.#synced.wait(signal);
    for (await sleep(this.#timing.clock, ms, signal); !signal.aborted; await sleep(this.#timing.clock, ms, signal)) {
      const events = this.#existing().map(
        ({ key, object }): InformerEvent<T> => ({ type: "updated", key, object, oldObject: object, cause: "resync" }),
      );
      // An object with an event still waiting is about to be seen anyway.
      for (const backlog of [...[...this.#iterations].map((loop) => loop.backlog), this.#backlog]) {
        backlog.push(events.filter(({ key }) => !backlog.has(key)));
      }
    }
  }

  #restore({ objects, pending }: InformerState<T>): void {
    for (const object of objects) {
      this.#cache.prepare(object);
      this.#cache.set(object.metadata?.namespace ?? "", object.metadata?.name ?? "", object);
    }
    this.#synced.open();
    this.#backlog.push(pending);
  }
}
