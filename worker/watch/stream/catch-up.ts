import type { Health } from "../../../src/informer/reflector/health.ts";
import { hasReason, KubeError } from "../../../src/kube/errors.ts";
import type { Sink, Source } from "../../../src/kube/source.ts";
import { compareVersions } from "../../../src/kube/versions.ts";
import { unlessFull } from "../../db/index.ts";
import type { Context } from "../../log/index.ts";
import type { StreamRecord } from "./stream-record.ts";

export const QUIET_MS = 2000;

/** A pause between two connections that is longer than this is a lapse of contact, even if nothing failed. */
const LAPSE_MS = 5000;

export interface CatchUpContext extends Context {
  /** The last contact that a restart remembers. */
  contactAt: number | undefined;
  /** The stream takes over from one that was following its cluster until now. */
  wasLive: boolean;
  /** Once it is not, the record belongs to another stream. */
  isRunning(): boolean;
  /** Hears that the stream has not followed its cluster since this time. */
  onLapse(since: number): void;
}

/**
 * Tells how far a stream is behind, and when it has read what it missed. A watch does not say so, but a busy one soon
 * reaches the version that the server had at the reconnect, and any other falls quiet.
 */
export class CatchUp {
  readonly #context: CatchUpContext;
  readonly #health: Health;
  readonly #record: StreamRecord;
  /** The server's version before the present connection. */
  #probe: { version?: string | undefined; at: number } = { at: 0 };
  #listing: { startedAt: number; isOver: boolean } | undefined;
  #position: number | undefined;
  #seenUntil: number;
  /** It has missed some time that it has yet to make up for. */
  #isBehind: boolean;
  /** Its last connection had long been silent when it ended, so it may have been dead. */
  #wasSilent = false;
  #isLapseRecorded = false;
  #leftAt: number;

  constructor(context: CatchUpContext, health: Health, record: StreamRecord) {
    const { contactAt, wasLive, platform } = context;
    const { behindSince } = record.value;
    this.#context = context;
    this.#health = health;
    this.#record = record;
    this.#leftAt = platform.clock.now();
    // What the stream before it had read and not yet stored is read again.
    this.#seenUntil = behindSince ?? (wasLive ? record.value.contactAt : contactAt) ?? this.#leftAt;
    this.#isBehind = !wasLive || behindSince !== undefined;
  }

