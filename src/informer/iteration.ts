import { Backlog, type BacklogOptions } from "./backlog.ts";
import type { InformerEvent } from "./events.ts";

type Result<T> = IteratorResult<InformerEvent<T>, undefined>;

/** One `for await` loop over an informer. It has a backlog of its own, so a slow loop holds up no handler. */
export class Iteration<T> implements AsyncIterableIterator<InformerEvent<T>> {
  readonly #waiting: ((result: Result<T>) => void)[] = [];
  readonly #onEnd: () => void;
  #offered: { event: InformerEvent<T>; taken(): void } | undefined;
  #ended = false;
  readonly backlog: Backlog<T>;

  constructor(options: Pick<BacklogOptions<T>, "clock" | "random" | "limit">, onEnd: () => void) {
    const handlers = [
      (event: InformerEvent<T>): Promise<void> | undefined => {
        const reader = this.#waiting.shift();
        if (reader) return void reader({ done: false, value: event });
        return new Promise((taken) => {
          this.#offered = { event, taken };
        });
      },
    ];
    this.#onEnd = onEnd;
    this.backlog = new Backlog({ ...options, concurrency: 1, handlersOf: () => handlers, onError: () => {} });
    this.backlog.open();
  }

  next(): Promise<Result<T>> {
    if (this.#ended) return this.return();
    const offered = this.#offered;
    if (!offered) return new Promise((resolve) => this.#waiting.push(resolve));
    this.#offered = undefined;
    offered.taken();
    return Promise.resolve({ done: false, value: offered.event });
  }

  return(): Promise<Result<T>> {
    const done = { done: true, value: undefined } as const;
    this.#ended = true;
    this.backlog.close();
    this.#onEnd();
    for (const reader of this.#waiting.splice(0)) reader(done);
    return Promise.resolve(done);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
