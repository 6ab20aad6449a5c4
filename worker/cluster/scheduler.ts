import { onAbort } from "../../src/kube/clock.ts";
import { type Platform, reporting } from "../base/platform.ts";

/** Under the 30 s of CPU time that each alarm renews, and well under the idle time that ends in eviction. */
export const HEARTBEAT_MS = 25_000;
const SOON_MS = 1000;

/** A turn takes some tens of milliseconds at most, so this many leave most of an alarm's CPU time to other work. */
const TURNS_PER_ALARM = 250;

export interface Job {
  /** Whether it needs the object to stay awake. */
  hasWork?(): boolean;
  /** Called at each alarm, in the order in which the jobs were added. The alarm does not wait for it, since only the next one renews the CPU time. */
  run?(): void;
}

/** The one owner of the Durable Object's alarm. It beats for as long as any job has work. */
export class Scheduler {
  readonly #platform: Platform;
  readonly #signal: AbortSignal;
  readonly #jobs: Job[] = [];
  #alarmAt: number | undefined;
  #turns = 0;
  #nextAlarm = Promise.withResolvers<void>();

  constructor(platform: Platform, signal: AbortSignal) {
    this.#platform = platform;
    this.#signal = signal;
    onAbort(signal, () => this.#nextAlarm.resolve());
  }

  add(...jobs: Job[]): void {
    this.#jobs.push(...jobs);
  }

  /** Makes sure of an alarm within `ms`, if there is any work. */
  wakeWithin(ms = HEARTBEAT_MS): void {
    const now = this.#platform.clock.now();
    const isSet = this.#alarmAt !== undefined && this.#alarmAt > now - HEARTBEAT_MS && this.#alarmAt <= now + ms;
    if (isSet || this.#signal.aborted || !this.#jobs.some((job) => job.hasWork?.())) return;
    this.#alarmAt = now + ms;
    this.#platform.setAlarm(this.#alarmAt);
  }

  wakeSoon(): void {
    this.wakeWithin(SOON_MS);
  }

  /** For the watchdog, which has found that the alarm is not where it should be. */
  rearm(): void {
    this.#alarmAt = undefined;
    this.wakeSoon();
  }

  /** For a job between two turns of long work. Once this alarm has had its share, the work waits for the next. */
  readonly giveWay = (): Promise<void> => {
    if (++this.#turns <= TURNS_PER_ALARM || this.#signal.aborted) return this.#platform.yield();
    this.wakeSoon();
    return this.#nextAlarm.promise;
  };

  onAlarm(): void {
    this.#alarmAt = undefined;
    this.#turns = 0;
    this.#nextAlarm.resolve();
    this.#nextAlarm = Promise.withResolvers();
    this.wakeWithin();
    for (const job of this.#jobs) if (!this.#signal.aborted) reporting(this.#platform, () => job.run?.());
  }
}
