import { z } from "zod";
import { backoffMs } from "../../src/informer/reflector/backoff.ts";
import { type Health, newHealth, problemOf, statusOf } from "../../src/informer/reflector/health.ts";
import { sleep } from "../../src/kube/clock.ts";
import { collectionPath } from "../../src/kube/discovery.ts";
import { KubeError, type Reason, toKubeError } from "../../src/kube/errors.ts";
import { concernsCluster, discoverSet, isFailure, type Skipped } from "../../src/kube/sets.ts";
import { qualifiedName, type Resource } from "../../src/kube/types.ts";
import { Stored } from "../db/index.ts";
import { MAX_STREAMS, type WatchSettings, type WatchStatus, watchSettings } from "../settings/index.ts";
import type { Outage } from "./contact.ts";
import type { WatchesContext } from "./context.ts";
import type { Watch } from "./watch.ts";
import type { WatchRecord } from "./watch-record.ts";

const schema = z.object({
  name: z.string(),
  settings: watchSettings,
  /** Where it took the name of a deleted watch or set. */
  since: z.number().default(0),
  /** It has its first members. Any that come after these are late. */
  discovered: z.boolean().default(false),
});

export type SetRecord = z.output<typeof schema>;

/** What a set needs of the cluster's watches. */
export interface Roster {
  /** By name. */
  membersOf(set: string): Watch[];
  /** Resolves once no earlier watch of this name has anything left to write. */
  vacated(name: string): Promise<unknown>;
  hasRoomFor(settings: WatchSettings): boolean;
  add(name: string, settings: WatchSettings, fields: Partial<WatchRecord>): void;
  drop(member: Watch): void;
}

const DISCOVERY_MS = 30_000;
const FIRST_RETRY_MS = 800;
const PROBE = { silenceMs: 10_000, namespaces: 5 };

const METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/** What a member of a set with these settings has. */
function memberSettings(
  { exclude: _exclude, include: _include, ...settings }: WatchSettings,
  resource: string,
): WatchSettings {
  return { ...settings, resource };
}

/** Follows discovery, and keeps one watch for each resource that can be listed. */
export class WatchSet {
  readonly #context: WatchesContext;
  readonly #roster: Roster;
  readonly #record: Stored<SetRecord>;
  #health: Health = newHealth();
  #skipped: Skipped[] = [];
  #unmatched: string[] = [];
  /** When the last discovery began. A kind that it did not find has been installed since. */
  #discoveredAt: number | undefined;
  #running = new AbortController();

  constructor(context: WatchesContext, roster: Roster, name: string) {
    const blank = (): SetRecord => schema.parse({ name, settings: { resource: "*" } });
    this.#context = context;
    this.#roster = roster;
    this.#record = new Stored(context.db, { kind: "set", schema, blank }, name);
  }

  get record(): Readonly<SetRecord> {
    return this.#record.value;
  }

  get isValid(): boolean {
    return !this.#record.fault;
  }

  get members(): Watch[] {
    return this.#roster.membersOf(this.record.name);
  }

  get status(): WatchStatus {
    return this.statusIn(undefined);
  }

