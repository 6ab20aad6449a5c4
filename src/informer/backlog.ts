import type { Clock } from "../kube/clock.ts";
import { collapse, type InformerEvent } from "./events.ts";
import { createFifo } from "./fifo.ts";
import { handlerBackoffMs } from "./reflector/backoff.ts";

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
  /** Pushes events that handlers may have heard before a restart, and whose sequels they are therefore owed. */
  repeat(events: readonly InformerEvent<T>[]): void;
  /** While closed, it calls no handler and leaves no timer, but forgets nothing. */
  setOpen(open: boolean): void;
}

interface Lane<T> {
  events: InformerEvent<T>[];
  /** The handlers that have yet to succeed with the first event. Set from its first attempt on. */
  owed?: readonly Handler<T>[] | undefined;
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
  const turns = [fresh, retries];
  /** Each ends one lane's backoff. */
  const delayed = new Set<() => void>();
  const repeated = new WeakSet<InformerEvent<T>>();
  /** While `push` runs: the events that it has yet to deal with. */
  let incoming: readonly InformerEvent<T>[] = [];
  let next = 0;
  let size = 0;
  let running = 0;
  let isOpen = false;
  let draining = false;

  const hasRoom = (): boolean => isOpen && running < concurrency;

  function add(event: InformerEvent<T>): void {
    const { key } = event;
    const lane = lanes.get(key) ?? { events: [], failures: 0 };
    const { events } = lane;
    if (events.push(event) === 1) {
      lanes.set(key, lane);
      fresh.push(lane);
    }
    for (size++; size > limit && events.length > (lane.owed ? 2 : 1); ) {
      const [earlier, later] = events.slice(-2) as [InformerEvent<T>, InformerEvent<T>];
      const merged = !repeated.has(earlier) && collapse(earlier, later);
      if (!merged) break;
      events.splice(-2, 2, ...merged);
      size += merged.length - 2;
    }
    if (events.length) return;
    lanes.delete(key);
    fresh.keepUnder(2 * lanes.size, (waiting) => waiting.events.length > 0);
  }

  function push(events: readonly InformerEvent<T>[]): void {
    incoming = events;
    next = 0;
    draining = true;
    // An event that need not wait goes straight to its handlers, and gets a lane only if they do not finish.
    for (const event of events) {
      if (hasRoom() && !lanes.has(event.key)) attempt(event);
      else add(event);
      next++;
    }
    incoming = [];
    draining = false;
    drain();
  }

  function drain(): void {
    if (draining) return;
    draining = true;
    while (hasRoom()) {
      // New events and retries take turns, so that neither can starve the other.
      const lane = turns.reverse()[0]?.shift() ?? turns[1]?.shift();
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
    if (!queued && !failed.length && !unsettled.length) return;
    const lane = queued ?? { events: [event], failures: 0 };
    lane.owed = owed;
    lanes.set(event.key, lane);
    if (!queued) size++;
    if (unsettled.length) {
      running++;
      void Promise.all(unsettled).then(() => {
        running--;
        conclude(lane, event, failed);
        drain();
      });
    } else conclude(lane, event, failed);
  }

  function conclude(lane: Lane<T>, event: InformerEvent<T>, failed: Handler<T>[]): void {
    const { events } = lane;
    // An object that came and went, and that no handler took, is owed to none. Such pairs would pile up without end.
    const isDropped =
      size > limit &&
      event.type === "added" &&
      !repeated.has(event) &&
      events[1]?.type === "deleted" &&
      failed.length === handlersOf(event).length;
    if (failed.length && !isDropped) {
      const retry = (): void => {
        cancel();
        delayed.delete(retry);
        retries.push(lane);
        drain();
      };
      const cancel = clock.after(handlerBackoffMs(++lane.failures, random), retry);
      lane.owed = failed;
      delayed.add(retry);
      if (!isOpen) retry();
      return;
    }
    lane.failures = 0;
    lane.owed = undefined;
    size -= events.splice(0, failed.length ? 2 : 1).length;
    if (events.length) fresh.push(lane);
    else lanes.delete(event.key);
  }

  return {
    size: () => size + incoming.slice(next).length,
    has: (key) => lanes.has(key),
    events: () => [...lanes.values()].flatMap(({ events }) => events).concat(incoming.slice(next)),
    push,
    repeat(events) {
      for (const event of events) repeated.add(event);
      push(events);
    },
    setOpen(open) {
      isOpen = open;
      for (const retry of delayed) retry();
      drain();
    },
  };
}
