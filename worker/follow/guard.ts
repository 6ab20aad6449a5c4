import { toKubeError } from "../../src/kube/errors.ts";
import type { Platform } from "../base/platform.ts";
import { type Failure, failureOf } from "../settings/index.ts";

const REST_MS = 5000;

/** Keeps one reader's failed write from holding up the others. That reader rests for a while, and then tries again. */
export class Guard {
  readonly #platform: Platform;
  readonly #about: Record<string, string>;
  #last: { failure: Failure; until: number } | undefined;

  /** `about` names the reader in the operator's log. */
  constructor(platform: Platform, about: Record<string, string>) {
    this.#platform = platform;
    this.#about = about;
  }

  /** For as long as it rests. */
  get rest(): { failure: Failure; until: number } | undefined {
    return this.#last && this.#platform.clock.now() < this.#last.until ? this.#last : undefined;
  }

  /** Gives `undefined` if `work` throws. */
  run<T>(work: () => T, onFailure?: () => void): T | undefined {
    try {
      return work();
    } catch (error) {
      const [{ reason, message }, now] = [toKubeError(error), this.#platform.clock.now()];
      this.#last = { failure: failureOf(reason, message, now), until: now + REST_MS };
      this.#platform.report("error", message, { ...this.#about, reason });
      onFailure?.();
      return undefined;
    }
  }

  endRest(): void {
    this.#last = undefined;
  }
}
