import type { Clock } from "../kube/clock.ts";
import type { Connection } from "../kube/connection.ts";
import { need } from "../kube/errors.ts";
import { equal } from "../kube/json.ts";
import type { Selectors } from "../kube/selection.ts";
import type { Indexer } from "./cache.ts";
import type { CheckpointStore } from "./checkpoint.ts";
import type { InformerEvent } from "./events.ts";
import type { Checkpoint } from "./reflector/store.ts";

/** Which objects to watch. */
export interface Selection extends Selectors {
  /** As kubectl takes it: `pods`, `po`, `Deployment`, `widgets.example.com`. */
  resource: string;
  /** All by default. A Role in each one is enough. */
  namespaces?: readonly string[] | undefined;
}

export interface Lifetime {
  /** Aborting it is the same as `stop()`, for good. */
  signal?: AbortSignal | undefined;
  /** For tests. */
  clock?: Clock | undefined;
  random?: (() => number) | undefined;
}

export interface InformerOptions<T> extends Selection, Lifetime {
  connection: Connection;
  /** Ask the server for metadata alone. */
  metadataOnly?: boolean | undefined;
  /** Runs on each object before it is cached. A change to what it removes gives no event. */
  transform?: ((object: T) => T) | undefined;
  indexes?: Record<string, Indexer<T>> | undefined;
  /** How often to hand every cached object to the `updated` handlers. Off by default. */
  resyncSeconds?: number | undefined;
  /** How often to check the cache against a full list. 21,600 by default. */
  relistSeconds?: number | undefined;
  /** The most objects whose async handlers may be running at once. 100 by default. */
  concurrency?: number | undefined;
  /** Past this many waiting events, those of one object are merged. 10,000 by default. */
  backlogLimit?: number | undefined;
  /** What `snapshot()` returned, to resume from. */
  state?: InformerState<T> | undefined;
  /** Where the state is saved as it goes, and resumed from at the first `start()`. */
  checkpoint?: CheckpointStore | undefined;
}

export const SELECTION_OPTIONS = ["resource", "namespaces", "labelSelector", "fieldSelector"];
/** All but `checkpoint`. A controller hands these to its informer. */
export const INFORMER_OPTIONS = [
  ...SELECTION_OPTIONS,
  ...["connection", "metadataOnly", "transform", "indexes", "resyncSeconds", "relistSeconds", "concurrency"],
  ...["backlogLimit", "state", "signal", "clock", "random"],
];

/** What a state's objects depend on, besides its scope. */
export interface Origin {
  /** The URL that they were read from. */
  server?: string | undefined;
  /** The source text of the transform, which is empty if there is none. */
  transform?: string | undefined;
}

/** Plain JSON. */
export interface InformerState<T> extends Origin {
  version: 1;
  scope: ReturnType<typeof scopeOf>;
  checkpoints: [namespace: string, checkpoint: Checkpoint][];
  objects: T[];
  /** Events that the handlers had not finished with. */
  pending: InformerEvent<T>[];
  /** What a checkpoint's `append` has added since, oldest first. */
  updates?: StateUpdate<T>[] | undefined;
}

/** What has changed since the state or update before it. Plain JSON. */
export interface StateUpdate<T> {
  checkpoints: InformerState<T>["checkpoints"];
  events: InformerEvent<T>[];
  /** Objects that got a new version with no event. */
  touched: T[];
}

type Scoped = Selection & Pick<InformerOptions<unknown>, "metadataOnly">;

export function scopeOf(options: Scoped): {
  resource: string;
  namespaces: string[];
  labelSelector: string;
  fieldSelector: string;
  metadataOnly: boolean;
} {
  const { resource, namespaces = [""], labelSelector = "", fieldSelector = "", metadataOnly = false } = options;
  const unique = [...new Set(namespaces)].sort();
  return { resource: resource.toLowerCase(), namespaces: unique, labelSelector, fieldSelector, metadataOnly };
}

/** Throws for a mistake that no retry could mend. */
export function checkOptions<T>(options: Omit<InformerOptions<T>, "connection">): void {
  const { resource, namespaces = ["all"], state, checkpoint } = options;
  need(resource?.trim?.(), 'resource must be a name such as "pods"');
  const isList = Array.isArray(namespaces) && namespaces.length > 0 && namespaces.every(Boolean);
  need(isList, "namespaces must be a list of names, or left out");
  for (const name of ["resyncSeconds", "relistSeconds", "concurrency", "backlogLimit"] as const) {
    need((options[name] ?? 1) > 0, `${name} must be a number above 0`);
  }
  for (const name of ["labelSelector", "fieldSelector"] as const) {
    need(typeof (options[name] ?? "") === "string", `${name} must be a string such as "a=b"`);
  }
  need(
    !checkpoint || ("load" in Object(checkpoint) && checkpoint.save),
    "checkpoint must be like fileCheckpoint(path)",
  );
  need(!(state && checkpoint), "give state or checkpoint, not both");
  if (state) checkState("state", state, options);
}

export function checkState<T>(what: string, state: InformerState<T>, options: Scoped): void {
  const isWhole = [state.checkpoints, state.objects, state.pending].every(Array.isArray);
  need(state.version === 1 && isWhole, `${what} must be what snapshot() returned`);
  need(equal(state.scope, scopeOf(options)), `${what} is from another informer: ${JSON.stringify(state.scope)}`);
}
