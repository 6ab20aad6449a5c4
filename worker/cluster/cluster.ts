import { messageOf } from "../../src/kube/errors.ts";
import { equal } from "../../src/kube/json.ts";
import { Envelopes } from "../delivery/envelope.ts";
import { Webhooks } from "../delivery/webhooks.ts";
import { Database } from "../log/database.ts";
import { KeyWriter } from "../log/key-writer.ts";
import { Log } from "../log/log.ts";
import { formatSequence } from "../log/row.ts";
import { hasSchema, migrate } from "../log/schema.ts";
import { isFull } from "../log/space.ts";
import type { Platform } from "../platform.ts";
import type { ClusterSettings } from "../settings/cluster.ts";
import type { ClusterStatus } from "../settings/status.ts";
import { Access, type ClusterRecord, clusterRecords, routeOf } from "./access.ts";
import { History } from "./history.ts";
import { Retention } from "./retention.ts";
import { Subrequests } from "./subrequests.ts";
import { Watches } from "./watches.ts";

/** Under the 30 s of CPU time that each alarm renews, and well under the idle time that ends in eviction. */
export const HEARTBEAT_MS = 25_000;
const SOON_MS = 1000;

/** One cluster: its watches, its log and its webhooks. Opening it starts them all. */
export class Cluster {
  readonly #subrequests: Subrequests;
  readonly #retention: Retention;
  readonly #stopped = new AbortController();
  #alarmAt: number | undefined;
  readonly name: string;
  readonly platform: Platform;
  readonly db: Database;
  readonly log: Log;
  readonly access: Access;
  readonly watches: Watches;
  readonly webhooks: Webhooks;
  readonly envelopes: Envelopes;
  readonly history: History;

  private constructor(db: Database, given: Platform, record: ClusterRecord) {
    const { name } = record;
    const platform: Platform = {
      ...given,
      log: (level, text, fields) => given.log(level, text, { cluster: name, ...fields }),
    };
    const log = new Log(db, platform);
    const keyWriter = new KeyWriter(db, log, platform.keyLagRows);
    const subrequests = new Subrequests(() => this.arm(SOON_MS));
    const access = new Access(db, platform, subrequests, record);
    const watches = new Watches({ db, log, keyWriter, platform, access });
    const envelopes = new Envelopes(name, log);
    const webhooks = new Webhooks({ cluster: name, db, log, platform, watches, subrequests, envelopes });
    this.name = name;
    this.platform = platform;
    this.db = db;
    this.log = log;
    this.access = access;
    this.watches = watches;
    this.webhooks = webhooks;
    this.envelopes = envelopes;
    this.history = new History(log, watches, envelopes, platform.breathe);
    this.#subrequests = subrequests;
    this.#retention = new Retention({ db, log, keyWriter, platform, access, watches, webhooks, signal: this.signal });

    log.subscribe(() => {
      if (this.#retention.isOverBudget) void this.tidy();
    });
    // That may be why the object has restarted.
    db.full = isFull(db);
    if (db.full) void this.tidy();
    for (const watch of watches.all()) watch.start();
  }

  /** `undefined` where no cluster has been registered. Then nothing is written either. */
  static open(platform: Platform): Cluster | undefined {
    const db = new Database(platform.sql);
    if (!hasSchema(db)) return undefined;
    migrate(db);
    const record = clusterRecords(db).get();
    return record && new Cluster(db, platform, record);
  }

  static create(platform: Platform, name: string, settings: ClusterSettings): Cluster {
    const db = new Database(platform.sql);
    migrate(db);
    clusterRecords(db).put({ name, settings });
    const cluster = new Cluster(db, platform, { name, settings });
    cluster.#greet();
    return cluster;
  }

  /** Aborts when the cluster is deleted. */
  get signal(): AbortSignal {
    return this.#stopped.signal;
  }

  get status(): ClusterStatus {
    const watches = this.watches.all().map(({ status }) => status);
    const { tokenExpiresAt, renewalError } = this.access;
    const worst = watches.find(({ phase }) => phase === "retrying") ?? watches.find(({ phase }) => phase === "syncing");
    return {
      phase: worst?.phase ?? (watches.length > 0 ? "live" : "idle"),
      watches: watches.length,
      webhooks: this.webhooks.all().length,
      sequence: formatSequence(this.log.head),
      tokenExpiresAt: tokenExpiresAt ? new Date(tokenExpiresAt).toISOString() : null,
      storage: { bytes: this.db.sizeBytes, historyBytes: this.#retention.historyBytes, full: this.db.full },
      lastError: worst?.lastError ?? renewalError ?? null,
      renewalError,
    };
  }

  configure(settings: ClusterSettings): void {
    const before = this.access.settings;
    if (equal(before, settings)) return;
    const relist = routeOf(before) !== routeOf(settings) || (before.uid !== undefined && before.uid !== settings.uid);
    this.db.transact(() => {
      this.access.replace(settings);
      for (const watch of this.watches.all()) watch.reconfigure(watch.record.settings, { relist });
    });
    this.#greet();
    void this.tidy();
  }

  deleteWatch(name: string): void {
    this.watches.delete(name);
    void this.tidy();
  }

  /** What the alarm does. */
  async heartbeat(): Promise<void> {
    this.#alarmAt = undefined;
    this.#subrequests.renew();
    this.arm();
    // Streams that waited for the new allowance of requests get it before the webhooks do.
    await this.platform.breathe();
    this.webhooks.wake();
    // Not awaited: alarms never overlap, so a slow server here would hold up the next one.
    void this.access.renewIfDue();
    await this.tidy();
  }

  /** Trims history, and removes what deleted watches left. */
  async tidy(): Promise<void> {
    await this.#retention.run().catch((error: unknown) => {
      if (!this.signal.aborted) this.platform.log("error", `cannot trim history: ${messageOf(error)}`);
    });
  }

  /** Makes sure of an alarm within `ms`, if there is any work. */
  arm(ms = HEARTBEAT_MS): void {
    const now = this.platform.clock.now();
    const isSet = this.#alarmAt !== undefined && this.#alarmAt > now - HEARTBEAT_MS && this.#alarmAt <= now + ms;
    if (isSet || this.signal.aborted || !(this.#subrequests.exhausted || this.#hasWork())) return;
    this.#alarmAt = now + ms;
    this.platform.setAlarm(this.#alarmAt);
  }

  /** For the watchdog, which has found that the alarm is not where it should be. */
  rearm(): void {
    this.#alarmAt = undefined;
    this.arm(SOON_MS);
  }

  stop(): void {
    this.#stopped.abort();
    this.access.stop();
    for (const watch of this.watches.all()) watch.stop();
    this.webhooks.stop();
  }

  #hasWork(): boolean {
    if (this.watches.all().length > 0 || this.access.settings.renewToken) return true;
    return (
      this.webhooks.all().some((webhook) => webhook.hasWork) ||
      this.watches.retired().some((w) => !this.#retention.isNeeded(w))
    );
  }

  /** Starts the token's renewal without waiting for the first heartbeat. */
  #greet(): void {
    void this.access.renewIfDue();
    this.arm();
  }
}
