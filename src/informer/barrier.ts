import { onAbort } from "../kube/clock.ts";

/** Holds those who wait at it until it is opened, once and for good. */
export class Barrier {
  readonly #waiting = new Set<() => void>();
  isOpen = false;

  open(): void {
    this.isOpen = true;
    for (const release of this.#waiting) release();
  }

  /** Resolves when the barrier is open, or when `signal` aborts. */
  wait(signal?: AbortSignal): Promise<void> {
    if (this.isOpen || signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const release = (): void => {
        this.#waiting.delete(release);
        unlisten();
        resolve();
      };
      const unlisten = onAbort(signal, release);
      this.#waiting.add(release);
    });
  }
}
