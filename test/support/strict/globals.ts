/** Puts `fetch`, the clocks and the timers under the caller's limits. Import it before the code under test. */
import { realNow, scope } from "./scope.ts";

const real = { Date, fetch, setTimeout };
const now = () => scope.getStore()?.now ?? realNow();

export function limitedFetch(send: typeof fetch): typeof fetch {
  return (input, init) => scope.getStore()?.fetch(() => send(input, init), init?.signal) ?? send(input, init);
}

/** On Cloudflare the global `fetch` is the only way out, so it takes the place of the binding that `serve` gives. */
export function fetchThrough(network: Pick<Fetcher, "fetch">) {
  globalThis.fetch = limitedFetch(network.fetch.bind(network));
}

globalThis.fetch = limitedFetch(real.fetch.bind(globalThis));
globalThis.Date = class extends real.Date {
  static now = now;

  constructor(...given: unknown[]) {
    super(...((given.length > 0 ? given : [now()]) as [number]));
  }
} as DateConstructor;
performance.now = now;

// A timer moves the clock to the time it was set for, cut to whole milliseconds, and no further, however late it fires.
globalThis.setTimeout = ((callback: (...values: unknown[]) => void, ms = 0, ...values: unknown[]) => {
  const due = now() + Math.max(Math.floor(ms), 0);
  const fire = () => {
    scope.getStore()?.advance(due);
    scope.getStore()?.moment();
    callback(...values);
  };
  return real.setTimeout.call(globalThis, fire, ms);
}) as typeof setTimeout;
scheduler.wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

for (const [{ prototype }, ...methods] of [
  [ReadableStreamDefaultReader, "read"],
  [ReadableStreamBYOBReader, "read", "readAtLeast"],
  [Response, "text", "json", "arrayBuffer"],
]) {
  for (const method of methods) {
    const original = prototype[method];
    prototype[method] = function (...values: unknown[]) {
      const pending = original.apply(this, values);
      return scope.getStore()?.io(pending) ?? pending;
    };
  }
}