  /** That of the member that has been out of contact longest, or else of its discovery. */
  get outage(): Outage | undefined {
    const outages = this.members.flatMap(({ outage }) => (outage?.since ? outage : []));
    const { failure, contactAt } = this.#ownHealth;
    return (
      outages.sort((a, b) => (a.since ?? 0) - (b.since ?? 0))[0] ??
      (failure && { since: this.#health.failure && contactAt, error: failure })
    );
  }

  overlaps(namespaces: string[]): boolean {
    return this.record.settings.namespaces?.some((namespace) => namespaces.includes(namespace)) ?? true;
  }

  /** Whether all that it first found is listed. A late member's objects are announced, so no reader misses them. */
  isCompleteIn(namespaces: string[] | undefined): boolean {
    const first = this.#membersIn(namespaces).filter(({ record }) => !record.isLate);
    return this.record.discovered && first.every((member) => member.isCompleteIn(namespaces));
  }

  freshnessIn(namespaces: string[] | undefined): ReturnType<typeof statusOf> {
    const health = this.#membersIn(namespaces).flatMap((member) => member.healthIn(namespaces));
    return statusOf([this.#ownHealth, ...health], this.#context.platform.clock.now());
  }

  statusIn(namespaces: string[] | undefined): WatchStatus {
    const members = this.#membersIn(namespaces);
    const statuses = members.map((member) => member.statusIn(namespaces));
    const total = (field: "objects" | "listed"): number => statuses.reduce((sum, each) => sum + (each[field] ?? 0), 0);
    const synced = this.isCompleteIn(namespaces);
    return {
      ...this.freshnessIn(namespaces),
      synced,
      objects: total("objects"),
      listed: synced ? undefined : total("objects") + total("listed"),
      resourceVersion: "",
      namespaces: statuses[0]?.namespaces,
      members: members.map(({ record }) => record.name),
      skipped: this.#skipped,
      unmatched: this.#unmatched.length > 0 ? this.#unmatched : undefined,
    };
  }

  /** Within a transaction. The next discovery drops the members that `exclude` now names. */
  configure(settings: WatchSettings, since: number): void {
    this.#record.amend({ settings, since });
    for (const member of this.members) {
      const { resource, settings: own } = member.record;
      if (hasNamespaces(settings) && resource?.namespaced === false) this.#roster.drop(member);
      else member.change(memberSettings(settings, own.resource));
    }
    this.#context.db.onCommit(() => this.start());
  }

  delete(): void {
    this.#record.delete();
    this.#context.db.onCommit(() => this.stop());
  }

  start(): void {
    const { fault } = this.#record;
    this.stop();
    this.#running = new AbortController();
    this.#health = newHealth();
    this.#discoveredAt ??= Date.parse(this.freshnessIn(undefined).lastContactAt ?? "") || undefined;
    if (!fault) void this.#run(this.#running.signal);
    else this.#fail(new KubeError("Invalid", `the stored settings are not valid (${fault}). Correct them.`));
  }

  stop(): void {
    this.#running.abort();
  }

  /** A set with no member records nothing, however well its discovery goes. */
  get #ownHealth(): Health {
    const { failure, contactAt } = this.#health;
    if (failure || contactAt === undefined || this.members.length > 0) return this.#health;
    const { resource } = this.record.settings;
    const [refused] = this.#skipped.filter(isFailure);
    const why =
      this.#skipped.length > 0
        ? "all of its kinds are left out. Its skipped kinds say why."
        : `the cluster has no kind in "${resource}". Check the group with "kubectl api-resources", or install its CRDs.`;
    const message = `the set records nothing: ${refused?.message ?? why}`;
    const reason =
      refused && refused.reason !== "Unavailable" && refused.reason !== "TooManyStreams"
        ? (refused.reason as Reason)
        : "ResourceNotFound";
    return { ...this.#health, failure: problemOf(new KubeError(reason, message), contactAt) };
  }

  #membersIn(namespaces: string[] | undefined): Watch[] {
    return this.members.filter((member) => !namespaces || member.overlaps(namespaces));
  }

  async #run(signal: AbortSignal): Promise<void> {
    const { clock, random } = this.#context.platform;
    for (let failures = 0; !signal.aborted; ) {
      try {
        await this.#discover(signal);
        Object.assign(this.#health, { liveUntil: Infinity, contactAt: clock.now(), failure: undefined });
        failures = 0;
      } catch (error) {
        if (!signal.aborted) this.#fail(toKubeError(error));
        failures++;
      }
      await sleep(clock, failures ? backoffMs(failures, FIRST_RETRY_MS, DISCOVERY_MS, random) : DISCOVERY_MS, signal);
    }
  }

  #fail(error: KubeError): void {
    const { clock, report } = this.#context.platform;
    this.#health.failure = problemOf(error, clock.now());
    report("warn", error.message, { watch: this.record.name, reason: error.reason });
  }

  /** A member whose resource is removed drops itself, once its own stream has deleted its objects. */
  async #discover(signal: AbortSignal): Promise<void> {
    const { access, platform } = this.#context;
    const { name, settings } = this.record;
    const startedAt = platform.clock.now();
    await access.verify();
    const rule = { ...settings, namespacedOnly: hasNamespaces(settings) };
    const { members, skipped, unmatched } = await discoverSet(access.client(name), rule, signal);
    signal.throwIfAborted();
    const present = new Map(this.members.map((member) => [member.record.settings.resource, member]));
    for (const member of skipped.flatMap(({ resource }) => present.get(resource) ?? [])) this.#roster.drop(member);
    const found = members.filter((resource) => !present.has(qualifiedName(resource)));
    const outcomes = await Promise.allSettled(found.map((resource) => this.#admit(resource, signal)));
    signal.throwIfAborted();
    for (const outcome of outcomes) {
      if (outcome.status === "rejected") throw outcome.reason;
      if (outcome.value) skipped.push(outcome.value);
    }
    this.#discoveredAt = startedAt;
    this.#unmatched = unmatched;
    this.#skipped = skipped.sort((a, b) => (a.resource < b.resource ? -1 : 1));
    if (!this.record.discovered) this.#record.amend({ discovered: true });
    this.#context.onResources();
  }

  /** Makes a resource a member, or says why not. */
  async #admit(resource: Resource, signal: AbortSignal): Promise<Skipped | undefined> {
    const { name: set, since, discovered: isLate } = this.record;
    const settings = memberSettings(this.record.settings, qualifiedName(resource));
    const name = `${set}.${settings.resource}`;
    const refusal = this.#roster.hasRoomFor(settings) ? await this.#probe(name, resource, signal) : undefined;
    await this.#roster.vacated(name);
    signal.throwIfAborted();
    if (refusal) return { resource: settings.resource, reason: refusal.reason, message: refusal.message };
    if (!this.#roster.hasRoomFor(settings)) {
      const message = `a cluster has at most ${MAX_STREAMS} streams. Exclude more, or name fewer namespaces.`;
      return { resource: settings.resource, reason: "TooManyStreams", message };
    }
    // A kind that was left out before is a wider scope, and what it has is no change.
    const isInstalled = isLate && !this.#skipped.some((skipped) => skipped.resource === settings.resource);
    this.#roster.add(name, settings, {
      resource,
      since,
      isLate,
      absentAt: isInstalled ? this.#discoveredAt : undefined,
    });
    return undefined;
  }

  /** Lists one item, in any of the first few namespaces. A failure that concerns the whole cluster is thrown. */
  async #probe(name: string, resource: Resource, signal: AbortSignal): Promise<KubeError | undefined> {
    const { namespaces = [""], fieldSelector } = this.record.settings;
    const client = this.#context.access.client(name);
    const request = { action: `list ${qualifiedName(resource)}`, query: { limit: 1, fieldSelector }, accept: METADATA };
    let refusal: KubeError | undefined;
    for (const namespace of namespaces.slice(0, PROBE.namespaces)) {
      try {
        const path = collectionPath(resource, namespace);
        await client.stream({ ...request, path, silenceMs: PROBE.silenceMs, signal }, () => {});
        return undefined;
      } catch (error) {
        if (!(error instanceof KubeError) || concernsCluster(error.reason)) throw error;
        refusal ??= error;
        if (error.reason !== "Forbidden") break;
      }
    }
    return refusal;
  }
}

function hasNamespaces({ namespaces, namespaceSelector }: WatchSettings): boolean {
  return namespaces !== undefined || namespaceSelector !== undefined;
}
