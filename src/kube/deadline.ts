import { type Clock, onAbort, unlessAborted } from "./clock.ts";

/** An abort signal that fires when its parent does, or after a stretch with no sign of life. */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #clock: Clock;
  readonly #unlisten: () => void;
  #cancel: () => void;
  #aliveAt: number;
  readonly signal = this.#controller.signal;
  expired = false;

  constructor(clock: Clock, ms: number, parent?: AbortSignal) {
    this.#clock = clock;
    this.#aliveAt = clock.now();
    const arm = (left: number): (() => void) => {
      const armedFor = this.#aliveAt;
      return clock.after(left, () => {
        this.expired = this.#aliveAt === armedFor;
        if (this.expired) this.#controller.abort();
        else this.#cancel = arm(this.#aliveAt + ms - clock.now());
      });
    };
    this.#cancel = arm(ms);
    this.#unlisten = onAbort(parent, () => this.#controller.abort(parent?.reason));
  }

  /** Starts the stretch again. It sets no timer, so it is cheap enough to call for every chunk. */
  extend(): void {
    this.#aliveAt = this.#clock.now();
  }

  /** Settles as `work` does, or rejects on abort: an injected `fetch` may ignore its signal. */
  race<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(work, this.signal);
  }

  /** It aborts too: to cancel a body that is being piped does not close a silent connection. */
  close(): void {
    this.#cancel();
    this.#unlisten();
    this.#controller.abort();
  }
}
