import { seededRandom } from "../../../src/testing/seeded-random.ts";
import { realNow } from "./scope.ts";

/** For each invocation. A test of a paid plan raises it. */
export const plan = { subrequests: 50 };
const WAITING_CONNECTIONS = 6;

/** What the limits have done to one object, over all its lives. */
export class Tally {
  refused = 0;
  queued = 0;
  evictions = 0;
  #isDoomed = () => false;

  /** From now on, each moment of I/O is the object's last with this chance. */
  planEvictions({ seed, chance }: { seed: number; chance: number }) {
    const random = seededRandom(seed);
    this.#isDoomed = () => random() < chance;
  }

  get isDoomed() {
    return this.#isDoomed();
  }
}

/** The allowances and the clock of one life of a Durable Object, or of one request to the Worker. */
export class Limits {
  readonly tally: Tally;
  readonly #evict: () => void;
  readonly #queue = new Set<() => void>();
  #subrequests = plan.subrequests;
  #waiting = 0;
  #evicted = false;
  now = realNow();

  constructor(tally = new Tally(), evict = () => {}) {
    this.tally = tally;
    this.#evict = evict;
  }

  /** A request or an alarm has come in. */
  invoked() {
    this.#subrequests = plan.subrequests;
    this.advance(realNow());
  }

  advance(time: number) {
    this.now = Math.max(this.now, time);
  }

  /** A moment at which the object may be evicted. */
  moment() {
    if (this.#evicted || !this.tally.isDoomed) return;
    this.#evicted = true;
    this.tally.evictions++;
    this.#evict();
  }

  async io<T>(pending: Promise<T>): Promise<T> {
    try {
      return await pending;
    } finally {
      this.advance(realNow());
      this.moment();
    }
  }

  async fetch(send: () => Promise<Response>, signal?: AbortSignal | null): Promise<Response> {
    if (this.#subrequests-- <= 0) {
      this.tally.refused++;
      throw new Error("Too many subrequests.");
    }
    if (this.#waiting < WAITING_CONNECTIONS) this.#waiting++;
    else await this.#turn(signal);
    try {
      return await this.io(send());
    } finally {
      const [next] = this.#queue;
      if (next) next();
      else this.#waiting--;
    }
  }

  /** Resolves when a connection hands over its place. */
  #turn(signal?: AbortSignal | null): Promise<void> {
    signal?.throwIfAborted();
    this.tally.queued++;
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const admit = () => {
      this.#queue.delete(admit);
      resolve();
    };
    this.#queue.add(admit);
    signal?.addEventListener("abort", () => this.#queue.delete(admit) && reject(signal.reason));
    return promise;
  }
}
