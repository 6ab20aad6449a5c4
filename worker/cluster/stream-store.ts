import type { Change, Checkpoint, Store, Version } from "../../src/informer/store.ts";
import { equal } from "../../src/kube/json.ts";
import { canBeLeft } from "../../src/kube/selection.ts";
import { type KubeObject, splitKey } from "../../src/kube/types.ts";
import type { Database } from "../log/database.ts";
import type { KeyRow } from "../log/key.ts";
import { Listing } from "../log/listing.ts";
import type { Log } from "../log/log.ts";
import type { Records } from "../log/records.ts";
import { Undoable } from "../log/undoable.ts";
import type { Platform } from "../platform.ts";
import type { Cache } from "./cache.ts";
import { type Scope, ScopeChange, sameScope, within } from "./scope.ts";
import type { Entry } from "./shape.ts";

export interface StreamRecord {
  checkpoint: Checkpoint;
  /** The log's head when this was saved. */
  savedAt: number;
  contactAt?: number | undefined;
  /** The scopes under which the cached objects were last listed in full. */
  covered: Scope[];
  /** Some cached objects may have been stored under other settings. */
  reshape: boolean;
}

export interface StreamContext {
  db: Database;
  log: Log;
  platform: Platform;
  cache: Cache;
  records: Records<StreamRecord>;
  watch: number;
  shape(object: KubeObject): Entry;
  isSynced(): boolean;
  whenSynced(signal: AbortSignal): Promise<void>;
  /** Called within the commit that completes a list. */
  onListed(): void;
}

/**
 * A commit that ends in a change needs no row for its checkpoint, since the change's own row holds the version. That
 * saves a fifth of a lone event's writes. The checkpoint is saved anyway after this many rows, to bound the search.
 */
const UNSAVED_ROWS = 1000;

/** Reads a stream's record, and brings its checkpoint up to the last change in the log. */
export function loadStream(
  context: Pick<StreamContext, "log" | "watch">,
  namespace: string,
  saved: StreamRecord,
): StreamRecord {
  const last = context.log.lastWatched(context.watch, namespace, saved.savedAt, saved.savedAt + UNSAVED_ROWS);
  if (!last) return saved;
  return { ...saved, contactAt: last.time, checkpoint: atVersion(saved.checkpoint, last.version) };
}

function atVersion(checkpoint: Checkpoint, version: string): Checkpoint {
  return { ...checkpoint, resourceVersion: version, latest: version };
}

/** The reflector's store for one stream: it turns changes into rows of the log. */
export class StreamStore implements Store<Entry> {
  readonly #context: StreamContext;
  readonly #scope: Scope;
  readonly #deletionMeansGone: boolean;
  readonly #record: Undoable<StreamRecord>;
  #list: { listing: Listing; scopes: ScopeChange; ended: boolean } | undefined;
  #lastWatched: string | undefined;

  constructor(context: StreamContext, scope: Scope, record: StreamRecord) {
    this.#context = context;
    this.#scope = scope;
    this.#record = new Undoable(context.db, record);
    this.#deletionMeansGone = !canBeLeft(scope);
  }

  get record(): StreamRecord {
    return this.#record.value;
  }

  get checkpoint(): Checkpoint {
    return this.record.checkpoint;
  }

