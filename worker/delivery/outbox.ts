import { messageOf } from "../../src/kube/errors.ts";
import type { Platform } from "../platform.ts";
import type { Books } from "./books.ts";
import type { Envelopes } from "./envelope.ts";
import { Intake } from "./intake.ts";
import type { Failure, Item } from "./item.ts";
import { type Attempt, afterFailure, inOutage, notBefore, recovered } from "./pace.ts";
import type { Format, Payload } from "./payload.ts";
import type { Outcome } from "./send.ts";

/** One request, and the items in it. */
export interface Shipment {
  items: Item[];
  payload: Payload;
  attempt: Attempt;
  probe: boolean;
}

/** Objects that make the receiver hang may hold this many requests, which leaves the rest to new events. */
const MOST_RETRIES_IN_FLIGHT = 2;
/** Past this much in flight, a webhook waits for an answer before it builds another request. */
const MOST_BYTES_IN_FLIGHT = 4 * 1024 * 1024;

/** Decides what a webhook sends next, and what follows from each answer. It does no I/O beyond its books. */
export class Outbox {
  readonly #platform: Platform;
  readonly #envelopes: Envelopes;
  readonly #inFlight = new Set<Shipment>();
  /** Halves of failed batches. Their items stay taken until they go again. */
  #halves: Item[][] = [];
  #retryFirst = false;
  readonly books: Books;
  readonly intake: Intake;

  constructor(books: Books, envelopes: Envelopes, platform: Platform) {
    this.books = books;
    this.intake = new Intake(books);
    this.#envelopes = envelopes;
    this.#platform = platform;
  }

  /** When something that cannot go now will be able to. */
  get wakeAt(): number | undefined {
    const { progress, parked } = this.books;
    const now = this.#platform.clock.now();
    const times = [notBefore(progress.pace, "fresh"), notBefore(progress.pace, "retry"), parked.nextDue(now) ?? 0];
    const next = Math.min(...times.filter((time) => time > now));
    return Number.isFinite(next) ? next : undefined;
  }

