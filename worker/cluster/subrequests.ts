import { Barrier } from "../../src/informer/barrier.ts";
import type { Fetch } from "../../src/kube/connection.ts";
import { messageOf } from "../../src/kube/errors.ts";

/** The platform allows each invocation so many requests. Past that, work waits for an alarm, which is a new one. */
export class Subrequests {
  readonly #askForAlarm: () => void;
  #renewal: Barrier | undefined;

  constructor(askForAlarm: () => void) {
    this.#askForAlarm = askForAlarm;
  }

  get exhausted(): boolean {
    return this.#renewal !== undefined;
  }

  /** Whether `error` is the platform's refusal. If so, an alarm is on its way. */
  refused(error: unknown): boolean {
    if (!/too many (subrequests|api requests)/i.test(messageOf(error))) return false;
    this.#renewal ??= new Barrier();
    this.#askForAlarm();
    return true;
  }

  renew(): void {
    this.#renewal?.open();
    this.#renewal = undefined;
  }

  /** A `fetch` that waits a refusal out. */
  patient(fetch: Fetch): Fetch {
    return async (url, init) => {
      for (;;) {
        try {
          return await fetch(url, init);
        } catch (error) {
          if (!this.refused(error)) throw error;
        }
        await this.#renewal?.wait(init.signal ?? undefined);
        init.signal?.throwIfAborted();
      }
    };
  }
}
