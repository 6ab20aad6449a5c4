import type { Clock } from "../kube/clock.ts";

/** The ways in which real servers, and the proxies before them, differ. Each can be changed later by `configure`. */
export interface Behavior {
  /** What `sendInitialEvents=true` does. */
  streamingList: "works" | "error-event" | "unprocessable" | "never-ends";
  /** Answer `apidiscovery.k8s.io/v2` when the client accepts it. */
  aggregatedDiscovery: boolean;
  /** Send bookmarks each minute and before a watch's timeout. */
  bookmarks: boolean;
  /** Give lists an empty `resourceVersion`. */
  emptyListVersion: boolean;
  /** Whether an expired watch gets its 410 as an `ERROR` event or as the HTTP status. */
  expiredWatch: "event" | "status";
  /** Cut bodies into chunks of this many bytes, or of random sizes up to `max`. By default one event is one chunk. */
  chunkSize: number | { max: number } | undefined;
}

export const DEFAULT_BEHAVIOR: Behavior = {
  streamingList: "works",
  aggregatedDiscovery: true,
  bookmarks: true,
  emptyListVersion: false,
  expiredWatch: "event",
  chunkSize: undefined,
};

export interface SimulatorOptions extends Partial<Behavior> {
  clock?: Clock;
  /** The source of UIDs, generated names and chunk sizes. */
  random?: () => number;
  /** The bearer token that requests must carry. Without one, all are let in. */
  token?: string;
  /** Where versions start counting. It may exceed 2^53. */
  resourceVersion?: string;
}
