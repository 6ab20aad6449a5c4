import { messageOf, need } from "../kube/errors.ts";

type Listener<E> = (event: E) => unknown;

export interface Listeners<Events> {
  /** Returns a function that removes it. */
  add<Type extends keyof Events>(type: Type, listener: Listener<Events[Type]>): () => void;
  /** Each change makes a new list, so one that is being called is never disturbed. */
  of<Type extends keyof Events>(type: Type): Listener<Events[Type]>[];
  /** Calls each one. Its failure is logged, and stops neither the caller nor the others. */
  tell<Type extends keyof Events>(type: Type, event: Events[Type]): void;
}

export function createListeners<Events>(...types: (keyof Events & string)[]): Listeners<Events> {
  const lists = new Map<keyof Events, Listener<never>[]>(types.map((type) => [type, []]));
  const of: Listeners<Events>["of"] = (type) => {
    const list = lists.get(type);
    if (!list) throw new RangeError(`the events are ${types.join(", ")}`);
    return list as Listener<unknown>[];
  };
  return {
    of,
    add(type, listener) {
      need(typeof listener === "function", "a handler must be a function");
      // Wrapped, so that a function added twice is also removed one at a time.
      const entry: typeof listener = (event) => listener(event);
      lists.set(type, [...of(type), entry]);
      return () =>
        void lists.set(
          type,
          of(type).filter((other) => other !== entry),
        );
    },
    tell(type, event) {
      // A failing watch must never be silent.
      if (event instanceof Error && of(type).length === 0) console.warn(`watchpost: ${event.message}`);
      for (const listener of of(type)) (async () => listener(event))().catch(console.error);
    },
  };
}

/** A handler or reconciler threw. It will be called again. */
export class HandlerError extends Error {
  override readonly name = "HandlerError";
  /** `namespace/name`, or the name alone. */
  declare readonly key: string;

  constructor(what: string, key: string, cause: unknown) {
    super(`${what} failed for ${key}, and will be retried: ${messageOf(cause)}`, { cause });
    this.key = key;
  }
}
