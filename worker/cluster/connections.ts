import type { KubeClient, KubeRequest } from "../../src/kube/client.ts";
import type { Fetch } from "../../src/kube/connection.ts";
import { messageOf } from "../../src/kube/errors.ts";
import { Gate } from "../base/gate.ts";
import type { Binding, Platform, PostTerms } from "../base/platform.ts";

/** The platform lets six requests wait for their headers. Each side leaves the other two. */
const SLOTS = { all: 6, side: 4 };
const OVERDUE_MS = 2000;
/** So many overdue requests are always left to run, so that a server that is merely slow gets to answer. */
const KEPT_OVERDUE = 2;

type Way = "network" | "relay";
type Wrap = (fetch: Fetch) => Fetch;

/** A request to the API server. */
interface Call {
  /** The watch that asks. */
  owner: string;
  startedAt: number;
  /** Ends the request, which is then made again. */
  takeBack?: AbortController | undefined;
}

/**
 * Shares one Durable Object's connections. A request to the API server waits here and not in the platform's queue, so
 * its timeout starts when it does, and a watch whose requests hang holds up no other. A webhook's request never waits:
 * with no connection free, it goes through a relay. Where there are no relays, its event stays queued.
 */
export class Connections {
  readonly #platform: Platform;
  readonly #gate: Gate<Call>;
  readonly #onExhausted: () => void;
  readonly #asking = new Set<Call>();
  #posting = 0;
  /** The slots that are taken. The lowest free one goes first, so that few relays are awake. */
  readonly #relaying = new Set<number>();
  /** The watches whose last request was overdue. */
  readonly #slow = new Set<string>();
  /** The platform allows each invocation so many requests of each kind. An alarm is a new one. */
  readonly #exhausted = new Set<Way>();

  constructor(platform: Platform, onExhausted: () => void) {
    this.#platform = platform;
    this.#onExhausted = onExhausted;
    this.#gate = new Gate(platform.clock, (waiting) => this.#admit(waiting));
  }

  get isExhausted(): boolean {
    return this.#exhausted.size > 0;
  }

  canPost(): boolean {
    return this.#canPostItself || (this.#platform.relay !== undefined && !this.#exhausted.has("relay"));
  }

  renew(): void {
    this.#exhausted.clear();
    this.#gate.check();
  }

  /**
   * Gives `undefined` if the platform would not make the request. One that goes `through` a binding takes a connection
   * too: a Queue's does, and the requests of a Worker behind a service binding count as this object's.
   */
  async post<T>(terms: PostTerms, send: (fetch: Fetch) => Promise<T>, through?: Binding): Promise<T | undefined> {
    const { relay, isCloudflare } = this.#platform;
    const { fetch } = through ?? this.#platform;
    if (!isCloudflare) return send(fetch);
    if (this.#canPostItself || !relay) {
      this.#posting++;
      return this.#attempt("network", (watch) => send(watch(fetch))).finally(() => {
        this.#posting--;
        this.#gate.check();
      });
    }
    let slot = 0;
    while (this.#relaying.has(slot)) slot++;
    this.#relaying.add(slot);
    const relayed = relay(slot, terms, through?.name);
    return this.#attempt("relay", (watch) => send(watch(relayed))).finally(() => this.#relaying.delete(slot));
  }

  /** A client whose requests each wait for a connection. `connect` makes one, around a `fetch` that it passes through `wrap`. */
  client(owner: string, connect: (wrap: Wrap) => KubeClient): KubeClient {
    const ask = async <T>({ signal, method }: KubeRequest, work: (client: KubeClient) => Promise<T>): Promise<T> => {
      for (;;) {
        const takeBack = this.#platform.isCloudflare && !method ? new AbortController() : undefined;
        const call: Call = { owner, startedAt: 0, takeBack };
        await this.#gate.wait(call, signal);
        try {
          const attempt = async (watch: Wrap): Promise<[T]> => [
            await work(connect((fetch) => watch(this.#fetchFor(call, fetch)))),
          ];
          const answer = await this.#attempt("network", attempt);
          if (answer) return answer[0];
        } catch (error) {
          if (!takeBack?.signal.aborted) throw error;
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

  get #canPostItself(): boolean {
    return !this.#exhausted.has("network") && this.#posting < Math.min(SLOTS.side, SLOTS.all - this.#asking.size);
  }

  /** Gives `undefined` if the platform refuses the request, whatever `work` makes of that. */
  async #attempt<T>(way: Way, work: (watch: Wrap) => Promise<T>): Promise<T | undefined> {
    let isRefused = false;
    const watch: Wrap = (fetch) => (url, init) =>
      fetch(url, init).catch((error: unknown) => {
        isRefused = /too many (subrequests|api requests)/i.test(messageOf(error));
        if (isRefused) {
          this.#exhausted.add(way);
          this.#onExhausted();
        }
        throw error;
      });
    const result = await work(watch).catch((error: unknown) => (isRefused ? undefined : Promise.reject(error)));
    return isRefused ? undefined : result;
  }

  /** The connection is free again once the headers have come. */
  #fetchFor(call: Call, fetch: Fetch): Fetch {
    return async (url, init) => {
      const signal = call.takeBack && AbortSignal.any([call.takeBack.signal, init.signal ?? []].flat());
      const response = await fetch(url, signal ? { ...init, signal } : init);
      this.#release(call);
      // The binding of "watchpost serve" can pass a failed connection on only as an answer.
      const cause = !this.#platform.isCloudflare && response.headers.get("watchpost-error");
      if (!cause) return response;
      await response.body?.cancel();
      throw new Error(decodeURI(cause));
    };
  }

  #release(call: Call): void {
    if (!this.#asking.delete(call)) return;
    this.#slow[this.#isOverdue(call) ? "add" : "delete"](call.owner);
    this.#gate.check();
  }

  #isOverdue({ startedAt }: Call): boolean {
    return this.#platform.clock.now() - startedAt > OVERDUE_MS;
  }

  /** Off Cloudflare the limit only spares the API server a burst, so a request that hangs need not count. */
  #counted(): number {
    return [...this.#asking].filter((call) => this.#platform.isCloudflare || !this.#isOverdue(call)).length;
  }

  #admit(waiting: Call[]): Call | undefined {
    const call = this.#exhausted.has("network") ? undefined : this.#next(waiting);
    if (call) this.#asking.add(Object.assign(call, { startedAt: this.#platform.clock.now() }));
    return call;
  }

  /** The watch that is not slow and holds the fewest connections goes first. With none free, it may take one back. */
  #next(waiting: Call[]): Call | undefined {
    const held = [...this.#asking];
    const overdue = held.filter((call) => this.#isOverdue(call));
    for (const { owner } of overdue) this.#slow.add(owner);
    const rank = ({ owner }: Call): number =>
      held.filter((call) => call.owner === owner).length + (this.#slow.has(owner) ? SLOTS.all : 0);
    const best = waiting.reduce((a, b) => (rank(b) < rank(a) ? b : a));
    if (this.#counted() < Math.min(SLOTS.side, SLOTS.all - this.#posting)) return best;
    const isTakingBack = held.some(({ takeBack }) => takeBack?.signal.aborted);
    if (overdue.length > KEPT_OVERDUE && !isTakingBack) {
      overdue.findLast((call) => call.takeBack && rank(call) > rank(best) + 1)?.takeBack?.abort();
    }
    return undefined;
  }
}
