import { type Envelopes, toCloudEvent } from "../delivery/envelope.ts";
import type { Log } from "../log/log.ts";
import { PAGE_BYTES } from "../log/objects.ts";
import { formatSequence, isEvent } from "../log/row.ts";
import { Problem } from "../problem.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import type { Watches } from "./watches.ts";

export interface EventQuery {
  /** Empty for all. */
  watches: string[];
  include: WebhookSettings["include"];
  limit: number;
  /** The page ends once it is this large. */
  bytes?: number;
}

export interface EventPage {
  events: { sequence: string; json: string }[];
  /** The position that the page has read up to. */
  next: number;
}

const ROWS_PER_TURN = 500;

/** Reads the log as a list of events. */
export class History {
  readonly #log: Log;
  readonly #watches: Watches;
  readonly #envelopes: Envelopes;
  readonly #breathe: () => Promise<void>;

  constructor(log: Log, watches: Watches, envelopes: Envelopes, breathe: () => Promise<void>) {
    this.#log = log;
    this.#watches = watches;
    this.#envelopes = envelopes;
    this.#breathe = breathe;
  }

  /** Takes a sequence or an event's id. 0 is the very beginning. */
  position(text: string): number {
    const [, id = this.#log.id, digits] = /^(?:([0-9a-f]{16})-)?(\d{1,20})$/.exec(text.trim()) ?? [];
    if (digits === undefined) throw Problem.ofField("after", "must be a sequence, such as the next of the last page");
    const seq = Number(digits) || this.#log.origin;
    if (id !== this.#log.id || seq < this.#log.origin || seq > this.#log.head) {
      throw new Problem(
        410,
        "that position is not from this cluster's log. Read the objects, and go on from their sequence.",
      );
    }
    this.#requireRetained(seq);
    return seq;
  }

  async page(after: number, { watches, include, limit, bytes: most = PAGE_BYTES }: EventQuery): Promise<EventPage> {
    const log = this.#log;
    const page: EventPage = { events: [], next: after };
    for (let bytes = 0; ; await this.#breathe()) {
      this.#requireRetained(page.next);
      const rows = log.after(page.next, ROWS_PER_TURN);
      for (const header of rows) {
        if (page.events.length >= limit || bytes >= most) return page;
        page.next = header.seq;
        const watch = this.#watches.byId(header.watch)?.record.name;
        if (!isEvent(header) || !watch || (watches.length > 0 && !watches.includes(watch))) continue;
        const event = this.#envelopes.ofRow(watch, log.read(header.seq) ?? header);
        if (include.length > 0 && header.type === "updated") event.oldObject = log.read(header.prev)?.body;
        const json = toCloudEvent(event, include);
        page.events.push({ sequence: formatSequence(header.seq), json });
        bytes += json.length;
      }
      if (rows.length < ROWS_PER_TURN) return { ...page, next: log.head };
    }
  }

  #requireRetained(seq: number): void {
    if (seq >= this.#log.horizon) return;
    const oldest = formatSequence(this.#log.horizon);
    throw new Problem(410, `history now begins after ${oldest}. Read the objects, and go on from their sequence.`);
  }
}
