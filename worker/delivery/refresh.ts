import { bytesToHex } from "@noble/hashes/utils.js";
import { type Failure, failureOf } from "../settings/index.ts";
import type { Outcome, Payload } from "./destination/destination.ts";
import type { Format } from "./format/format.ts";
import { openingOf, type Pairs, SENT } from "./queue/pairs.ts";
import type { QueueContext } from "./queue/state.ts";

const PAGE = 100;
/** Between two rounds there is at least this much time for each incident. */
const EACH_MS = 30;

/**
 * Tells a receiver that forgets, again and again, the incidents that it holds open. Nothing is stored, and a failed round
 * is made up for by the next. Its request must be the webhook's only one, or it could overtake a closing event.
 */
export class Refresh {
  readonly #context: QueueContext;
  #after = "";
  #restMs = 0;
  dueAt = 0;
  isOut = false;
  failure: Failure | null = null;

  constructor(context: QueueContext) {
    this.#context = context;
  }

  /** The next request, if one is due. `settle` is to follow it. */
  next(format: Format, pairs: Pairs): Payload | undefined {
    const { events, incidents, log, platform } = this.#context;
    const now = platform.clock.now();
    if (!format.refreshSeconds) return undefined;
    this.#restMs = Math.max(format.refreshSeconds * 1000, EACH_MS * pairs.count);
    if (pairs.count === 0) this.settle(undefined);
    while (now >= this.dueAt) {
      const page = pairs.after(this.#after, PAGE);
      this.#after = page[PAGE - 1]?.instance ?? "";
      const parts = page.flatMap((pair) => {
        const notice = pair.sent === SENT.yes && incidents.find(openingOf(pair))?.opening();
        return (notice && format.write(events.ofNotice(notice, { seq: log.head, time: now }), () => {})) || [];
      });
      if (!this.#after) this.dueAt = now + this.#restMs;
      this.isOut = parts.length > 0;
      if (this.isOut)
        return {
          id: bytesToHex(platform.randomBytes(16)),
          contentType: format.contentType,
          body: format.join(parts),
          count: parts.length,
        };
    }
    return undefined;
  }

  settle(outcome: Outcome | undefined): void {
    const now = this.#context.platform.clock.now();
    this.failure = outcome?.ok === false ? failureOf(outcome.reason, outcome.message, now) : null;
    if (outcome?.ok) return;
    this.#after = "";
    this.dueAt = now + this.#restMs;
  }
}
