import { backoffMs } from "../informer/backoff.ts";
import { Fifo } from "../informer/fifo.ts";
import type { Clock } from "../kube/clock.ts";

export interface WorkQueueOptions {
  clock: Clock;
  random: () => number;
  concurrency: number;
  /** May return the milliseconds after which to run again. */
  work(key: string): Promise<number | undefined>;
  onError(error: unknown, key: string): void;
}

const RETRY = { firstMs: 100, longestMs: 300_000 };

/** Runs work for keys: one run per key at a time, repeats merged, and a failure retried with backoff. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #order = new Fifo<string>();
  /** Keys that are to run, whether in `#order` or held back until their present run ends. */
  readonly #wanted = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, () => void>();
  readonly #failures = new Map<string, number>();
  #open = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  add(key: string): void {
    this.#timers.get(key)?.();
    this.#timers.delete(key);
    if (this.#wanted.has(key)) return;
    this.#wanted.add(key);
    if (!this.#running.has(key)) this.#order.push(key);
    this.#drain();
  }

  open(): void {
    this.#open = true;
    this.#drain();
  }

  /** Resolves when the present runs have ended. Keys that were waiting for a timer run at the next `open`. */
  async close(): Promise<void> {
    this.#open = false;
    for (const key of [...this.#timers.keys()]) this.add(key);
    await Promise.all(this.#running.values());
  }

  #drain(): void {
    while (this.#open && this.#running.size < this.#options.concurrency) {
      const key = this.#order.shift();
      if (key === undefined) return;
      // Not at once, so that events which arrived together lead to one run.
      this.#running.set(
        key,
        Promise.resolve().then(() => this.#run(key)),
      );
    }
  }

  async #run(key: string): Promise<void> {
    const { clock, random, work, onError } = this.#options;
    this.#wanted.delete(key);
    let delay: number | undefined;
    try {
      delay = await work(key);
      this.#failures.delete(key);
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      delay = backoffMs(failures, RETRY, random);
      onError(error, key);
    }
    this.#running.delete(key);
    if (this.#wanted.has(key)) this.#order.push(key);
    else if (delay !== undefined && !this.#open) this.add(key);
    else if (delay !== undefined)
      this.#timers.set(
        key,
        clock.after(delay, () => this.add(key)),
      );
    this.#drain();
  }
}
