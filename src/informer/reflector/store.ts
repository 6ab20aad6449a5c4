import type { KubeObject } from "../../kube/types.ts";

/** One version of one object. `uid` and `resourceVersion` are empty where the server gives none. */
export interface Version {
  key: string;
  uid: string;
  resourceVersion: string;
}

/** How far a stream has got. */
export interface Checkpoint {
  /** Where a watch resumes. Every change up to here is in the store. */
  resourceVersion?: string | undefined;
  /** The last version applied. Ahead of `resourceVersion` only after a deletion, which may share its version. */
  latest?: string | undefined;
  /** The store can no longer be brought up to date by a watch. */
  mustList?: boolean | undefined;
  /** The server was found behind `latest`, and the list that follows has not completed. */
  rewound?: boolean | undefined;
  /** When the last list completed. */
  listedAt?: number | undefined;
  /** When to list early, because an entry could not be read. */
  repairAt?: number | undefined;
  /** The keys that the last list gave more than once. */
  repeated?: string[] | undefined;
}

export type Cause = "watch" | "relist" | "rewind";

export type Change<E extends Version> =
  | { type: "added" | "updated"; entry: E; cause: Cause }
  /** Without an `entry` the final state is unknown. `replaced` means that the name has a new UID. */
  | { type: "deleted"; key: string; entry?: E; cause: Cause; replaced?: boolean }
  /** A new resourceVersion with the same content. */
  | { type: "touched"; entry: E }
  /** A list confirmed what is stored. */
  | { type: "confirmed"; entry: E };

export interface Writer<E extends Version> {
  /**
   * Runs `work`, and keeps its changes and the checkpoint that it returns together, or neither. `apply` returns whether
   * anything was written. `entries` are those that `work` is going to look up.
   */
  commit(work: (apply: (change: Change<E>) => boolean) => Checkpoint, entries?: E[]): void;
}

/** One list under way. It remembers the keys that are committed through it. To abandon it, drop it. */
export interface List<E extends Version> extends Writer<E> {
  /** The stream's stored keys that this list has not given, a few hundred at a time. */
  missing(): Iterable<string[]>;
  /** The store now holds the whole collection, as of this checkpoint. */
  finish(checkpoint: Checkpoint): void;
}

/** What one stream's reflector writes to: a `Map` in the library, the log in the Worker. */
export interface Store<E extends Version> extends Writer<E> {
  readonly checkpoint: Checkpoint;
  /** The settings have changed, so a list must come before the next watch. */
  readonly outdated?: boolean;

  /** Turns an object into the form that is stored. */
  prepare(object: KubeObject): E;
  /** The stored version of `entry`'s key. */
  stored(entry: E): Omit<Version, "key"> | undefined;
  /** Whether the stored version of this key differs from `entry` in its resourceVersion at most. */
  sameContent(entry: E): boolean;
  /** An `exact` list shows the state at the checkpoint. */
  beginList(exact: boolean): List<E>;

  /** Resolves once every stream of the watch has completed its first list, or `signal` aborts. */
  synced(signal: AbortSignal): Promise<void>;
  /** Called after a large commit. Reading waits for the promise, so that other work gets a turn. */
  yield?(): Promise<void>;
}
