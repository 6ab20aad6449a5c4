import { z } from "zod";
import { equal } from "../../../src/kube/json.ts";
import { decodeToken, encodeToken } from "../../base/continue-token.ts";
import { Refusal } from "../../base/refusal.ts";
import { isRetired } from "../../base/watch-state.ts";
import { formatSequence } from "../../log/index.ts";
import type {
  DeadLetterSummary,
  Dropped,
  Explanation,
  Share,
  WebhookSettings,
  WebhookStatus,
} from "../../settings/index.ts";
import type { Outcome } from "../destination/destination.ts";
import type { Format } from "../format/format.ts";
import type { DeadLetter } from "./dead-letters.ts";
import { needs, needsObjects, owed, retriable } from "./debts.ts";
import { explain } from "./explain.ts";
import { Intake } from "./intake.ts";
import { isOfNotice, watchOf } from "./item.ts";
import { overflow, repairDamage } from "./overflow.ts";
import { recovered } from "./pace.ts";
import { Pairing } from "./pairing.ts";
import type { Pairs } from "./pairs.ts";
import { joinedAt, lastErrorOf, topicsOf, topicTest } from "./progress.ts";
import { replay } from "./replay.ts";
import { type Batch, eventOf, Sender } from "./sender.ts";
import { State, type WatchInfo } from "./state.ts";
import { unread } from "./subscription.ts";
import { Syncs } from "./syncs.ts";

export type ClearedCounts = Record<"queued" | "overtaken" | "discarded", number>;
export type DeadLetterPage = { items: DeadLetterSummary[]; metadata: { continue: string | undefined } };

const DEAD_LETTERS_PER_TURN = 500;

/** Up to this many queued items let the history around them expire. More would take more room one by one than it does. */
const MOST_SPARED = 1000;
/** About what each takes in SQLite. */
const BYTES = { queued: 80, parked: 150, dead: 350 };
const position = z.tuple([z.string(), z.number()]);

/** What one webhook owes, and all that can be done with it. This is the front of the folder. */
export class Outbox {
  readonly #state: State;
  readonly #syncs: Syncs;
  readonly #pairing: Pairing;
  readonly #sender: Sender;
  /** Made when first needed, since the expressions of stored settings may no longer compile. */
  #intake: Intake | undefined;

  constructor(...given: ConstructorParameters<typeof State>) {
    this.#state = new State(...given);
    this.#syncs = new Syncs(this.#state);
    this.#pairing = new Pairing(this.#state);
    this.#sender = new Sender(this.#state, this.#syncs, this.#pairing);
  }

  /** To be changed only within `Webhook.change`. */
  get pairs(): Pairs {
    return this.#state.pairs;
  }

  get keepsPairs(): boolean {
    return this.#state.progress.pairedAfter !== undefined;
  }

  get cursor(): number {
    return this.#state.progress.cursor;
  }

  get isDisabled(): boolean {
    return this.#state.progress.disabled;
  }

  get isEmpty(): boolean {
    const { queue, parked, progress, context } = this.#state;
    return (
      queue.size + parked.count + this.#syncs.passing.length === 0 &&
      this.cursor >= context.log.head &&
      !progress.review
    );
  }

