import type { Version } from "../../src/informer/store.ts";
import { type Entry, sameBody, withVersion } from "./body.ts";
import { type KeyRow, UNKNOWN_HASH } from "./key-writer.ts";
import { Keys } from "./keys.ts";
import { Listing } from "./listing.ts";
import { Mirror } from "./mirror.ts";
import { type Internals, Objects } from "./objects.ts";
import { BEFORE_ALL, type EventType, FINAL_STATE_UNKNOWN, GONE, joined, type Name, type RowType } from "./row.ts";

export type EventCounts = Record<EventType, number>;

const BATCH = 500;

/** The writes to one watch's objects. Each keeps the log and the key table in step, and belongs within `transact`. */
export class ObjectWriter {
  readonly #internals: Internals;
  readonly #keys: Keys;
  readonly #count: Mirror<number>;
  readonly #onEvents: (counts: EventCounts) => void;
  /** Of the present transaction: the keys that it has read, kept up to date, and the rows that it has appended. */
  #known = new Map<string, KeyRow | undefined>();
  #appended = { added: 0, updated: 0, deleted: 0, listed: 0, gained: 0 };
  readonly objects: Objects;

  constructor(internals: Internals, watch: number, onEvents: (counts: EventCounts) => void) {
    this.#internals = internals;
    this.#keys = new Keys(internals.db, internals.keyWriter, watch);
    this.#count = new Mirror(internals.db, () => this.#keys.countLive());
    this.#onEvents = onEvents;
    this.objects = new Objects(internals, this.#keys, () => this.#count.value);
  }

  /** `names` are those that `work` is going to look up. */
  transact(work: () => void, names: Name[] = []): void {
    const { db, keyWriter } = this.#internals;
    const appended = { added: 0, updated: 0, deleted: 0, listed: 0, gained: 0 };
    this.#appended = appended;
    try {
      db.transact(() => {
        this.#known = this.#keys.getAll(names);
        db.onCommit(() => this.#onEvents(appended));
        work();
        keyWriter.step(Object.values(appended).reduce((a, b) => a + b));
      });
    } finally {
      this.#known.clear();
    }
  }

  stored(name: Name): Omit<Version, "key"> | undefined {
    const key = this.#key(name);
    return key?.live ? { uid: key.uid, resourceVersion: key.version } : undefined;
  }

  sameContent(entry: Entry): boolean {
    const key = this.#key(entry);
    if (!key || (entry.hash !== key.hash && key.hash !== UNKNOWN_HASH)) return false;
    return sameBody(this.objects.body(key), withVersion(entry.body, entry.resourceVersion, key.version));
  }

  /** Adds a version after the key's last one. */
  put(entry: Entry, type: Exclude<RowType, "deleted" | "sync">, cause: string): void {
    const { namespace, name, resourceVersion: version, body, hash } = entry;
    const { watch } = this.#keys;
    const old = this.#key(entry);
    const uid = entry.uid || (old?.live ? old.uid : "");
    if (!old?.live) this.#count.set(this.#count.value + 1);
    const prev = old?.seq ?? 0;
    const seq = this.#internals.log.append({ watch, type, namespace, name, uid, version, prev, cause, flags: 0, body });
    this.#appended[type]++;
    this.#setKey(entry, { uid, version, hash, seq, live: 1 }, type === "updated" ? "postpone" : "write");
  }

  /** Takes the new resourceVersion of an object whose content is the same. */
  touch(entry: Entry): void {
    const key = this.#key(entry);
    if (key) this.#setKey(entry, { ...key, version: entry.resourceVersion }, "write");
  }

  /** Without `last`, the event carries the last known object. */
  delete({ namespace, name }: Name, how: { last?: Entry | undefined; cause: string; gone: boolean }): void {
    const { last, cause, gone } = how;
    const key = this.#key({ namespace, name });
    if (!key?.live) return;
    const { uid, seq: prev } = key;
    const version = last?.resourceVersion ?? key.version;
    const body = last?.body ?? this.objects.body(key);
    const flags = (last ? 0 : FINAL_STATE_UNKNOWN) | (gone ? GONE : 0);
    this.#count.set(this.#count.value - 1);
    const row = { watch: this.#keys.watch, namespace, name, uid, version, prev, cause, flags, body };
    const seq = this.#internals.log.append({ type: "deleted", ...row });
    this.#appended.deleted++;
    this.#setKey({ namespace, name }, { uid, version, hash: UNKNOWN_HASH, seq, live: 0 }, "write");
  }

  /** Takes back an object of an unfinished first list, which no one has seen. */
  discard(name: Name): void {
    const key = this.#key(name);
    if (!key) return;
    if (key.live) this.#count.set(this.#count.value - 1);
    this.#known.delete(joined(name));
    this.#internals.keyWriter.remove(this.#keys.watch, name, key.seq);
    this.#internals.log.remove([key.seq]);
  }

  beginListing(namespace: string): Listing {
    return new Listing(this.#internals, this.#keys.watch, namespace, (name) => this.#key(name)?.seq ?? 0);
  }

  /** Calls `work` for each key, deleted ones too. This and the next two go in batches, and can be run again. */
  async eachName(signal: AbortSignal, work: (name: Name) => void): Promise<void> {
    for (let after: Name | undefined = BEFORE_ALL; after; await this.#internals.platform.yield()) {
      signal.throwIfAborted();
      const names = this.#keys.after(after, BATCH);
      this.transact(() => names.forEach(work));
      after = names[BATCH - 1];
    }
  }

  /** Stores every version as the watch's mask shows it. */
  rewrite(signal: AbortSignal): Promise<void> {
    return this.#eachRow(signal, (seqs) => {
      for (const seq of seqs) this.#internals.log.replace(seq);
    });
  }

  /** Removes all that the watch stored. */
  async purge(signal: AbortSignal): Promise<void> {
    const { db, log, keyWriter } = this.#internals;
    await this.eachName(signal, (name) => keyWriter.remove(this.#keys.watch, name, log.head));
    await this.#eachRow(signal, (seqs) => log.remove(seqs));
    signal.throwIfAborted();
    Listing.clearWatch(db, this.#keys.watch);
  }

  async #eachRow(signal: AbortSignal, work: (seqs: number[]) => void): Promise<void> {
    const { db, log, platform } = this.#internals;
    for (let [after, end] = [0, log.head]; after < end; await platform.yield()) {
      signal.throwIfAborted();
      const rows = log.after(after, BATCH);
      db.transact(() => work(rows.filter(({ watch }) => watch === this.#keys.watch).map(({ seq }) => seq)));
      after = rows.at(-1)?.seq ?? end;
    }
  }

  #key(name: Name): KeyRow | undefined {
    const key = joined(name);
    return this.#known.has(key) ? this.#known.get(key) : this.#keys.get(name);
  }

  #setKey(name: Name, row: KeyRow, how: "write" | "postpone"): void {
    this.#known.set(joined(name), row);
    this.#internals.keyWriter[how](this.#keys.watch, name, row);
  }
}
