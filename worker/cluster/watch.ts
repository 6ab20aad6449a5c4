import { Barrier } from "../../src/informer/barrier.ts";
import { type Health, newHealth, statusOf } from "../../src/informer/health.ts";
import { reflect } from "../../src/informer/reflector.ts";
import { createApiSource } from "../../src/kube/api-source.ts";
import { createResolver } from "../../src/kube/discovery.ts";
import { equal } from "../../src/kube/json.ts";
import type { Source } from "../../src/kube/source.ts";
import type { Resource } from "../../src/kube/types.ts";
import { compareVersions, newer } from "../../src/kube/versions.ts";
import type { Database } from "../log/database.ts";
import type { KeyWriter } from "../log/key-writer.ts";
import type { Log } from "../log/log.ts";
import { Records } from "../log/records.ts";
import { Undoable } from "../log/undoable.ts";
import type { Platform } from "../platform.ts";
import type { WatchStatus } from "../settings/status.ts";
import type { WatchSettings } from "../settings/watch.ts";
import type { Access } from "./access.ts";
import { Activity } from "./activity.ts";
import { Cache } from "./cache.ts";
import { evict, scrub } from "./chores.ts";
import type { Scope } from "./scope.ts";
import { parserFor, shaper } from "./shape.ts";
import { loadStream, type StreamContext, type StreamRecord, StreamStore } from "./stream-store.ts";

export interface WatchRecord {
  id: number;
  name: string;
  settings: WatchSettings;
  resource?: Resource | undefined;
  synced: boolean;
  /** Work that a change of settings has left: objects outside the namespaces, and Secrets not yet redacted. */
  evict?: boolean;
  scrub?: boolean;
  /** The log's head when the watch was deleted. Its rows stay until no webhook needs them. */
  retiredAt?: number;
}

export interface WatchContext {
  db: Database;
  log: Log;
  keyWriter: KeyWriter;
  platform: Platform;
  access: Access;
  records: Records<WatchRecord>;
  /** Lets only a few of the cluster's streams list at once, since each holds a group of objects in memory. */
  inTurn<T>(list: () => Promise<T>): Promise<T>;
}

/** The longest that a change waits for others to commit with. */
const GROUP_MS = 50;

function scopesOf({ namespaces = [""], labelSelector = "", fieldSelector = "" }: WatchSettings): Scope[] {
  return [...new Set(namespaces)].map((namespace) => ({ namespace, labelSelector, fieldSelector }));
}

/** One watch: a reflector for each of its namespaces, all writing to one cache. */
export class Watch {
  readonly #context: WatchContext;
  readonly #streamRecords: Records<StreamRecord>;
  readonly #synced = new Barrier();
  readonly cache: Cache;
  readonly activity: Activity;
  readonly #record: Undoable<WatchRecord>;
  #streams: { store: StreamStore; health: Health }[] = [];
  #running = new AbortController();
  #chores: Promise<void> | undefined;
  #objects: number | undefined;

