import type { Fetch } from "../../src/kube/connection.ts";
import type { Binding, PostTerms } from "../base/platform.ts";
import { Refusal } from "../base/refusal.ts";
import { Mirror, type Stored } from "../db/index.ts";
import type { Event } from "../events/index.ts";
import { Guard, type Runnable } from "../follow/index.ts";
import { formatSequence, type Moment, startOf } from "../log/index.ts";
import {
  credentialsOf,
  type Dropped,
  type Explanation,
  originOf,
  type Share,
  type TestResult,
  type WebhookSettings,
  type WebhookStatus,
  webhookSettings,
} from "../settings/index.ts";
import { type Channel, channelOf, type OpenChannel, urlOf } from "./channel.ts";
import type { Outcome, Payload } from "./destination/destination.ts";
import { type ClearedCounts, type DeadLetterPage, Outbox } from "./queue/outbox.ts";
import { topicTest } from "./queue/progress.ts";
import type { Batch } from "./queue/sender.ts";
import type { QueueContext } from "./queue/state.ts";
import { Refresh } from "./refresh.ts";
import { preview, sendTest } from "./trial.ts";
import { isSameReceiver, type WebhookRecord, webhookRecord } from "./webhook-record.ts";

export interface WebhookContext extends QueueContext {
  connections: {
    canPost(): boolean;
    /** Gives `undefined` if the platform would not make the request. `through` is a binding, in place of the network. */
    post<T>(terms: PostTerms, send: (fetch: Fetch) => Promise<T>, through?: Binding): Promise<T | undefined>;
  };
  signal: AbortSignal;
}

/** Acknowledgements are saved at most this often, since a request cannot leave while a write is being made durable. */
const SAVE_MS = 250;
/** Each save is a billed row. A receiver of CloudEvents can tell a repeat by its id, so this few of its acknowledgements wait longer. */
const FEW = { acknowledgements: 50, ms: 10_000 };

/** A request may make up for this much of a late timer, or a high rate would not be reached. */
const LATE_MS = 3;
/** What a request counts for at least, so that the budget for bytes also bounds their number. */
const LEAST_BYTES = 16 * 1024;

/** Whether it reads and sends, or else why not. */
type Standing = { is: "active"; channel: OpenChannel } | { is: "paused" | "disabled" | "resting" };

/** One webhook at work: its requests, its timers, and its way back from a failed write. */
export class Webhook implements Runnable {
  readonly #context: WebhookContext;
  readonly #record: Stored<WebhookRecord>;
  readonly #channel: Mirror<Channel>;
  readonly #outbox: Mirror<Outbox>;
  readonly #guard: Guard;
  readonly #refresh: Refresh;
  #requests = new AbortController();

  #savedAt = Number.NEGATIVE_INFINITY;
  /** No request starts before this, for the sake of `ratePerSecond`. */
  #sendAt = 0;
  #save: { at: number; cancel(): void } | undefined;
  readonly name: string;
  readonly inFlight = { requests: 0, bytes: 0 };

