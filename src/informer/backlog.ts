import type { Clock } from "../kube/clock.ts";
import { backoffMs } from "./backoff.ts";
import { collapse, type InformerEvent } from "./events.ts";
import { Fifo } from "./fifo.ts";

export type Handler<E> = (event: E) => unknown;

export interface BacklogOptions<T> {
  clock: Clock;
  random: () => number;
  /** The most objects whose handlers may be running at once. */
  concurrency: number;
  /** Past this many waiting events, those of one object are merged. */
  limit: number;
  handlersOf(event: InformerEvent<T>): readonly Handler<InformerEvent<T>>[];
  onError(error: unknown, event: InformerEvent<T>): void;
}

interface Lane<T> {
  key: string;
  events: InformerEvent<T>[];
  /** The handlers that have yet to succeed with the first event. Set from its first attempt on. */
  owed: readonly Handler<InformerEvent<T>>[] | undefined;
  failures: number;
}

const RETRY = { firstMs: 100, longestMs: 300_000 };

/** Hands events to handlers: in order for each object, again after a failure, and with no object waiting for another. */
export class Backlog<T> {
  readonly #options: BacklogOptions<T>;
  readonly #lanes = new Map<string, Lane<T>>();
  readonly #fresh = new Fifo<Lane<T>>();
  readonly #retries = new Fifo<Lane<T>>();
  readonly #timers = new Map<Lane<T>, () => void>();
  #size = 0;
  #running = 0;
  #failing = 0;
  #open = false;
  #draining = false;

  constructor(options: BacklogOptions<T>) {
    this.#options = options;
  }

  get size(): number {
    return this.#size;
  }

  has(key: string): boolean {
    return this.#lanes.has(key);
  }

  /** The events that are not yet handled in full. */
  events(): InformerEvent<T>[] {
    return [...this.#lanes.values()].flatMap(({ events }) => events);
  }

  push(events: readonly InformerEvent<T>[]): void {
    for (const event of events) this.#add(event);
    this.#drain();
  }

  open(): void {
    this.#open = true;
    this.#drain();
  }

  /** Calls no more handlers and leaves no timer, but forgets nothing. */
  close(): void {
    this.#open = false;
    for (const [lane, cancel] of this.#timers) {
      cancel();
      this.#retries.push(lane);
    }
    this.#timers.clear();
  }

  #add(event: InformerEvent<T>): void {
    const lane = this.#lanes.get(event.key);
    if (!lane) {
      const created = { key: event.key, events: [event], owed: undefined, failures: 0 };
      this.#lanes.set(event.key, created);
      this.#fresh.push(created);
      this.#size++;
      return;
    }
    lane.events.push(event);
    if (++this.#size > this.#options.limit) this.#shorten(lane);
  }

  #shorten(lane: Lane<T>): void {
    const { events } = lane;
    const before = events.length;
    while (events.length >= (lane.owed ? 3 : 2)) {
      const merged = collapse(...(events.slice(-2) as [InformerEvent<T>, InformerEvent<T>]));
      if (!merged) break;
      events.splice(-2, 2, ...merged);
    }
    this.#size -= before - events.length;
    if (events.length > 0) return;
    this.#lanes.delete(lane.key);
    if (this.#fresh.length > 2 * this.#lanes.size) this.#fresh.keep((waiting) => waiting.events.length > 0);
  }

  #drain(): void {
    if (this.#draining) return;
    this.#draining = true;
    const { concurrency, limit } = this.#options;
    while (this.#open && this.#running < concurrency) {
      // An event that has been tried can no longer be merged away, so only so many may be failing.
      const lane = this.#retries.shift() ?? (this.#failing < limit ? this.#fresh.shift() : undefined);
      if (!lane) break;
      this.#attempt(lane);
    }
    this.#draining = false;
  }

  #attempt(lane: Lane<T>): void {
    const [event] = lane.events;
    if (!event) return;
    const current = this.#options.handlersOf(event);
    // A handler that has been removed is not retried.
    const handlers = lane.owed?.filter((handler) => current.includes(handler)) ?? current;
    lane.owed = handlers;
    const failed: Handler<InformerEvent<T>>[] = [];
    let unsettled: Promise<unknown>[] | undefined;
    for (const handler of handlers) {
      try {
        const result = handler(event) as PromiseLike<unknown> | undefined;
        if (typeof result?.then !== "function") continue;
        unsettled ??= [];
        unsettled.push(Promise.resolve(result).catch((error) => failed.push(this.#report(error, event, handler))));
      } catch (error) {
        failed.push(this.#report(error, event, handler));
      }
    }
    if (!unsettled) {
      this.#conclude(lane, failed);
      return;
    }
    this.#running++;
    void Promise.all(unsettled).then(() => {
      this.#running--;
      this.#conclude(lane, failed);
      this.#drain();
    });
  }

  #report<H>(error: unknown, event: InformerEvent<T>, handler: H): H {
    this.#options.onError(error, event);
    return handler;
  }

  #conclude(lane: Lane<T>, failed: Handler<InformerEvent<T>>[]): void {
    if (failed.length > 0) {
      lane.owed = failed;
      if (lane.failures++ === 0) this.#failing++;
      this.#retryLater(lane);
      return;
    }
    if (lane.failures > 0) this.#failing--;
    lane.failures = 0;
    lane.owed = undefined;
    lane.events.shift();
    this.#size--;
    if (lane.events.length > 0) this.#fresh.push(lane);
    else this.#lanes.delete(lane.key);
  }

  #retryLater(lane: Lane<T>): void {
    const { clock, random } = this.#options;
    const retry = (): void => {
      this.#timers.delete(lane);
      this.#retries.push(lane);
      this.#drain();
    };
    if (this.#open) this.#timers.set(lane, clock.after(backoffMs(lane.failures, RETRY, random), retry));
    else this.#retries.push(lane);
  }
}
