import { type Health, type Problem, statusOf } from "../../src/informer/reflector/health.ts";
import type { Clock } from "../../src/kube/clock.ts";
import type { Stretch } from "../base/stretches.ts";
import { unlessFull } from "../db/index.ts";
import type { Coverage } from "./coverage.ts";
import type { Bookmarks } from "./stream/bookmarks.ts";
import type { StreamRecord } from "./stream/stream-record.ts";
import type { Stream, StreamsContext } from "./stream/streams.ts";

export type Outage = { since: number | undefined; error: Problem | null };

/** When a watch last heard from its cluster. That outlasts a restart, and each outage goes in its coverage. */
export class Contact {
  readonly #clock: Clock;
  readonly #bookmarks: Bookmarks;
  readonly #watch: number;
  readonly #coverage: Coverage;
  readonly #streams: () => Stream[];

  constructor({ platform, bookmarks }: StreamsContext, watch: number, coverage: Coverage, streams: () => Stream[]) {
    this.#clock = platform.clock;
    this.#bookmarks = bookmarks;
    this.#watch = watch;
    this.#coverage = coverage;
    this.#streams = streams;
  }

  get isLive(): boolean {
    const health = this.#health;
    return health.length > 0 && statusOf(health, this.#clock.now()).phase === "live";
  }

  /** Whether it is live, or between two connections with nothing missed, as just after a change of settings. */
  get isFollowing(): boolean {
    const streams = this.#streams();
    const isBetween = ({ catchUp, health }: Stream): boolean =>
      !health.failure && !catchUp.isBehind && !catchUp.isLapsing;
    return this.isLive || (streams.length > 0 && streams.every(isBetween));
  }

  /** While it is out of contact: since when, if it ever was in contact, and why. */
  get outage(): Outage | undefined {
    const now = this.#clock.now();
    if (this.isLive) return undefined;
    return { since: this.#coverage.outageAt(now + 1), error: statusOf(this.#health, now).lastError };
  }

  /** A pause between connections that has lasted too long already. It is recorded once it ends. */
  get lapses(): Stretch[] {
    const away = this.#streams().filter(
      ({ catchUp, health }) => catchUp.isLapsing && this.#clock.now() >= health.liveUntil,
    );
    return away.map(({ catchUp }) => ({ from: Math.floor(catchUp.leftAt), to: Infinity }));
  }

  /** When all of its streams had last been heard from. */
  get lastAt(): number | undefined {
    const contactAt = Math.min(...this.#health.map((health) => health.contactAt ?? Infinity));
    return contactAt < Infinity ? contactAt : this.#bookmarks.contactAt(this.#watch);
  }

  savedFor({ saved }: StreamRecord): number | undefined {
    return Math.max(saved.contactAt, this.#bookmarks.contactAt(this.#watch) ?? 0) || undefined;
  }

  /** Saves the time of the last contact, if a restart would set it back by more than `toleranceMs`. */
  save(toleranceMs: number): void {
    for (const { catchUp } of this.#streams()) catchUp.save();
    const saved = Math.min(...this.#streams().map(({ record }) => this.savedFor(record) ?? 0));
    if ((this.lastAt ?? 0) - saved > toleranceMs) unlessFull(() => this.#bookmarks.save());
  }

  /** The outage began when a connection ended, if that showed `atOnce`, and otherwise at the last contact. */
  lose(atOnce: boolean): void {
    const now = this.#clock.now();
    // A stream that never caught up has seen nothing since it fell behind, whatever it has heard meanwhile.
    const seenAt = ({ health, record }: Stream): number =>
      Math.min(health.contactAt ?? now, record.value.behindSince ?? now);
    const contactAt = Math.floor(Math.min(now, ...this.#streams().map(seenAt)));
    const leftAt = Math.floor(Math.min(now, ...this.#streams().map(({ catchUp }) => catchUp.leftAt)));
    unlessFull(() => this.#coverage.loseContact(atOnce ? leftAt : contactAt, Math.min(contactAt, leftAt)));
  }

  /** For a stream that has been away for long, or has lost its place, with no failure. */
  lapse(since: number): void {
    unlessFull(() => this.#coverage.loseContactSince(Math.floor(since)));
  }

  regain(): void {
    if (this.isLive) unlessFull(() => this.#coverage.regainContact());
  }

  get #health(): Health[] {
    return this.#streams().map(({ health }) => health);
  }
}
