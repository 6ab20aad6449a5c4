import { bytesToHex } from "@noble/hashes/utils.js";
import type { Platform } from "../platform.ts";
import type { Database } from "./database.ts";
import { Records } from "./records.ts";

export type EventType = "added" | "updated" | "deleted";

/**
 * Besides events, the log holds:
 * - `listed`: a version from a first list, or one rewritten for new settings. No one is told of it.
 * - `gained`: an object that a wider watch took in. Only webhooks with `existing` are told.
 * - `sync`: a marker at which webhooks send all current objects. Its `name` is the webhook, or empty for each
 *   one with `existing`, and its `uid` is the syncId.
 */
export type RowType = EventType | "listed" | "gained" | "sync";

export const FINAL_STATE_UNKNOWN = 1;
export const GONE = 2;

export interface NewRow {
  watch: number;
  type: RowType;
  namespace: string;
  name: string;
  uid: string;
  version: string;
  /** The previous row of the same key, or 0. */
  prev: number;
  cause: string;
  flags: number;
  body: string;
}

/** A row without its body. */
export interface Header extends Omit<NewRow, "body"> {
  seq: number;
  time: number;
  /** The length of the body. */
  size: number;
  /** The size of all history up to and including this row. */
  total: number;
}

export interface Row extends Header {
  body: string;
}

interface Position {
  seq: number;
  total: number;
}

interface LogRecord {
  id: string;
  /** Keys the hashes that stand in for Secret values. */
  secret: string;
  origin: number;
  /** History is whole after this position. */
  horizon: Position;
  /** The head when this was saved. The last row says the same, unless it has been removed. */
  head: Position;
}

const HEADER = "seq, watch, type, namespace, name, uid, version, prev, time, cause, flags, size, total";
/** At three bytes a character, this stays under the platform's 2 MB row. */
const PART_LENGTH = 600_000;
const ROW_OVERHEAD = 150;

export function isEvent(row: Pick<Header, "type">): row is { type: EventType } {
  return row.type === "added" || row.type === "updated" || row.type === "deleted";
}

export function formatSequence(seq: number): string {
  return String(seq).padStart(16, "0");
}

/** Every version of every watched object, each written once, under a number that is never reused. */
export class Log {
  readonly #db: Database;
  readonly #platform: Platform;
  readonly #records: Records<LogRecord>;
  readonly #listeners = new Set<() => void>();
  #record: LogRecord;
  #head: number;
  #total: number;
  #appending = false;

  constructor(db: Database, platform: Platform) {
    this.#db = db;
    this.#platform = platform;
    this.#records = new Records(db, "log");
    this.#record = this.#records.get() ?? this.#create();
    const last = db.first<Position>("SELECT seq, total FROM log ORDER BY seq DESC LIMIT 1");
    const head = last && last.seq > this.#record.head.seq ? last : this.#record.head;
    this.#head = head.seq;
    this.#total = head.total;
  }

  get id(): string {
    return this.#record.id;
  }

  get secret(): string {
    return this.#record.secret;
  }

  /** The position before the first row there ever was. */
  get origin(): number {
    return this.#record.origin;
  }

  get head(): number {
    return this.#head;
  }

  get total(): number {
    return this.#total;
  }

  get horizon(): number {
    return this.#record.horizon.seq;
  }

  /** The size of the history after a position's `total`; by default, of all that is retained. */
  bytesAfter(total = this.#record.horizon.total): number {
    return this.#total - total;
  }

  /** Calls `listener` after each commit that appended. Returns a function that stops it. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  append(row: NewRow): number {
    const first = !this.#appending;
    const [head, total] = [this.#head, this.#total];
    const { watch, type, namespace, name, uid, version, prev, cause, flags, body } = row;
    const seq = head + 1;
    // A first list is the cache itself: trimming it would free nothing.
    const newTotal = total + (type === "listed" && prev === 0 ? 0 : body.length + ROW_OVERHEAD);
    const time = this.#platform.clock.now();
    this.#db.run(
      "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      ...[seq, watch, type, namespace, name, uid, version, prev, time, cause, flags, body.length, newTotal],
      this.#spill(seq, body),
    );
    this.#head = seq;
    this.#total = newTotal;
    if (first) this.#followTransaction(head, total);
    return seq;
  }

  /** Appends a `sync` marker for a watch. */
  mark(watch: number, webhook: string, syncId = `${this.id}-${this.#head + 1}`): number {
    const marker = { namespace: "", name: webhook, uid: syncId, version: "", prev: 0, cause: "existing", flags: 0 };
    return this.append({ watch, type: "sync", ...marker, body: "" });
  }

