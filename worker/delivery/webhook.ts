import { bytesToHex } from "@noble/hashes/utils.js";
import { toKubeError } from "../../src/kube/errors.ts";
import type { Subrequests } from "../cluster/subrequests.ts";
import { formatSequence } from "../log/row.ts";
import type { Platform } from "../platform.ts";
import type { TestResult, WebhookStatus } from "../settings/status.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import { Books, type BooksContext } from "./books.ts";
import type { Envelopes } from "./envelope.ts";
import type { Failure } from "./item.ts";
import { Outbox } from "./outbox.ts";
import { Format, type Payload } from "./payload.ts";
import { lastErrorOf } from "./progress.ts";
import { type Outcome, send } from "./send.ts";
import { secretKey } from "./signing.ts";
import type { Upkeep } from "./upkeep.ts";

export interface WebhookRecord {
  settings: WebhookSettings & { secret: string };
  /** Replaced secrets, which still sign for a day. */
  oldSecrets: { secret: string; until: number }[];
}

export interface WebhookContext extends BooksContext {
  cluster: string;
  platform: Platform;
  subrequests: Subrequests;
  envelopes: Envelopes;
  /** Something may be ready to send. */
  wake(): void;
}

/** Acknowledgements are saved at most this often, since a request cannot leave while a write is being made durable. */
const SAVE_MS = 250;
const RECOVER_MS = 5000;

/** One webhook at work: its requests, its timers, and its way back from a failed write. */
export class Webhook {
  readonly #context: WebhookContext;
  readonly name: string;
  #record: WebhookRecord;
  #format: Format;
  #keys: { key: Uint8Array; until: number }[];
  #outbox: Outbox | undefined;
  readonly #requests = new Set<AbortController>();
  #fault: (Failure & { until: number }) | undefined;
  #savedAt = Number.NEGATIVE_INFINITY;
  #cancelSave: (() => void) | undefined;
  inFlight = 0;
  /** Its last attempt ran into the timeout. */
  hangs = false;

  constructor(context: WebhookContext, name: string, record: WebhookRecord) {
    this.#context = context;
    this.name = name;
    this.#record = record;
    this.#format = new Format(record.settings, context.cluster);
    this.#keys = keysOf(record);
  }

  get record(): WebhookRecord {
    return this.#record;
  }

  get outbox(): Outbox {
    const { envelopes, platform } = this.#context;
    this.#outbox ??= new Outbox(new Books(this.#context, this.name, this.#record.settings), envelopes, platform);
    return this.#outbox;
  }

  get isActive(): boolean {
    return !this.#record.settings.paused && !this.#isFaulty && !this.outbox.books.progress.disabled;
  }

  get hasWork(): boolean {
    return this.#isFaulty || (this.isActive && this.outbox.books.pending > 0);
  }

  get wakeAt(): number | undefined {
    return this.#isFaulty ? this.#fault?.until : this.isActive ? this.outbox.wakeAt : undefined;
  }

  get status(): WebhookStatus {
    const { log, watches } = this.#context;
    const { paused, url, watches: followed } = this.#record.settings;
    // What a status reports must not be undone by a crash.
    if (this.outbox.books.unrecorded.size > 0) this.#guard(({ books }) => books.save());
    const { progress, pending, acknowledgedThrough, dead, parked, lastFilterError } = this.outbox.books;
    const failing = this.#isFaulty || progress.pace.failing || (parked.count > 0 && progress.lastError !== null);
    const working = pending === 0 ? "idle" : failing ? "retrying" : "delivering";
    const [oldest] = pending > 0 ? log.after(acknowledgedThrough, 1) : [];
    const fault = this.#isFaulty && this.#fault;
    return {
      phase: paused ? "paused" : progress.disabled ? "disabled" : working,
      origin: new URL(url).origin,
      pending,
      oldestPendingAt: oldest ? new Date(oldest.time).toISOString() : null,
      ...progress.counts,
      deadLetters: dead.count,
      lastError: fault ? { reason: fault.reason, message: fault.message, at: fault.at } : lastErrorOf(progress),
      lastFilterError,
      acknowledgedThrough: formatSequence(acknowledgedThrough),
      missingWatches: followed.filter((watch) => !watches.find(watch)),
    };
  }

  adopt(record: WebhookRecord): void {
    this.#record = record;
    this.#format = new Format(record.settings, this.#context.cluster);
    this.#keys = keysOf(record);
  }

