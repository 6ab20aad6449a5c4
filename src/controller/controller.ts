import { connectInformer } from "../informer/create-informer.ts";
import type { InformerEvent, UpdatedEvent } from "../informer/events.ts";
import type { Informer } from "../informer/informer.ts";
import { ErrorListeners, HandlerError } from "../informer/listeners.ts";
import { type InformerOptions, type Lifetime, requirePositive, type Selection } from "../informer/options.ts";
import { onAbort, systemClock } from "../kube/clock.ts";
import type { Connection } from "../kube/connection.ts";
import { isNewGeneration } from "../kube/generation.ts";
import { joinKey, type KubeObject } from "../kube/types.ts";
import { type Context, contextFor, type Managed, OWNER_INDEX } from "./context.ts";
import { Overlay } from "./overlay.ts";
import { WorkQueue } from "./work-queue.ts";
import { ObjectGoneError, Writer } from "./writer.ts";

export interface ReconcileResult {
  /** Milliseconds after which to reconcile again, unless something does so sooner. */
  requeueAfter?: number | undefined;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement returns void
type MaybeResult = ReconcileResult | undefined | void;

/** Gets a copy of the object as it is when the call starts. A throw is retried with backoff. */
export type Reconciler<T> = (object: T, context: Context<T>) => MaybeResult | Promise<MaybeResult>;

export interface ControllerOptions<T> extends Selection, Lifetime {
  connection: Connection;
  reconcile: Reconciler<T>;
  /** Which updates lead to a reconcile. With `"generation"`, the default, status and metadata writes do not. */
  trigger?: "generation" | "any" | undefined;
  /** Added before the first reconcile, and removed once `cleanup` ends with no throw and no `requeueAfter`. */
  finalizer?: { name: string; cleanup: Reconciler<T> } | undefined;
  /** Resources whose changes reconcile their owner. They are watched in the controller's namespaces unless told. */
  owns?: readonly (string | Selection)[] | undefined;
  /** The most reconciles at once. 4 by default. */
  concurrency?: number | undefined;
  /** How often to reconcile every object. Off by default. */
  resyncSeconds?: number | undefined;
}

const EVENT_TYPES = ["added", "updated", "deleted"] as const;

/** Reconciles the objects of one resource. `createController` makes one. */
export class Controller<T extends KubeObject = KubeObject> {
  readonly #options: ControllerOptions<T>;
  readonly #errors = new ErrorListeners();
  readonly #primary: Managed<T>;
  readonly #children = new Map<string, Managed<KubeObject>>();
  readonly #queue: WorkQueue;
  #run = new AbortController();
  #started: Promise<void> | undefined;

