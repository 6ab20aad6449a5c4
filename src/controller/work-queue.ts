import { createFifo } from "../informer/fifo.ts";
import { handlerBackoffMs } from "../informer/reflector/backoff.ts";
import type { Clock } from "../kube/clock.ts";

export interface WorkQueueOptions {
  clock: Clock;
  random: () => number;
  concurrency: number;
  /** May return the milliseconds after which to run again. */
  work(key: string): Promise<number | undefined>;
  onError(error: unknown, key: string): void;
}

/** Runs work for keys: one run per key at a time, repeats merged, and a failure retried with backoff. */
export interface WorkQueue {
  add(key: string): void;
  open(): void;
  /** Resolves when the present runs have ended. Keys that were waiting for a timer run at the next `open`. */
  close(): Promise<unknown>;
}

export function createWorkQueue({ clock, random, concurrency, work, onError }: WorkQueueOptions): WorkQueue {
  const order = createFifo<string>();
  /** Keys that are to run, whether in `order` or held back until their present run ends. */
  const wanted = new Set<string>();
  const running = new Map<string, Promise<void>>();
  const timers = new Map<string, () => void>();
  const failures = new Map<string, number>();
  let isOpen = false;

  function add(key: string): void {
    timers.get(key)?.();
    timers.delete(key);
    if (!wanted.has(key) && !running.has(key)) order.push(key);
    wanted.add(key);
    drain();
  }

  function drain(): void {
    while (isOpen && running.size < concurrency) {
      const key = order.shift();
      if (key === undefined) return;
      // Not at once, so that events which arrived together lead to one run.
      running.set(key, Promise.resolve(key).then(run));
    }
  }

  async function run(key: string): Promise<void> {
    wanted.delete(key);
    let delay: number | undefined;
    try {
      delay = await work(key);
      failures.delete(key);
    } catch (error) {
      const count = (failures.get(key) ?? 0) + 1;
      failures.set(key, count);
      delay = handlerBackoffMs(count, random);
      onError(error, key);
    }
    running.delete(key);
    if (wanted.has(key)) order.push(key);
    else if (delay !== undefined) {
      const again = (): void => add(key);
      if (isOpen) timers.set(key, clock.after(delay, again));
      else again();
    }
    drain();
  }

  return {
    add,
    open() {
      isOpen = true;
      drain();
    },
    close() {
      isOpen = false;
      for (const key of timers.keys()) add(key);
      return Promise.all(running.values());
    },
  };
}