  get outdated(): boolean {
    const { reshape, covered } = this.record;
    return reshape || covered.length !== 1 || !covered.every((scope) => sameScope(scope, this.#scope));
  }

  includes(namespace: string): boolean {
    return within(this.#scope, namespace);
  }

  hasListed(namespace: string): boolean {
    return this.record.covered.some((scope) => within(scope, namespace));
  }

  prepare(object: KubeObject): Entry {
    return this.#context.shape(object);
  }

  preload(entries: Entry[]): void {
    this.#context.cache.keys.preload(entries);
  }

  stored(entry: Entry): Omit<Version, "key"> | undefined {
    const row = this.#context.cache.keys.get(entry);
    return row?.live ? { uid: row.uid, resourceVersion: row.version } : undefined;
  }

  sameContent(entry: Entry): boolean {
    const row = this.#context.cache.keys.get(entry);
    return row !== undefined && this.#context.cache.sameContent(entry, row);
  }

  commit(work: () => Checkpoint): void {
    const { cache, log, platform, onListed } = this.#context;
    this.#lastWatched = undefined;
    const head = log.head;
    cache.transact(() => {
      const checkpoint = work();
      const contactAt = platform.clock.now();
      if (this.#list?.ended) {
        this.#list = undefined;
        this.amend({ checkpoint, contactAt, covered: [this.#scope], reshape: false });
        onListed();
      } else if (this.#isInLog(checkpoint)) {
        this.#record.set({ ...this.record, checkpoint, contactAt });
      } else if (!equal(checkpoint, this.checkpoint) || (log.head !== head && !this.#list)) {
        this.amend({ checkpoint, contactAt });
      }
    });
  }

  /** Changes the record and saves it. */
  amend(fields: Partial<StreamRecord>): void {
    const record = { ...this.record, ...fields, savedAt: this.#context.log.head };
    this.#context.records.put(record, this.#scope.namespace);
    this.#record.set(record);
  }

  apply(change: Change<Entry>): boolean {
    const { cache } = this.#context;
    const stored = cache.keys.get(change.type === "deleted" ? splitKey(change.key) : change.entry);
    this.#lastWatched = undefined;
    if (change.type === "deleted") {
      if (stored?.live) this.#delete(change, stored);
      return true;
    }
    const { entry } = change;
    if (change.type === "added" || change.type === "updated") {
      if (!this.#context.isSynced()) this.#putSilently(entry, stored);
      else if (
        change.cause !== "watch" &&
        change.type === "added" &&
        this.#list?.scopes.isGained(entry.namespace, entry.body)
      ) {
        cache.put(entry, stored, "gained", "existing");
      } else cache.put(entry, stored, change.type, change.cause);
      if (change.cause === "watch") this.#lastWatched = entry.resourceVersion;
      return true;
    }
    if (!stored) return false;
    if (this.record.reshape && !cache.sameContent(entry, stored)) {
      this.#putSilently(entry, stored);
      return true;
    }
    this.#list?.listing.confirm(stored.seq);
    if (change.type === "touched") cache.keys.put(entry, { ...stored, version: entry.resourceVersion });
    return change.type === "touched";
  }

  beginList(exact: boolean): void {
    const { db, log, watch } = this.#context;
    this.#list = {
      listing: new Listing(db, watch, this.#scope.namespace, log.head),
      scopes: new ScopeChange(this.record.covered, this.#scope, exact),
      ended: false,
    };
  }

  unlisted(): Iterable<string[]> {
    this.#context.cache.keys.flush();
    return this.#list?.listing.missing() ?? [];
  }

  endList(): void {
    const list = this.#list;
    if (!list) return;
    list.listing.clear();
    list.ended = true;
    this.#context.db.onRollback(() => {
      list.ended = false;
    });
  }

  synced(signal: AbortSignal): Promise<void> {
    // A watch is about to resume, so a list that was begun has been given up.
    this.#list = undefined;
    return this.#context.whenSynced(signal);
  }

  breathe(): Promise<void> {
    return this.#context.platform.breathe();
  }

  #delete(change: Change<Entry> & { type: "deleted" }, stored: KeyRow): void {
    const { cache } = this.#context;
    const name = splitKey(change.key);
    if (!this.#context.isSynced()) {
      cache.discard(name, stored);
      return;
    }
    const inferred = !change.entry && !change.replaced;
    const excluded = inferred && this.#list?.scopes.isExcluded(name.namespace, () => cache.objects.body(stored));
    const gone = change.replaced === true || (this.#deletionMeansGone && !excluded);
    cache.delete(name, stored, { last: change.entry, cause: excluded ? "scope" : change.cause, gone });
  }

  #putSilently(entry: Entry, stored: KeyRow | undefined): void {
    const { cache, isSynced } = this.#context;
    if (stored && !isSynced()) cache.discard(entry, stored);
    cache.put(entry, isSynced() ? stored : undefined, "listed", "");
  }

  /** Whether `loadStream` would arrive at this checkpoint by itself. */
  #isInLog(checkpoint: Checkpoint): boolean {
    return (
      this.#lastWatched !== undefined &&
      this.#context.log.head <= this.record.savedAt + UNSAVED_ROWS &&
      equal(checkpoint, atVersion(this.checkpoint, this.#lastWatched))
    );
  }
}
