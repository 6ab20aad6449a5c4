import type { Clock } from "../../src/kube/clock.ts";
import type { EventCounts } from "../objects/index.ts";

const MINUTES = 60;

/** Counts a watch's events since the object last started. It lives in memory, so it costs no writes. */
export class Activity {
  readonly #clock: Clock;
  readonly #byMinute = new Map<number, number>();
  readonly totals = { added: 0, updated: 0, deleted: 0 };

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  record({ added, updated, deleted }: EventCounts): void {
    this.totals.added += added;
    this.totals.updated += updated;
    this.totals.deleted += deleted;
    const minute = this.#minute();
    if (!this.#byMinute.has(minute)) {
      for (const old of this.#byMinute.keys()) if (old <= minute - MINUTES) this.#byMinute.delete(old);
    }
    this.#byMinute.set(minute, (this.#byMinute.get(minute) ?? 0) + added + updated + deleted);
  }

  /** Events in each of the last 60 minutes, oldest first. */
  perMinute(): number[] {
    const first = this.#minute() - MINUTES + 1;
    return Array.from({ length: MINUTES }, (_, i) => this.#byMinute.get(first + i) ?? 0);
  }

  #minute(): number {
    return Math.floor(this.#clock.now() / 60_000);
  }
}
