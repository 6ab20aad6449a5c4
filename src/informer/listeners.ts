/** The listeners of one kind. Each change makes a new list, so one that is being called is never disturbed. */
export class Listeners<E> {
  all: readonly ((event: E) => unknown)[] = [];

  /** Returns a function that removes it. */
  add(listener: (event: E) => unknown): () => void {
    // Wrapped, so that a function added twice is also removed one at a time.
    const entry = (event: E): unknown => listener(event);
    this.all = [...this.all, entry];
    return () => {
      this.all = this.all.filter((other) => other !== entry);
    };
  }

  /** Calls each one. Its failure is logged, and stops neither the caller nor the others. */
  tell(event: E): void {
    const log = (error: unknown): void => console.error("watchpost: a listener failed:", error);
    for (const listener of this.all) {
      try {
        Promise.resolve(listener(event)).catch(log);
      } catch (error) {
        log(error);
      }
    }
  }
}

/** Errors go to the console when no one listens, so that a failing watch is never silent. */
export class ErrorListeners extends Listeners<Error> {
  override tell(error: Error): void {
    if (this.all.length === 0) console.warn(`watchpost: ${error.message}`);
    super.tell(error);
  }
}

/** A handler or reconciler threw. It will be called again. */
export class HandlerError extends Error {
  override readonly name = "HandlerError";
  /** `namespace/name`, or the name alone. */
  readonly key: string;

  constructor(what: string, key: string, cause: unknown) {
    super(`${what} failed for ${key}, and will be retried: ${cause instanceof Error ? cause.message : cause}`, {
      cause,
    });
    this.key = key;
  }
}
