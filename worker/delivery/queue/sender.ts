import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { isGatewayStatus } from "../../../src/kube/errors.ts";
import { type Event, withoutObject } from "../../events/index.ts";
import { byteLength } from "../../log/index.ts";
import { type Failure, failureOf } from "../../settings/index.ts";
import { type Outcome, type Payload, withQuote } from "../destination/destination.ts";
import { type Format, Unwritable } from "../format/format.ts";
import { type Item, isOfNotice, nameOf, watchOf } from "./item.ts";
import { type Attempt, afterFailure, inOutage, notBefore, recovered } from "./pace.ts";
import type { Leaving, Pairing } from "./pairing.ts";
import { replayOf } from "./replay.ts";
import type { State } from "./state.ts";
import type { Syncs } from "./syncs.ts";

/** The items of one request. */
export interface Batch {
  items: Item[];
  notices: Leaving[];
  payload: Payload;
  attempt: Attempt;
  probe: boolean;
}

/** Why an item that was taken goes in no request. */
type Unsent = { fate: "lost" | "useless" } | { fate: "dead"; failure: Failure };

/** A batch holds at most this, or one larger event. */
const BATCH_BYTES = 1_000_000;

/** `undefined` if the item's rows have been given up. */
export function eventOf(
  { progress, retirement, context: { log, events, watches } }: State,
  item: Item,
): Event | undefined {
  const marker = item.kind === "existing" ? log.row(item.seq) : undefined;
  if (item.kind === "existing" && !marker) return undefined;
  // A version that is older than history is found by its key.
  let row = marker ? undefined : log.row(item.row);
  for (const watch of row ? [] : marker ? [marker.watch] : watches.idsOf([watchOf(item)])) {
    row ??= log.version({ ...nameOf(item), watch }, item.row);
  }
  if (!row) return undefined;
  const event = events.of(watchOf(item), row, marker);
  event.old = item.old;
  if (retirement) event.notice &&= withoutObject(event.notice);
  if (item.kind === "event" && replayOf(progress, item.seq)) event.data.replayed = true;
  return event;
}

export function payloadOf(format: Format, batch: number, ids: string[], parts: string[]): Payload {
  const id = batch > 1 ? bytesToHex(sha256(utf8ToBytes(ids.join()))).slice(0, 32) : ids.join();
  return { id, contentType: format.contentType, body: format.join(parts), count: parts.length };
}

/** Decides what a webhook sends next, and what follows from each answer. It makes no request itself. */
export class Sender {
  readonly #state: State;
  readonly #syncs: Syncs;
  readonly #pairing: Pairing;
  readonly #inFlight: Record<Attempt, number> = { fresh: 0, retry: 0 };
  /** Halves of failed batches. Their items stay taken until they go again. */
  #halves: Item[][] = [];
  #retryFirst = false;

  constructor(state: State, syncs: Syncs, pairing: Pairing) {
    this.#state = state;
    this.#pairing = pairing;
    this.#syncs = syncs;
  }

  /** When something that cannot go now will be able to, or infinity. */
  get wakeAt(): number {
    const { progress, parked } = this.#state;
    const now = this.#now;
    const times = [notBefore(progress.pace, "fresh"), notBefore(progress.pace, "retry"), parked.nextDue(now) ?? 0];
    return Math.min(...times.filter((time) => time > now));
  }