  constructor(options: ControllerOptions<T>) {
    const { reconcile, trigger = "generation", concurrency = 4, clock = systemClock, random = Math.random } = options;
    if (typeof reconcile !== "function") throw new TypeError("reconcile must be a function");
    if (trigger !== "generation" && trigger !== "any") throw new TypeError('trigger must be "generation" or "any"');
    requirePositive(options, ["concurrency"]);
    this.#options = options;
    this.#queue = new WorkQueue({
      ...{ clock, random, concurrency },
      work: (key) => this.#reconcile(key),
      onError: (error, key) => this.#errors.tell(new HandlerError("the reconciler", key, error)),
    });
    this.#primary = this.#manage<T>(options, (event) => {
      if (event.type !== "updated" || this.#isTrigger(event)) this.#queue.add(event.key);
    });
    for (const owned of options.owns ?? []) {
      const selection = {
        namespaces: options.namespaces,
        ...(typeof owned === "string" ? { resource: owned } : owned),
      };
      const indexes = { [OWNER_INDEX]: (child: KubeObject) => child.metadata?.ownerReferences?.map(({ uid }) => uid) };
      const managed = this.#manage<KubeObject>({ ...selection, indexes }, (event) => this.#enqueueOwners(event));
      this.#children.set(selection.resource.toLowerCase(), managed);
    }
  }

  /** The informer on the controller's own resource, for its cache, its status and its `deleted` events. */
  get informer(): Informer<T> {
    return this.#primary.informer;
  }

  /** Hears of failed watches and reconciles, all of which are retried. Returns a function that removes the listener. */
  on(type: "error", listener: (error: Error) => unknown): () => void {
    if (type !== "error") throw new RangeError('a controller has only "error" events. Its informer has the others.');
    return this.#errors.add(listener);
  }

  /** Reconciles an object for a reason outside the cluster. Takes a name and its namespace, or a key. */
  enqueue(name: string, namespace?: string): void {
    this.#queue.add(joinKey(namespace, name));
  }

  /** Resolves once every cache is complete, which is when reconciles begin. Calling it again starts nothing. */
  start(): Promise<void> {
    if (this.#started) return this.#started;
    this.#run = new AbortController();
    const { signal } = this.#run;
    this.#started = Promise.all(this.#informers.map((informer) => informer.start())).then(() => {
      if (!signal.aborted) this.#queue.open();
    });
    this.#started.catch(() => {});
    const started = this.#started;
    const unlisten = onAbort(this.#options.signal, () => void this.stop());
    onAbort(signal, unlisten);
    return started;
  }

  /** Aborts the reconciles' signal, and resolves when they have ended. */
  async stop(): Promise<void> {
    this.#started = undefined;
    this.#run.abort();
    await Promise.all([this.#queue.close(), ...this.#informers.map((informer) => informer.stop())]);
  }

  get #informers(): Pick<Informer, "start" | "stop">[] {
    return [this.informer, ...[...this.#children.values()].map(({ informer }) => informer)];
  }

  #manage<O extends KubeObject>(
    options: Omit<InformerOptions<O>, "connection">,
    onEvent: (event: InformerEvent<O>) => void,
  ): Managed<O> {
    const { connection, signal, clock = systemClock, random = Math.random } = this.#options;
    const { informer, client, resolver } = connectInformer<O>({ ...options, connection, signal, clock, random });
    for (const type of EVENT_TYPES) informer.on(type, onEvent);
    informer.on("error", (error) => this.#errors.tell(error));
    const overlay = new Overlay(informer);
    return { informer, overlay, writer: new Writer({ client, resolver, overlay, clock, random }) };
  }

  #isTrigger({ object, oldObject, cause }: UpdatedEvent<T>): boolean {
    if (this.#options.trigger === "any" || cause === "resync" || cause === "rewind") return true;
    const lostFinalizer = this.#hasFinalizer(oldObject) && !this.#hasFinalizer(object);
    return isNewGeneration(oldObject, object) || lostFinalizer;
  }

  #enqueueOwners(event: InformerEvent<KubeObject>): void {
    // Every owner is reconciled at the start anyway.
    if (!this.informer.status.synced) return;
    for (const { metadata } of event.type === "updated" ? [event.oldObject, event.object] : [event.object]) {
      for (const { name, uid } of metadata?.ownerReferences ?? []) {
        // An owner is in its child's namespace, or in none.
        const keys = [joinKey(metadata?.namespace, name), name];
        const key = keys.find((candidate) => this.#primary.overlay.get(candidate)?.metadata?.uid === uid);
        if (key) this.#queue.add(key);
      }
    }
  }

  async #reconcile(key: string): Promise<number | undefined> {
    const object = this.#primary.overlay.get(key);
    if (!object) return undefined;
    const { signal } = this.#run;
    try {
      return (await this.#step(object, contextFor(object, this.#primary, this.#children, signal)))?.requeueAfter;
    } catch (error) {
      if (signal.aborted) return 0;
      // If the name has a new object, that one's event brings the next reconcile.
      if (error instanceof ObjectGoneError && error.uid === object.metadata?.uid) return undefined;
      throw error;
    }
  }

  async #step(found: T, context: Context<T>): Promise<ReconcileResult | undefined> {
    const { reconcile, finalizer } = this.#options;
    if (!finalizer) return (await reconcile(structuredClone(found), context)) ?? undefined;
    const object = await context.update((current) => {
      if (this.#hasFinalizer(current) || current.metadata?.deletionTimestamp) return;
      current.metadata = { ...current.metadata, finalizers: [...(current.metadata?.finalizers ?? []), finalizer.name] };
    });
    if (!object.metadata?.deletionTimestamp) return (await reconcile(object, context)) ?? undefined;
    if (!this.#hasFinalizer(object)) return undefined;

    const result = await finalizer.cleanup(object, context);
    if (result?.requeueAfter !== undefined) return result;
    await context.update(({ metadata = {} }) => {
      metadata.finalizers = metadata.finalizers?.filter((name) => name !== finalizer.name);
    });
    return undefined;
  }

  #hasFinalizer({ metadata }: KubeObject): boolean {
    return metadata?.finalizers?.some((name) => name === this.#options.finalizer?.name) === true;
  }
}

/**
 * Makes a controller. It does nothing until it is started.
 *
 * @example
 * const controller = createController<Widget>({
 *   connection,
 *   resource: "widgets.example.com",
 *   async reconcile(widget, context) {
 *     await context.updateStatus((w) => { w.status = { observedGeneration: widget.metadata.generation }; });
 *   },
 * });
 * await controller.start();
 */
export function createController<T extends KubeObject = KubeObject>(options: ControllerOptions<T>): Controller<T> {
  return new Controller(options);
}
