import type { InformerEvent } from "../informer/events.ts";
import { createListeners, HandlerError } from "../informer/listeners.ts";
import type { Selection } from "../informer/options.ts";
import { createClient } from "../kube/client.ts";
import { onAbort, sleep, systemClock } from "../kube/clock.ts";
import { isNewGeneration } from "../kube/generation.ts";
import { joinKey, type KubeObject, keyOf, uidOf, versionOf } from "../kube/types.ts";
import { compareVersions } from "../kube/versions.ts";
import { type Children, contextFor } from "./context.ts";
import { createElection } from "./leader-election.ts";
import { checkControllerOptions, selectionOf } from "./options.ts";
import { hasFinalizer, reconcileOnce } from "./reconcile.ts";
import { type KeysOf, mappedKeys, ownerKeys, versionsIn } from "./related.ts";
import type { Applied } from "./server-side-apply.ts";
import { claimOf, followStrays } from "./strays.ts";
import { createStreams, OWNER_INDEXES } from "./streams.ts";
import type { Controller, ControllerOptions } from "./types.ts";
import { createWorkQueue } from "./work-queue.ts";
import { ObjectGoneError, type Writer } from "./writer.ts";

/** For the other resources. One that was uninstalled would otherwise keep a new leader idle. */
const LONGEST_CATCH_UP_MS = 30_000;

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
  checkControllerOptions(options);
  const { connection = { server: "" }, namespaces, finalizer, trigger = "generation", signal: outer } = options;
  const { owns = [], watches = [], leaderElection, fieldManager = "watchpost" } = options;
  const { concurrency = 4, clock = systemClock, random = Math.random } = options;
  const listeners = createListeners<{ error: Error }>("error");
  const report = (error: Error): void => listeners.tell("error", error);
  const onError = (error: unknown, key: string): void => report(new HandlerError("the reconciler", key, error));
  const queue = createWorkQueue({ clock, random, concurrency, work, onError });
  const client = createClient(connection, clock);
  const election = leaderElection && createElection(leaderElection, { client, clock, random, onError: report });
  const writing = { client, clock, random, fieldManager, checkLease: () => void election?.isLeader() };
  const streams = createStreams({ ...writing, connection, signal: outer, onError: report });
  const indexes = owns.length > 0 ? { ...options.indexes, ...OWNER_INDEXES } : options.indexes;
  const primary = streams.add<T>({ ...options, indexes, checkpoint: undefined });
  const { informer, writer } = primary;
  const claim = claimOf(options, finalizer?.name);
  const strays = claim && followStrays(streams, options, claim, onStray);
  const children: Children = new Map();
  const applies = new Map<string, Applied["now"]>();
  /** The signal of the reconciles. It lasts as long as the run, and as the leadership. */
  let term: AbortSignal | undefined;
  let run: { controller: AbortController; started: Promise<void> } | undefined;
  let stopped: Promise<unknown> = Promise.resolve();
  let campaign: { controller: AbortController; ended: Promise<void> } | undefined;

  function enqueue(key: string): void {
    // A new leader reconciles every object, so a standby need not collect keys.
    if (!election || term?.aborted === false) queue.add(key);
  }

  function onStray(key: string): void {
    // While the controller's own cache has it, the events of that one bring the reconciles.
    if (!informer.status.synced || !informer.get(key)) enqueue(key);
  }

  const lostFinalizer = (old: T, object: T): boolean =>
    hasFinalizer(old, finalizer) && !hasFinalizer(object, finalizer);

  function onEvent(event: InformerEvent<T>): void {
    if (event.type === "updated" && trigger === "generation") {
      const { object, oldObject, cause } = event;
      const matters = lostFinalizer(oldObject, object) || isNewGeneration(oldObject, object);
      if (!(matters || cause === "resync" || cause === "rewind")) return;
    }
    enqueue(event.key);
  }

  primary.listen(onEvent, (answer) => {
    const current = informer.get(keyOf(answer));
    const undone = compareVersions(versionOf(current), versionOf(answer)) < 0;
    if (current && (trigger === "any" || undone || lostFinalizer(answer, current))) enqueue(keyOf(answer));
  });

  /** The other resources that are not yet given a stream. */
  const unshared: { selection: Selection; keysOf: KeysOf; isOwned?: true }[] = [
    ...owns.map((owned) => ({
      selection: selectionOf(owned),
      keysOf: (child: KubeObject) => ownerKeys(child, writer.overlay.get),
      isOwned: true as const,
    })),
    ...watches.map((watched) => ({ selection: watched, keysOf: (object: KubeObject) => mappedKeys(object, watched) })),
  ];

  async function shareStreams(signal: AbortSignal): Promise<void> {
    await informer.start();
    await streams.share(primary.settings as Selection, signal);
    for (let next = unshared[0]; next; next = unshared[0]) {
      const { selection, keysOf, isOwned } = next;
      const { namespaced } = await streams.resourceOf(selection.resource, signal);
      const inherited = namespaced ? namespaces : undefined;
      const stream = await streams.share(
        { namespaces: inherited, ...selection, indexes: isOwned && OWNER_INDEXES },
        signal,
      );
      signal.throwIfAborted();
      unshared.shift();
      if (isOwned) children.set(selection.resource.toLowerCase(), stream);
      const relate = async (...objects: KubeObject[]): Promise<void> => {
        // Every object is reconciled at the start anyway.
        if (!term) return;
        for (const keys of await Promise.all(objects.map(keysOf))) keys.forEach(enqueue);
      };
      stream.listen((event) => relate(...versionsIn(event)), relate);
    }
  }

  async function work(key: string): Promise<number | undefined> {
    const signal = term as AbortSignal;
    if (election?.isLeader() === false || signal.aborted) return 0;
    try {
      const object = writer.overlay.get(key);
      if (object) return await reconcile(object, writer, signal);
      const stray = await strays?.find(key, signal);
      return stray && (await reconcile(stray.object as T, stray.writer as Writer<T>, signal));
    } catch (error) {
      if (signal.aborted) return 0;
      throw error;
    } finally {
      if (!writer.overlay.get(key)) applies.delete(key);
    }
  }

  const relists = (): number => streams.all.reduce((sum, stream) => sum + stream.informer.status.relists, 0);

  async function reconcile(object: T, writer: Writer<T>, signal: AbortSignal): Promise<number | undefined> {
    const key = keyOf(object);
    const applied: Applied = { earlier: applies.get(key), now: new Map() };
    const relistsBefore = relists();
    try {
      const context = contextFor(object, writer, children, { ...writing, streams, applied, signal }, claim);
      return await reconcileOnce(object, context, options);
    } catch (error) {
      // What this reconcile did not get to is still as it was applied.
      applied.now = new Map([...(applied.earlier ?? []), ...applied.now]);
      // If the name has a new object, that one's event brings the next reconcile.
      if (error instanceof ObjectGoneError && error.uid === uidOf(object)) return undefined;
      throw error;
    } finally {
      if (applied.now.size > 0) applies.set(key, applied.now);
      // A relist gives no event for a write that was undone before it, and the write's answer may come later still.
      if (relists() !== relistsBefore) enqueue(key);
    }
  }

  function open(signal: AbortSignal): void {
    if (signal.aborted) return;
    term = signal;
    onAbort(signal, queue.close);
    queue.open();
  }

  async function lead(signal: AbortSignal): Promise<void> {
    // A standby's watch may be behind, and must not miss what the last leader did.
    const waits = streams.all.map((stream) => stream.informer.start({ catchUp: true }));
    // The first is the controller's own resource.
    await waits[0];
    await Promise.race([Promise.all(waits), sleep(clock, LONGEST_CATCH_UP_MS, signal)]);
    open(signal);
    if (!signal.aborted) [...informer.list().map(keyOf), ...(strays?.keys() ?? [])].forEach(enqueue);
  }

  async function begin(signal: AbortSignal): Promise<void> {
    if (!term) await shareStreams(signal);
    signal.throwIfAborted();
    await Promise.all(streams.all.map((stream) => stream.informer.start()));
    if (!election) return open(signal);
    await stopped;
    if (signal.aborted) return;
    const controller = new AbortController();
    const onElected = (elected: AbortSignal): void => {
      if (!signal.aborted) lead(AbortSignal.any([elected, signal])).catch(() => {});
    };
    campaign = { controller, ended: election.run(controller.signal, onElected) };
  }

  function start(): Promise<void> {
    if (run) return run.started;
    const controller = new AbortController();
    if (outer?.aborted) controller.abort(outer.reason);
    const started = begin(controller.signal);
    started.catch(() => {});
    run = { controller, started };
    onAbort(controller.signal, onAbort(outer, stop));
    return started;
  }

  async function stop(): Promise<void> {
    const last = campaign;
    run?.controller.abort(outer?.reason);
    run = campaign = undefined;
    // The Lease is kept until the last reconcile has ended.
    const resigned = queue.close().then(() => {
      last?.controller.abort();
      return last?.ended;
    });
    stopped = Promise.all([stopped, resigned, ...streams.all.map((stream) => stream.informer.stop())]);
    await stopped;
  }

  return {
    informer,
    get isLeader() {
      return election ? election.isLeader() : !!run;
    },
    on: listeners.add,
    enqueue: (name, namespace) => enqueue(joinKey(namespace, name)),
    start,
    stop,
  };
}
