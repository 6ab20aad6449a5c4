import type { AsyncLocalStorage } from "node:async_hooks";
import type { Limits } from "./limits.ts";

// The bundler refuses `node:*` imports, so that the product has none.
const specifier = "node:async_hooks";
const hooks = await import(specifier);

/** Durable Objects share an isolate and its globals. This says whose limits a call counts against. */
export const scope: AsyncLocalStorage<Limits> = new hooks.AsyncLocalStorage();

/** Taken before the clock is replaced. */
export const realNow = Date.now;
