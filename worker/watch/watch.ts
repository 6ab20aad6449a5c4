import { type Health, problemOf, type StreamStatus, statusOf } from "../../src/informer/reflector/health.ts";
import { KubeError } from "../../src/kube/errors.ts";
import { equal } from "../../src/kube/json.ts";
import { concernsCluster, isMember } from "../../src/kube/sets.ts";
import { compareVersions } from "../../src/kube/versions.ts";
import { type Stretch, union } from "../base/stretches.ts";
import { isRetired, type WatchState } from "../base/watch-state.ts";
import { type Stored, unlessFull } from "../db/index.ts";
import type { Pinned } from "../log/index.ts";
import type { Objects, ObjectWriter } from "../objects/index.ts";
import type { WatchSettings, WatchStatus } from "../settings/index.ts";
import { Activity } from "./activity.ts";
import { Cache, type Reconfiguration } from "./cache.ts";
import { Contact, type Outage } from "./contact.ts";
import { Coverage } from "./coverage.ts";
import { Selected } from "./selected.ts";
import type { Selections } from "./selections.ts";
import { redactText } from "./shape/redact.ts";
import { shaper } from "./shape/shape.ts";
import type { WatchBookmarks } from "./stream/bookmarks.ts";
import type { Run } from "./stream/run.ts";
import { scopesOf, within } from "./stream/scope.ts";
import { StreamRecord } from "./stream/stream-record.ts";
import { isForbidden, openStream, runStreams, type Stream, type StreamsContext } from "./stream/streams.ts";
import { stateOf, type WatchRecord, watchRecord } from "./watch-record.ts";

export interface WatchContext extends StreamsContext {
  selections: Selections;
  /** Takes a member out of its set. */
  drop(member: Watch): void;
}

/** With `undefined`, all. */
type Namespaces = string[] | undefined;

/** A contact that is this much later than the saved one is saved before it is reported. */
const UNSAVED_CONTACT_MS = 100;

/** One watch: a reflector for each of its namespaces, all writing to the log. */
export class Watch {
  readonly #context: WatchContext;
  readonly #record: Stored<WatchRecord>;
  readonly #writer: ObjectWriter;
  readonly #cache: Cache;
  #streams: Stream[] = [];
  #selected: Selected | undefined;
  #running = new AbortController();
  #changed: Promise<void> | undefined;
  /** The log's head when the cluster was found to lack the resource, for as long as it does. */
  #goneAt = Infinity;
  readonly activity: Activity;
  readonly contact: Contact;
  readonly objects: Objects;
  readonly coverage: Coverage;

