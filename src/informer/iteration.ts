import { type Backlog, type BacklogOptions, createBacklog } from "./backlog.ts";
import type { InformerEvent } from "./events.ts";

type Result<T> = IteratorResult<InformerEvent<T>, undefined>;

/** One `for await` loop over an informer. It has a backlog of its own, so a slow loop holds up no handler. */
export interface Iteration<T> extends AsyncIterator<InformerEvent<T>, undefined> {
  backlog: Backlog<T>;
  return(): Promise<Result<T>>;
}

export function createIteration<T>(
  options: Pick<BacklogOptions<T>, "clock" | "random" | "limit">,
  onEnd: () => void,
): Iteration<T> {
  const done = { done: true, value: undefined } as const;
  const readers: ((result: Result<T>) => void)[] = [];
  let wake: (() => void) | undefined;
  let ended = false;

  const hand = (value: InformerEvent<T>): unknown => {
    const reader = readers.shift();
    if (reader) return reader({ done: false, value });
    return new Promise<void>((resolve) => {
      wake = resolve;
    }).then(() => hand(value));
  };
  const backlog = createBacklog<T>({ ...options, concurrency: 1, handlersOf: () => [hand] });
  backlog.setOpen(true);

  return {
    backlog,
    next: () =>
      new Promise((resolve) => {
        if (ended) resolve(done);
        else readers.push(resolve);
        wake?.();
      }),
    async return() {
      ended = true;
      backlog.setOpen(false);
      onEnd();
      for (const reader of readers.splice(0)) reader(done);
      return done;
    },
  };
}
