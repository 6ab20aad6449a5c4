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
import { type Context, type Objects, type ObjectWriter, type OpenLog, Stored, unlessFull } from "../log/index.ts";
import type { WatchSettings, WatchStatus } from "../settings/index.ts";
import { Activity } from "./activity.ts";
import { Contact } from "./contact.ts";
import { createGroupTimer } from "./group-timer.ts";
import type { ListTurns } from "./list-turns.ts";
import { printerColumnsReader } from "./printer-columns.ts";
import { redactText } from "./redact.ts";
import { above, type Run } from "./run.ts";
import { scopesOf, within } from "./scope.ts";
import { parserFor, shaper } from "./shape.ts";
import { spendBelow } from "./spent-versions.ts";
import { StreamRecord } from "./stream-record.ts";
import { type StreamContext, StreamStore } from "./stream-store.ts";
import { Timeline } from "./timeline.ts";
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
  readonly contact: Contact;
  readonly objects: Objects;
  readonly timeline: Timeline;

  constructor(context: WatchContext, id: number) {
    this.#context = context;
    this.#record = watchRecord(context.db, id);
    this.#writer = context.writerOf(id, (counts) => this.activity.record(counts));
    this.activity = new Activity(context.platform.clock);
    this.objects = this.#writer.objects;
    this.timeline = new Timeline(context, id);
    this.contact = new Contact(context.platform.clock, this.#record, this.timeline, () => this.#streams);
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
    const { synced, resource, printerColumns } = this.record;
    const versions = this.#streams.map(({ store }) => store.checkpoint.latest ?? "");
    // Every stream has reached at least this version.
    const resourceVersion = versions.reduce((a, b) => (compareVersions(b, a) < 0 ? b : a), versions[0] ?? "");
    const counts = synced ? { objects: this.objects.count() } : { objects: 0, listed: this.objects.count() };
    this.contact.save(UNSAVED_CONTACT_MS);
    return {
      ...statusOf(this.health, this.#context.platform.clock.now()),
      synced,
      ...counts,
      resourceVersion,
      resource,
      printerColumns,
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

  /** The version and the run of the stream that has a namespace. */
  runOf(namespace: string): Run & { latest?: string | undefined } {
    const stream = this.#streams.find(({ record }) => within(record.scope, namespace))?.record.value;
    return { ...stream?.run, latest: stream?.checkpoint.latest };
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
      const streams = scopesOf(this.record).map((scope) => new StreamRecord(this.#context, id, scope));
      const dropped = [...old].filter(([namespace]) => !streams.some(({ scope }) => scope.namespace === namespace));
      const ends = dropped.map(([, { checkpoint }]) => above(checkpoint.latest));
      const least = spendBelow(db, ends);
      for (const stream of streams) stream.inherit(old, change, least);
      this.#beginEra(streams);
      db.onCommit(() => this.start());
    });
  }

  /** Starts the streams, in place of any that are running. */
  start(): void {
    const wasLive = this.contact.isLive;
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
      const health = { ...newHealth(), contactAt: this.contact.savedFor(record), failure };
      return { record, health, store: new StreamStore(context, record) };
    });
    unlessFull(() => {
      if (this.timeline.eras.length === 0) this.#context.db.transact(() => this.#beginEra());
    });
    this.contact.lose(wasLive);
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
    this.timeline.delete();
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
    const readColumns = printerColumnsReader(client, clock, signal, (printerColumns) => {
      if (!equal(printerColumns, this.record.printerColumns)) this.#record.amend({ printerColumns });
    });
    const guard = async (): Promise<void> => {
      await this.finishChange();
      await access.verify();
      await readColumns(this.record.resource);
    };
    for (const { record, store, health } of this.#streams) {
      void reflect({
        ...{ store, health, clock, random, signal, guard, relistMs: settings.relistSeconds * 1000 },
        group: (connection) => createGroupTimer(clock, connection),
        source: turns.limit(id, createApiSource({ ...record.scope, ...reading })),
        onConnect: () => void readColumns(this.record.resource),
        onContact: () => this.contact.regain(),
        onError: ({ reason, message }) => {
          this.contact.save(0);
          // A connection that fell silent was dead for some time before that showed.
          if (!this.contact.isLive) this.contact.lose(reason !== "Timeout");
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

  #beginEra(streams = this.#streams.map(({ record }) => record), isFirstList = false): void {
    const { synced, retiredAt, settings, resource } = this.record;
    if (!synced || retiredAt !== undefined || !this.isValid) return;
    const covered = streams.flatMap(({ outdated, scope }) => (outdated ? [] : scope.namespace));
    this.timeline.hold({ settings, version: resource?.version, covered }, isFirstList);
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
      if (reshape) this.#beginEra();
    });
    return resource;
  }

  #completeSync(): void {
    const { db, log, platform } = this.#context;
    if (this.#streams.some(({ store }) => store.outdated)) return;
    this.#beginEra();
    if (this.record.synced || this.#streams.some(({ store }) => store.checkpoint.mustList)) return;
    this.#record.amend({ synced: true });
    log.mark([this.record.id]);
    this.#beginEra(undefined, true);
    db.onCommit(() => {
      this.#synced.open();
      platform.report("info", "first list complete", { watch: this.record.name, objects: this.objects.count() });
    });
  }
}
