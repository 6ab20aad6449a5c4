/**
 * One replica leads at a time, by holding a Lease as client-go does. No two clocks are compared. A leader gives up
 * `renewSeconds` after it sent its last successful renewal, and another takes over only once it has seen the Lease stand
 * still for `leaseSeconds`, which is longer.
 */
import type { KubeClient, KubeRequest } from "../kube/client.ts";
import { type Clock, sleep } from "../kube/clock.ts";
import { hasReason, need, toKubeError } from "../kube/errors.ts";
import { equal } from "../kube/json.ts";
import { refuseUnknown } from "../kube/known-options.ts";
import type { KubeObject } from "../kube/types.ts";

export interface LeaderElectionOptions {
  /** Of the Lease. It is created if need be. */
  name: string;
  namespace: string;
  /** Who this replica is, such as its pod's name. No two may share one. Random by default. */
  identity?: string | undefined;
  /** How long the others wait for a silent leader. 15 by default. */
  leaseSeconds?: number | undefined;
  /** How long a leader goes on without a renewal. 10 by default. */
  renewSeconds?: number | undefined;
  /** The time between attempts. 2 by default. */
  retrySeconds?: number | undefined;
}

export interface Election {
  /** Campaigns and renews until `signal` aborts, then gives up the Lease. A term's signal aborts when the term ends. */
  run(signal: AbortSignal, onElected: (term: AbortSignal) => void): Promise<void>;
  /** Also ends a term whose time is up. After a freeze, other timers may fire before the one that would. */
  isLeader(): boolean;
}

interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

interface Surroundings {
  client: KubeClient;
  clock: Clock;
  random: () => number;
  onError(error: Error): void;
}

const OPTIONS = ["name", "namespace", "identity", "leaseSeconds", "renewSeconds", "retrySeconds"];
/** A candidate's pause is longer than `retrySeconds` by up to this many times as much. */
const JITTER = 1.2;

export function createElection(options: LeaderElectionOptions, surroundings: Surroundings): Election {
  const { name, namespace, leaseSeconds = 15, renewSeconds = 10, retrySeconds = 2 } = options;
  const { client, clock, random, onError } = surroundings;
  need(name && namespace, "leaderElection needs the name and the namespace of its Lease");
  need(
    Number.isInteger(leaseSeconds) && leaseSeconds > renewSeconds && renewSeconds > retrySeconds && retrySeconds > 0,
    "leaderElection needs whole leaseSeconds above renewSeconds, and those above retrySeconds",
  );
  refuseUnknown("leaderElection", options, OPTIONS);
  const identity = options.identity || crypto.randomUUID();
  const leases = `/apis/coordination.k8s.io/v1/namespaces/${encodeURIComponent(namespace)}/leases`;
  const path = `${leases}/${encodeURIComponent(name)}`;
  const what = `the Lease ${namespace}/${name}`;

  /** The last claim that was read, and whether it has stood still for its whole duration. */
  let rival: { spec: Lease["spec"]; isExpired: boolean; cancel(): void } | undefined;
  let term: { controller: AbortController; endsAt: number; cancel(): void } | undefined;
  /** The answer to this replica's last write, which saves a read before the next. */
  let held: Lease | undefined;

  // Short enough that one request which hangs leaves time for another.
  const send = (verb: string, request: Partial<KubeRequest>): Promise<Lease> =>
    client.json({ action: `${verb} ${what}`, path, silenceMs: renewSeconds * 500, ...request });

  const read = (signal?: AbortSignal): Promise<Lease | undefined> =>
    send("get", { signal }).catch((error: unknown): undefined => {
      if (!hasReason(error, "NotFound")) throw error;
    });

  function write(lease: Lease | undefined, claim: Lease["spec"], signal?: AbortSignal): Promise<Lease> {
    const blank = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name, namespace } };
    const body = { ...(lease ?? blank), spec: { ...lease?.spec, ...claim } };
    return lease
      ? send("update", { method: "PUT", body, signal })
      : send("create", { method: "POST", path: leases, body, signal });
  }

  function observe(spec: Lease["spec"]): void {
    if (equal(spec, rival?.spec)) return;
    rival?.cancel();
    rival = undefined;
    if (!spec?.holderIdentity || spec.holderIdentity === identity) return;
    const cancel = clock.after((spec.leaseDurationSeconds ?? leaseSeconds) * 1000, () => {
      seen.isExpired = true;
    });
    const seen = { spec, isExpired: false, cancel };
    rival = seen;
  }

  function end(why?: string): void {
    const ended = term;
    term = undefined;
    ended?.cancel();
    if (!ended) return;
    const error = why ? new Error(`lost ${what}: ${why}. Reconciles wait until it is won again.`) : undefined;
    ended.controller.abort(error);
    if (error) onError(error);
  }

  const lapse = (): void => end(`it could not be renewed for ${renewSeconds} s`);

  function isLeader(): boolean {
    if (term && clock.now() >= term.endsAt) lapse();
    return !!term;
  }

  async function attempt(signal: AbortSignal, onElected: (term: AbortSignal) => void): Promise<void> {
    const known = held;
    held = undefined;
    const lease = known ?? (await read(signal));
    // The holder of a Lease that was deleted has yet to find out.
    const hadRival = !lease && rival;
    observe(lease ? lease.spec : hadRival ? { holderIdentity: rival?.spec?.holderIdentity } : undefined);
    if (rival && !rival.isExpired) return end(`${rival.spec?.holderIdentity} holds it`);

    const sentAt = clock.now();
    const now = microTime(sentAt);
    const isOurs = lease?.spec?.holderIdentity === identity;
    // Whoever had it in between may have changed anything.
    if (lease && !isOurs) end("it was taken away");
    const takeover = { acquireTime: now, leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0 };
    const claim = { holderIdentity: identity, leaseDurationSeconds: leaseSeconds, renewTime: now };
    try {
      held = await write(lease, isOurs ? claim : { ...claim, ...takeover }, signal);
    } catch (error) {
      if (known && hasReason(error, "Conflict", "NotFound")) return attempt(signal, onElected);
      if (hasReason(error, "Conflict")) return;
      throw error;
    }

    const endsAt = sentAt + renewSeconds * 1000;
    const isNew = !isLeader();
    if (clock.now() >= endsAt) return;
    term?.cancel();
    term = {
      controller: term?.controller ?? new AbortController(),
      endsAt,
      cancel: clock.after(endsAt - clock.now(), lapse),
    };
    if (isNew) onElected(term.controller.signal);
  }

  /** Lets the next leader begin at once. */
  async function release(): Promise<void> {
    const lease = await read();
    if (lease?.spec?.holderIdentity !== identity) return;
    await write(lease, { holderIdentity: "", leaseDurationSeconds: 1, renewTime: microTime(clock.now()) });
  }

  return {
    isLeader,
    async run(signal, onElected) {
      const report = (error: unknown): void => onError(toKubeError(error));
      while (!signal.aborted) {
        await attempt(signal, onElected).catch((error: unknown) => signal.aborted || report(error));
        await sleep(clock, retrySeconds * 1000 * (term ? 1 : 1 + JITTER * random()), signal);
      }
      const wasLeader = isLeader();
      end();
      observe(undefined);
      held = undefined;
      if (wasLeader) await release().catch(report);
    },
  };
}

/** The server takes exactly six decimals. */
function microTime(ms: number): string {
  return new Date(ms).toISOString().replace("Z", "000Z");
}
