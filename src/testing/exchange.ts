import type { Clock } from "../kube/clock.ts";
import type { Fault } from "./faults.ts";
import type { Behavior } from "./options.ts";
import type { Registry } from "./registry.ts";
import type { SimulatedRequest } from "./request.ts";
import type { Store } from "./store.ts";
import type { Wire } from "./wire.ts";

/** What all requests share. */
export interface Parts {
  store: Store;
  registry: Registry;
  clock: Clock;
  random: () => number;
  behavior: Behavior;
}

/** One request, and what is needed to answer it. */
export interface Exchange extends Parts {
  request: SimulatedRequest;
  fault: Fault | undefined;
  wire: Wire;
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
