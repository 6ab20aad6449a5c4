import { deepStrictEqual } from "node:assert";
import type { Inspect } from "../profile.ts";
import type { Cluster } from "../run.ts";
import type { ForwarderOptions } from "./forwarder.ts";

/** What is measured: it has listed a cluster's pods, and watches them. */
export interface Subject {
  /** Waits until it has taken in a version, and gives the time at which it had. */
  reached(version: number): Promise<number>;
  /** How many updates it has taken in. */
  events(): Promise<number>;
  digest(): ReturnType<Cluster["digest"]>;
  inspect: Inspect;
  /** Kills it, runs `meanwhile`, and starts it on whatever it saved. */
  restart(meanwhile: () => Promise<unknown>): Promise<void>;
  close(): Promise<void>;
}

export type StartSubject = (cluster: Cluster, webhook?: Omit<ForwarderOptions, "url">) => Promise<Subject>;

/** Fails unless the subject holds every pod at its last version. */
export async function checkCache(subject: Pick<Subject, "digest">, cluster: Cluster) {
  deepStrictEqual(await subject.digest(), await cluster.digest(), "the cache differs from the cluster");
}
