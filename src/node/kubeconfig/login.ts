import type { KubeConfig } from "@kubernetes/client-node";
import { backoffMs } from "../../informer/reflector/backoff.ts";
import { type Credentials, resolveCredentials } from "./credentials.ts";
import { forgetCredentials } from "./forget.ts";

const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 30_000;

const logins = new WeakMap<KubeConfig, Login>();

/** One for each `KubeConfig`, so that any number of connections share a run of its plugin. */
export function loginOf(config: KubeConfig): Login {
  const login = logins.get(config) ?? new Login(config);
  logins.set(config, login);
  return login;
}

/** Gives a user's credentials, and renews them after a 401: at once, then ever more slowly while the refusals last. */
class Login {
  readonly #config: KubeConfig;
  #reading: Promise<Credentials> | undefined;
  /** Why a renewal failed. It stands until the next one is due. */
  #failure: unknown;
  #generation = 0;
  /** Renewals since the server last accepted a request. */
  #renewals = 0;
  #dueAt = 0;

  constructor(config: KubeConfig) {
    this.#config = config;
  }

  /** Requests that start together share one run of an exec plugin. */
  async credentials(): Promise<Credentials> {
    if (this.#failure && !this.#renewIfDue()) throw this.#failure;
    this.#reading ??= resolveCredentials(this.#config)
      .catch((error: unknown) => {
        if (this.#renewals > 0) this.#failure = error;
        throw error;
      })
      .finally(() => {
        this.#reading = undefined;
      });
    return this.#reading;
  }

  /** Call it before a request, and give the answer's status to the function that it returns. */
  expectAnswer(): (status: number) => void {
    const generation = this.#generation;
    return (status) => {
      // An answer to earlier credentials says nothing about the present ones.
      if (generation !== this.#generation) return;
      if (status === 401) this.#renewIfDue();
      else if (status < 300) this.#renewals = 0;
    };
  }

  #renewIfDue(): boolean {
    if (this.#renewals > 0 && performance.now() < this.#dueAt) return false;
    this.#dueAt = performance.now() + backoffMs(++this.#renewals, FIRST_PAUSE_MS, LONGEST_PAUSE_MS, Math.random);
    this.#generation++;
    this.#failure = undefined;
    forgetCredentials(this.#config);
    return true;
  }
}
