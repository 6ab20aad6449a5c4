import { Barrier } from "../../src/informer/barrier.ts";
import { type Health, newHealth, problemOf, statusOf } from "../../src/informer/health.ts";
import { reflect } from "../../src/informer/reflector.ts";
import { createApiSource } from "../../src/kube/api-source.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { createResolver } from "../../src/kube/discovery.ts";
import { KubeError } from "../../src/kube/errors.ts";
import { equal } from "../../src/kube/json.ts";
import type { Resource } from "../../src/kube/types.ts";
import { compareVersions } from "../../src/kube/versions.ts";
import { type Context, type Objects, type ObjectWriter, type OpenLog, Stored } from "../log/index.ts";
import type { WatchSettings, WatchStatus } from "../settings/index.ts";
import { Activity } from "./activity.ts";
import { createGroupTimer } from "./group-timer.ts";
import type { ListTurns } from "./list-turns.ts";
import { redactText } from "./redact.ts";
import { scopesOf } from "./scope.ts";
import { parserFor, shaper } from "./shape.ts";
import { StreamRecord } from "./stream-record.ts";
import { type StreamContext, StreamStore } from "./stream-store.ts";
import { type WatchRecord, watchRecord } from "./watch-record.ts";

export interface WatchContext extends Context, Pick<OpenLog, "writerOf"> {
  /** The way to the cluster. `verify` throws if another one answers. */
  access: { client(watch: string): KubeClient; verify(): Promise<void> };
  turns: ListTurns;
}

/** A contact that is this much later than the saved one is saved before it is reported. */
const UNSAVED_CONTACT_MS = 100;

/** One watch: a reflector for each of its namespaces, all writing to the log. */
export class Watch {
  readonly #context: WatchContext;
  readonly #record: Stored<WatchRecord>;
  readonly #writer: ObjectWriter;
  readonly #synced = new Barrier();
  #streams: { record: StreamRecord; store: StreamStore; health: Health }[] = [];
  #running = new AbortController();
  #changed: Promise<void> | undefined;
  readonly activity: Activity;
  readonly objects: Objects;

  constructor(context: WatchContext, id: number) {
    this.#context = context;
    this.#record = watchRecord(context.db, id);
    this.#writer = context.writerOf(id, (counts) => this.activity.record(counts));
    this.activity = new Activity(context.platform.clock);
    this.objects = this.#writer.objects;
    if (this.record.synced) this.#synced.open();
  }

  get record(): Readonly<WatchRecord> {
    return this.#record.value;
  }

  /** Whether its stored settings can be used. */
  get isValid(): boolean {
    return !this.#record.fault;
  }

  get health(): Health[] {
    return this.#streams.map(({ health }) => health);
  }

  get status(): WatchStatus {
    const { synced, resource } = this.record;
    const versions = this.#streams.map(({ store }) => store.checkpoint.latest ?? "");
    // Every stream has reached at least this version.
    const resourceVersion = versions.reduce((a, b) => (compareVersions(b, a) < 0 ? b : a), versions[0] ?? "");
    const counts = synced ? { objects: this.objects.count() } : { objects: 0, listed: this.objects.count() };
    this.saveContact(UNSAVED_CONTACT_MS);
    return {
      ...statusOf(this.health, this.#context.platform.clock.now()),
      synced,
      ...counts,
      resourceVersion,
      resource,
    };
  }

  /** Whether the cache holds a full list of a namespace under the present settings. Empty means all namespaces. */
  covers(namespace: string): boolean {
    return this.record.synced && this.#streams.some(({ store }) => store.coverageOf(namespace) === "current");
  }

  /** Whether a namespace was added to the watch and has never been listed. */
  awaits(namespace: string): boolean {
    return this.#streams.some(({ store }) => store.coverageOf(namespace) === "none");
  }

  /** Saves the time of the last contact, if a restart would set it back by more than `toleranceMs`. */
  saveContact(toleranceMs: number): void {
    const contactAt = Math.min(...this.health.map((health) => health.contactAt ?? Infinity));
    const saved = Math.min(...this.#streams.map(({ record }) => this.#savedContact(record) ?? Infinity));
    if (contactAt === Infinity || (saved < Infinity && contactAt - saved <= toleranceMs)) return;
    try {
      this.#record.amend({ contactAt });
    } catch {
      // A full database shows elsewhere, and must not keep a status from being read.
    }
  }

  /** To be called before the rows up to a position are trimmed. */
  saveCheckpoints(position: number): void {
    for (const { record } of this.#streams) record.saveBefore(position);
  }

  /** Saves the settings, with any other `fields` of the record, and restarts the streams. */
  reconfigure(settings: WatchSettings, options: { relist?: boolean; fields?: Partial<WatchRecord> } = {}): void {
    const { db } = this.#context;
    const { id, settings: before, evict, scrub } = this.record;
    const shapeOf = ({ drop, metadataOnly, redactSecrets }: WatchSettings): unknown => [
      drop,
      metadataOnly,
      redactSecrets,
    ];
    const isNew = !this.#record.exists;
    const change = { relist: options.relist ?? false, reshape: !isNew && !equal(shapeOf(before), shapeOf(settings)) };
    db.transact(() => {
      const old = new Map(this.#streams.map(({ record }) => [record.scope.namespace, record.value]));
      Stored.deleteAll(db, `stream/${id}`);
      this.#record.amend({
        ...options.fields,
        settings,
        evict: !isNew && (evict || !equal(before.namespaces, settings.namespaces)),
        scrub: settings.redactSecrets && (scrub || !before.redactSecrets),
      });
      for (const scope of scopesOf(this.record)) new StreamRecord(this.#context, id, scope).inherit(old, change);
      db.onCommit(() => this.start());
    });
  }

  /** Starts the streams, in place of any that are running. */
  start(): void {
    this.stop();
    this.#running = new AbortController();
    this.#changed = undefined;
    const { log, platform } = this.#context;
    const { id, settings, scrub, retiredAt } = this.record;
    const { fault } = this.#record;
    log.mask(id, scrub ? (body) => redactText(body, log.secret) : undefined);
    const context: StreamContext = {
      ...this.#context,
      writer: this.#writer,
      shape: shaper(fault ? { ...settings, drop: [] } : settings, log.secret),
      isSynced: () => this.record.synced,
      whenSynced: (signal) => this.#synced.wait(signal),
      onListed: () => this.#completeSync(),
    };
    const message = `the stored settings are not valid (${fault}). Correct them with PUT or PATCH, or delete the watch.`;
    const failure = fault ? problemOf(new KubeError("Invalid", message), platform.clock.now()) : undefined;
    this.#streams = scopesOf(this.record).map((scope) => {
      const record = new StreamRecord(context, id, scope);
      const health = { ...newHealth(), contactAt: this.#savedContact(record), failure };
      return { record, health, store: new StreamStore(context, record) };
    });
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
    this.#changed ??= this.#finishChange(signal).catch((error: unknown) => {
      if (signal.aborted) return;
      this.#changed = undefined;
      throw error;
    });
    return this.#changed;
  }

