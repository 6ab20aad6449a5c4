import type { Clock } from "../kube/clock.ts";
import { handlerBackoffMs } from "./backoff.ts";
import { collapse, type InformerEvent } from "./events.ts";
import { createFifo } from "./fifo.ts";

export type Handler<T> = (event: InformerEvent<T>) => unknown;

export interface BacklogOptions<T> {
  clock: Clock;
  random: () => number;
  /** The most objects whose handlers may be running at once. */
  concurrency: number;
  /** Past this many waiting events, those of one object are merged. */
  limit: number;
  handlersOf(event: InformerEvent<T>): readonly Handler<T>[];
  onError?(error: unknown, event: InformerEvent<T>): void;
}

/** Hands events to handlers: in order for each object, again after a failure, and with no object waiting for another. */
export interface Backlog<T> {
  size(): number;
  has(key: string): boolean;
  /** The events that are not yet handled in full. */
  events(): InformerEvent<T>[];
  push(events: readonly InformerEvent<T>[]): void;
  /** While closed, it calls no handler and leaves no timer, but forgets nothing. */
  setOpen(open: boolean): void;
}

interface Lane<T> {
  key: string;
  events: InformerEvent<T>[];
  /** The handlers that have yet to succeed with the first event. Set from its first attempt on. */
  owed: readonly Handler<T>[] | undefined;
  failures: number;
}

export function createBacklog<T>({
  clock,
  random,
  concurrency,
  limit,
  handlersOf,
  onError,
}: BacklogOptions<T>): Backlog<T> {
  const lanes = new Map<string, Lane<T>>();
  const fresh = createFifo<Lane<T>>();
  const retries = createFifo<Lane<T>>();
  const timers = new Map<Lane<T>, () => void>();
  /** While `push` runs: the events that it has yet to deal with. */
  let incoming: readonly InformerEvent<T>[] = [];
  let next = 0;
  let size = 0;
  let running = 0;
  let failing = 0;
  let isOpen = false;
  let draining = false;

  function add(event: InformerEvent<T>): void {
    const { key } = event;
    const lane = lanes.get(key) ?? { key, events: [], owed: undefined, failures: 0 };
    const { events } = lane;
    if (events.push(event) === 1) {
      lanes.set(key, lane);
      fresh.push(lane);
    }
    for (size++; size > limit && events.length > (lane.owed ? 2 : 1); ) {
      const merged = collapse(...(events.slice(-2) as [InformerEvent<T>, InformerEvent<T>]));
      if (!merged) break;
      events.splice(-2, 2, ...merged);
      size += merged.length - 2;
    }
    if (events.length > 0) return;
    lanes.delete(key);
    fresh.keepUnder(2 * lanes.size, (waiting) => waiting.events.length > 0);
  }

  function push(events: readonly InformerEvent<T>[]): void {
    incoming = events;
    draining = true;
    // While nothing waits, an event goes straight to its handlers, and gets a lane only if they do not finish.
    for (next = 0; next < events.length; next++) {
      const event = events[next] as InformerEvent<T>;
      if (size > 0 || !isOpen) add(event);
      else attempt(event);
    }
    incoming = [];
    draining = false;
    drain();
  }

  function drain(): void {
    if (draining) return;
    draining = true;
    while (isOpen && running < concurrency) {
      // An event that has been tried can no longer be merged away, so only so many may be failing.
      const lane = retries.shift() ?? (failing < limit && fresh.shift());
      if (!lane) break;
      if (lane.events[0]) attempt(lane.events[0], lane);
    }
    draining = false;
  }

  function attempt(event: InformerEvent<T>, queued?: Lane<T>): void {
    const current = handlersOf(event);
    // A handler that has been removed is not retried.
    const owed = queued?.owed?.filter((handler) => current.includes(handler)) ?? current;
    const failed: Handler<T>[] = [];
    const unsettled: PromiseLike<unknown>[] = [];
    for (const handler of owed) {
      const fail = (error: unknown): void => {
        failed.push(handler);
        onError?.(error, event);
      };
      try {
        const result = handler(event) as Partial<PromiseLike<unknown>> | undefined;
        if (result?.then) unsettled.push(Promise.resolve(result).catch(fail));
      } catch (error) {
        fail(error);
      }
    }
    if (!queued && failed.length + unsettled.length === 0) return;
    const lane = queued ?? { key: event.key, events: [event], owed, failures: 0 };
    lane.owed = owed;
    if (!queued) {
      lanes.set(lane.key, lane);
      size++;
    }
    if (unsettled.length === 0) {
      conclude(lane, failed);
      return;
    }
    running++;
    void Promise.all(unsettled).then(() => {
      running--;
      conclude(lane, failed);
      drain();
    });
  }

  function conclude(lane: Lane<T>, failed: Handler<T>[]): void {
    if (failed.length > 0) {
      lane.owed = failed;
      if (lane.failures++ === 0) failing++;
      const again = (): void => retry(lane);
      if (isOpen) timers.set(lane, clock.after(handlerBackoffMs(lane.failures, random), again));
      else again();
      return;
    }
    if (lane.failures > 0) failing--;
    lane.failures = 0;
    lane.owed = undefined;
    lane.events.shift();
    size--;
    if (lane.events.length > 0) fresh.push(lane);
    else lanes.delete(lane.key);
  }

  function retry(lane: Lane<T>): void {
    timers.get(lane)?.();
    timers.delete(lane);
    retries.push(lane);
    drain();
  }

  return {
    size: () => size + incoming.slice(next).length,
    has: (key) => lanes.has(key),
    events: () => [...lanes.values()].flatMap(({ events }) => events).concat(incoming.slice(next)),
    push,
    setOpen(open) {
      isOpen = open;
      for (const lane of timers.keys()) retry(lane);
      drain();
    },
  };
}
