import { type Clock, onAbort } from "../../src/kube/clock.ts";

const LOOK_AGAIN_MS = 250;

/** A queue with a rule of its own. The rule may depend on the time, so it is asked again for as long as anyone waits. */
export class Gate<Waiter> {
  readonly #clock: Clock;
  readonly #admit: (waiting: Waiter[]) => Waiter | undefined;
  readonly #waiting = new Map<Waiter, () => void>();
  #cancelTimer: (() => void) | undefined;

  /** `admit` gets the waiters in order of arrival. It returns the one that may pass, and counts it as having passed. */
  constructor(clock: Clock, admit: (waiting: Waiter[]) => Waiter | undefined) {
    this.#clock = clock;
    this.#admit = admit;
  }

  /** Rejects if `signal` aborts first. */
  wait(waiter: Waiter, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const unlisten = onAbort(signal, () => {
        this.#waiting.delete(waiter);
        reject(signal?.reason);
      });
      this.#waiting.set(waiter, () => resolve(unlisten()));
      this.check();
    });
  }

  check(): void {
    while (this.#waiting.size > 0) {
      const waiter = this.#admit([...this.#waiting.keys()]);
      if (!waiter) break;
      this.#waiting.get(waiter)?.();
      this.#waiting.delete(waiter);
    }
    this.#cancelTimer?.();
    this.#cancelTimer = this.#waiting.size > 0 ? this.#clock.after(LOOK_AGAIN_MS, () => this.check()) : undefined;
  }
}
