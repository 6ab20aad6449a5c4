import type { KubeObject } from "../kube/types.ts";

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

/** What one stream's reflector writes to: a `Map` in the library, the log in the Worker. */
export interface Store<E extends Version> {
  readonly checkpoint: Checkpoint;
  /** The settings have changed, so a list must come before the next watch. */
  readonly outdated?: boolean;

  /** Turns an object into the form that is stored. */
  prepare(object: KubeObject): E;
  /** Within a commit: these entries are about to be looked up. */
  preload?(entries: E[]): void;
  /** The stored version of `entry`'s key. */
  stored(entry: E): Omit<Version, "key"> | undefined;
  /** Whether the stored version of this key differs from `entry` in its resourceVersion at most. */
  sameContent(entry: E): boolean;

  /** Runs `work`, and keeps its changes and the checkpoint that it returns together, or neither. */
  commit(work: () => Checkpoint): void;
  /** Within a commit. Returns whether anything was written. */
  apply(change: Change<E>): boolean;

  /** From here on, remember which keys are applied. An `exact` list shows the state at the checkpoint. */
  beginList(exact: boolean): void;
  /** The stream's stored keys that were not applied since `beginList`, a few hundred at a time. */
  unlisted(): Iterable<string[]>;
  /** Within a commit: the list is complete. */
  endList(): void;

  /** Resolves once every stream of the watch has completed its first list, or `signal` aborts. */
  synced(signal: AbortSignal): Promise<void>;
  /** Called after a large commit. Reading waits for a returned promise, so that other work gets a turn. */
  breathe?(): Promise<void>;
}
