import { STRIDE_STEPS } from "./queue/intake.ts";
import type { Webhook, WebhookContext } from "./webhook.ts";

type DispatcherContext = Pick<WebhookContext, "platform" | "connections" | "log" | "tally">;

/** The reading that is done before requests and timers get their turn. */
const TURN_STEPS = 10 * STRIDE_STEPS;
/** Slots that a busy webhook leaves for idle ones, and the most that webhooks known to hang may hold. */
const RESERVED = 2;

/** Shares the thread and the connections of one Durable Object among its webhooks. */
export class Dispatcher {
  readonly #context: DispatcherContext;
  /** Whoever sent last goes to the back. */
  readonly #turns = new Set<Webhook>();
  /** Whoever read last goes to the back. So they keep in step, and an object that one has parsed serves them all. */
  readonly #readers = new Set<Webhook>();
  #queued = false;
  #timer: { at: number; cancel(): void } | undefined;

  constructor(context: DispatcherContext) {
    this.#context = context;
  }

  add(webhook: Webhook): void {
    this.#turns.add(webhook);
    this.wake();
  }

  remove(webhook: Webhook): void {
    this.#turns.delete(webhook);
    this.#readers.delete(webhook);
    webhook.stop();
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
    const more = this.#read();
    while (this.#sendOne());
    const times = [...this.#turns].map((webhook) => webhook.wakeAt);
    this.#wakeAt(more || this.#tally() ? 0 : Math.min(...times));
  }

  /** Returns whether there is more to read right away. */
  #read(): boolean {
    for (const webhook of this.#turns) this.#readers.add(webhook);
    let steps = 0;
    for (const webhook of this.#readers) {
      if (steps >= TURN_STEPS) return true;
      this.#readers.delete(webhook);
      const stride = webhook.read();
      if (stride > 0) this.#readers.add(webhook);
      steps += stride;
    }
    return false;
  }

  /** Counts a backlog as it grows, so that a status need not. Returns whether there may be more to count. */
  #tally(): boolean {
    const { log, tally } = this.#context;
    try {
      return tally.extend(Math.min(log.head, ...[...this.#turns].map(({ outbox }) => outbox.cursor)), log.head);
    } catch {
      // A full database shows elsewhere, and the counts are right without this.
      return false;
    }
  }

  #sendOne(): boolean {
    const { free } = this.#context.connections;
    let [idle, hanging] = [0, 0];
    for (const { inFlight, isActive, hangs } of this.#turns) {
      if (hangs) hanging += inFlight;
      else if (inFlight === 0 && isActive) idle++;
    }
    for (const webhook of this.#turns) {
      // A request cannot be taken back from a receiver that hangs, so room for others has to be kept beforehand.
      const keep = Math.min(idle, webhook.inFlight > 0 ? RESERVED : Number(webhook.hangs));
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
    const { clock } = this.#context.platform;
    const cancel = clock.after(at - clock.now(), () => {
      this.#timer = undefined;
      this.wake();
    });
    this.#timer = { at, cancel };
  }
}
