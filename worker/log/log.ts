import { bytesToHex } from "@noble/hashes/utils.js";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { parseExact } from "../../src/kube/json.ts";
import type { Platform } from "../base/platform.ts";
import { byteLength } from "./body.ts";
import type { Database } from "./database.ts";
import { Mirror } from "./mirror.ts";
import { field, type Header, type Row } from "./row.ts";
import { type FullRow, Rows } from "./rows.ts";
import { Stored } from "./stored.ts";

const point = z.object({ seq: z.number(), total: z.number() });
const logRecord = z.object({
  id: z.string(),
  /** Keys the hashes that stand in for Secret values. */
  secret: z.string(),
  origin: z.number(),
  /** History is whole after this position. */
  horizon: point,
  /** The head when this was saved. The last row says the same, unless it has been removed. */
  head: point,
});

type Point = z.output<typeof point>;
type NewRow = Omit<FullRow, "seq" | "time" | "size" | "total">;

const ROW_OVERHEAD = 150;
/** One for the isolate. Its size is that of the texts; the values take several times as much. */
const parsed = new LRUCache<string, object>({ maxSize: 4 * 2 ** 20 });
let revisions = 0;

/** What the rest of the Worker may do with the log. Objects are written through an `ObjectWriter`. */
export type Log = Omit<WholeLog, "append" | "remove" | "replace" | "moveHorizon" | "isMasked">;

/** Every version of every watched object, each written once, under a sequence that is never used again. */
export class WholeLog {
  readonly #db: Database;
  readonly #platform: Platform;
  readonly #rows: Rows;
  readonly #record: Stored<z.output<typeof logRecord>>;
  /** `jumped` says that it has been moved up to the clock, and `announced` that the listeners are going to hear. */
  readonly #head: Mirror<Point & { jumped?: boolean; announced?: boolean }>;
  readonly #listeners = new Set<() => void>();
  readonly #masks = new Map<number, (body: string) => string>();
  /** Differs between logs, and changes whenever a row may come to read otherwise. A cache of rows goes by it. */
  revision = ++revisions;

  constructor(db: Database, platform: Platform) {
    const blank = (): z.output<typeof logRecord> => {
      const start = { seq: this.#clockSeq(), total: 0 };
      const [id, secret] = [bytesToHex(platform.randomBytes(8)), bytesToHex(platform.randomBytes(32))];
      return { id, secret, origin: start.seq, horizon: start, head: start };
    };
    this.#db = db;
    this.#platform = platform;
    this.#rows = new Rows(db);
    this.#record = new Stored(db, { kind: "log", schema: logRecord, blank });
    if (this.#record.fault) throw new Error(`the log's own record cannot be read (${this.#record.fault})`);
    if (!this.#record.exists) this.#record.amend({});
    this.#head = new Mirror(db, () => {
      const { head } = this.#record.value;
      const [{ seq, total } = head] = this.#rows.headers("WHERE seq > ? ORDER BY seq DESC LIMIT 1", head.seq);
      this.revision = ++revisions;
      return { seq, total };
    });
  }

  get id(): string {
    return this.#record.value.id;
  }

  get secret(): string {
    return this.#record.value.secret;
  }

  /** The position before the first row there ever was. */
  get origin(): number {
    return this.#record.value.origin;
  }

  get head(): number {
    return this.#head.value.seq;
  }

  get horizon(): number {
    return this.#record.value.horizon.seq;
  }

  /** This cluster's part of a budget that holds for the whole isolate. */
  get memoryShare(): number {
    return this.#platform.isolate.share(this.id, this.#platform.clock.now());
  }

  /** Whether this log has ever been at a position. One from a future that a restored copy has lost lies in a gap. */
  hasPassed(position: number): boolean {
    const gapStart = this.#db.number("SELECT after AS n FROM gaps WHERE before > ? ORDER BY before LIMIT 1", position);
    return position >= this.origin && position <= (gapStart ?? this.head);
  }

  /** The size of the history after a row; by default, of all that is retained. */
  bytesAfter(row?: Row): number {
    return this.#head.value.total - ((row as Header | undefined) ?? this.#record.value.horizon).total;
  }

  /** Calls `listener` after each commit that moved the head. Returns a function that stops it. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  append({ watch, type, namespace, name, uid, version, prev, cause, flags, body }: NewRow): number {
    // A first list is the cache itself, and trimming appends markers, so neither may call for more trimming.
    const isHistory = type !== "sync" && (type !== "listed" || prev !== 0);
    const { seq, total } = this.#advance(isHistory ? byteLength(body) + ROW_OVERHEAD : 0);
    const [time, size] = [this.#platform.clock.now(), body.length];
    this.#rows.add({ seq, watch, type, namespace, name, uid, version, prev, time, cause, flags, size, total, body });
    return seq;
  }

  /** Appends a `sync` marker for each watch, and returns their syncId. */
  mark(watches: number[], webhook = ""): string {
    const uid = `${this.id}-${this.#nextSeq()}`;
    const marker = { namespace: "", name: webhook, uid, version: "", prev: 0, cause: "existing", flags: 0, body: "" };
    for (const watch of watches) this.append({ watch, type: "sync", ...marker });
    return uid;
  }

  /** Moves the head with no row, and returns it, so that a position from before this moment can be told apart. */
  skip(): number {
    const { seq, total } = this.#advance(0);
    this.#record.amend({ head: { seq, total } });
    return seq;
  }

  row(seq: number): Row | undefined {
    return this.#rows.header(seq);
  }

  after(seq: number, limit: number): Row[] {
    return this.#rows.after(seq, limit);
  }

  /** Newest first, and no further than the horizon. */
  before(seq: number, limit: number): Row[] {
    return this.#rows.headers("WHERE seq > ? AND seq < ? ORDER BY seq DESC LIMIT ?", this.horizon, seq, limit);
  }

  between(after: number, through: number): Row[] {
    return this.#rows.headers("WHERE seq > ? AND seq <= ?", after, through);
  }

  /** A watch's first markers after a position. */
  markers(watch: number, after: number): Row[] {
    const where = `WHERE seq > ? AND ${field("watch")} = ? AND ${field("type")} = 'sync'`;
    return this.#rows.headers(`${where} ORDER BY seq LIMIT 100`, after, watch);
  }

  /** The last change that a stream's watch brought between two positions. */
  lastWatched(watch: number, namespace: string, after: number, through: number): Row | undefined {
    return this.#rows.headers(
      `WHERE seq > ? AND seq <= ? AND ${field("watch")} = ? AND ? IN ('', ${field("namespace")})
       AND ${field("cause")} = 'watch' ORDER BY seq DESC LIMIT 1`,
      ...[after, through, watch, namespace],
    )[0];
  }

