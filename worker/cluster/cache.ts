import { sameBody, withVersion } from "../log/body.ts";
import type { Database } from "../log/database.ts";
import { type KeyRow, type Name, UNKNOWN_HASH } from "../log/key.ts";
import type { KeyWriter } from "../log/key-writer.ts";
import { Keys } from "../log/keys.ts";
import type { Log } from "../log/log.ts";
import { Objects } from "../log/objects.ts";
import { FINAL_STATE_UNKNOWN, GONE, type RowType } from "../log/row.ts";
import type { Entry } from "./shape.ts";

/** What one commit did to a watch. */
export interface Tally {
  objects: number;
  added: number;
  updated: number;
  deleted: number;
}

interface CacheContext {
  db: Database;
  log: Log;
  keyWriter: KeyWriter;
}

/** The writes to one watch's objects. Each keeps the log and the key table in step. */
export class Cache {
  readonly #db: Database;
  readonly #log: Log;
  readonly #keyWriter: KeyWriter;
  readonly #watch: number;
  readonly #onTally: (tally: Tally) => void;
  readonly keys: Keys;
  readonly objects: Objects;
  #tally: Tally = { objects: 0, added: 0, updated: 0, deleted: 0 };

  constructor({ db, log, keyWriter }: CacheContext, watch: number, onTally: (tally: Tally) => void) {
    this.#db = db;
    this.#log = log;
    this.#keyWriter = keyWriter;
    this.#watch = watch;
    this.#onTally = onTally;
    this.keys = new Keys(db, keyWriter, watch);
    this.objects = new Objects(db, log, this.keys);
  }

  transact(work: () => void): void {
    const tally = { objects: 0, added: 0, updated: 0, deleted: 0 };
    this.#tally = tally;
    this.#db.transact(() => {
      this.#db.onCommit(() => this.#onTally(tally));
      work();
      this.#keyWriter.step();
    });
  }

  sameContent(entry: Entry, stored: KeyRow): boolean {
    if (entry.hash !== stored.hash && stored.hash !== UNKNOWN_HASH) return false;
    return sameBody(this.objects.body(stored), withVersion(entry.body, entry.resourceVersion, stored.version));
  }

  /** Adds a version after the key's last one. */
  put(entry: Entry, stored: KeyRow | undefined, type: Exclude<RowType, "deleted" | "sync">, cause: string): number {
    const { namespace, name, uid, resourceVersion: version, body, hash } = entry;
    const prev = stored?.seq ?? 0;
    const seq = this.#log.append({
      watch: this.#watch,
      type,
      namespace,
      name,
      uid,
      version,
      prev,
      cause,
      flags: 0,
      body,
    });
    this.keys[type === "updated" ? "update" : "put"](entry, { uid, version, hash, seq, live: 1 });
    if (!stored?.live) this.#tally.objects++;
    if (type === "added" || type === "updated") this.#tally[type]++;
    return seq;
  }

  /** Without `last`, the event carries the last known object. */
  delete(
    { namespace, name }: Name,
    stored: KeyRow,
    how: { last?: Entry | undefined; cause: string; gone: boolean },
  ): void {
    const { last, cause, gone } = how;
    const { uid, seq: prev } = stored;
    const version = last?.resourceVersion ?? stored.version;
    const body = last?.body ?? this.objects.body(stored);
    const flags = (last ? 0 : FINAL_STATE_UNKNOWN) | (gone ? GONE : 0);
    const row = { watch: this.#watch, namespace, name, uid, version, prev, cause, flags, body };
    const seq = this.#log.append({ type: "deleted", ...row });
    this.keys.put({ namespace, name }, { uid, version, hash: UNKNOWN_HASH, seq, live: 0 });
    this.#tally.objects--;
    this.#tally.deleted++;
  }

  /** Takes back a row of an unfinished first list, which no one has seen. */
  discard(name: Name, stored: KeyRow): void {
    this.keys.remove(name, stored.seq);
    this.#log.remove([stored.seq]);
    this.#tally.objects--;
  }
}
