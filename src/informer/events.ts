import type { Cause } from "./reflector/store.ts";

export interface AddedEvent<T> {
  type: "added";
  /** `namespace/name`, or the name alone. */
  key: string;
  object: T;
  /** `existing` for an object of the first list. */
  cause: Cause | "existing";
}

export interface UpdatedEvent<T> {
  type: "updated";
  key: string;
  object: T;
  /** In a resync, the same as `object`. */
  oldObject: T;
  cause: Cause | "resync";
}

export interface DeletedEvent<T> {
  type: "deleted";
  key: string;
  object: T;
  /** The deletion itself was missed, so `object` is the last version that was seen. */
  finalStateUnknown: boolean;
  /** The object is known not to exist. If false, it may only have left the selector. */
  gone: boolean;
  cause: Cause;
}

export type InformerEvent<T> = AddedEvent<T> | UpdatedEvent<T> | DeletedEvent<T>;

export const CHANGE_TYPES = ["added", "updated", "deleted"] as const;

/**
 * The fewest events that take a consumer from before `earlier` to after `later`, or `undefined` where both are needed.
 * Both are of one key, and neither has been delivered.
 */
export function collapse<T>(earlier: InformerEvent<T>, later: InformerEvent<T>): InformerEvent<T>[] | undefined {
  if (earlier.type === "deleted" || later.type === "added") return undefined;
  if (later.type === "deleted") return earlier.type === "added" ? [] : [later];
  if (earlier.type === "added") return [{ ...earlier, object: later.object }];
  // Without its cause, a rewind would look like a stale event.
  return [{ ...later, oldObject: earlier.oldObject, cause: earlier.cause === "rewind" ? "rewind" : later.cause }];
}