  retire(): void {
    this.reconfigure(this.record.settings, { fields: { retiredAt: this.#context.log.head } });
  }

  /** Removes all that a retired watch stored. */
  async purge(signal: AbortSignal): Promise<void> {
    await this.#writer.purge(signal);
    this.stop();
    this.#record.delete();
  }

  #reflect(): void {
    const { signal } = this.#running;
    const { platform, access, turns } = this.#context;
    const { id, name, settings, resource } = this.record;
    const { clock, random } = platform;
    const client = access.client(name);
    const discovery = createResolver(client, settings.resource, resource);
    const resolver = { ...discovery, resolve: async () => this.#adopt(await discovery.resolve(signal), signal) };
    const reading = { client, resolver, random, metadataOnly: settings.metadataOnly, parse: parserFor(settings) };
    for (const { record, store, health } of this.#streams) {
      void reflect({
        ...{ store, health, clock, random, signal, relistMs: settings.relistSeconds * 1000 },
        group: (connection) => createGroupTimer(clock, connection),
        source: turns.limit(id, createApiSource({ ...record.scope, ...reading })),
        guard: () => this.finishChange().then(() => access.verify()),
        onError: ({ reason, message }) => {
          this.saveContact(0);
          platform.report("warn", message, { watch: name, reason });
        },
      });
    }
  }

  async #finishChange(signal: AbortSignal): Promise<void> {
    const { db, log } = this.#context;
    const writer = this.#writer;
    const { id, settings, synced, scrub, evict } = this.record;
    const kept = new Set(settings.namespaces);
    if (scrub) await writer.rewrite(signal);
    if (evict && kept.size > 0) {
      await writer.eachName(signal, (name) => {
        if (kept.has(name.namespace)) return;
        if (synced) writer.delete(name, { cause: "scope", gone: false });
        else writer.discard(name);
      });
    }
    signal.throwIfAborted();
    if (scrub || evict) this.#record.amend({ scrub: false, evict: false });
    log.mask(id, undefined);
    // The one stream that the others were waiting for may have been taken out of the watch.
    if (!synced && this.#streams.length > 0) db.transact(() => this.#completeSync());
  }

  #savedContact({ value }: StreamRecord): number | undefined {
    return Math.max(value.contactAt ?? 0, this.record.contactAt) || undefined;
  }

  #adopt(resource: Resource, signal: AbortSignal): Resource {
    signal.throwIfAborted();
    const known = this.record.resource;
    if (equal(known, resource)) return resource;
    this.#context.db.transact(() => {
      // Another API version gives every object another form, with no new resourceVersion.
      const reshape = known && known.version !== resource.version;
      for (const { record } of reshape ? this.#streams : []) record.amend({ reshape: true });
      this.#record.amend({ resource });
    });
    return resource;
  }

  #completeSync(): void {
    const { db, log, platform } = this.#context;
    if (this.record.synced || this.#streams.some(({ store }) => store.outdated || store.checkpoint.mustList)) return;
    this.#record.amend({ synced: true });
    log.mark([this.record.id]);
    db.onCommit(() => {
      this.#synced.open();
      platform.report("info", "first list complete", { watch: this.record.name, objects: this.objects.count() });
    });
  }
}