  constructor(context: WatchContext, record: WatchRecord) {
    const { db, platform } = context;
    this.#context = context;
    this.#record = new Undoable(db, record);
    this.#streamRecords = new Records(db, `stream/${record.id}`);
    this.activity = new Activity(platform.clock);
    this.cache = new Cache(context, record.id, (tally) => {
      if (this.#objects !== undefined) this.#objects += tally.objects;
      this.activity.record(tally);
    });
    if (record.synced) this.#synced.open();
  }

  get record(): WatchRecord {
    return this.#record.value;
  }

  get objects(): number {
    this.#objects ??= this.cache.keys.countLive();
    return this.#objects;
  }

  get health(): Health[] {
    return this.#streams.map(({ health }) => health);
  }

  get status(): WatchStatus {
    const versions = this.#streams.map(({ store }) => store.checkpoint.latest ?? "");
    const { phase, lastContactAt, lastError } = statusOf(this.health, this.#context.platform.clock.now());
    const { synced, resource } = this.record;
    // Every stream has reached at least this version.
    const resourceVersion = versions.reduce((a, b) => (compareVersions(b, a) < 0 ? b : a), versions[0] ?? "");
    const counts = synced ? { objects: this.objects } : { objects: 0, listed: this.objects };
    return { phase, synced, ...counts, resourceVersion, lastContactAt, lastError, resource };
  }

  /** Whether the cache holds a full list of a namespace under the present settings. Empty means all namespaces. */
  covers(namespace: string): boolean {
    return this.record.synced && this.#streams.some(({ store }) => !store.outdated && store.includes(namespace));
  }

  /** Whether a namespace was added to the watch and has never been listed. */
  awaits(namespace: string): boolean {
    return this.#streams.some(({ store }) => store.includes(namespace) && !store.hasListed(namespace));
  }

  /** Saves new settings, or with `relist` the same ones for another server, and restarts the streams. */
  reconfigure(settings: WatchSettings, { relist = false } = {}): void {
    const { db, log } = this.#context;
    const before = this.record.settings;
    const shapeOf = ({ drop, metadataOnly, redactSecrets }: WatchSettings): unknown => [
      drop,
      metadataOnly,
      redactSecrets,
    ];
    const reshaped = !equal(shapeOf(before), shapeOf(settings));
    const old = this.#loadStreams();
    db.transact(() => {
      for (const namespace of old.keys()) this.#streamRecords.delete(namespace);
      for (const { namespace } of scopesOf(settings)) {
        // A new stream takes over whatever other streams cached of its namespace.
        const overlapping = [...old].filter(([other]) => !other || !namespace || other === namespace).map(([, s]) => s);
        const covered = new Map(overlapping.flatMap((s) => s.covered).map((scope) => [JSON.stringify(scope), scope]));
        const stream = old.get(namespace) ?? {
          checkpoint: {
            mustList: true,
            latest: overlapping.map((s) => s.checkpoint.latest).reduce(newer, undefined),
            rewound: overlapping.some((s) => s.checkpoint.rewound),
          },
          contactAt: overlapping[0]?.contactAt,
          covered: [...covered.values()],
          reshape: old.size > 0,
        };
        const checkpoint = relist ? { ...stream.checkpoint, mustList: true } : stream.checkpoint;
        this.#streamRecords.put(
          { ...stream, checkpoint, reshape: stream.reshape || reshaped, savedAt: log.head },
          namespace,
        );
      }
      this.#amend({
        settings,
        evict: this.record.evict || !equal(before.namespaces, settings.namespaces),
        scrub: settings.redactSecrets && (this.record.scrub || !before.redactSecrets),
      });
      db.onCommit(() => this.start());
    });
  }

  /** Starts the streams, in place of any that are running. */
  start(): void {
    this.stop();
    this.#running = new AbortController();
    const { signal } = this.#running;
    const { db, log, platform, access, inTurn } = this.#context;
    const { id, name, settings, resource } = this.record;
    const client = access.client();
    const discovery = createResolver(client, settings.resource, resource);
    const resolver = {
      forget: () => discovery.forget(),
      resolve: async () => this.#adopt(await discovery.resolve(signal), signal),
    };
    const context: StreamContext = {
      ...{ db, log, platform, cache: this.cache, records: this.#streamRecords, watch: id },
      shape: shaper(settings, log.secret),
      isSynced: () => this.record.synced,
      whenSynced: (signal) => this.#synced.wait(signal),
      onListed: () => this.#completeSync(),
    };
    const saved = this.#loadStreams();
    const { metadataOnly, relistSeconds } = settings;
    const { clock, random } = platform;
    const parse = parserFor(settings);
    const streams = scopesOf(settings).map((scope) => {
      const record = saved.get(scope.namespace);
      if (!record) throw new Error(`watch ${name} has no record for the namespace "${scope.namespace}"`);
      const source = createApiSource({ ...scope, client, resolver, metadataOnly, random, parse });
      const list: Source["list"] = (...request) => inTurn(() => source.list(...request));
      return {
        source: { ...source, list },
        store: new StreamStore(context, scope, record),
        health: { ...newHealth(), contactAt: record.contactAt },
      };
    });
    this.#streams = streams;
    this.#chores = undefined;
    for (const stream of streams) {
      void reflect({
        ...{ ...stream, clock, random, signal, relistMs: relistSeconds * 1000, groupMs: GROUP_MS },
        guard: async () => {
          await this.settle();
          await access.verify();
        },
        onError: ({ reason, message }) => platform.log("warn", message, { watch: name, reason }),
      });
    }
    // These need no cluster, so they do not wait for one. A failure shows when the streams call it again.
    this.settle().catch(() => {});
  }

  stop(): void {
    this.#running.abort();
  }

  /** Finishes the work that a change of settings has left. */
  settle(): Promise<void> {
    const { signal } = this.#running;
    const { db, log, platform } = this.#context;
    const run = async (): Promise<void> => {
      const { id, settings, synced } = this.record;
      const chore = { log, cache: this.cache, signal, breathe: platform.breathe };
      if (this.record.scrub) await scrub(chore, id);
      if (this.record.evict) await evict(chore, settings.namespaces, synced);
      signal.throwIfAborted();
      if (this.record.scrub || this.record.evict) this.#amend({ scrub: false, evict: false });
      // The one stream that the others were waiting for may have been taken out of the watch.
      if (!synced) db.transact(() => this.#completeSync());
    };
    this.#chores ??= run().catch((error: unknown) => {
      if (signal.aborted) return;
      this.#chores = undefined;
      throw error;
    });
    return this.#chores;
  }

  retire(): void {
    const { db, log } = this.#context;
    db.transact(() => {
      for (const namespace of this.#streamRecords.all().keys()) this.#streamRecords.delete(namespace);
      this.#amend({ retiredAt: log.head });
    });
    this.stop();
  }

  #loadStreams(): Map<string, StreamRecord> {
    const context = { log: this.#context.log, watch: this.record.id };
    return new Map([...this.#streamRecords.all()].map(([ns, record]) => [ns, loadStream(context, ns, record)]));
  }

  #adopt(resource: Resource, signal: AbortSignal): Resource {
    signal.throwIfAborted();
    const known = this.record.resource;
    if (equal(known, resource)) return resource;
    this.#context.db.transact(() => {
      // Another API version gives every object another form, with no new resourceVersion.
      if (known && known.version !== resource.version)
        for (const { store } of this.#streams) store.amend({ reshape: true });
      this.#amend({ resource });
    });
    return resource;
  }

  #completeSync(): void {
    const { db, log, platform } = this.#context;
    if (this.record.synced || this.#streams.some(({ store }) => store.outdated || store.checkpoint.mustList)) return;
    this.#amend({ synced: true });
    log.mark(this.record.id, "");
    db.onCommit(() => {
      this.#synced.open();
      platform.log("info", "first list complete", { watch: this.record.name, objects: this.objects });
    });
  }

  #amend(fields: Partial<WatchRecord>): void {
    const record = { ...this.record, ...fields };
    this.#context.records.put(record, String(record.id));
    this.#record.set(record);
  }
}
