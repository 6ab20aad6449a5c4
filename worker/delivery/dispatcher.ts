import { reporting } from "../base/platform.ts";
import { unlessFull } from "../db/index.ts";
import { Runner } from "../follow/index.ts";
import type { Webhook, WebhookContext } from "./webhook.ts";

type DispatcherContext = Pick<WebhookContext, "db" | "platform" | "connections" | "log" | "tally" | "signal">;

/**
 * The bytes in flight. Those that have a request out divide `busy` equally. The rest of `all` is for those that have
 * none, since a request cannot be taken back from a receiver that hangs.
 */
const IN_FLIGHT = { busy: 4 * 2 ** 20, all: 12 * 2 ** 20 };
/** However many clusters there are in the isolate, this leaves each room for one webhook's highest `concurrency`. */
const LEAST_FRACTION = 1 / 4;

/** In each turn, has the webhooks read, and then starts as many requests as connections and memory allow. */
export class Dispatcher {
  readonly #context: DispatcherContext;
  /** Whoever sent last goes to the back. */
  readonly #senders = new Set<Webhook>();
  readonly runner: Runner<Webhook>;

  constructor(context: DispatcherContext) {
    this.#context = context;
    this.runner = new Runner(context, () => {
      const next = this.runner.round((webhook) => webhook.read());
      this.#send();
      return next !== undefined || this.#tally();
    });
  }

  add(webhook: Webhook): void {
    this.#senders.add(webhook);
    this.runner.add(webhook);
  }

  remove(webhook: Webhook): void {
    this.#senders.delete(webhook);
    this.runner.remove(webhook);
    webhook.stop();
  }

  /** Counts a backlog as it grows, so that a status need not. Returns whether there may be more to count. */
  #tally(): boolean {
    const { log, tally, platform } = this.#context;
    const from = Math.min(log.head, ...[...this.#senders].map(({ outbox }) => outbox.cursor));
    return reporting(platform, () => unlessFull(() => tally.extend(from, log.head))) ?? false;
  }

  #send(): void {
    const { connections, log } = this.#context;
    const fraction = Math.max(log.memoryFraction, LEAST_FRACTION);
    let [busy, bytes] = [0, 0];
    for (const { inFlight } of this.#senders) {
      busy += Number(inFlight.requests > 0);
      bytes += inFlight.bytes;
    }
    // One that has sent goes to the back, so the loop comes to it again.
    for (const webhook of this.#senders) {
      const before = webhook.inFlight.bytes;
      if (!connections.canPost() || bytes >= IN_FLIGHT.all * fraction) return;
      if (before * busy >= IN_FLIGHT.busy * fraction || !webhook.sendNext()) continue;
      busy += Number(before === 0);
      bytes += webhook.inFlight.bytes - before;
      this.#senders.delete(webhook);
      this.#senders.add(webhook);
    }
  }
}
