import type { Clock } from "../kube/clock.ts";

interface Timer {
  at: number;
  callback: () => void;
}

const MAX_TIMERS_PER_INSTANT = 100_000;

// Taken at import, so that a test runner's fake timers cannot stall `settle`. `setImmediate` is far quicker where it exists.
const nextTask: (callback: () => void) => unknown =
  (globalThis as { setImmediate?: (callback: () => void) => unknown }).setImmediate ?? setTimeout;

/**
 * A clock that moves only when told to.
 *
 * @example
 * const clock = new FakeClock();
 * const server = new SimulatedApiServer({ clock });
 * await clock.advance(60_000); // open watches get a bookmark
 */
export class FakeClock implements Clock {
  #now: number;
  /** In firing order. Timers that are due together fire in the order they were set. */
  readonly #timers: Timer[] = [];

  constructor(start: number = Date.UTC(2026, 0, 1)) {
    this.#now = start;
  }

  now(): number {
    return this.#now;
  }

  after(ms: number, callback: () => void): () => void {
    const timer = { at: this.#now + Math.max(0, ms || 0), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  /** How many timers wait. Zero after a shutdown shows that none leaked. */
  get pendingTimers(): number {
    return this.#timers.length;
  }

  /** Lets promises and in-memory streams run until they wait for something. It fires no timer: `advance(0)` does. */
  settle(): Promise<void> {
    return new Promise((resolve) => nextTask(resolve));
  }

  /** Moves time on by `ms`. Timers fire in order, and what each one starts settles before the next. */
  async advance(ms: number): Promise<void> {
    if (!(ms >= 0 && Number.isFinite(ms))) throw new RangeError(`cannot advance by ${ms} ms: give a number from 0 up`);
    const end = this.#now + ms;
    let atThisInstant = 0;
    await this.settle();
    for (let timer = this.#timers[0]; timer && timer.at <= end; timer = this.#timers[0]) {
      atThisInstant = timer.at > this.#now ? 1 : atThisInstant + 1;
      if (atThisInstant > MAX_TIMERS_PER_INSTANT) {
        throw new Error(
          `${MAX_TIMERS_PER_INSTANT} timers fired at one instant: look for a loop that retries with no delay`,
        );
      }
      this.#timers.shift();
      this.#now = Math.max(this.#now, timer.at);
      timer.callback();
      await this.settle();
    }
    this.#now = Math.max(this.#now, end);
  }
}