  /** Changes the books in one transaction, for a caller who is told if that fails. */
  upkeep<T>(work: (upkeep: Upkeep) => T): T {
    const { db, watches, platform } = this.#context;
    const { name, outbox } = this;
    let result: T | undefined;
    outbox.books.record(() => {
      db.onRollback(() => this.close());
      db.onCommit(this.#context.wake);
      result = work({ name, outbox, watches, now: platform.clock.now() });
    });
    return result as T;
  }

  /** Reads on in the log. Returns whether there is more to read right away. */
  fill(): boolean {
    return this.isActive && this.#guard(({ intake }) => intake.fill()) === true;
  }

  /** Starts one request, if there is anything to send. */
  sendNext(): boolean {
    const shipment = this.isActive ? this.#guard((outbox) => outbox.next(this.#format)) : undefined;
    if (!shipment) return false;
    const { outbox } = this;
    const { url } = this.#record.settings;
    this.inFlight++;
    void this.#send(shipment.payload).then((answer) => {
      // A failure at the old URL, a 410 above all, says nothing about the new one.
      const moved = answer.result === "failed" && url !== this.#record.settings.url;
      const outcome: Outcome = moved ? { result: "refused" } : answer;
      this.inFlight--;
      this.hangs = outcome.result === "failed" && outcome.reason === "Timeout";
      if (outbox === this.#outbox) {
        const failure = this.#guard(() => outbox.settle(shipment, outcome));
        if (failure)
          this.#context.platform.log("warn", failure.message, { webhook: this.name, reason: failure.reason });
        this.#saveSoon();
      }
      this.#context.wake();
    });
    return true;
  }

  /** Sends one test event, even while paused or disabled. It is never retried. */
  async test(): Promise<TestResult> {
    const { envelopes, platform } = this.#context;
    const startedAt = platform.clock.now();
    const request = this.#format.begin(() => {});
    const event = envelopes.test(this.name, bytesToHex(platform.randomBytes(8)), startedAt);
    request.add(event);
    const outcome = await this.#send(request.end());
    const result = { id: event.attributes.id, durationMs: platform.clock.now() - startedAt };
    if (outcome.result === "acknowledged") return { ...result, ok: true, status: outcome.status, error: null };
    const { status, reason, message } =
      outcome.result === "failed"
        ? outcome
        : { status: undefined, reason: "Busy", message: "the platform's request limit was reached. Try again." };
    return { ...result, ok: false, status: status ?? null, error: { reason, message } };
  }

  /** Drops all that is in memory. The next use starts again from what was saved. */
  close(): void {
    for (const request of this.#requests) request.abort();
    this.#cancelSave?.();
    this.#cancelSave = this.#outbox = undefined;
  }

  get #isFaulty(): boolean {
    return this.#fault !== undefined && this.#context.platform.clock.now() < this.#fault.until;
  }

  #send(payload: Payload): Promise<Outcome> {
    const { platform, subrequests } = this.#context;
    const now = platform.clock.now();
    const keys = this.#keys.filter(({ until }) => now < until).map(({ key }) => key);
    return send({ platform, subrequests, settings: this.#record.settings, keys, requests: this.#requests }, payload);
  }

  #saveSoon(): void {
    const { clock } = this.#context.platform;
    const books = this.#outbox?.books;
    if (this.#cancelSave || !books?.unrecorded.size) return;
    const save = (): void => {
      this.#cancelSave = undefined;
      this.#savedAt = clock.now();
      if (books.unrecorded.size > 0) this.#guard(() => books.save());
    };
    const wait = this.#savedAt + SAVE_MS - clock.now();
    if (wait <= 0) save();
    else this.#cancelSave = clock.after(wait, save);
  }

  /** When a write fails, memory is ahead of storage and cannot be trusted. */
  #guard<T>(work: (outbox: Outbox) => T): T | undefined {
    const { platform, wake } = this.#context;
    try {
      return work(this.outbox);
    } catch (error) {
      const { reason, message } = toKubeError(error);
      const now = platform.clock.now();
      this.close();
      this.#fault = { reason, message, at: new Date(now).toISOString(), until: now + RECOVER_MS };
      platform.log("error", message, { webhook: this.name, reason });
      wake();
      return undefined;
    }
  }
}

function keysOf({ settings, oldSecrets }: WebhookRecord): { key: Uint8Array; until: number }[] {
  const secrets = [{ secret: settings.secret, until: Number.POSITIVE_INFINITY }, ...oldSecrets];
  return secrets.map(({ secret, until }) => ({ key: secretKey(secret), until }));
}
