import { createHmac } from "node:crypto";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { sleep } from "../../src/kube/clock.ts";
import type { Fetch } from "../../src/kube/connection.ts";
import type { FakeClock } from "../../src/testing/index.ts";
import { Isolate } from "../../worker/base/isolate.ts";
import type { Platform, SqlValue } from "../../worker/base/platform.ts";
import { ClusterReader, Host } from "../../worker/cluster/index.ts";

/** Cloudflare's limit, which SQLite here does not have. */
const ROW_BYTES = 2_000_000;

const never = () => new Promise<never>(() => {});

/** Emptied databases. Making the tables and preparing the statements anew would take a fifth of each seed's time. */
const spareDisks: { db: DatabaseSync; statements: Map<string, StatementSync> }[] = [];

interface MachineOptions {
  /** SQL that makes the database as an earlier life left it. */
  stored?: string;
  logBytes?: Platform["logBytes"];
  /** That of other machines, whose memory it shares. */
  isolate?: Isolate;
}

/**
 * A stand-in for a Durable Object, on a fake clock: the real `Host` runs on it. It can die after any commit, and its
 * database can fill up.
 */
export class Machine {
  readonly #disk = spareDisks.pop() ?? { db: new DatabaseSync(":memory:"), statements: new Map() };
  readonly #db = this.#disk.db;
  readonly #statements = this.#disk.statements;
  readonly #clock: FakeClock;
  readonly #random: () => number;
  readonly #fetch: Fetch;
  readonly #logBytes: Platform["logBytes"];
  readonly #isolate: Isolate | undefined;
  #beforeBoot = () => {};
  #life = new AbortController();
  #cancelAlarm = () => {};
  #depth = 0;
  #subrequests = 0;
  #relayed = 0;
  host!: Host;
  /** Rises with each restart, and each failed write: whenever memory may have been ahead of storage. */
  lapses = 0;
  commitsUntilCrash = Number.POSITIVE_INFINITY;
  /** It dies at the next commit that has sealed a segment. */
  crashesInSealing = false;
  subrequestLimit = Number.POSITIVE_INFINITY;
  downtimeMs = 0;
  alarms = 0;
  erasures = 0;
  full = false;
  alarmAt: number | undefined;
  onStatement: ((query: string, params: SqlValue[]) => void) | undefined;
  readonly errors: string[] = [];

  constructor(clock: FakeClock, random: () => number, fetch: Fetch, options: MachineOptions = {}) {
    const { stored, logBytes, isolate } = options;
    if (stored) this.#db.exec(stored);
    this.#clock = clock;
    this.#random = random;
    this.#fetch = fetch;
    this.#logBytes = logBytes;
    this.#isolate = isolate;
    this.#boot();
  }

  get isUp() {
    return !this.#life.signal.aborted;
  }

  get isOpen() {
    return this.isUp && !this.count("SELECT count(*) FROM sqlite_master WHERE name = 'log'");
  }

  get cluster() {
    return this.host.get("sim");
  }

  get reader() {
    return new ClusterReader(this.cluster, {});
  }

  get queries() {
    return this.reader.queries;
  }

  get rowsWritten() {
    return this.count("SELECT total_changes()");
  }

  rows(table: string) {
    return this.#db.prepare(`SELECT * FROM ${table} ORDER BY 1, 2`).all();
  }

  count(query: string) {
    return Number(Object.values(this.#db.prepare(query).get() ?? {})[0]);
  }

  /** Calls off any crash that was planned. */
  spare() {
    this.commitsUntilCrash = Number.POSITIVE_INFINITY;
    this.crashesInSealing = false;
  }

  /** Stops the machine, and starts it on a database that `change` has been at. */
  restartWith(change: (db: DatabaseSync) => void) {
    this.crash();
    this.#beforeBoot = () => change(this.#db);
  }

  /** Starts it on the database that some SQL makes. */
  load(stored: string) {
    this.restartWith((db) => {
      for (const { name } of db.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all())
        db.exec(`DROP TABLE ${name}`);
      db.exec(stored);
    });
  }

  /** The dead code cannot be stopped in mid-call. It runs on with no timers and no network, and its writes are undone. */
  crash() {
    if (!this.isUp) return;
    this.spare();
    this.#db.exec("SAVEPOINT death");
    this.#life.abort();
    this.#clock.after(this.downtimeMs, () => {
      this.#db.exec("ROLLBACK TO death; RELEASE death");
      this.#beforeBoot();
      this.#beforeBoot = () => {};
      this.#boot();
      // The watchdog's part.
      if (this.isUp && this.alarmAt === undefined) this.host.cluster?.scheduler.rearm();
    });
  }

