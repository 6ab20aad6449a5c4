import type { KubeError } from "./errors.ts";
import type { KubeObject } from "./types.ts";

export type WatchEventType = "ADDED" | "MODIFIED" | "DELETED";

/** Where a source puts what it reads. */
export interface Sink {
  /** The response has begun. */
  opened(): void;
  /** A listed object is `ADDED`. `bytes` is the size of its JSON. */
  object(type: WatchEventType, object: KubeObject, bytes: number): void;
  bookmark(resourceVersion: string, object: KubeObject): void;
  /** A line or item was not a valid object, so a change may have been missed. */
  invalid(error: KubeError): void;
  /** Called after each chunk. Reading waits for a returned promise. */
  pause(): Promise<void> | undefined;
}

export interface ListOutcome {
  resourceVersion: string | undefined;
  /** An object's absence from the list does not prove it gone. */
  partial?: boolean;
}

/** One collection, in one namespace or all, as the reflector needs it. */
export interface Source {
  /** Called before each reconnect, and before any other method. Returns whether the collection can be watched. */
  connect(signal: AbortSignal): Promise<boolean>;
  /** Completes "cannot ..." in an error: `watch pods in "shop"`. */
  describe(verb: string): string;
  /** The server's present version, by a consistent read. */
  currentVersion(signal: AbortSignal): Promise<string | undefined>;
  /** How long the last watch asked to stay open. */
  timeoutMs?(): number;
  /** Whether the server says that it has not reached this version. */
  lacks(version: string, signal: AbortSignal): Promise<boolean>;
  /**
   * Lists consistently, or exactly as things were `at` a version. No outcome means that the server cannot list in the
   * way that was tried, and that the next call will try another.
   */
  list(at: string | undefined, sink: Sink, signal: AbortSignal): Promise<ListOutcome | undefined>;
  /** Resolves when the server ends the watch. */
  watch(from: string | undefined, sink: Sink, signal: AbortSignal): Promise<void>;
  /** Whether the collection holds this key now. */
  has(key: string, signal: AbortSignal): Promise<boolean>;
}

/** Lists a source once, outside any reflector, and returns the list's version. An object may be given twice. */
export async function listAll(
  source: Source,
  onObject: (object: KubeObject) => unknown,
  signal: AbortSignal,
): Promise<string | undefined> {
  const ignore = (): undefined => {};
  const sink: Sink = {
    object: (_, object) => onObject(object),
    invalid(error) {
      throw error;
    },
    opened: ignore,
    bookmark: ignore,
    pause: ignore,
  };
  await source.connect(signal);
  for (;;) {
    const outcome = await source.list(undefined, sink, signal);
    if (outcome) return outcome.resourceVersion;
  }
}