  /** When something is next attempted that has to wait, after a failure. */
  get nextAttemptAt(): number | undefined {
    const { progress, queue, parked } = this.#state;
    const due = parked.nextDue(0);
    const hasFresh = queue.hasReady || this.#halves.length > 0 || parked.due("fresh", 0, 1).length > 0;
    const times = [
      due && Math.max(due, notBefore(progress.pace, "retry")),
      hasFresh && notBefore(progress.pace, "fresh"),
    ];
    const time = Math.min(...times.map((each) => each || Infinity));
    return time < Infinity && progress.lastError ? Math.max(time, this.#now) : undefined;
  }

  next(format: Format): Batch | undefined {
    const { progress, settings } = this.#state;
    const probe = inOutage(progress.pace);
    if (probe && this.#inFlight.fresh + this.#inFlight.retry > 0) return undefined;
    this.#retryFirst = !this.#retryFirst;
    for (const attempt of this.#retryFirst ? (["retry", "fresh"] as const) : (["fresh", "retry"] as const)) {
      if (this.#now < notBefore(progress.pace, attempt)) continue;
      // Objects that make the receiver hang may hold half of the requests, which leaves the rest to new events.
      if (attempt === "retry" && this.#inFlight.retry >= Math.max(1, Math.floor(settings.concurrency / 2))) continue;
      const batch = this.#pack(attempt, probe, format);
      if (batch) return batch;
    }
    return undefined;
  }

  /** With no outcome, the request does not count as an attempt. */
  settle(batch: Batch, outcome: Outcome | undefined): void {
    const state = this.#state;
    this.#inFlight[batch.attempt]--;
    const work = (): void => {
      if (!outcome) this.#release(batch.items);
      else if (outcome.ok) this.#acknowledged(batch, outcome);
      else this.#failed(batch, outcome);
      this.#syncs.complete();
    };
    if (outcome) state.progress.counts.attempts++;
    if (outcome && (!outcome.ok || outcome.rejected)) state.record(work);
    else if (state.parked.count + state.progress.syncs.length + batch.notices.length > 0) state.commit(work);
    // The usual acknowledgement touches memory alone, and is saved later with others.
    else work();
  }

  /** Gives up the plan to send failed batches in halves. */
  dissolveHalves(): void {
    this.#release(this.#halves.splice(0).flat());
  }

  get #now(): number {
    return this.#state.context.platform.clock.now();
  }

  #release(items: Item[]): void {
    for (const item of items) this.#state.queue.release(item);
  }

  #pack(attempt: Attempt, probe: boolean, format: Format): Batch | undefined {
    const state = this.#state;
    const { queue, settings } = state;
    const [ids, parts]: [string[], string[]] = [[], []];
    const unsent = new Map<Item, Unsent>();
    const notices: Leaving[] = [];
    let bytes = 1;
    const accept = (item: Item): boolean => {
      const event = eventOf(state, item);
      const notice = event?.notice ? this.#pairing.admit(item, event) : undefined;
      if (event?.notice && !notice) return Boolean(unsent.set(item, { fate: "useless" }));
      const part = event ? this.#write(format, event) : ({ fate: "lost" } as const);
      if (!event || typeof part !== "string") return Boolean(unsent.set(item, part as Unsent));
      if (settings.batch > 1) bytes += byteLength(part, /[\u0080-\uffff]/) + 1;
      if (parts.length > 0 && (parts.length >= settings.batch || bytes > BATCH_BYTES)) return false;
      ids.push(event.attributes.id);
      parts.push(part);
      if (notice) notices.push(notice);
      return true;
    };
    // An item that has failed goes alone, so that it takes no other with it. OTLP retries only what is no fault of an item.
    const limit = probe || (attempt === "retry" && settings.format !== "otlp") ? 1 : settings.batch;
    const half = attempt === "fresh" ? this.#halves.shift() : undefined;
    const fits = (item: Item): boolean => (queue.has(item) && accept(item)) || Boolean(queue.release(item));
    const taken = half?.filter(fits) ?? queue.take(attempt, { now: this.#now, limit, probe }, accept);
    if (unsent.size > 0) this.#giveUp(unsent);
    const items = taken.filter((item) => !unsent.has(item));
    if (items.length === 0) return half ? this.#pack(attempt, probe, format) : undefined;

    this.#recordBeforeSending(items, notices);
    this.#inFlight[attempt]++;
    return { items, notices, payload: payloadOf(format, settings.batch, ids, parts), attempt, probe };
  }

  #write(format: Format, event: Event): string | Unsent {
    const state = this.#state;
    try {
      return (
        format.write(event, (setting, error) => state.expressionFailed(setting, error, event.row)) ?? {
          fate: "useless",
        }
      );
    } catch (error) {
      if (!(error instanceof Unwritable)) throw error;
      const message = error.reason === "Template" ? state.expressionFailed("body", error, event.row) : error.message;
      return { fate: "dead", failure: failureOf(error.reason, message, this.#now) };
    }
  }

  /**
   * After a crash, sending starts again from what was saved. That must not bring back an event that an item here
   * follows, nor merge anew an update that the receiver may have seen, nor forget an incident that it may hold open. */
  #recordBeforeSending(items: Item[], notices: Leaving[]): void {
    const { settings, unrecorded, parked } = this.#state;
    const unmarked = settings.mode === "latest" ? items.filter((item) => !item.attempted) : [];
    for (const item of items) item.attempted = 1;
    const isMarked = unmarked.length === 0 && !notices.some(({ isFirst }) => isFirst);
    if (isMarked && !items.some(({ lane, kind }) => kind === "synced" || unrecorded.has(lane))) return;
    this.#state.record(() => {
      this.#pairing.leaving(notices);
      for (const item of unmarked) if (parked.has(item)) parked.update(item, { attempted: 1 });
    });
  }

  #acknowledged({ items, notices }: Batch, outcome: Outcome & { ok: true }): void {
    const { rejected = 0 } = outcome;
    const { queue, progress, parked, dead, unrecorded } = this.#state;
    if (inOutage(progress.pace)) parked.hurry(this.#now);
    if (progress.pace.failing) progress.pace = recovered(progress.pace);
    progress.counts.delivered += items.length - rejected;
    progress.counts.lost += rejected;
    if (rejected > 0) {
      const message = `${rejected} of a request's ${items.length} events were lost, since the receiver rejected them and does not say which.`;
      progress.overflow = failureOf("PartialSuccess", withQuote(message, outcome), this.#now);
    }
    this.#pairing.acknowledged(notices);
    for (const item of items) {
      unrecorded.add(item.lane);
      queue.finish(item);
    }
    if (parked.count === 0 && dead.count === 0) progress.lastError = null;
  }

  #failed({ items, notices, attempt, probe }: Batch, outcome: Outcome & { ok: false }): void {
    const { status, retryAfterMs, reason, message, isFinal = false } = outcome;
    const { queue, progress, settings } = this.#state;
    const now = this.#now;
    progress.counts.failures++;
    if (status && !isGatewayStatus(status)) this.#pairing.refused(notices);
    else this.#pairing.unanswered(notices);
    progress.lastError = failureOf(reason, withQuote(message, outcome), now);
    progress.pace = afterFailure(progress.pace, { attempt, probe, status, retryAfterMs }, settings.retrySeconds, now);
    progress.disabled ||= reason === "Gone";
    // Halves would go at once, where OTLP asks for a wait or for no retry. Only a 413 calls for smaller requests.
    const staysWhole = settings.format === "otlp" && status !== 413 && !retryAfterMs;
    if (progress.disabled || !items.every((item) => queue.has(item))) {
      this.#release(items);
    } else if (items.length === 1 || staysWhole) {
      this.#retryOrBury(items, failureOf(reason, message, now), isFinal);
    } else {
      const middle = Math.ceil(items.length / 2);
      // A receiver that asks for time has no quarrel with the batch.
      this.#halves.push(...(retryAfterMs ? [items] : [items.slice(0, middle), items.slice(middle)]));
    }
    if (inOutage(progress.pace) || progress.disabled) this.dissolveHalves();
  }

  #retryOrBury(items: Item[], failure: Failure, isFinal: boolean): void {
    const { queue, dead, settings, context } = this.#state;
    const now = this.#now;
    let stretch: number | undefined;
    for (const item of items) {
      item.error = JSON.stringify(failure);
      const seconds = settings.retrySeconds[item.attempts++];
      if (seconds === undefined || isFinal) {
        queue.finish(item);
        dead.add(item, queue.last(item.lane) !== undefined);
      } else {
        // Up to a tenth more, so that requests which failed together do not return together.
        stretch ??= 1 + context.platform.random() / 10;
        queue.postpone(item, now + seconds * 1000 * stretch);
      }
    }
  }

  #giveUp(unsent: Map<Item, Unsent>): void {
    const { queue, dead, progress, context } = this.#state;
    this.#state.record(() => {
      for (const [item, why] of unsent) {
        queue.finish(item);
        if (why.fate === "dead") {
          progress.lastError = why.failure;
          dead.add({ ...item, error: JSON.stringify(why.failure) }, queue.last(item.lane) !== undefined);
        } else if (why.fate === "lost") {
          progress.counts.lost++;
          this.#syncs.abandon(({ marker }) => marker === item.seq);
        } else {
          if (isOfNotice(item)) this.#state.note(item.seq, "moot");
          this.#pairing.giveUp(item);
        }
      }
      this.#syncs.complete();
    });
    context.wake();
  }
}