  /** A position from which the log has kept up with the stream, if it does. */
  get position(): number | undefined {
    const { failure, liveUntil, contactAt = 0 } = this.#health;
    const now = this.#now;
    if (failure || now >= liveUntil || this.#record.value.checkpoint.mustList || this.isListing)
      this.#position = undefined;
    else if (this.#hasReachedProbe || now - contactAt >= QUIET_MS) this.#position ??= this.#context.log.head;
    return this.#position;
  }

  /** The version that the stream has to reach. */
  get target(): string | undefined {
    return this.#probe.version;
  }

  /** Whatever it has not read yet happened after this time. */
  get seenUntil(): number {
    return this.#seenUntil;
  }

  /** When its last connection ended. It is infinite while one is open. */
  get leftAt(): number {
    return this.#leftAt;
  }

  get isBehind(): boolean {
    return this.#isBehind;
  }

  get isLapsing(): boolean {
    return this.#now - this.#leftAt > LAPSE_MS;
  }

  get isListing(): boolean {
    return this.#listing?.isOver === false;
  }

  /** Whether a change that the watch brings was made while the stream was away. */
  isLate(version: string | undefined): boolean {
    return (this.#isBehind || this.#wasSilent) && compareVersions(version, this.target) <= 0;
  }

  /** To be called for a change that was found late. After a silence, that shows when contact was really lost. */
  foundLate(): void {
    if (!this.#wasSilent || this.#isLapseRecorded) return;
    // In the change's own transaction, or a crash could keep the change and lose the gap.
    this.#context.onLapse(this.#seenUntil);
    this.#context.db.onCommit(() => {
      this.#isLapseRecorded = true;
    });
  }

  /** To be called when the stream may have failed. */
  check(): void {
    if (!this.#health.failure) return;
    this.#position = undefined;
    this.#isBehind = true;
  }

  /** To be called when a list of the present has been stored. */
  listed(): void {
    this.#seenUntil = this.#leftAt = this.#listing?.startedAt ?? this.#now;
    this.#isBehind = this.#wasSilent = false;
  }

  /** For each heartbeat. Once it has caught up, a restart need not go by the contact before the last outage. */
  save(): void {
    if (this.#leftAt === Infinity && this.#hasReachedProbe && this.position !== undefined) this.#saveBehind(undefined);
  }

  observe(source: Source): Source {
    const currentVersion: Source["currentVersion"] = async (signal) => {
      const at = this.#now;
      this.#probe = { version: await source.currentVersion(signal), at };
      this.#saveIfBehind();
      return this.target;
    };
    return {
      ...source,
      currentVersion,
      list: (...given) => {
        const listing = { startedAt: this.#now, isOver: false };
        this.#listing = listing;
        this.#position = undefined;
        // Its commits count as contact, and a crash may come before the watch has brought what a silence hid.
        const mayHaveMissed = this.#isBehind || this.#wasSilent;
        if (mayHaveMissed && this.#record.value.checkpoint.listedAt) this.#saveBehind(this.#seenUntil);
        return source.list(...given).finally(() => {
          listing.isOver = true;
        });
      },
      watch: async (from, sink, signal) => {
        // After a long list, wait or silence, more may have happened than the last probe showed.
        if ((this.isLapsing || this.#wasSilent) && this.#now - this.#probe.at > LAPSE_MS) await currentVersion(signal);
        try {
          await source.watch(from, this.#observeSink(sink), signal);
        } catch (error) {
          this.#leave(error instanceof KubeError ? error : "stopped");
          throw error;
        }
        this.#leave("ended");
      },
    };
  }

  get #now(): number {
    return this.#context.platform.clock.now();
  }

  get #hasReachedProbe(): boolean {
    const { latest } = this.#record.value.checkpoint;
    return compareVersions(latest, this.target ?? latest) >= 0;
  }

  /** For a stream that has caught up: the last time at which the server showed that nothing was outstanding. */
  get #confirmedAt(): number {
    return Math.max(this.#seenUntil, this.#probe.at, this.#record.value.contactAt ?? 0);
  }

  #observeSink(sink: Sink): Sink {
    return {
      ...sink,
      opened: () => {
        if (this.isLapsing) this.#context.onLapse(this.#leftAt);
        this.#isBehind ||= this.isLapsing;
        this.#leftAt = Infinity;
        this.#saveIfBehind();
        sink.opened();
      },
      pause: () => {
        // Asking takes note of a quiet spell, which this chunk is about to end.
        void this.position;
        return sink.pause();
      },
      // The change that could not be read is found by a list, after later ones have come.
      invalid: (error) => {
        if (this.position !== undefined) this.#seenUntil = this.#confirmedAt;
        this.#isBehind = true;
        this.#saveBehind(this.#seenUntil);
        sink.invalid(error);
      },
    };
  }

  #leave(how: "ended" | "stopped" | KubeError): void {
    const wasOpen = this.#leftAt === Infinity;
    // Unless the server itself has ended it, a connection may have been quiet because it was dead.
    const isSure = this.#hasReachedProbe || how === "ended";
    const hasCaughtUp = wasOpen && isSure && this.position !== undefined;
    if (wasOpen) this.#leftAt = this.#now;
    if (hasCaughtUp) {
      // The last data before a failure may not have been stored.
      this.#seenUntil = Math.max(this.#confirmedAt, (!(how instanceof KubeError) && this.#health.contactAt) || 0);
      this.#isBehind = false;
      this.#saveBehind(undefined);
    }
    if (wasOpen) {
      this.#wasSilent = this.#now - this.#seenUntil > LAPSE_MS;
      this.#isLapseRecorded = false;
    }
    if (!hasReason(how, "Expired")) return;
    // What put it behind has been recorded, and may have been taken for over when this connection opened.
    const since = this.#isBehind ? this.#now : this.#seenUntil;
    this.#isBehind = true;
    this.#saveBehind(this.#seenUntil);
    this.#context.onLapse(since);
  }

  #saveIfBehind(): void {
    if (this.#isBehind && !this.#hasReachedProbe) this.#saveBehind(this.#seenUntil);
  }

  /** The time outlasts a crash in the middle of catching up, when the last contact is later than what is still to come. */
  #saveBehind(behindSince: number | undefined): void {
    if (!this.#context.isRunning() || this.#record.value.behindSince === behindSince) return;
    unlessFull(() => this.#record.amend({ behindSince }));
  }
}
