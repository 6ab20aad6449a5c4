import { onAbort } from "../../src/kube/clock.ts";
import type { Context } from "../log/index.ts";

/** Work is counted in steps of an expression, since a Worker's clock stands still while it computes. */
export const STRIDE_STEPS = 5000;
/** The work that is done before requests and timers get the thread. */
const TURN_STEPS = 10 * STRIDE_STEPS;
/** A timer cannot be set far ahead, and each heartbeat sets it anew. */
const LONGEST_WAIT_MS = 600_000;

/** One reader of the log, as its runner sees it. */
export interface Runnable {
  /** Whether it needs the object to stay awake. */
  readonly hasWork: boolean;
  /** When it has something to do even if the log does not grow. */
  readonly wakeAt: number;
  /** Its hold on history: no later row expires by age. */
  readonly doneThrough: number;
  /** Saves its place if that is due, or with `isEnding`, if it has moved at all. */
  checkpoint(isEnding: boolean): void;
}

/** Shares the thread among the readers of one kind. It wakes when the log grows, and at each heartbeat. */
export class Runner<Reader extends Runnable> {
  readonly #context: Context & { signal: AbortSignal };
  readonly #turn: () => boolean;
  /** Whoever worked last goes to the back. So they keep in step, and an object that one has parsed serves them all. */
  readonly #readers = new Set<Reader>();
  /** A turn that is `due` needs no other wake. */
  #state: "idle" | "due" | "running" | "wokenWhileRunning" = "idle";
  #restUntil = 0;
  #timer: { at: number; cancel(): void } | undefined;

  /** `turn` calls `round`, and returns whether there is more to do right away. */
  constructor(context: Context & { signal: AbortSignal }, turn: () => boolean) {
    this.#context = context;
    this.#turn = turn;
    context.log.subscribe(this.wake);
    onAbort(context.signal, () => this.#wakeAt(Infinity));
  }

  get doneThrough(): number {
    return Math.min(...[...this.#readers].map(({ doneThrough }) => doneThrough));
  }

  add(reader: Reader): void {
    this.#readers.add(reader);
    this.wake();
  }

  remove(reader: Reader): void {
    this.#readers.delete(reader);
    this.wake();
  }

  hasWork(): boolean {
    return this.#readers.values().some(({ hasWork }) => hasWork);
  }

  /** For each heartbeat. */
  run(): void {
    this.checkpoint(false);
    this.wake();
  }

  checkpoint(isEnding: boolean): void {
    // Another cluster may have the database by now, as after a restore.
    if (this.#context.signal.aborted || this.#context.db.awaitsRoom) return;
    for (const reader of this.#readers) reader.checkpoint(isEnding);
  }

  /** Takes no turn before then. */
  restUntil(time: number): void {
    this.#restUntil = time;
  }

  /** Takes a turn as soon as the caller has finished. */
  readonly wake = (): void => {
    if (this.#state === "running") this.#state = "wokenWhileRunning";
    else if (this.#state === "idle" && this.#readers.size > 0) this.#runAfter(Promise.resolve());
  };

  /**
   * Has the readers take one `stride` after another, which gives its steps, or 0 when there is nothing to do. Returns who
   * is next, if the turn was too short for all of it.
   */
  round(stride: (reader: Reader) => number): Reader | undefined {
    let steps = 0;
    for (const reader of this.#readers) {
      if (steps >= TURN_STEPS) return reader;
      const taken = stride(reader);
      steps += taken;
      // The loop comes to it again.
      if (taken > 0 && this.#readers.delete(reader)) this.#readers.add(reader);
    }
    return undefined;
  }

  #runAfter(wait: Promise<void>): void {
    this.#state = "due";
    void wait.then(() => this.#run());
  }

  #run(): void {
    const { db, platform, signal } = this.#context;
    this.#state = "idle";
    if (signal.aborted || db.awaitsRoom) return;
    const at = platform.clock.now() < this.#restUntil ? 0 : this.#takeTurn();
    const next = Math.max(at, this.#restUntil);
    // A chain of timers with no delay would starve every other timer.
    if (next <= platform.clock.now()) this.#runAfter(platform.yield());
    else this.#wakeAt(next);
  }

  /** Returns when the next one is needed. */
  #takeTurn(): number {
    this.#state = "running";
    try {
      const hasMore = this.#turn() || this.#state !== "running";
      return hasMore ? 0 : Math.min(...[...this.#readers].map(({ wakeAt }) => wakeAt));
    } finally {
      this.#state = "idle";
    }
  }

  #wakeAt(at: number): void {
    if (this.#timer?.at === at) return;
    this.#timer?.cancel();
    this.#timer = undefined;
    if (at === Infinity) return;
    const { clock } = this.#context.platform;
    // The platform drops the fraction of a delay.
    const cancel = clock.after(Math.min(Math.ceil(at - clock.now()), LONGEST_WAIT_MS), () => {
      this.#timer = undefined;
      this.wake();
    });
    this.#timer = { at, cancel };
  }
}
