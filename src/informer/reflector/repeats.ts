import type { Store, Version } from "./store.ts";

/** Lets each name of a list through once. Some aggregated APIs give a name twice, with other content. */
export interface RepeatFilter<E> {
  /** Whether the entry is to be recorded now. */
  admit(entry: E): boolean;
  /** What was held back, to be recorded once the list has ended. */
  held: Map<string, E>;
  /** The keys that this list gave more than once. */
  repeated: Set<string>;
}

/** A repeat is noticed within this many entries at least, so that memory does not grow with the list. */
const WINDOW = 10_000;
const MOST_REPEATED = 1000;

/** The first entry of a name counts. Where the last list repeated it, the stored one does, in whatever place it comes. */
export function createRepeatFilter<E extends Version>(store: Store<E>): RepeatFilter<E> {
  const suspects = new Set(store.checkpoint.repeated);
  const held = new Map<string, E>();
  const repeated = new Set<string>();
  let recent = new Set<string>();
  let earlier = recent;
  const admit = (entry: E): boolean => {
    const { key } = entry;
    const isRepeat = recent.has(key) || earlier.has(key);
    if (recent.add(key).size > WINDOW) [earlier, recent] = [recent, new Set()];
    if (isRepeat && repeated.size < MOST_REPEATED) repeated.add(key);
    if (!suspects.has(key)) return !isRepeat;
    if (!held.has(key) || (store.stored(entry) && store.sameContent(entry))) held.set(key, entry);
    return false;
  };
  return { admit, held, repeated };
}
