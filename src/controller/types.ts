import type { Indexer } from "../informer/cache.ts";
import type { Lifetime, Selection } from "../informer/options.ts";
import type { Informer } from "../informer/types.ts";
import type { Connection } from "../kube/connection.ts";
import type { KubeObject } from "../kube/types.ts";
import type { Context } from "./context.ts";
import type { LeaderElectionOptions } from "./leader-election.ts";

export interface ReconcileResult {
  /** Milliseconds after which to reconcile again, unless something does so sooner. */
  requeueAfter?: number | undefined;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement returns void
type MaybeResult = ReconcileResult | undefined | void;

/** Gets a copy of the object as it is when the call starts. A throw is retried with backoff. */
export type Reconciler<T> = (object: T, context: Context<T>) => MaybeResult | Promise<MaybeResult>;

/** A key, `namespace/name`, or the object that has it. */
type Target = string | KubeObject;
type Targets = Target | readonly Target[] | undefined;

/** Another resource, whose changes concern some of the controller's objects. */
export interface Watched extends Selection {
  /** Cache only metadata, which is then all that `map` gets. Reads of these objects go to the server. */
  metadataOnly?: boolean | undefined;
  /** What to reconcile when this object changes. For an update it is called with the old version too. */
  map(object: KubeObject): Targets | Promise<Targets>;
}

export interface ControllerOptions<T> extends Selection, Lifetime {
  connection: Connection;
  reconcile: Reconciler<T>;
  /** Which updates lead to a reconcile. With `"generation"`, the default, status and metadata writes do not. */
  trigger?: "generation" | "any" | undefined;
  /** Added before the first reconcile, and removed once `cleanup` ends with no throw and no `requeueAfter`. */
  finalizer?: { name: string; cleanup: Reconciler<T> } | undefined;
  /** Resources whose changes reconcile their owner. They are watched in the controller's namespaces unless told. */
  owns?: readonly (string | Selection)[] | undefined;
  /** Other resources to follow, in the controller's namespaces unless told. */
  watches?: readonly Watched[] | undefined;
  /** Of the controller's own objects, for `informer.byIndex`. */
  indexes?: Record<string, Indexer<T>> | undefined;
  /** Reconcile only while this replica holds a Lease. */
  leaderElection?: LeaderElectionOptions | undefined;
  /** The name that its writes have in `managedFields`. `watchpost` by default. */
  fieldManager?: string | undefined;
  /** The most reconciles at once. 4 by default. */
  concurrency?: number | undefined;
  /** How often to reconcile every object. Off by default. */
  resyncSeconds?: number | undefined;
}

/** Reconciles the objects of one resource. */
export interface Controller<T extends KubeObject = KubeObject> {
  /** The informer on the controller's own resource, for its cache, its status and its `deleted` events. */
  readonly informer: Informer<T>;
  /** Whether this replica holds the Lease. With no `leaderElection`, whether it is started. */
  readonly isLeader: boolean;
  /** Hears of failed watches and reconciles, and of a lost Lease. Returns a function that removes the listener. */
  on(type: "error", listener: (error: Error) => unknown): () => void;
  /** Reconciles an object for a reason outside the cluster. Takes a name and its namespace, or a key. */
  enqueue(name: string, namespace?: string): void;
  /** Resolves once every cache is complete, on a standby too. Calling it again starts nothing. */
  start(): Promise<void>;
  /** Aborts the reconciles' signal, and resolves when they have ended and the Lease is released. */
  stop(): Promise<void>;
}
