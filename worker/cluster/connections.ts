import type { KubeClient, KubeRequest } from "../../src/kube/client.ts";
import type { Fetch } from "../../src/kube/connection.ts";
import { messageOf } from "../../src/kube/errors.ts";
import { Gate } from "../base/gate.ts";
import type { Platform } from "../base/platform.ts";

/** The platform lets six requests wait for their headers. Each side leaves the other two. */
const SLOTS = { all: 6, side: 4 };
const OVERDUE_MS = 2000;
/** So many overdue requests are always left to run, so that a server that is merely slow gets to answer. */
const KEPT_OVERDUE = 2;

interface Call {
  /** The watch that asks the API server. A webhook's request has none. */
  owner?: string;
  startedAt: number;
  /** Ends the request, which is then made again. */
  takeBack?: AbortController | undefined;
  isRefused?: boolean;
}

/**
 * Shares one Durable Object's connections. A request waits here and not in the platform's queue, so its timeout starts
 * when it does, and a watch whose requests hang holds up no other.
 */
export class Connections {
  readonly #platform: Platform;
  readonly #gate: Gate<Call>;
  readonly #hooks: Record<"onFree" | "onExhausted", () => void>;
  readonly #asking = new Set<Call>();
  readonly #posting = new Set<Call>();
  /** The watches whose last request was overdue. */
  readonly #slow = new Set<string | undefined>();
  /** The platform allows each invocation so many requests. Past that, all wait for an alarm, which is a new one. */
  isExhausted = false;

  constructor(platform: Platform, hooks: Record<"onFree" | "onExhausted", () => void>) {
    this.#platform = platform;
    this.#hooks = hooks;
    this.#gate = new Gate(platform.clock, (waiting) => this.#admit(waiting));
  }

  /** How many more requests the webhooks may make now. */
  get free(): number {
    return this.isExhausted ? 0 : Math.min(SLOTS.side, SLOTS.all - this.#counted()) - this.#posting.size;
  }

  renew(): void {
    this.isExhausted = false;
    this.#gate.check();
  }

  /** Gives `undefined` if the platform would not make the request. */
  async post<T>(send: (fetch: Fetch) => Promise<T>): Promise<T | undefined> {
    const call: Call = { startedAt: 0 };
    await this.#gate.wait(call, undefined);
    const result = await send(this.#fetchFor(call, this.#platform.fetch)).finally(() => this.#release(call));
    return call.isRefused ? undefined : result;
  }

  /** A client whose requests each wait for a connection. `connect` makes one around the `fetch` that it is given. */
  client(owner: string, fetch: Fetch, connect: (fetch: Fetch) => KubeClient): KubeClient {
    const ask = async <T>({ signal, method }: KubeRequest, work: (client: KubeClient) => Promise<T>): Promise<T> => {
      for (;;) {
        const takeBack = this.#platform.isCloudflare && !method ? new AbortController() : undefined;
        const call: Call = { owner, startedAt: 0, takeBack };
        await this.#gate.wait(call, signal);
        try {
          return await work(connect(this.#fetchFor(call, fetch)));
        } catch (error) {
          if (!call.isRefused && !takeBack?.signal.aborted) throw error;
        } finally {
          this.#release(call);
        }
      }
    };
    return {
      json: (request) => ask(request, (client) => client.json(request)),
      stream: (request, ...listeners) => ask(request, (client) => client.stream(request, ...listeners)),
    };
  }

  /** The connection is free again once the headers have come. */
  #fetchFor(call: Call, fetch: Fetch): Fetch {
    return async (url, init) => {
      const signal = call.takeBack && AbortSignal.any([call.takeBack.signal, init.signal ?? []].flat());
      try {
        return await fetch(url, signal ? { ...init, signal } : init);
      } catch (error) {
        call.isRefused = /too many (subrequests|api requests)/i.test(messageOf(error));
        this.isExhausted ||= call.isRefused;
        if (call.isRefused) this.#hooks.onExhausted();
        throw error;
      } finally {
        if (call.owner !== undefined) this.#release(call);
      }
    };
  }

  #release(call: Call): void {
    const wasAsking = this.#asking.delete(call);
    if (wasAsking) this.#slow[this.#isOverdue(call) ? "add" : "delete"](call.owner);
    if (wasAsking || this.#posting.delete(call)) this.#gate.check();
    if (wasAsking) this.#hooks.onFree();
  }

  #isOverdue({ startedAt }: Call): boolean {
    return this.#platform.clock.now() - startedAt > OVERDUE_MS;
  }

  /** Off Cloudflare the limit only spares the API server a burst, so a request that hangs need not count. */
  #counted(): number {
    return [...this.#asking].filter((call) => this.#platform.isCloudflare || !this.#isOverdue(call)).length;
  }

  #admit(waiting: Call[]): Call | undefined {
    const asker = this.isExhausted ? undefined : this.#nextAsker(waiting.filter(({ owner }) => owner !== undefined));
    const call = asker ?? (this.free > 0 ? waiting.find(({ owner }) => owner === undefined) : undefined);
    if (call)
      (asker ? this.#asking : this.#posting).add(Object.assign(call, { startedAt: this.#platform.clock.now() }));
    return call;
  }

  /** The watch that is not slow and holds the fewest connections goes first. With none free, it may take one back. */
  #nextAsker(waiting: Call[]): Call | undefined {
    if (waiting.length === 0) return undefined;
    const held = [...this.#asking];
    const overdue = held.filter((call) => this.#isOverdue(call));
    for (const { owner } of overdue) this.#slow.add(owner);
    const rank = ({ owner }: Call): number =>
      held.filter((call) => call.owner === owner).length + (this.#slow.has(owner) ? SLOTS.all : 0);
    const best = waiting.reduce((a, b) => (rank(b) < rank(a) ? b : a));
    if (this.#counted() < Math.min(SLOTS.side, SLOTS.all - this.#posting.size)) return best;
    const isTakingBack = held.some(({ takeBack }) => takeBack?.signal.aborted);
    if (overdue.length > KEPT_OVERDUE && !isTakingBack) {
      overdue.findLast((call) => call.takeBack && rank(call) > rank(best) + 1)?.takeBack?.abort();
    }
    return undefined;
  }
}
