import type { Version } from "../../src/informer/reflector/store.ts";
import { Mirror } from "../db/index.ts";
import type { NewRow, Pinned, Sealer, WholeLog } from "../log/index.ts";
import {
  type Entry,
  type EventType,
  FINAL_STATE_UNKNOWN,
  GONE,
  isEvent,
  isFirstListed,
  joined,
  type KeyState,
  type Late,
  type Name,
  type Storage,
  type StoredRow,
  sameBody,
  storeVersion,
  UNKNOWN_HASH,
  withVersion,
} from "../log/index.ts";
import { Listing } from "./listing.ts";
import { Objects } from "./objects.ts";
import { eachName, rewrite } from "./rewrite.ts";

export type EventCounts = Record<EventType, number>;

export type WriterOf = (watch: number, onEvents: (counts: EventCounts) => void) => ObjectWriter;

/** How a change was found. */
type Finding = { cause: string; manager?: string | undefined; late?: Late | undefined };

/** The most keys that wait in memory, for a cluster that has the isolate's memory to itself or shares it with one. */
const WAITING_KEYS = 16_000;

/** The writes to one watch's objects. Each belongs within `transact`. */
export class ObjectWriter {
  readonly #storage: Storage;
  readonly #log: WholeLog;
  readonly #sealer: Sealer;
  readonly #watch: number;
  readonly #count: Mirror<number>;
  readonly #onEvents: (counts: EventCounts) => void;
  /** Of the present transaction: the keys that it has read from the table, kept up to date, and its events. */
  #known = new Map<string, KeyState | undefined>();
  #events: EventCounts = { added: 0, updated: 0, deleted: 0 };
  #appended = 0;
  readonly objects: Objects;

