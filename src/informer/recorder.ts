import type { Clock } from "../kube/clock.ts";
import { KubeError, messageOf } from "../kube/errors.ts";
import type { Sink, WatchEventType } from "../kube/source.ts";
import { type KubeObject, keyOf } from "../kube/types.ts";
import { compareVersions } from "../kube/versions.ts";
import { advance, decide, type Known, type Observation } from "./rules.ts";
import type { Checkpoint, Store, Version } from "./store.ts";

export interface RecorderOptions<E extends Version> {
  store: Store<E>;
  clock: Clock;
  mode: "list" | "watch";
  /** The least time between two commits of a watch. With 0, each chunk commits. */
  groupMs: number;
  /** Once it aborts, nothing more is committed. */
  signal: AbortSignal;
  onOpened(): void;
  onContact(): void;
  onCommitted(changes: number, replays: number): void;
  /** Returns the time for a list that repairs the damage. */
  onInvalid(error: KubeError): number;
  /** A commit that a timer started has failed. */
  onFailed(error: unknown): void;
}

type Step<E extends Version> =
  Observation<E> | { type: "BOOKMARK"; resourceVersion: string } | { type: "INVALID"; repairAt: number };

const GROUP_BYTES = 256 * 1024;

/** Collects what one response brings, puts it through the change rules and commits it in groups. */
export class Recorder<E extends Version> implements Sink {
  readonly #options: RecorderOptions<E>;
  #steps: Step<E>[] = [];
  #bytes = 0;
  #committedAt = Number.NEGATIVE_INFINITY;
  #cancelTimer: (() => void) | undefined;
  /** Set once an entry could not be read. */
  repairAt: number | undefined;

  constructor(options: RecorderOptions<E>) {
    this.#options = options;
  }

  opened(): void {
    this.#options.onOpened();
  }

  object(type: WatchEventType, object: KubeObject, bytes: number): void {
    const { store, mode } = this.#options;
    try {
      this.#steps.push({ type: mode === "list" ? "LISTED" : type, entry: store.prepare(object) });
      this.#bytes += bytes;
    } catch (cause) {
      const message = `cannot store ${JSON.stringify(keyOf(object))}: ${messageOf(cause)}. The other objects go on.`;
      this.invalid(new KubeError("InvalidObject", message, { cause }));
    }
  }

  bookmark(resourceVersion: string): void {
    this.#steps.push({ type: "BOOKMARK", resourceVersion });
  }

  invalid(error: KubeError): void {
    if (this.repairAt !== undefined) return;
    this.repairAt = this.#options.onInvalid(error);
    if (this.#options.mode === "watch") this.#steps.push({ type: "INVALID", repairAt: this.repairAt });
  }

  pause(): Promise<void> | undefined {
    const { store, clock, mode, groupMs, onContact, onFailed } = this.#options;
    onContact();
    if (this.#bytes >= GROUP_BYTES) {
      this.flush();
      return store.breathe();
    }
    if (mode === "list" || this.#cancelTimer || this.#steps.length === 0) return;
    // The first event after a quiet spell commits at once. Only those that follow it closely wait for each other.
    const wait = groupMs && Math.min(groupMs, this.#committedAt + groupMs - clock.now());
    if (wait <= 0) {
      this.flush();
      return;
    }
    this.#cancelTimer = clock.after(wait, () => {
      try {
        this.flush();
      } catch (error) {
        onFailed(error);
      }
    });
    return;
  }

  /** Commits what has been collected. */
  flush(): void {
    const { store, clock, signal, onCommitted } = this.#options;
    const steps = this.#steps;
    this.discard();
    if (steps.length === 0 || signal.aborted) return;
    const count = { changes: 0, replays: 0 };
    store.commit(() => steps.reduce((checkpoint, step) => this.#record(checkpoint, step, count), store.checkpoint));
    this.#committedAt = clock.now();
    onCommitted(count.changes, count.replays);
  }

  discard(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    this.#steps = [];
    this.#bytes = 0;
  }

  readonly #sameContent = (entry: E): boolean => this.#options.store.sameContent(entry);

  #record(checkpoint: Checkpoint, step: Step<E>, count: { changes: number; replays: number }): Checkpoint {
    if (step.type === "BOOKMARK") return advance(checkpoint, step.type, step.resourceVersion);
    if (step.type === "INVALID") return { ...checkpoint, mustList: true, repairAt: step.repairAt };

    const { store } = this.#options;
    const { resourceVersion } = step.entry;
    const known: Known<E> = { stored: store.stored(step.entry), checkpoint, sameContent: this.#sameContent };
    let wrote = false;
    for (const change of decide(step, known)) wrote = store.apply(change) || wrote;
    if (wrote) count.changes++;

    // What a list wrote is ahead of the old checkpoint, and a watch from there would take it back.
    if (step.type === "LISTED") return wrote && !checkpoint.mustList ? { ...checkpoint, mustList: true } : checkpoint;
    if (!wrote) count.replays++;
    // An opaque version cannot be told from an old one, so only an event that changed something vouches for it.
    const vouched = wrote || compareVersions(resourceVersion, checkpoint.latest) > 0;
    return vouched ? advance(checkpoint, step.type, resourceVersion) : checkpoint;
  }
}
