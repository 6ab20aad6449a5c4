import type { OpenReader } from "../../src/kube/client.ts";
import type { Clock } from "../../src/kube/clock.ts";
import type { Fetch } from "../../src/kube/connection.ts";
import { messageOf } from "../../src/kube/errors.ts";
import type { Isolate } from "./isolate.ts";

export type Report = (level: "info" | "warn" | "error", message: string, fields?: Record<string, unknown>) => void;
export type SqlValue = string | number | ArrayBuffer | Uint8Array | null;

/** The little that is asked of SQLite. */
export interface SqlDriver {
  /** Runs one statement to its end. */
  exec(query: string, params: SqlValue[]): unknown[];
  /** Rolls back if `work` throws. */
  transaction(work: () => void): void;
  sizeBytes(): number;
}

/** A service binding or a Queue, by its name in wrangler.toml. */
export interface Binding {
  name: string;
  fetch: Fetch;
}

/** The WebSocket of one agent. */
export interface Link {
  /** Asks the agent's API server, whatever the URL's host. Only `openReader` can read the answer. */
  fetch: Fetch;
  openReader: OpenReader;
  /** Gives the cause, when the link has ended for any. */
  closed: Promise<string>;
  /** The agent is told the reason. */
  close(reason: string): void;
}

export interface PostTerms {
  timeoutMs: number;
  /** Its sender waits for the answer's body, and not only for the status. */
  readsAnswer: boolean;
}

/** All that a cluster needs of the outside. The Durable Object gives the real thing; the simulation, a seeded one. */
export interface Platform {
  sql: SqlDriver;
  clock: Clock;
  /** For jitter. */
  random(): number;
  /** For keys and identities. */
  randomBytes(length: number): Uint8Array;
  hmacSha256(key: Uint8Array, data: Uint8Array): Promise<Uint8Array>;
  fetch: Fetch;
  /** Whether `fetch` is Cloudflare's, with its limits, and not that of `watchpost serve`. */
  isCloudflare: boolean;
  /**
   * A `fetch` for one POST of bytes, which another Durable Object makes within its own limits. The answer has no body, unless
   * it `readsAnswer`. A slot is a small number that no other request under way has. `binding` takes the place of the network.
   * A Worker that was deployed without the relays' binding has none.
   */
  relay: ((slot: number, terms: PostTerms, binding?: string) => Fetch) | undefined;
  /** The `fetch` of a Workers VPC, mTLS or service binding. */
  binding(name: string): Fetch | undefined;
  /** A `fetch` that puts the JSON of a POST on a Queue, and answers 202. */
  queue?(name: string): Fetch | undefined;
  setAlarm(time: number): void;
  /** Lets waiting requests and timers run. Long work calls it between batches. */
  yield(): Promise<void>;
  /** Writes a line for the operator. */
  report: Report;
  allowPrivateUrls: boolean;
  /** One or more, with commas. */
  encryptionKey?: string | undefined;
  /** Where people reach the dashboard, with no slash at its end. */
  publicUrl?: string | undefined;
  isolate: Isolate;
  /** How to read a response, where the default reader is slow. */
  openReader?: OpenReader;
  /** The most that a segment and the tail hold. The simulation lowers them, to meet sealing in a short run. */
  logBytes?: { segment: number; tail: number } | undefined;
}

/** One JSON object to a line, so that text from a cluster cannot forge another. */
export const report: Report = (level, message, fields) => {
  console[level](JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
};

/** For work whose failure must not keep other work from being done. */
export function reporting<T>(platform: Platform, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    platform.report("error", messageOf(error));
    return undefined;
  }
}