  constructor(context: WebhookContext, name: string) {
    this.#context = context;
    this.name = name;
    this.#guard = new Guard(context.platform, { webhook: name });
    this.#refresh = new Refresh(context);
    this.#record = webhookRecord(context.db, name);
    this.#channel = new Mirror(context.db, () => channelOf(this.record, this.#record.fault, context));
    this.#outbox = new Mirror(
      context.db,
      () => new Outbox(context, name, this.record),
      () => this.stop(),
    );
  }

  get record(): Readonly<WebhookRecord> {
    return this.#record.value;
  }

  get isValid(): boolean {
    return !this.#record.fault;
  }

  /** For reading. A change goes through `change`. */
  get outbox(): Outbox {
    return this.#outbox.value;
  }

  get hasWork(): boolean {
    return this.#guard.rest !== undefined || (this.#isActive && !this.outbox.isEmpty);
  }

  get wakeAt(): number {
    if (!this.#isActive) return this.#guard.rest?.until ?? Infinity;
    const { outbox } = this;
    const { dueAt } = this.#refresh;
    const refreshAt = outbox.pairs.count > 0 && dueAt > this.#context.platform.clock.now() ? dueAt : Infinity;
    return this.#isThrottled && !outbox.isEmpty ? this.#sendAt : Math.min(outbox.wakeAt, refreshAt);
  }

  get doneThrough(): number {
    return this.outbox.doneThrough;
  }

  get status(): WebhookStatus {
    const { settings } = this.record;
    const { binding, watches, alerts } = settings;
    // What a status reports must not be undone by a crash.
    this.saveAcknowledgements();
    const [{ status }, standing, channel] = [this.outbox, this.#standing, this.#channel.value];
    const stopped = standing.is === "paused" || standing.is === "disabled" ? standing.is : undefined;
    const isRetrying = standing.is === "resting" && status.phase === "delivering";
    return {
      ...status,
      phase: stopped ?? (isRetrying ? "retrying" : status.phase),
      nextAttemptAt: stopped ? null : status.nextAttemptAt,
      origin: binding ? `binding:${binding}` : (originOf(urlOf(settings)) ?? ""),
      credentials: credentialsOf(webhookSettings, settings),
      lastError: channel.unusable ?? this.#guard.rest?.failure ?? status.lastError ?? this.#refresh.failure,
      missingWatches: watches.filter((watch) => !this.#context.watches.has(watch)),
      missingAlerts: alerts.filter((alert) => alert !== "*" && !this.#context.alerts.has(alert)),
      ratePerSecond: channel.unusable ? undefined : channel.ratePerSecond,
    };
  }

  explain(subject: string, share: Share): Explanation[] {
    const { unusable } = this.#channel.value;
    return this.outbox.explain(subject, unusable && `The webhook is disabled, since ${unusable.message}`, share);
  }

  deadLetters(page: { limit: number; continue?: string | undefined }, share: Share): Promise<DeadLetterPage> {
    return this.outbox.deadLetters(page.limit, page.continue, share);
  }

  /** What new settings would give up. With none, the webhook would be deleted. */
  dropsWith(settings: WebhookSettings | undefined): Dropped {
    const isKept = settings && topicTest(settings);
    return this.outbox.owed((topic) => !isKept?.(topic));
  }

  resync(dryRun = false): { syncId: string; watches: string[]; dropped: Dropped } {
    const { watches: names } = this.record.settings;
    const watches = this.#context.watches.named(names).flatMap(({ record }) => (record.synced ? record.name : []));
    if (watches.length === 0 && names.length > 0) {
      const remedy = "Check their status, and try again.";
      throw new Refusal("conflict", `none of this webhook's watches has completed its first list. ${remedy}`);
    }
    const dropped = { pending: 0, deadLetters: this.outbox.overtakenByResync };
    return { ...(dryRun ? { syncId: "", watches } : this.change((outbox) => outbox.resync())), dropped };
  }

  replay(since: Moment): { after: string; through: string; pending: number } {
    const { log, platform } = this.#context;
    if ((since.time ?? 0) > platform.clock.now()) throw Refusal.ofField("since", "is in the future");
    const [after, through] = [startOf(log, since), log.head];
    this.change((outbox) => outbox.replay(after));
    // This ends the requests in flight, and the outbox starts again from what it has just saved.
    this.#outbox.drop();
    return { after: formatSequence(after), through: formatSequence(through), pending: this.status.pending };
  }

  retry(): { pending: number } {
    const { phase, pending } = this.status;
    if (phase === "paused") throw new Refusal("conflict", "the webhook is paused. Resume it first.");
    if (phase === "disabled")
      throw new Refusal("conflict", "the webhook is disabled. Mend what its last error names, then save it again.");
    this.#guard.endRest();
    this.change((outbox) => outbox.retry());
    return { pending };
  }

  async clearDeadLetters(action: "retry" | "discard"): Promise<ClearedCounts> {
    const counts = { queued: 0, overtaken: 0, discarded: 0 };
    for (let from = { lane: "", seq: 0 }; this.#record.exists; await this.#context.platform.yield()) {
      const next = this.change((outbox) => outbox.clearDeadLetters(action, from, counts));
      if (!next) break;
      from = next;
    }
    return counts;
  }

  /** Sends one test event, even while paused or disabled. It is never retried. */
  test(): Promise<TestResult> {
    return sendTest(this.#context, this, this.#channel.value, (channel, payload) => this.#send(channel, payload));
  }

  /** The body that an event would have. Nothing is sent. */
  preview(event: Event): TestResult {
    return preview(this.record.settings, this.#channel.value, event);
  }

  configure(record: WebhookRecord): void {
    if (!this.#record.exists) this.#outbox.set(new Outbox(this.#context, this.name, record));
    const isOtherReceiver = !isSameReceiver(this.record.settings, record.settings);
    this.change((outbox) => {
      this.#record.save(record);
      if (!record.retirement) outbox.configure(record.settings, isOtherReceiver);
    });
    this.#channel.drop();
    this.#refresh.settle(undefined);
    this.#sendAt = Math.min(this.#sendAt, this.#context.platform.clock.now() + 1000);
  }

  delete(): void {
    this.#context.db.transact(() => {
      this.#record.delete();
      this.#outbox.edit().erase();
    });
    this.#outbox.drop();
  }

  /** Changes the outbox in one transaction, for a caller who is told if that fails. */
  change<T>(work: (outbox: Outbox) => T): T {
    const { db, wake } = this.#context;
    return db.transact(() => {
      const result = work(this.#outbox.edit());
      this.outbox.save();
      db.onCommit(wake);
      return result;
    });
  }

  /** Reads on in the log. Returns the steps that this took. */
  read(): number {
    return (this.#isActive && this.#attempt((outbox) => outbox.read())) || 0;
  }

  /** The same up to a position whose history is about to expire, for one that is paused or disabled. */
  readExpiring(through: number): number {
    const mayRead = !this.#isActive && this.isValid && !this.#guard.rest && this.outbox.cursor < through;
    return (mayRead && this.#attempt((outbox) => outbox.read(through))) || 0;
  }

  /** For one that was stored without pairs. If that fails, the next start does it. */
  seedPairs(): void {
    if (this.isValid && !this.outbox.keepsPairs) this.#attempt(() => this.change((outbox) => outbox.seedPairs()));
  }

  /** Whether a former receiver has been told all, or cannot be. */
  get isSpent(): boolean {
    const { outbox } = this;
    return this.#standing.is === "disabled" || (outbox.isEmpty && outbox.pairs.count <= outbox.status.deadLetters);
  }

  /** Starts one request, if there is anything to send. */
  sendNext(): boolean {
    if (this.inFlight.requests >= this.record.settings.concurrency || this.#refresh.isOut) return false;
    const { connections } = this.#context;
    const standing = this.#standing;
    if (standing.is !== "active" || this.#isThrottled || !connections.canPost()) return false;
    const { channel } = standing;
    const batch = this.#attempt((outbox) => outbox.next(channel.format));
    if (batch) this.#start(channel, batch.payload, (outcome) => this.#settle(batch, outcome));
    return batch !== undefined || this.#startRefresh(channel);
  }

  saveAcknowledgements(): void {
    if (this.outbox.unsavedAcknowledgements > 0) this.#attempt((outbox) => outbox.save());
  }

  checkpoint(isEnding: boolean): void {
    if (isEnding ? this.outbox.hasUnsaved : this.outbox.isSaveDue) this.#attempt((outbox) => outbox.save());
  }

  /** Ends its requests and its timer. */
  stop(): void {
    this.#requests.abort();
    this.#requests = new AbortController();
    this.#save?.cancel();
    this.#save = undefined;
  }

  get #standing(): Standing {
    const channel = this.#channel.value;
    if (this.record.settings.paused) return { is: "paused" };
    if (channel.unusable || this.outbox.isDisabled) return { is: "disabled" };
    return this.#guard.rest ? { is: "resting" } : { is: "active", channel };
  }

  get #isActive(): boolean {
    return this.#standing.is === "active";
  }

  get #isThrottled(): boolean {
    return this.#context.platform.clock.now() < this.#sendAt;
  }

  #start(channel: OpenChannel, payload: Payload, settle: (outcome: Outcome | undefined) => void): void {
    const { signal } = this.#requests;
    const { url, binding } = this.record.settings;
    const { report, clock } = this.#context.platform;
    if (channel.ratePerSecond)
      this.#sendAt = Math.max(this.#sendAt, clock.now() - LATE_MS) + 1000 / channel.ratePerSecond;
    const bytes = Math.max(payload.body.length, LEAST_BYTES);
    this.inFlight.requests++;
    this.inFlight.bytes += bytes;
    void this.#send(channel, payload).then((answer) => {
      this.inFlight.requests--;
      this.inFlight.bytes -= bytes;
      this.#refresh.isOut = false;
      this.#context.wake();
      if (signal.aborted) return;
      // A failure at the old URL, a 410 above all, says nothing about the new one.
      const isSame = url === this.record.settings.url && binding === this.record.settings.binding;
      const outcome = answer?.ok || isSame ? answer : undefined;
      settle(outcome);
      if (outcome?.ok === false) report("warn", outcome.message, { webhook: this.name, reason: outcome.reason });
      else if (outcome?.quote) report("warn", outcome.quote, { webhook: this.name, reason: "PartialSuccess" });
    });
  }

  #settle(batch: Batch, outcome: Outcome | undefined): void {
    const { signal } = this.#requests;
    this.#attempt((outbox) => outbox.settle(batch, outcome));
    if (!signal.aborted) this.#saveSoon(batch.notices.length > 0);
  }

  #startRefresh(channel: OpenChannel): boolean {
    const isFree = channel.format.refreshSeconds && this.inFlight.requests === 0 && !this.record.retirement;
    const payload = isFree && this.#attempt(({ pairs }) => this.#refresh.next(channel.format, pairs));
    if (payload) this.#start(channel, payload, (outcome) => this.#refresh.settle(outcome));
    return Boolean(payload);
  }

  #send({ destination, through }: OpenChannel, payload: Payload): Promise<Outcome | undefined> {
    const { signal } = this.#requests;
    const terms = { timeoutMs: this.record.settings.timeoutSeconds * 1000, readsAnswer: destination.readsAnswer };
    return this.#context.connections.post(terms, (fetch) => destination.send(payload, fetch, signal), through);
  }

  #saveSoon(isUrgent: boolean): void {
    const { clock } = this.#context.platform;
    const { format, body } = this.record.settings;
    const count = this.outbox.unsavedAcknowledgements;
    const mayWait = format === "cloudevents" && body === undefined && !isUrgent && count < FEW.acknowledgements;
    const at = this.#savedAt + (mayWait ? FEW.ms : SAVE_MS);
    if (count === 0 || (this.#save && this.#save.at <= at)) return;
    const save = (): void => {
      this.#save = undefined;
      this.#savedAt = clock.now();
      this.saveAcknowledgements();
    };
    this.#save?.cancel();
    if (at <= clock.now()) save();
    else this.#save = { at, cancel: clock.after(at - clock.now(), save) };
  }

  /** When a write fails, memory is ahead of storage and cannot be trusted. */
  #attempt<T>(work: (outbox: Outbox) => T): T | undefined {
    const startAgain = (): void => {
      this.#outbox.drop();
      this.#context.wake();
    };
    return this.#guard.run(() => work(this.outbox), startAgain);
  }
}
