import type { OpenReader } from "../src/kube/client.ts";
import type { Clock } from "../src/kube/clock.ts";
import type { Fetch } from "../src/kube/connection.ts";
import type { SqlDriver } from "./log/database.ts";

export type Logger = (level: "info" | "warn" | "error", message: string, fields?: Record<string, unknown>) => void;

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
  /** The `fetch` of a Workers VPC, mTLS or service binding. */
  binding(name: string): Fetch | undefined;
  setAlarm(time: number): void;
  /** Lets waiting requests and timers run. Long work calls it between batches. */
  breathe(): Promise<void>;
  log: Logger;
  allowPrivateUrls: boolean;
  /** How to read a response, where the default reader is slow. */
  openReader?: OpenReader;
  /** How far the key table may fall behind the log. The simulation lowers it, to meet sweeps in a short run. */
  keyLagRows?: number | undefined;
}
