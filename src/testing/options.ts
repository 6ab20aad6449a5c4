import type { Clock } from "../kube/clock.ts";
import { refuseUnknown, requireOneOf } from "../kube/known-options.ts";

const STREAMING_LISTS = ["works", "error-event", "unprocessable", "never-ends"] as const;
const EXPIRED_WATCHES = ["event", "status"] as const;

/** The ways in which real servers, and the proxies before them, differ. Each can be changed later by `configure`. */
export interface Behavior {
  /** What `sendInitialEvents=true` does. */
  streamingList: (typeof STREAMING_LISTS)[number];
  /** Answer `apidiscovery.k8s.io/v2` when the client accepts it. */
  aggregatedDiscovery: boolean;
  /** Send bookmarks each minute and before a watch's timeout. */
  bookmarks: boolean;
  /** Give lists an empty `resourceVersion`. */
  emptyListVersion: boolean;
  /** Whether an expired watch gets its 410 as an `ERROR` event or as the HTTP status. */
  expiredWatch: (typeof EXPIRED_WATCHES)[number];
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

export function checkBehavior(behavior: Partial<Behavior>): void {
  refuseUnknown("the simulator", behavior, Object.keys(DEFAULT_BEHAVIOR));
  if (behavior.streamingList) requireOneOf("a streamingList", behavior.streamingList, STREAMING_LISTS);
  if (behavior.expiredWatch) requireOneOf("an expiredWatch", behavior.expiredWatch, EXPIRED_WATCHES);
}

export interface SimulatorOptions extends Partial<Behavior> {
  clock?: Clock;
  /** The source of UIDs, generated names and chunk sizes. */
  random?: () => number;
  /** The bearer token that requests must carry. Without one, all are let in. */
  token?: string;
  /** Where versions start counting. It may exceed 2^53. */
  resourceVersion?: string;
}
