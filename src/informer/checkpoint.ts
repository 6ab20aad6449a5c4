import { type Clock, sleep } from "../kube/clock.ts";
import { cannot, type KubeError, messageOf } from "../kube/errors.ts";
import type { InformerState } from "./options.ts";

/** Where an informer saves its state as it goes. `fileCheckpoint` in `watchpost/node` is one. */
export interface CheckpointStore {
  /** What was last saved, or `undefined` the first time. */
  load(): InformerState<unknown> | undefined | Promise<InformerState<unknown> | undefined>;
  /** Replaces what was saved, wholly or not at all. Calls never overlap. */
  save(state: InformerState<unknown>): unknown;
}

export interface SaverOptions<T> {
  store: CheckpointStore;
  clock: Clock;
  /** Differs whenever the state does. `undefined` while there is none to save. */
  revision(): string | undefined;
  state(): InformerState<T>;
  onError(error: KubeError): void;
}

export interface Saver {
  /** Saves after each change until `signal` aborts, and once more then. */
  run(signal: AbortSignal): Promise<void>;
}

const PAUSE_MS = 1000;
/** A large state is saved less often, so that saving takes a tenth of the time at most. */
const PAUSE_PER_MS_SPENT = 9;

export function createSaver<T>({ store, clock, revision, state, onError }: SaverOptions<T>): Saver {
  let saved: string | undefined;
  let last = Promise.resolve();

  async function save(): Promise<void> {
    const current = revision();
    if (current === saved) return;
    try {
      await store.save(state());
      saved = current;
    } catch (cause) {
      const why = `${messageOf(cause)}. The informer goes on, but a restart would repeat more.`;
      onError(cannot("InternalError", "save the checkpoint", why, { cause }));
    }
  }

  return {
    async run(signal) {
      for (let spentMs = 0, isLast = false; !isLast; ) {
        await sleep(clock, Math.max(PAUSE_MS, spentMs * PAUSE_PER_MS_SPENT), signal);
        isLast = signal.aborted;
        const startedAt = clock.now();
        // The run before this one may still be writing.
        last = last.then(save);
        await last;
        spentMs = clock.now() - startedAt;
      }
    },
  };
}

/** A state from another server keeps its objects, for a list to be compared with, but not its versions. */
export function resumableAt<T>(server: string | undefined, state: InformerState<T>): InformerState<T> {
  return (state.server ?? server) === server ? state : { ...state, checkpoints: [] };
}