  next(format: Format): Shipment | undefined {
    const { pace } = this.books.progress;
    const probe = inOutage(pace);
    let [bytes, retries] = [0, 0];
    for (const { payload, attempt } of this.#inFlight) {
      bytes += payload.body.length;
      if (attempt === "retry") retries++;
    }
    if (this.intake.isCatchingUp || bytes > MOST_BYTES_IN_FLIGHT || (probe && this.#inFlight.size > 0))
      return undefined;

    this.#retryFirst = !this.#retryFirst;
    for (const attempt of this.#retryFirst ? (["retry", "fresh"] as const) : (["fresh", "retry"] as const)) {
      if (this.#platform.clock.now() < notBefore(pace, attempt)) continue;
      if (attempt === "retry" && retries >= MOST_RETRIES_IN_FLIGHT) continue;
      const shipment = this.#pack(attempt, probe, format);
      if (shipment) return shipment;
    }
    return undefined;
  }

  /** Returns the failure, if the outcome is one. */
  settle(shipment: Shipment, outcome: Outcome): Failure | undefined {
    const { queue, progress } = this.books;
    this.#inFlight.delete(shipment);
    if (outcome.result === "refused") {
      for (const item of shipment.items) queue.release(item);
      return undefined;
    }
    progress.counts.attempts++;
    if (outcome.result === "failed") return this.#failed(shipment, outcome);
    this.#acknowledged(shipment);
    return undefined;
  }

  /** Gives up the plan to send failed batches in halves. */
  dissolveHalves(): void {
    for (const item of this.#halves.flat()) this.books.queue.release(item);
    this.#halves = [];
  }

  #pack(attempt: Attempt, probe: boolean, format: Format): Shipment | undefined {
    const { books } = this;
    const { queue, settings, progress } = books;
    const request = format.begin((error) => {
      progress.counts.filterErrors++;
      books.lastFilterError = messageOf(error);
    });
    const lost = new Set<Item>();
    const accept = (item: Item): boolean => {
      const event = this.#envelopes.ofItem(item, format.needsOldObject ? "both" : "object");
      if (!event) lost.add(item);
      return !event || request.add(event);
    };
    // An item that has failed goes alone, so that it takes no other with it.
    const limit = probe || attempt === "retry" ? 1 : settings.batch;
    const half = attempt === "fresh" ? this.#halves.shift() : undefined;
    const fits = (item: Item): boolean => {
      if (queue.has(item) && accept(item)) return true;
      queue.release(item);
      return false;
    };
    const taken = half?.filter(fits) ?? queue.take(attempt, { now: this.#platform.clock.now(), limit, probe }, accept);
    if (lost.size > 0) this.#lose([...lost]);
    const items = taken.filter((item) => !lost.has(item));
    if (items.length === 0) return half || lost.size > 0 ? this.#pack(attempt, probe, format) : undefined;

    this.#recordBeforeSending(items);
    const shipment = { items, payload: request.end(), attempt, probe };
    this.#inFlight.add(shipment);
    return shipment;
  }

  /**
   * After a crash, sending starts again from what was saved. That must not bring back an event that an item here
   * follows, nor merge anew an update that the receiver may have seen.
   */
  #recordBeforeSending(items: Item[]): void {
    const { books } = this;
    const unmarked = books.settings.mode === "latest" ? items.filter((item) => !item.attempted) : [];
    for (const item of items) item.attempted = 1;
    if (unmarked.length === 0 && !items.some(({ lane }) => books.unrecorded.has(lane))) return;
    books.record(() => {
      for (const item of unmarked) if (books.parked.has(item)) books.parked.markAttempted(item);
    });
  }

  #acknowledged({ items }: Shipment): void {
    const { books } = this;
    const { queue, progress, parked } = books;
    const work = (): void => {
      if (inOutage(progress.pace)) parked.hurry(this.#platform.clock.now());
      if (progress.pace.failing) progress.pace = recovered(progress.pace);
      progress.counts.delivered += items.length;
      for (const item of items) {
        books.unrecorded.add(item.lane);
        queue.finish(item);
      }
      if (parked.count === 0 && books.dead.count === 0) progress.lastError = null;
      this.#afterLeaving(items);
    };
    // The usual acknowledgement touches memory alone, and is saved later with others.
    if (parked.count === 0 && items.every(({ kind }) => kind === "event")) work();
    else books.commit(work);
  }

  #failed({ items, attempt, probe }: Shipment, outcome: Outcome & { result: "failed" }): Failure {
    const { books } = this;
    const { queue, progress, settings } = books;
    const { status, retryAfterMs, reason, message } = outcome;
    const now = this.#platform.clock.now();
    const failure = { reason, message, at: new Date(now).toISOString() };
    books.record(() => {
      progress.counts.failures++;
      progress.lastError = failure;
      progress.pace = afterFailure(progress.pace, { attempt, probe, status, retryAfterMs }, settings.retrySeconds, now);
      progress.disabled ||= status === 410;
      const [only] = items;
      if (progress.disabled || !only || !items.every((item) => queue.has(item))) {
        for (const item of items) queue.release(item);
      } else if (items.length === 1) {
        this.#retryOrBury(only, failure, now);
      } else {
        const middle = Math.ceil(items.length / 2);
        // A receiver that asks for time has no quarrel with the batch.
        this.#halves.push(...(retryAfterMs ? [items] : [items.slice(0, middle), items.slice(middle)]));
      }
      if (inOutage(progress.pace) || progress.disabled) this.dissolveHalves();
    });
    return failure;
  }

  #retryOrBury(item: Item, failure: Failure, now: number): void {
    const { queue, dead, settings } = this.books;
    const seconds = settings.retrySeconds[item.attempts++];
    if (seconds !== undefined) {
      // Up to a tenth more, so that events which failed together do not return together.
      queue.postpone(item, now + seconds * 1000 * (1 + this.#platform.random() / 10));
      return;
    }
    queue.finish(item);
    dead.add(item, queue.last(item.lane) !== undefined, failure);
    this.#afterLeaving([item]);
  }

  #lose(items: Item[]): void {
    const { books } = this;
    books.record(() => {
      for (const item of items) {
        books.queue.finish(item);
        // Its `synced` would tell the receiver to sweep an object that it was never sent.
        if (item.kind === "existing") books.abandonSync(item.seq);
      }
      books.progress.counts.lost += items.length;
      this.#afterLeaving(items);
    });
  }

  #afterLeaving(items: Item[]): void {
    this.intake.searchAgain();
    if (items.every(({ kind }) => kind === "event")) return;
    this.books.recheckSyncs();
    this.intake.completeSyncs();
  }
}