  constructor(context: WatchContext, id: number) {
    this.#context = context;
    this.#record = watchRecord(context.db, id);
    this.#writer = context.writerOf(id, (counts) => this.activity.record(counts));
    this.activity = new Activity(context.platform.clock);
    this.objects = this.#writer.objects;
    this.coverage = new Coverage(context, id);
    this.#cache = new Cache(context, this.#record, this.#writer, this.coverage, () => this.#streams);
    this.contact = new Contact(context, id, this.coverage, () => this.#contacts());
  }

  get record(): Readonly<WatchRecord> {
    return this.#record.value;
  }

  get state(): WatchState {
    return stateOf(this.record);
  }

  /** Whether its stored settings can be used. */
  get isValid(): boolean {
    return !this.#record.fault;
  }

  get health(): Health[] {
    return this.healthIn(undefined);
  }

  get status(): WatchStatus {
    return this.statusIn(undefined);
  }

  get outage(): Outage | undefined {
    return this.contact.outage;
  }

  /** Whether it is making its first list, and has not failed at that. */
  get isStarting(): boolean {
    return this.state.is === "listing" && this.health.every(({ failure }) => !failure);
  }

  /** Those that it names or selects. */
  get namespaces(): Namespaces {
    return this.#selected?.namespaces ?? this.record.settings.namespaces;
  }

  /** Whether it may have objects in any of these namespaces. */
  overlaps(namespaces: string[]): boolean {
    const { resource, settings } = this.record;
    return resource?.namespaced !== false && (settings.namespaces?.some((each) => namespaces.includes(each)) ?? true);
  }

  healthIn(namespaces: Namespaces): Health[] {
    return [...this.#streamsIn(namespaces), ...(this.#selected ? [this.#selected.selection] : [])].map((s) => s.health);
  }

  freshnessIn(namespaces: Namespaces): StreamStatus {
    this.contact.save(UNSAVED_CONTACT_MS);
    return statusOf(this.healthIn(namespaces), this.#context.platform.clock.now());
  }

  statusIn(namespaces: Namespaces): WatchStatus {
    const { synced, resource, printerColumns } = this.record;
    const count = namespaces ? this.objects.countIn(namespaces) : this.objects.count();
    return {
      ...this.freshnessIn(namespaces),
      synced: this.isCompleteIn(namespaces),
      ...(synced ? { objects: count } : { objects: 0, listed: count }),
      resourceVersion: this.versionIn(namespaces),
      resource,
      printerColumns,
      namespaces: this.#selected?.selection.names.filter((name) => namespaces?.includes(name) ?? true).length,
    };
  }

  /** Every stream has reached at least this version. */
  versionIn(namespaces: Namespaces): string {
    const versions = this.#streamsIn(namespaces).map(({ store }) => store.checkpoint.latest ?? "");
    return versions.reduce((a, b) => (compareVersions(b, a) < 0 ? b : a), versions[0] ?? "");
  }

  /** Whether each of these namespaces has had its first list. */
  isCompleteIn(namespaces: Namespaces): boolean {
    const { synced, isPartial } = this.record;
    return synced && !(namespaces ? namespaces.some((namespace) => this.#awaits(namespace)) : isPartial);
  }

  /** Whether the cache holds a full list of a namespace under the present settings. Empty means all namespaces. */
  covers(namespace: string): boolean {
    if (this.#selected && !this.coverage.heldSince(namespace)) return false;
    return this.record.synced && this.#streams.some(({ store }) => store.coverageOf(namespace) === "current");
  }

  /** A position from which the log has kept up with a namespace, or by default with any of them. Else infinity. */
  currentFrom(namespace?: string): number {
    const streams = this.#streamsIn(namespace === undefined ? undefined : [namespace]);
    return Math.min(this.#goneAt, ...streams.map(({ catchUp }) => catchUp.position ?? Infinity));
  }

  /** When it did not see a namespace, or by default any part of what it was set to hold. */
  gaps(namespace?: string): Stretch[] {
    const gaps = union([...this.coverage.gaps(namespace), ...this.contact.lapses]);
    // What follows a member's end is no more missed than any other kind that its set leaves out.
    return isRetired(this.state) ? gaps.filter(({ to }) => to < Infinity) : gaps;
  }

  /** The run of the stream that has a namespace, and the last version that a crash would not take back. */
  runOf(namespace: string): Run & { latest?: string | undefined } {
    const record = this.#streams.find(({ record }) => within(record.scope, namespace))?.record;
    return { ...record?.value.run, latest: record?.saved.latest };
  }

  get bookmarks(): WatchBookmarks {
    const streams = Object.fromEntries(this.#streams.map(({ record }) => [record.scope.namespace, record.bookmark]));
    return { contactAt: this.contact.lastAt, streams };
  }

  /** Takes settings that may be the same. */
  change(settings: WatchSettings): void {
    if (!(this.isValid && equal(settings, this.record.settings))) this.reconfigure(settings, { relist: !this.isValid });
  }

  /** Saves the settings, with any other `fields` of the record, and restarts the streams. */
  reconfigure(settings: WatchSettings, how: Reconfiguration = {}): void {
    const { db } = this.#context;
    db.transact(() => {
      this.#cache.configure(settings, how);
      db.onCommit(() => this.start());
    });
  }

  /** Starts the streams, in place of any that are running. */
  start(): void {
    const wasLive = this.contact.isFollowing;
    this.stop();
    this.#running = new AbortController();
    this.#changed = undefined;
    this.#goneAt = Infinity;
    const { signal } = this.#running;
    const { db, log, platform } = this.#context;
    const { id, settings, scrub, retiredAt, synced } = this.record;
    const { fault } = this.#record;
    if (synced) this.#cache.synced.open();
    log.mask(id, scrub ? (body) => redactText(body, log.secret) : undefined);
    const context = {
      ...this.#context,
      writer: this.#writer,
      shape: shaper(fault ? { ...settings, drop: [] } : settings, log.secret),
      wasLive,
      isRunning: () => !signal.aborted,
      isSynced: () => this.record.synced,
      createdAfter: () => (this.record.isPartial ? this.record.absentAt : undefined),
      whenSynced: (signal: AbortSignal) => this.#cache.synced.wait(signal),
      onLapse: (since: number) => this.contact.lapse(since),
      onListed: () => this.#cache.completeSync(),
    };
    const message = `the stored settings are not valid (${fault}). Correct them, or delete the watch.`;
    const failure = fault ? problemOf(new KubeError("Invalid", message), platform.clock.now()) : undefined;
    this.#streams = scopesOf(this.record).map((scope) => {
      const record = new StreamRecord(context, id, scope);
      return openStream({ ...context, contactAt: this.contact.savedFor(record) }, record);
    });
    for (const { health } of this.#streams) health.failure = failure;
    this.#selected = fault ? undefined : this.#select();
    if (this.coverage.eras.length === 0) unlessFull(() => db.transact(() => this.#cache.beginEra()));
    if (retiredAt) unlessFull(() => this.coverage.regainContact());
    else if (!wasLive) this.contact.lose(false);
    if (fault) platform.report("warn", message, { watch: this.record.name, reason: "Invalid" });
    else if (!retiredAt) this.#reflect();
    // This needs no cluster, so it does not wait for one. A failure shows when the streams call it again.
    if (!fault) this.finishChange().catch(() => {});
  }

  stop(): void {
    this.#running.abort();
  }

  /** Finishes the work that a change of settings has left. */
  finishChange(): Promise<void> {
    const { signal } = this.#running;
    this.#changed ??= this.#cache.finishChange(signal).catch((error: unknown) => {
      if (signal.aborted) return;
      this.#changed = undefined;
      throw error;
    });
    return this.#changed;
  }

  /** Stops it for good. */
  retire(how: "dropping" | "deleted"): void {
    const isDropped = how === "dropping";
    const fields = { retiredAt: this.#context.log.head, isDropped, evict: isDropped };
    this.reconfigure(this.record.settings, { fields });
  }

  /** Removes what a retired watch stored and no webhook is owed. */
  thin(signal: AbortSignal, pinned: Pinned, giveWay: () => Promise<void>): Promise<void> {
    return this.#writer.thin(signal, pinned, giveWay);
  }

  /** Removes all that a retired watch stored. */
  async purge(signal: AbortSignal, giveWay: () => Promise<void>): Promise<void> {
    await this.#writer.purge(signal, giveWay);
    this.stop();
    this.coverage.delete();
    this.#record.delete();
  }

  /** For namespaces that it does not watch, all of them. */
  #streamsIn(namespaces: Namespaces): Stream[] {
    const own = this.#streams.filter(({ record }) => namespaces?.some((each) => within(record.scope, each)));
    return own.length > 0 ? own : this.#streams;
  }

  /** Whether a namespace is part of the watch, and has never been listed. */
  #awaits(namespace: string): boolean {
    const isJoining = this.#selected?.selection.has(namespace) && !this.coverage.heldSince(namespace);
    return isJoining || this.#streams.some(({ store }) => store.coverageOf(namespace) === "none");
  }

  /** A namespace that could never be listed is no part of the cache, so its failure is no outage. */
  #contacts(): Stream[] {
    const streams = this.#streams.filter((stream) => !isForbidden(stream) || stream.record.value.covered.length > 0);
    const health = this.#selected?.selection.health;
    return [...streams, ...(health ? streams.map((stream) => ({ ...stream, health })) : [])];
  }

  #select(): Selected | undefined {
    const { namespaceSelector } = this.record.settings;
    const [stream] = this.#streams;
    if (!namespaceSelector || !stream) return undefined;
    const selection = this.#context.selections.follow(namespaceSelector, this.#running.signal, () =>
      selection.health.failure ? this.contact.lose(false) : this.contact.regain(),
    );
    return new Selected({ ...this.#context, selection, stream, coverage: this.coverage, objects: this.objects });
  }

  #reflect(): void {
    const { signal } = this.#running;
    const { db, log, platform, drop } = this.#context;
    const { name } = this.record;
    runStreams(this.#context, {
      ...{ signal, watch: this.#record, streams: this.#streams, selected: this.#selected },
      prepare: () => this.finishChange(),
      adopt: (resource) => {
        const adopted = this.#cache.adopt(resource, signal);
        // A set says so itself, once it has all the kinds that a name could mean.
        if (!isMember(name)) this.#context.onResources();
        return adopted;
      },
      onContact: () => {
        this.#goneAt = Infinity;
        this.contact.regain();
      },
      onGone: () => {
        if (this.objects.count() > 0) return;
        if (isMember(name)) drop(this);
        else this.#goneAt = Math.min(this.#goneAt, log.head);
      },
      onError: ({ reason, message }) => {
        if (signal.aborted) return;
        if (reason !== "ResourceNotFound") this.#goneAt = Infinity;
        this.contact.save(0);
        for (const { catchUp } of this.#streams) catchUp.check();
        if (reason === "Forbidden") unlessFull(() => db.transact(() => this.#cache.completeSync()));
        if (this.contact.isLive) this.contact.regain();
        // A connection that fell silent was dead for some time before that showed.
        else this.contact.lose(reason !== "Timeout");
        // Its set's discovery reports these once for all members.
        if (!(isMember(name) && concernsCluster(reason))) platform.report("warn", message, { watch: name, reason });
      },
    });
  }
}