  /** Copies the database, and returns the function that stops the machine and starts it from the copy. */
  backUp() {
    const tables = this.#db.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all();
    const copy = tables.map(({ name }) => ({ name, rows: this.#db.prepare(`SELECT * FROM ${name}`).all() }));
    return (onRestored: () => void) => {
      this.restartWith(() => {
        for (const { name, rows } of copy) {
          this.#db.exec(`DELETE FROM ${name}`);
          for (const values of rows.map(Object.values)) {
            this.#db.prepare(`INSERT INTO ${name} VALUES (${values.map(() => "?")})`).run(...values);
          }
        }
        onRestored();
      });
    };
  }

  /** A backup as the command makes it. */
  backupLines() {
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    this.host.backUp("sim", writable);
    return Array.fromAsync(readable, (line) => Buffer.from(line).toString().trimEnd());
  }

  close() {
    if (!this.isUp) this.#db.exec("RELEASE death");
    this.#life.abort();
    for (const { name } of this.#db.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all()) {
      this.#db.exec(`DELETE FROM ${name} WHERE ${name === "records" ? "kind != 'schema'" : "true"}`);
    }
    spareDisks.push(this.#disk);
  }

  #boot() {
    this.lapses++;
    this.#subrequests = this.#relayed = 0;
    this.#life = new AbortController();
    this.host = new Host(this.#platform(this.#life.signal), {
      add: async () => {},
      erase: async () => void this.erasures++,
    });
  }

  #platform(life: AbortSignal): Platform {
    const clock = {
      now: () => this.#clock.now(),
      after: (ms: number, callback: () => void) => this.#clock.after(ms, () => life.aborted || callback()),
    };
    const connections = new Set<AbortController>();
    /** Those that wait for their headers: the object's own, and for each slot of its relays. */
    const waiting = new Map<number | "own", Set<AbortController>>();
    life.addEventListener("abort", () => {
      for (const connection of connections) connection.abort();
    });
    const fetchBy =
      (way: number | "own"): Fetch =>
      async (url, init) => {
        if (life.aborted) return never();
        init.signal?.throwIfAborted();
        // Calls to other objects have a limit of their own, which is higher.
        if (way === "own" ? ++this.#subrequests > this.subrequestLimit : ++this.#relayed > this.subrequestLimit * 2)
          throw new Error("Too many subrequests.");
        const [connection, others] = [new AbortController(), waiting.get(way) ?? new Set()];
        connections.add(connection);
        // Node holds a signal from `AbortSignal.any` for as long as it has a listener, and this one leads to the machine.
        init.signal?.addEventListener("abort", () => connection.abort(init.signal?.reason), {
          signal: connection.signal,
        });
        connection.signal.addEventListener("abort", () => {
          others.delete(connection);
          connections.delete(connection);
        });
        waiting.set(way, others.add(connection));
        if (others.size > (way === "own" ? 6 : 1)) this.errors.push(`too many requests wait for their headers: ${way}`);
        const response = await this.#fetch(url, { ...init, signal: connection.signal }).finally(() =>
          others.delete(connection),
        );
        return life.aborted ? never() : response;
      };
    return {
      sql: {
        exec: (query, params) => this.#exec(query, params),
        transaction: (work) => this.#transaction(work),
        sizeBytes: () => this.count("PRAGMA page_count") * 4096,
      },
      clock,
      random: this.#random,
      randomBytes: (length) => Uint8Array.from({ length }, () => this.#random() * 256),
      hmacSha256: async (key, data) => createHmac("sha256", key).update(data).digest(),
      fetch: fetchBy("own"),
      relay: fetchBy,
      binding: () => undefined,
      setAlarm: (time) => life.aborted || this.#setAlarm(time),
      yield: () => sleep(clock, 0),
      report: (level, message) => {
        const expected = life.aborted || /database is full|events lost/.test(message);
        if (level === "error" && !expected) this.errors.push(message);
      },
      allowPrivateUrls: true,
      isCloudflare: true,
      isolate: this.#isolate ?? new Isolate(),
      logBytes: this.#logBytes,
    };
  }

  #setAlarm(time: number) {
    this.#cancelAlarm();
    this.alarmAt = time;
    this.#cancelAlarm = this.#clock.after(time - this.#clock.now(), () => {
      if (!this.isUp) return this.#setAlarm(time + 1000);
      this.alarmAt = undefined;
      this.alarms++;
      this.#subrequests = this.#relayed = 0;
      void this.host.onAlarm();
    });
  }

  #exec(query: string, params: SqlValue[]) {
    if (this.full && /^(INSERT|UPDATE)/.test(query)) {
      this.lapses++;
      throw new Error("database or disk is full: SQLITE_FULL");
    }
    this.onStatement?.(query, params);
    const sizes = params.map((each) =>
      typeof each === "string" ? Buffer.byteLength(each) : ((each as Uint8Array)?.byteLength ?? 0),
    );
    if (Math.max(0, ...sizes) > ROW_BYTES) throw new Error("string or blob too big: SQLITE_TOOBIG");
    const statement = this.#statements.get(query) ?? this.#db.prepare(query);
    this.#statements.set(query, statement);
    const rows = statement.all(...params);
    if (this.crashesInSealing && query.startsWith("INSERT INTO segments")) this.commitsUntilCrash = 1;
    if (!/^(SELECT|WITH)/.test(query)) this.#committed();
    return rows;
  }

  #transaction(work: () => void) {
    this.#db.exec("SAVEPOINT work");
    this.#depth++;
    try {
      work();
    } catch (error) {
      this.#db.exec("ROLLBACK TO work");
      throw error;
    } finally {
      this.#depth--;
      this.#db.exec("RELEASE work");
    }
    this.#committed();
  }

  #committed() {
    if (this.#depth === 0 && --this.commitsUntilCrash <= 0) this.crash();
  }
}
