import type { Clock } from "../../src/kube/clock.ts";
import type { Subrequests } from "../cluster/subrequests.ts";
import type { Webhook } from "./webhook.ts";

/** The platform lets six requests wait for an answer. Two are left for reconnects. */
const SLOTS = 4;
/** Slots that a busy webhook leaves for idle ones, and the most that webhooks known to hang may hold. */
const RESERVED = 2;

/** Shares the requests of one Durable Object among its webhooks. */
export class Dispatcher {
  readonly #clock: Clock;
  readonly #subrequests: Subrequests;
  /** Whoever sent last goes to the back. */
  readonly #turns = new Set<Webhook>();
  #queued = false;
  #timer: { at: number; cancel(): void } | undefined;

  constructor(clock: Clock, subrequests: Subrequests) {
    this.#clock = clock;
    this.#subrequests = subrequests;
  }

  add(webhook: Webhook): void {
    this.#turns.add(webhook);
    this.wake();
  }

  remove(webhook: Webhook): void {
    this.#turns.delete(webhook);
    webhook.close();
    this.wake();
  }

  /** Looks for work as soon as the caller has finished. */
  readonly wake = (): void => {
    if (this.#queued) return;
    this.#queued = true;
    void Promise.resolve().then(() => {
      this.#queued = false;
      this.#dispatch();
    });
  };

  #dispatch(): void {
    let more = false;
    for (const webhook of this.#turns) more = webhook.fill() || more;
    while (!this.#subrequests.exhausted && this.#sendOne());
    const times = [...this.#turns].map((webhook) => webhook.wakeAt ?? Number.POSITIVE_INFINITY);
    this.#wakeAt(more ? 0 : Math.min(...times));
  }

  #sendOne(): boolean {
    let [free, idle, hanging] = [SLOTS, 0, 0];
    for (const { inFlight, isActive, hangs } of this.#turns) {
      free -= inFlight;
      if (hangs) hanging += inFlight;
      else if (inFlight === 0 && isActive) idle++;
    }
    for (const webhook of this.#turns) {
      // A request cannot be taken back from a receiver that hangs, so room for others has to be kept beforehand.
      const keep = webhook.inFlight > 0 ? Math.min(idle, RESERVED) : 0;
      if (free <= keep || (webhook.hangs && hanging >= RESERVED) || !webhook.sendNext()) continue;
      this.#turns.delete(webhook);
      this.#turns.add(webhook);
      return true;
    }
    return false;
  }

  #wakeAt(at: number): void {
    if (this.#timer?.at === at) return;
    this.#timer?.cancel();
    this.#timer = undefined;
    if (!Number.isFinite(at)) return;
    const cancel = this.#clock.after(at - this.#clock.now(), () => {
      this.#timer = undefined;
      this.wake();
    });
    this.#timer = { at, cancel };
  }
}