  header(seq: number): Header | undefined {
    return this.#db.first<Header>(`SELECT ${HEADER} FROM log WHERE seq = ?`, seq);
  }

  after(seq: number, limit: number): Header[] {
    return this.#db.all<Header>(`SELECT ${HEADER} FROM log WHERE seq > ? ORDER BY seq LIMIT ?`, seq, limit);
  }

  read(seq: number): Row | undefined {
    const row = this.#db.first<Row>(`SELECT ${HEADER}, body FROM log WHERE seq = ?`, seq);
    if (row && row.size > PART_LENGTH) {
      const parts = this.#db.all<{ text: string }>("SELECT text FROM parts WHERE seq = ? ORDER BY n", seq);
      row.body = parts.map((part) => part.text).join("");
    }
    return row;
  }

  /** The version of the last change that a watch stream recorded between two positions. */
  lastWatched(watch: number, namespace: string, after: number, through: number): Header | undefined {
    return this.#db.first<Header>(
      `SELECT ${HEADER} FROM log WHERE seq > ? AND seq <= ? AND watch = ? AND ? IN ('', namespace) AND cause = 'watch'
       ORDER BY seq DESC LIMIT 1`,
      ...[after, through, watch, namespace],
    );
  }

  /** How many rows of each watch and type lie between two positions. */
  tally(after: number, through: number): (Pick<Header, "watch" | "type" | "name"> & { n: number })[] {
    return this.#db.all(
      `SELECT watch, type, CASE type WHEN 'sync' THEN name ELSE '' END AS name, count(*) AS n FROM log
       WHERE seq > ? AND seq <= ? AND type != 'listed' GROUP BY 1, 2, 3`,
      after,
      through,
    );
  }

  rewrite(seq: number, body: string): void {
    this.#db.run("DELETE FROM parts WHERE seq = ?", seq);
    this.#db.run("UPDATE log SET size = ?, body = ? WHERE seq = ?", body.length, this.#spill(seq, body), seq);
  }

  remove(seqs: number[]): void {
    const list = JSON.stringify(seqs);
    this.#db.run("DELETE FROM log WHERE seq IN (SELECT value FROM json_each(?))", list);
    this.#db.run("DELETE FROM parts WHERE seq IN (SELECT value FROM json_each(?))", list);
    // With the last row gone, only the record remembers which numbers have been used.
    if (seqs.includes(this.#head)) this.moveHorizon(this.#record.horizon);
  }

  moveHorizon({ seq, total }: Position): void {
    const before = this.#record;
    const head = { seq: this.#head, total: this.#total };
    const record = { ...before, head, horizon: { seq, total } };
    this.#records.put(record);
    this.#record = record;
    this.#db.onRollback(() => {
      this.#record = before;
    });
  }

  #create(): LogRecord {
    const { clock, randomBytes } = this.#platform;
    // Numbering starts at the time in microseconds. A cluster that is registered again then continues above its
    // old numbers, and a position from the old log is recognised as foreign.
    const start = { seq: Math.floor(clock.now()) * 1000, total: 0 };
    const identity = { id: bytesToHex(randomBytes(8)), secret: bytesToHex(randomBytes(32)) };
    const record = { ...identity, origin: start.seq, horizon: start, head: start };
    this.#records.put(record);
    return record;
  }

  #followTransaction(head: number, total: number): void {
    this.#appending = true;
    this.#db.onRollback(() => {
      this.#appending = false;
      this.#head = head;
      this.#total = total;
    });
    this.#db.onCommit(() => {
      this.#appending = false;
      for (const listener of this.#listeners) listener();
    });
  }

  /** Moves a long body to `parts`. Returns what belongs in the row itself. */
  #spill(seq: number, body: string): string {
    if (body.length <= PART_LENGTH) return body;
    for (let start = 0, n = 0; start < body.length; n++) {
      let end = start + PART_LENGTH;
      // Half a surrogate pair would not survive the trip through UTF-8.
      if ((body.charCodeAt(end) & 0xfc00) === 0xdc00) end--;
      this.#db.run("INSERT INTO parts VALUES (?, ?, ?)", seq, n, body.slice(start, end));
      start = end;
    }
    return "";
  }
}
