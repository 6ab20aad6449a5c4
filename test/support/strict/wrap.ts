/**
 * Cloudflare's limits on the free plan, which local workerd leaves out. They follow Cloudflare's documentation,
 * and were not compared with its network. Memory, CPU time and calls between Durable Objects are not limited.
 */
import { DurableObject } from "cloudflare:workers";
import { fetchThrough, limitedFetch } from "./globals.ts";
import { Limits, plan, Tally } from "./limits.ts";
import { scope } from "./scope.ts";
import { limitStorage } from "./storage.ts";

type ObjectClass = new (ctx: DurableObjectState, env: object) => DurableObject;

const tallies = new Map<string, Tally>();

function limitBindings({ WATCHPOST_NETWORK: network, ...env }: { WATCHPOST_NETWORK?: Fetcher }) {
  if (network) fetchThrough(network);
  const limited = (binding: Partial<Fetcher>) =>
    typeof binding?.fetch === "function" ? { fetch: limitedFetch(binding.fetch.bind(binding)) } : binding;
  return Object.fromEntries(Object.entries(env).map(([name, binding]) => [name, limited(binding)]));
}

/** Gives each call of a Worker's handlers limits of its own. */
export function strictHandlers(handlers: Record<string, (...values: unknown[]) => unknown>) {
  return Object.fromEntries(
    Object.entries(handlers).map(([name, handler]) => [
      name,
      (input: unknown, env: object, ctx: unknown) => scope.run(new Limits(), handler, input, limitBindings(env), ctx),
    ]),
  );
}

/**
 * A Durable Object class under the limits. Tests reach them at any path that ends in `/strict`:
 * `GET` gives the `Tally`, and `PUT {seed, chance}` plans evictions.
 */
export function strictObject(Real: ObjectClass): ObjectClass {
  const limitsOf = new WeakMap<object, Limits>();

  class Strict extends Real {
    // biome-ignore lint/correctness/noUnreachableSuper: `scope.run` calls it at once.
    constructor(ctx: DurableObjectState, env: object) {
      const tally = tallies.get(`${ctx.id}`) ?? new Tally();
      tallies.set(`${ctx.id}`, tally);
      plan.subrequests = Number(env.WATCHPOST_STRICT_SUBREQUESTS ?? plan.subrequests);
      const limits = new Limits(tally, () => ctx.abort("evicted"));
      limitStorage(ctx.storage, limits);
      // The real constructor starts work, which has to count too.
      scope.run(limits, () => limitsOf.set(super(ctx, limitBindings(env)), limits));
    }
  }

  for (const name of methodsOf(Real.prototype)) {
    Strict.prototype[name] = function (...values: unknown[]) {
      const limits = limitsOf.get(this) as Limits;
      const [request] = values;
      if (request instanceof Request && request.url.endsWith("/strict")) return control(request, limits.tally);
      // One method that calls another is no new invocation.
      if (scope.getStore() !== limits) limits.invoked();
      return scope.run(limits, () => Real.prototype[name].apply(this, values));
    };
  }
  return Strict;
}

function methodsOf(prototype: object): string[] {
  if (prototype === DurableObject.prototype) return [];
  const own = Object.getOwnPropertyNames(prototype).filter((name) => name !== "constructor");
  return [...own, ...methodsOf(Object.getPrototypeOf(prototype))];
}

async function control(request: Request, tally: Tally) {
  if (request.method === "PUT") tally.planEvictions(await request.json());
  return Response.json({ ...tally });
}
