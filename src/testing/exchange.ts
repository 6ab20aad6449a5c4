import type { Clock } from "../kube/clock.ts";
import type { Fault } from "./faults.ts";
import type { Behavior } from "./options.ts";
import type { SimulatedRequest } from "./request.ts";
import type { Store } from "./store.ts";
import type { Wire } from "./wire.ts";

/** One request, and what is needed to answer it. */
export interface Exchange {
  request: SimulatedRequest;
  fault: Fault | undefined;
  wire: Wire;
  store: Store;
  clock: Clock;
  behavior: Behavior;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  /** Left out by a watch, which writes to the wire as things happen. */
  body?: string | Iterator<string>;
}

export function jsonReply(value: unknown, status = 200): Reply {
  return { status, body: `${JSON.stringify(value)}\n` };
}
