import type { Clock } from "../../kube/clock.ts";
import { cannot, type KubeError, messageOf } from "../../kube/errors.ts";
import type { Sink } from "../../kube/source.ts";
import { keyOf } from "../../kube/types.ts";
import { compareVersions } from "../../kube/versions.ts";
import type { Health } from "./health.ts";
import type { RepeatFilter } from "./repeats.ts";
import { advance, decide, type Observation, voided } from "./rules.ts";
import type { Change, Checkpoint, Store, Version, Writer } from "./store.ts";

/** Holds back the commits of one watch, so that changes can share one. */
export interface GroupTimer {
  /** Calls `commit` now or soon, unless a call is already due. */
  schedule(commit: () => void): void;
  /** Drops the call that is due. */
  cancel(): void;
  /** This many events have just been committed together. */
  committed(count: number): void;
}

export interface RecorderOptions<E extends Version> {
  store: Store<E>;
  /** The store itself, or one of its lists. */
  writer: Writer<E>;
  clock: Clock;
  health: Health;
  /** Once it aborts, nothing more is committed. */
  signal: AbortSignal;
  onInvalid(error: KubeError): void;
  /** For a list. */
  repeats?: RepeatFilter<E>;
  /** For a watch. */
  watch?: { opened(): void; changed(): void };
  /** Without one, each chunk of a watch commits. */
  timer?: GroupTimer | undefined;
}

export interface Recorder extends Sink {
  /** Commits what is left, once the response has ended. */
  end(): void;
}

/** A bookmark or an unreadable line changes only the checkpoint. */
type Step<E extends Version> = Observation<E> | ((checkpoint: Checkpoint) => Checkpoint);

const GROUP_BYTES = 262_144;

/** Collects what one response brings, puts it through the change rules and commits it in groups. */
export function createRecorder<E extends Version>(options: RecorderOptions<E>): Recorder {
  const { store, writer, clock, health, signal, onInvalid, repeats, watch, timer } = options;
  const sameContent = (entry: E): boolean => store.sameContent(entry);
  let steps: Step<E>[] = [];
  let bytes = 0;
  let changed = false;
  let damaged = false;
  /** A commit that failed has left a gap, so nothing after it may be committed. */
  let broken = false;

  function record(checkpoint: Checkpoint, step: Step<E>, apply: (change: Change<E>) => boolean): Checkpoint {
    if (typeof step === "function") return step(checkpoint);
    const { type, entry } = step;
    let wrote = false;
    for (const change of decide(step, { stored: store.stored(entry), checkpoint, sameContent })) {
      if (apply(change)) wrote = changed = true;
    }
    const version = entry.resourceVersion;
    if (type === "LISTED") return wrote ? voided(checkpoint, version) : checkpoint;
    if (!wrote) health.replays++;
    // An opaque version cannot be told from an old one, so only an event that changed something vouches for it.
    const vouched = wrote || compareVersions(version, checkpoint.latest) > 0;
    return vouched ? advance(checkpoint, type, version) : checkpoint;
  }

  function flush(): void {
    const group = steps;
    timer?.cancel();
    steps = [];
    bytes = 0;
    if (group.length === 0 || signal.aborted || broken) return;
    broken = true;
    writer.commit(
      (apply) => group.reduce((checkpoint, step) => record(checkpoint, step, apply), store.checkpoint),
      group.filter((step) => "entry" in step).map(({ entry }) => entry),
    );
    broken = false;
    timer?.committed(group.length);
    if (changed) watch?.changed();
  }

  function invalid(error: KubeError): void {
    if (damaged) return;
    damaged = true;
    if (watch) steps.push((checkpoint) => ({ ...checkpoint, mustList: true }));
    onInvalid(error);
  }

  return {
    end() {
      for (const entry of repeats?.held.values() ?? []) steps.push({ type: "LISTED", entry });
      flush();
    },
    invalid,
    // For a list, a new response is a new page.
    opened: watch?.opened ?? flush,
    bookmark: (version) => steps.push((checkpoint) => advance(checkpoint, "BOOKMARK", version)),
    object(type, object, size) {
      try {
        const entry = store.prepare(object);
        if (repeats?.admit(entry) !== false) steps.push({ type: watch ? type : "LISTED", entry });
        bytes += size;
      } catch (cause) {
        invalid(cannot("InvalidObject", `store ${keyOf(object)}`, `${messageOf(cause)}. The others go on.`, { cause }));
      }
    },
    pause() {
      health.contactAt = clock.now();
      if (bytes >= GROUP_BYTES) {
        flush();
        return store.yield?.();
      }
      if (timer) timer.schedule(flush);
      else if (watch) flush();
      return;
    },
  };
}