  get wakeAt(): number {
    return Math.min(this.#sender.wakeAt, this.#intake?.remindAt ?? Infinity);
  }

  /** Nothing at or before this position is still due. */
  get acknowledgedThrough(): number {
    const { queue, parked } = this.#state;
    const due = [...queue.items().map(({ since }) => since), ...this.#syncs.passing.map(({ marker }) => marker)];
    return Math.min(this.cursor + 1, parked.oldest() ?? Number.POSITIVE_INFINITY, ...due) - 1;
  }

  /** History up to here may expire. A queued item keeps its own rows. */
  get doneThrough(): number {
    const { queue, parked } = this.#state;
    if (queue.size + parked.count > MOST_SPARED) return this.acknowledgedThrough;
    return Math.min(this.cursor, ...this.#syncs.passing.map(({ marker }) => marker - 1));
  }

  /** The rows that it needs and that no table names. */
  get pinned(): number[] {
    const { queue, progress } = this.#state;
    return [...queue.items().flatMap(({ seq, row, old }) => [seq, row, old]), ...progress.syncs.map((s) => s.marker)];
  }

  get syncs(): number {
    return this.#state.progress.syncs.length;
  }

  get bytes(): { backlog: number; dead: number } {
    const { queue, parked, dead } = this.#state;
    return { backlog: queue.size * BYTES.queued + parked.count * BYTES.parked, dead: dead.count * BYTES.dead };
  }

  /** A crash would repeat their events. */
  get unsavedAcknowledgements(): number {
    return this.#state.unrecorded.size;
  }

  /** Whether a crash would undo anything, if only that rows were passed over. */
  get hasUnsaved(): boolean {
    return this.unsavedAcknowledgements > 0 || this.#state.follower.hasUnsaved;
  }

  get isSaveDue(): boolean {
    return this.#state.follower.isSaveDue;
  }

  get status(): Omit<WebhookStatus, "origin" | "credentials" | "missingWatches" | "missingAlerts"> {
    const { progress, queue, parked, dead, context } = this.#state;
    const { acknowledgedThrough } = this;
    const { events, marked } = unread(this.#state, context.log.head);
    const pending = queue.size + parked.count + events + this.#syncs.pending(marked);
    const failing = progress.pace.failing || (parked.count > 0 && progress.lastError !== null);

    const [{ nextAttemptAt }, replayed] = [this.#sender, progress.replays.at(-1)?.through ?? 0];
    return {
      phase: progress.disabled ? "disabled" : pending === 0 ? "idle" : failing ? "retrying" : "delivering",
      pending,
      oldestPendingAt: (pending > 0 && this.#timeAfter(acknowledgedThrough)) || null,
      nextAttemptAt: nextAttemptAt && !progress.disabled ? new Date(nextAttemptAt).toISOString() : null,
      replayingThrough: replayed > acknowledgedThrough && pending > 0 ? formatSequence(replayed) : undefined,
      ...progress.counts,
      deadLetters: dead.count,
      lastError: lastErrorOf(progress),
      lastFilterError: progress.expressionError?.message,
      lastFilterErrorSetting: progress.expressionError?.setting,
      acknowledgedThrough: formatSequence(acknowledgedThrough),
    };
  }

  follows(watch: string): boolean {
    return joinedAt(this.#state.progress, watch) !== undefined;
  }

  needs(deleted: WatchInfo): boolean {
    return needs(this.#state, deleted);
  }

  needsObjects(deleted: WatchInfo): boolean {
    return needsObjects(this.#state, deleted);
  }

  owed(isOf: (topic: string) => boolean): Dropped {
    return owed(this.#state, isOf);
  }

  get overtakenByResync(): number {
    return this.#isToLogStore ? 0 : retriable(this.#state);
  }

  explain(subject: string, stopped: string | undefined, share: Share): Explanation[] {
    return explain(this.#state, subject, stopped, share);
  }

  async deadLetters(limit: number, token: string | undefined, share: Share): Promise<DeadLetterPage> {
    const { log, platform } = this.#state.context;
    const [lane, seq] = token ? decodeToken(token, position) : ["", 0];
    const letters = this.#state.dead.after({ lane, seq }, limit + 1, share);
    const summaries = new Map<DeadLetter, DeadLetterSummary>();
    // In the order of the log, so that no segment is unpacked twice.
    for (const letter of letters.slice(0, limit).sort((a, b) => a.row - b.row)) {
      const { unpacked } = log;
      const event = eventOf(this.#state, letter);
      const fate = {
        attempts: letter.attempts,
        overtaken: this.#isOvertaken(letter),
        lastError: JSON.parse(letter.error),
      };
      if (event)
        summaries.set(letter, {
          ...event.attributes,
          sequence: formatSequence(letter.seq),
          watch: event.watch,
          ...fate,
        });
      if (log.unpacked > unpacked) await platform.yield();
    }
    const items = letters.flatMap((letter) => summaries.get(letter) ?? []);
    const last = letters.length > limit ? letters.at(-2) : undefined;
    return { items, metadata: { continue: last && encodeToken([last.lane, last.seq]) } };
  }

  /** Reads on in the log, by default to its end. Returns the steps that this took. */
  read(through?: number): number {
    return this.#openIntake().read(through);
  }

  next(format: Format): Batch | undefined {
    const state = this.#state;
    const { lost } = state.progress.counts;
    const batch = this.#intake?.isCatchingUp ? undefined : this.#sender.next(format);
    if (state.progress.counts.lost > lost) state.record(() => repairDamage(state, this.#syncs, this.#pairing));
    return batch;
  }

  settle(batch: Batch, outcome: Outcome | undefined): void {
    this.#sender.settle(batch, outcome);
  }

  /** Each of the verbs below is to be followed by this, in the same transaction. */
  save(): void {
    this.#state.record(() => this.#syncs.complete());
  }

  erase(): void {
    this.#state.erase();
  }

  seedPairs(): void {
    this.#pairing.seed(this.#openIntake().filter);
  }

  /** Has its pairs compared with the open incidents. */
  review(): void {
    this.#pairing.restartReview();
  }

  /** `isOtherReceiver` says that the one who holds its incidents open is no longer behind it. */
  configure(settings: WebhookSettings, isOtherReceiver: boolean): void {
    const state = this.#state;
    const { progress, queue, parked, dead, settings: before } = state;
    const { log, platform, watches } = state.context;
    // They may be dead letters that later events have passed, which only a log store can take.
    if (this.#isToLogStore && settings.format !== "otlp" && parked.count > 0) {
      throw Refusal.ofField(
        "format",
        "cannot change from otlp while events wait for a retry. Wait for them, or add another webhook",
      );
    }
    state.settings = settings;
    this.#intake = undefined;
    this.#sender.dissolveHalves();
    // The same change may move the URL, and the new receiver must get nothing of a watch that was taken out.
    const topics = topicsOf(settings);
    const isKept = topicTest(settings);
    const followed = watches.idsOf(Object.keys(progress.joined)).flatMap((id) => watches.byId(id)?.record.name ?? []);
    const waiting = equal(topics, topicsOf(before))
      ? []
      : [
          ...queue.items().map(watchOf),
          ...[...parked.countsByTopic(), ...dead.countsByTopic()].map(({ topic }) => topic),
        ];
    for (const watch of new Set([...followed, ...waiting].filter((name) => !isKept(name)))) {
      queue.dropWatch(watch);
      dead.dropWatch(watch);
      this.#syncs.abandon((sync) => this.#syncs.nameOf(sync) === watch);
    }
    const added = watches.named(settings.watches).flatMap(({ record: { name } }) => (this.follows(name) ? [] : name));
    // A member that was followed before its whole set was keeps its own, earlier position.
    const names = [...topics, ...Object.keys(progress.joined).filter(isKept)];
    progress.joined = Object.fromEntries(names.map((name) => [name, joinedAt(progress, name) ?? log.head]));
    if (isOtherReceiver) this.#pairing.move(isKept, settings.filter === before.filter);
    const isFiltered = settings.filter !== undefined && (isOtherReceiver || settings.filter !== before.filter);
    if (isFiltered) this.#pairing.rejudge(this.#openIntake().filter, isOtherReceiver);
    this.review();
    if (settings.existing) this.#syncs.request(before.existing ? added : settings.watches);
    else this.#syncs.abandon(({ marker, after }) => after !== undefined && !log.row(marker)?.name);
    if (settings.mode === "latest" && before.mode === "every") parked.markFirstsAttempted();
    const failed = progress.expressionError?.setting;
    const sourceOf = (of: WebhookSettings): unknown => (failed === "once" ? of.once?.key : failed && of[failed]);
    if (!equal(sourceOf(before), sourceOf(settings))) progress.expressionError = undefined;
    // Whoever changes the settings may have mended the fault, and should not wait hours to find out.
    progress.disabled = false;
    const hasMoved = before.url !== settings.url || before.binding !== settings.binding;
    if (hasMoved) progress.lastError = null;
    progress.pace = recovered({ holdUntil: hasMoved ? 0 : progress.pace.holdUntil });
    parked.hurry(platform.clock.now());
  }

  /** Sends the objects of some watches again. */
  sync(watches: string[]): void {
    this.#syncs.request(watches);
  }

  resync(): { syncId: string; watches: string[] } {
    const { progress, dead, settings } = this.#state;
    const hasLost = progress.overflow !== undefined || dead.count > 0;
    progress.overflow = undefined;
    if (progress.lastError?.reason === "Overflow") progress.lastError = null;
    this.review();
    return this.#syncs.request(settings.watches, hasLost);
  }

  replay(after: number): void {
    replay(this.#state, this.#syncs, after, this.acknowledgedThrough);
    this.review();
  }

  /** Ends every wait, even one that the receiver asked for. */
  retry(): void {
    const { progress, parked, context } = this.#state;
    progress.pace = recovered({ holdUntil: 0 });
    parked.hurry(context.platform.clock.now());
  }

  /** Queues one batch of dead letters again, or discards it. Returns where the next batch starts, if there may be one. */
  clearDeadLetters(
    action: "retry" | "discard",
    from: { lane: string; seq: number },
    counts: ClearedCounts,
  ): typeof from | undefined {
    const { progress, queue, parked, dead } = this.#state;
    const letters = dead.after(from, DEAD_LETTERS_PER_TURN);
    for (const letter of letters) {
      dead.remove(letter);
      const fate = action === "discard" ? "discarded" : this.#isOvertaken(letter) ? "overtaken" : "queued";
      counts[fate]++;
      if (fate === "queued") queue.add({ ...letter, attempts: 0 }, { park: true });
      else if (letter.kind !== "synced")
        this.#state.note(letter.seq, fate, letter.kind === "event" ? {} : { row: letter.row });
      if (fate !== "discarded") continue;
      this.#syncs.abandon(({ marker }) => marker === letter.seq);
      this.#pairing.giveUp(letter);
    }
    if (letters.length > 0) progress.pace = recovered(progress.pace);
    if (dead.count === 0 && parked.count === 0) progress.lastError = null;
    return letters[DEAD_LETTERS_PER_TURN - 1];
  }

  /** Gives up the dead letters of a deleted watch, whose rows are about to go. */
  forgetWatch({ record: { id, name }, state }: WatchInfo): void {
    this.#state.progress.counts.lost += this.#state.dead.dropWatch(name, isRetired(state) ? state.at : undefined);
    this.abandonSyncs(id);
  }

  /** For a deleted watch whose objects are about to go. */
  abandonSyncs(id: number): void {
    this.#syncs.abandon(({ watch }) => watch === id);
  }

  overflow(horizon: number, shed: boolean): number {
    // Their items count as taken, which would keep them from being given up.
    if (shed) this.#sender.dissolveHalves();
    return overflow(this.#state, this.#syncs, this.#pairing, horizon, shed);
  }

  #openIntake(): Intake {
    this.#intake ??= new Intake(this.#state, this.#syncs, this.#pairing);
    return this.#intake;
  }

  /** A log store orders records by their time, so a later change neither replaces an earlier one nor is undone by it. */
  get #isToLogStore(): boolean {
    return this.#state.settings.format === "otlp";
  }

  /** Nothing else can close an incident, so its closing event is never overtaken. */
  #isOvertaken(letter: DeadLetter): boolean {
    if (this.#isToLogStore && !isOfNotice(letter)) return false;
    return letter.overtaken === 1 && !this.#pairing.closedBy(letter);
  }

  /** The time of the first event after a position. It may have outlasted its history. */
  #timeAfter(position: number): string | undefined {
    const {
      queue,
      parked,
      context: { log },
    } = this.#state;
    const isExpired = position < log.horizon;
    const item =
      isExpired && (queue.items().find(({ since }) => since === position + 1) ?? parked.dueSince(position + 1));
    const [row] = log.after(position);
    return (item && eventOf(this.#state, item)?.attributes.time) || (row && new Date(row.time).toISOString());
  }
}