  constructor(storage: Storage, log: WholeLog, sealer: Sealer, watch: number, onEvents: (counts: EventCounts) => void) {
    this.#storage = storage;
    this.#log = log;
    this.#sealer = sealer;
    this.#watch = watch;
    this.#count = new Mirror(storage.db, () => storage.keys.countLive(watch));
    this.#onEvents = onEvents;
    this.objects = new Objects(storage, log, watch, () => this.#count.value);
  }

  /** `names` are those that `work` is going to look up. */
  transact(work: () => void, names: Name[] = []): void {
    const { db, keys, tail } = this.#storage;
    const [events, log, { head }] = [{ added: 0, updated: 0, deleted: 0 }, this.#log, this.#log];
    [this.#events, this.#appended] = [events, 0];
    try {
      db.transact(() => {
        this.#known = keys.stored(this.#watch, names);
        db.onCommit(() => this.#onEvents(events));
        work();
        if (log.head > Math.max(head, tail.last)) log.saveHead();
        // Sealing waits for a heartbeat. In a long burst it cannot, and then it goes twice as fast as appending.
        for (let owed = 2 * this.#appended; owed > 0 && this.#mustSeal; ) owed -= this.#sealer.seal() || owed;
      });
    } finally {
      this.#known.clear();
    }
  }

  stored(name: Name): Omit<Version, "key"> | undefined {
    const state = this.#state(name);
    return state?.live ? { uid: state.uid, resourceVersion: state.version } : undefined;
  }

  sameContent(entry: Entry): boolean {
    const state = this.#state(entry);
    if (!state?.live || (entry.hash !== state.hash && state.hash !== UNKNOWN_HASH)) return false;
    return sameBody(this.objects.body(entry, state), withVersion(entry.body, entry.resourceVersion, state.version));
  }

  /** That of the key's last entry. */
  managed(name: Name): string | undefined {
    return this.#state(name)?.managed;
  }

  /** Adds a version after the key's last one. */
  put(entry: Entry, type: "added" | "updated" | "listed" | "gained", { cause, manager, late }: Finding): void {
    const { namespace, name, key, resourceVersion: version, body, hash, managed } = entry;
    const old = this.#state(entry);
    const uid = entry.uid || (old?.live ? old.uid : "");
    if (!old?.live) this.#count.set(this.#count.value + 1);
    const prev = old?.seq ?? 0;
    this.#append(
      {
        watch: this.#watch,
        type,
        namespace,
        name,
        key,
        uid,
        version,
        prev,
        cause,
        flags: 0,
        manager,
        managed,
        late,
        body,
      },
      old,
      hash,
    );
  }

  /** Takes the new resourceVersion of an object whose content is the same. */
  touch(entry: Entry): void {
    const { keys, table } = this.#storage;
    const old = this.#state(entry);
    if (!old) return;
    const state = { ...old, version: entry.resourceVersion, managed: entry.managed };
    if (keys.waiting(this.#watch, entry)) keys.wait({ ...entry, watch: this.#watch }, state);
    else this.#known.set(joined(entry), state);
    table.writeState(state);
  }

  /** Without `last`, the event carries the last known object. */
  delete({ namespace, name }: Name, how: Finding & { last?: Entry | undefined; gone: boolean }): void {
    const { last, cause, gone, late } = how;
    const old = this.#state({ namespace, name });
    if (!old?.live) return;
    const version = last?.resourceVersion ?? old.version;
    const body = last?.body ?? this.objects.body({ namespace, name }, old);
    const flags = (last ? 0 : FINAL_STATE_UNKNOWN) | (gone ? GONE : 0);
    this.#count.set(this.#count.value - 1);
    const row = { watch: this.#watch, namespace, name, uid: old.uid, version, prev: old.seq, cause, flags, late, body };
    this.#append({ type: "deleted", ...row }, old, UNKNOWN_HASH);
  }

  /** Takes back an object of an unfinished first list, which no one has seen. */
  discard({ namespace, name }: Name): void {
    const { table, parts } = this.#storage;
    const row = this.#state({ namespace, name }) && table.row({ watch: this.#watch, namespace, name });
    if (!row) return;
    this.#count.set(this.#count.value - 1);
    this.#known.delete(joined(row));
    table.remove(row);
    parts.remove(row);
  }

  beginListing(namespace: string): Listing {
    return new Listing(
      this.#storage,
      { watch: this.#watch, namespace, startedAt: this.#log.head },
      (name) => this.#state(name)?.id ?? 0,
    );
  }

  /** Calls `work` for each key, deleted ones too. This and the next two go in batches, and can be run again. */
  eachName(signal: AbortSignal, work: (name: Name) => void, namespace?: string): Promise<void> {
    const batch = (names: Name[]): void => this.transact(() => names.forEach(work), names);
    return eachName(this.#storage, this.#watch, signal, batch, namespace);
  }

  /** Stores every version as the watch's mask shows it. */
  async rewrite(signal: AbortSignal): Promise<void> {
    const mask = this.#log.maskOf(this.#watch);
    if (mask) await rewrite(this.#storage, this.#sealer, this.#watch, signal, mask);
  }

  /** Of a deleted watch, removes the objects that no event holds and that nothing pins. Its history stays. */
  thin(signal: AbortSignal, pinned: Pinned, giveWay: () => Promise<void>): Promise<void> {
    const { db, table, parts, keys } = this.#storage;
    const isIdle = (row: StoredRow): boolean =>
      (isFirstListed(row) || row.seq <= this.#log.horizon) && !keys.waiting(this.#watch, row);
    const batch = (names: Name[]): void => {
      const rows = names.flatMap((name) => table.row({ ...name, watch: this.#watch }) ?? []).filter(isIdle);
      const spared = pinned(rows.map(({ seq }) => seq));
      for (const row of rows.filter(({ seq }) => !spared.has(seq))) {
        table.remove(row);
        parts.remove(row);
      }
    };
    return eachName(this.#paced(giveWay), this.#watch, signal, (names) => db.transact(() => batch(names)));
  }

  /** Removes all that the watch stored. */
  async purge(signal: AbortSignal, giveWay = this.#storage.platform.yield): Promise<void> {
    await rewrite(this.#paced(giveWay), this.#sealer, this.#watch, signal, undefined);
    Listing.clearWatch(this.#storage.db, this.#watch);
  }

  /** The storage, for long work that has a way of its own to let others run. */
  #paced(giveWay: () => Promise<void>): Storage {
    return { ...this.#storage, platform: { ...this.#storage.platform, yield: giveWay } };
  }

  get #mustSeal(): boolean {
    const mostKeys = WAITING_KEYS * Math.min(1, 2 * this.#log.memoryFraction);
    return this.#sealer.isFull || this.#storage.keys.waitingCount > mostKeys;
  }

  #state(name: Name): KeyState | undefined {
    const { keys } = this.#storage;
    const key = joined(name);
    return (
      keys.waiting(this.#watch, name) ?? (this.#known.has(key) ? this.#known.get(key) : keys.get(this.#watch, name))
    );
  }

  #append(fields: NewRow, old: KeyState | undefined, hash: number): void {
    const row = this.#log.stamp(fields);
    const isHistory = !isFirstListed(row);
    const state = storeVersion(this.#storage, row, { old, hash, isHistory });
    if (isHistory) this.#appended++;
    else this.#known.set(joined(row), state);
    if (isEvent(row)) this.#events[row.type]++;
  }
}
