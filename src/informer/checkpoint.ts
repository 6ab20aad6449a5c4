/**
 * Handlers hear of an event only once it is saved. So after a crash the state holds all that they were told, and a list
 * can find each difference from it, even an object that came just before the crash and has gone since.
 */
import { type Clock, sleep } from "../kube/clock.ts";
import { cannot, type KubeError, messageOf } from "../kube/errors.ts";
import type { InformerEvent } from "./events.ts";
import type { InformerState, StateUpdate } from "./options.ts";

/** Where an informer saves its state as it goes. `fileCheckpoint` in `watchpost/node` is one. Calls never overlap. */
export interface CheckpointStore {
  /** What was last saved, or `undefined` the first time. */
  load(): InformerState<unknown> | undefined | Promise<InformerState<unknown> | undefined>;
  /** Replaces what was saved, wholly or not at all. */
  save(state: InformerState<unknown>): unknown;
  /** Adds to the `updates` of what was saved, wholly or not at all. Without it, each event waits for a whole `save`. */
  append?(update: StateUpdate<unknown>): unknown;
}

export interface SaverOptions<T> {
  store: CheckpointStore;
  clock: Clock;
  /** Differs whenever the state does. `undefined` while there is none to save. */
  revision(): string | undefined;
  state(): InformerState<T>;
  update(events: InformerEvent<T>[], touched: string[]): StateUpdate<T>;
  onSaved(events: InformerEvent<T>[]): void;
  onError(error: KubeError): void;
}

export interface Saver<T> {
  /** The events that have yet to reach `onSaved`. */
  unsaved(): InformerEvent<T>[];
  /** Takes what one commit brought: its events, and the keys that only got a new version. */
  add(events: InformerEvent<T>[], touched: string[]): void;
  /** Resolves when the events so far have reached `onSaved`. */
  flushed(): Promise<void>;
  /** Saves the whole state after each change until `signal` aborts, and once more then. */
  run(signal: AbortSignal): Promise<void>;
}

const PAUSE_MS = 1000;
/** A large state is saved less often, so that saving takes a tenth of the time at most. */
const PAUSE_PER_MS_SPENT = 9;

export function createSaver<T>(options: SaverOptions<T>): Saver<T> {
  const { store, clock, revision, state, update, onSaved, onError } = options;
  const unsaved: InformerEvent<T>[] = [];
  const touched = new Set<string>();
  let saved: string | undefined;
  /** Not before this process has saved a whole state, nor after a failure: the last update may be cut short. */
  let canAppend = false;
  let pauseUntil = 0;
  let running: AbortSignal | undefined;
  let last = Promise.resolve();

  function inOrder(work: () => Promise<void>): Promise<void> {
    last = last.then(work);
    return last;
  }

  async function pause(): Promise<void> {
    if (clock.now() < pauseUntil) await sleep(clock, pauseUntil - clock.now(), running);
  }

  async function write(send: () => unknown): Promise<void> {
    const count = unsaved.length;
    try {
      await send();
    } catch (cause) {
      canAppend = false;
      pauseUntil = clock.now() + PAUSE_MS;
      const why = `${messageOf(cause)}. The informer goes on, but a restart would repeat more, and could miss a deletion.`;
      onError(cannot("InternalError", "save the checkpoint", why, { cause }));
    }
    onSaved(unsaved.splice(0, count));
    if (unsaved.length > 0) void inOrder(saveEvents);
  }

  async function save(): Promise<void> {
    const current = revision();
    if (current === saved) return;
    const startedAt = clock.now();
    touched.clear();
    await write(async () => {
      await store.save(state());
      saved = current;
      canAppend = !!store.append;
      pauseUntil = clock.now() + (clock.now() - startedAt) * PAUSE_PER_MS_SPENT;
    });
  }

  async function saveEvents(): Promise<void> {
    if (unsaved.length === 0) return;
    if (!canAppend) return pause().then(save);
    const next = update([...unsaved], [...touched]);
    touched.clear();
    await write(() => store.append?.(next));
  }

  return {
    unsaved: () => unsaved,
    add(events, keys) {
      if (unsaved.length === 0 && events.length > 0) void inOrder(saveEvents);
      for (const event of events) unsaved.push(event);
      for (const key of keys) touched.add(key);
    },
    flushed: () => inOrder(saveEvents),
    async run(signal) {
      running = signal;
      for (let isLast = false; !isLast; ) {
        await sleep(clock, Math.max(PAUSE_MS, pauseUntil - clock.now()), signal);
        isLast = signal.aborted;
        // A save for some event may have begun a new pause meanwhile.
        if (isLast || clock.now() >= pauseUntil) await inOrder(save);
      }
    },
  };
}