  /** A row with its object, as JSON text. */
  read(seq: number): (Row & { body: string }) | undefined {
    const row = this.#rows.read(seq);
    const mask = row && this.#masks.get(row.watch);
    return mask ? { ...row, body: mask(row.body) } : row;
  }

  /** A row's object, or `null` if the row has gone. It is parsed once for all who ask, so none may change it. */
  parse(seq: number): object | null {
    const key = `${this.revision} ${seq}`;
    const known = parsed.get(key);
    const body = known ? undefined : this.read(seq)?.body;
    if (!body) return known ?? null;
    const object = parseExact(body) as object;
    parsed.set(key, object, { size: Math.min(body.length, parsed.maxSize / 2) });
    return object;
  }

  /** From now on, a watch's bodies are read through `mask`. That covers the time that it takes to rewrite them. */
  mask(watch: number, mask: ((body: string) => string) | undefined): void {
    if (mask) this.#masks.set(watch, mask);
    else this.#masks.delete(watch);
    if (mask) this.revision = ++revisions;
  }

  isMasked(watch: number): boolean {
    return this.#masks.has(watch);
  }

  /** Stores a row as its mask shows it. */
  replace(seq: number): void {
    const row = this.#rows.read(seq);
    const body = row && this.#masks.get(row.watch)?.(row.body);
    if (row && body && body !== row.body) this.#rows.replace(row, body);
  }

  remove(seqs: number[]): void {
    const { seq, total } = this.#head.value;
    this.#rows.remove(seqs);
    // With the last row gone, only the record remembers which sequences have been used.
    if (seqs.includes(seq)) this.#record.amend({ head: { seq, total } });
  }

  /** Moves the horizon to a row. With none, no rows are left after it, so no bytes are either. */
  moveHorizon(row: Row | undefined): void {
    const head = point.parse(this.#head.value);
    this.#record.amend({ head, horizon: point.parse(row ?? { ...head, seq: this.horizon }) });
    this.#db.run("DELETE FROM gaps WHERE before <= ?", this.horizon);
  }

  /** The time in microseconds. A cluster that is registered again or restored from a copy goes on above its past. */
  #clockSeq(): number {
    return Math.floor(this.#platform.clock.now()) * 1000;
  }

  /** The database may be a copy whose original ran on, so the first row after a start leaves a gap up to the clock. */
  #nextSeq(): number {
    const head = this.#head.edit();
    const now = head.jumped ? 0 : this.#clockSeq();
    head.jumped = true;
    if (now > head.seq) {
      this.#db.run("INSERT OR REPLACE INTO gaps VALUES (?, ?)", now + 1, head.seq);
      head.seq = now;
    }
    return head.seq + 1;
  }

  #advance(bytes: number): Point {
    const seq = this.#nextSeq();
    const head = this.#head.value;
    head.seq = seq;
    head.total += bytes;
    if (head.announced) return head;
    head.announced = true;
    this.#db.onCommit(() => {
      head.announced = false;
      this.#rows.shrinkTail(this.memoryShare);
      for (const listener of this.#listeners) listener();
    });
    return head;
  }
}
