import { bytesToHex } from "@noble/hashes/utils.js";
import type { Platform } from "../platform.ts";
import type { Database, SqlValue } from "./database.ts";
import { Inserter } from "./inserter.ts";
import { Records } from "./records.ts";
import { decodeHeader, encodeHeader, field, type Header, type NewRow, type Row } from "./row.ts";
import { Tail } from "./tail.ts";
import { Undoable } from "./undoable.ts";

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

/** At three bytes a character, this stays under the platform's 2 MB row. */
const PART_LENGTH = 600_000;
const ROW_OVERHEAD = 150;

/** Every version of every watched object, each written once, under a number that is never reused. */
export class Log {
  readonly #db: Database;
  readonly #platform: Platform;
  readonly #records: Records<LogRecord>;
  readonly #listeners = new Set<() => void>();
  readonly #inserter: Inserter;
  readonly #tail = new Tail();
  readonly #record: Undoable<LogRecord>;
  #head: number;
  #total: number;
  #appending = false;

  constructor(db: Database, platform: Platform) {
    this.#db = db;
    this.#platform = platform;
    this.#inserter = new Inserter(db, "log", 3);
    this.#records = new Records(db, "log");
    this.#record = new Undoable(db, this.#records.get() ?? this.#create());
    const [last] = this.#headers("ORDER BY seq DESC LIMIT 1");
    const head = last && last.seq > this.#record.value.head.seq ? last : this.#record.value.head;
    this.#head = head.seq;
    this.#total = head.total;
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
    return this.#head;
  }

  get total(): number {
    return this.#total;
  }

  get horizon(): number {
    return this.#record.value.horizon.seq;
  }

  /** The size of the history after a position's `total`; by default, of all that is retained. */
  bytesAfter(total = this.#record.value.horizon.total): number {
    return this.#total - total;
  }

  /** Calls `listener` after each commit that appended. Returns a function that stops it. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  append({ watch, type, namespace, name, uid, version, prev, cause, flags, body }: NewRow): number {
    const [head, before] = [this.#head, this.#total];
    const seq = head + 1;
    // A first list is the cache itself, and trimming appends markers, so neither may call for more trimming.
    const isHistory = type !== "sync" && (type !== "listed" || prev !== 0);
    const total = before + (isHistory ? body.length + ROW_OVERHEAD : 0);
    const time = this.#platform.clock.now();
    const row = {
      seq,
      watch,
      type,
      namespace,
      name,
      uid,
      version,
      prev,
      time,
      cause,
      flags,
      size: body.length,
      total,
      body,
    };
    this.#inserter.add(seq, encodeHeader(row), this.#spill(seq, body));
    this.#tail.push(row);
    this.#head = seq;
    this.#total = total;
    if (!this.#appending) this.#followTransaction(head, before);
    return seq;
  }

  /** Appends a `sync` marker for a watch. */
  mark(watch: number, webhook: string, syncId = `${this.id}-${this.#head + 1}`): number {
    const marker = { namespace: "", name: webhook, uid: syncId, version: "", prev: 0, cause: "existing", flags: 0 };
    return this.append({ watch, type: "sync", ...marker, body: "" });
  }

  header(seq: number): Header | undefined {
    return this.#tail.get(seq) ?? this.#headers("WHERE seq = ?", seq)[0];
  }

  after(seq: number, limit: number): Header[] {
    return this.#tail.after(seq, limit) ?? this.#headers("WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit);
  }

  between(after: number, through: number): Header[] {
    return this.#headers("WHERE seq > ? AND seq <= ? ORDER BY seq", after, through);
  }

  read(seq: number): Row | undefined {
    const recent = this.#tail.get(seq);
    if (recent) return recent;
    const stored = this.#db.first<{ header: string; body: string }>("SELECT header, body FROM log WHERE seq = ?", seq);
    if (!stored) return undefined;
    const row = Object.assign(decodeHeader({ seq, header: stored.header }), { body: stored.body });
    if (row.size > PART_LENGTH) {
      const parts = this.#db.all<{ text: string }>("SELECT text FROM parts WHERE seq = ? ORDER BY n", seq);
      row.body = parts.map((part) => part.text).join("");
    }
    return row;
  }

  /** The last change that a watch stream recorded between two positions. */
  lastWatched(watch: number, namespace: string, after: number, through: number): Header | undefined {
    return this.#headers(
      `WHERE seq > ? AND seq <= ? AND ${field("watch")} = ? AND ? IN ('', ${field("namespace")})
       AND ${field("cause")} = 'watch' ORDER BY seq DESC LIMIT 1`,
      ...[after, through, watch, namespace],
    )[0];
  }

  /** How many rows of each watch and type lie between two positions. */
  tally(after: number, through: number): (Pick<Header, "watch" | "type" | "name"> & { n: number })[] {
    return this.#db.all(
      `SELECT ${field("watch")} AS watch, ${field("type")} AS type,
         CASE ${field("type")} WHEN 'sync' THEN ${field("name")} ELSE '' END AS name, count(*) AS n
       FROM log WHERE seq > ? AND seq <= ? GROUP BY 1, 2, 3`,
      after,
      through,
    );
  }

  rewrite(row: Header, body: string): void {
    const { seq } = row;
    this.#tail.clear();
    this.#db.run("DELETE FROM parts WHERE seq = ?", seq);
    const header = encodeHeader({ ...row, size: body.length });
    this.#db.run("UPDATE log SET header = ?, body = ? WHERE seq = ?", header, this.#spill(seq, body), seq);
  }

  remove(seqs: number[]): void {
    if (seqs.some((seq) => this.#tail.get(seq))) this.#tail.clear();
    const list = JSON.stringify(seqs);
    this.#db.run("DELETE FROM log WHERE seq IN (SELECT value FROM json_each(?))", list);
    this.#db.run("DELETE FROM parts WHERE seq IN (SELECT value FROM json_each(?))", list);
    // With the last row gone, only the record remembers which numbers have been used.
    if (seqs.includes(this.#head)) this.moveHorizon(this.#record.value.horizon);
  }

  moveHorizon({ seq, total }: Position): void {
    const head = { seq: this.#head, total: this.#total };
    const record = { ...this.#record.value, head, horizon: { seq, total } };
    this.#records.put(record);
    this.#record.set(record);
  }

  #headers(clauses: string, ...params: SqlValue[]): Header[] {
    return this.#db
      .all<{ seq: number; header: string }>(`SELECT seq, header FROM log ${clauses}`, ...params)
      .map(decodeHeader);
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
      this.#tail.clear();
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
