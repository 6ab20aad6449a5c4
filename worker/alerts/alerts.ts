import { onAbort } from "../../src/kube/clock.ts";
import { equal } from "../../src/kube/json.ts";
import { Refusal } from "../base/refusal.ts";
import { Stored } from "../db/index.ts";
import type { Event, Incident } from "../events/index.ts";
import type { Notice } from "../log/index.ts";
import {
  type AlertPreview,
  type AlertSettings,
  alertSettings,
  type EndCause,
  parseSettings,
} from "../settings/index.ts";
import { Alert } from "./alert.ts";
import { Cache } from "./cache.ts";
import type { AlertsContext } from "./context.ts";
import { preview, sampleEvent } from "./preview.ts";
import { STRIDE_STEPS } from "./reader.ts";

/** What can be done with an alert from outside this folder. */
export type AlertFront = Pick<Alert, "name" | "settings" | "status" | "instances">;

const MAX_ALERTS = 200;
/** The work that is done before requests and timers get their turn. */
const TURN_STEPS = 10 * STRIDE_STEPS;
/** While the log grows, alerts pause between turns and leave the thread to ingest, until they are `lagMs` behind. */
const BURST = { pauseMs: 50, lagMs: 5000 };
/** A restart reads the rows of this long again. Each checkpoint is a billed row. */
const CHECKPOINT_MS = 600_000;

export function checkAlert(body: unknown): AlertSettings {
  return parseSettings(alertSettings, body);
}

/** A cluster's alerts, which take turns on its thread. */
export class Alerts {
  readonly #context: AlertsContext;
  /** Whoever worked last goes to the back. */
  readonly #byName = new Map<string, Alert>();
  #timer: { at: number; cancel(): void } | undefined;
  #last = { head: 0, grewAt: 0, pauseUntil: 0 };
  #checkpointAt: number;

  constructor(context: AlertsContext) {
    const { db, log, platform, signal } = context;
    this.#context = context;
    this.#checkpointAt = platform.clock.now() + CHECKPOINT_MS;
    for (const name of Stored.names(db, "alert")) this.#byName.set(name, new Alert(context, name));
    log.subscribe(this.wake);
    onAbort(signal, () => this.#timer?.cancel());
    this.wake();
  }

  get hasWork(): boolean {
    return this.#byName.values().some((alert) => alert.isDeleted || alert.wakeAt < Infinity);
  }

  /** By name. */
  all(): AlertFront[] {
    return [...this.#byName.values()].filter(({ isDeleted }) => !isDeleted).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  find(name: string): AlertFront | undefined {
    const alert = this.#byName.get(name);
    return alert?.isDeleted ? undefined : alert;
  }

  has(name: string): boolean {
    return this.find(name) !== undefined;
  }

  /** The names of the watches that some alerts judge. `*` stands for all. */
  watchesOf(names: string[]): string[] {
    const named = this.all().filter(({ name }) => names.includes(name) || names.includes("*"));
    return named.map(({ settings }) => settings.watch);
  }

  get(name: string): AlertFront {
    const alert = this.find(name);
    if (!alert) throw new Refusal("missing", `there is no alert "${name}". Check the name, or add it.`);
    return alert;
  }

  check(name: string, body: unknown): AlertSettings {
    if (this.#byName.has(name) || this.#byName.size < MAX_ALERTS) return checkAlert(body);
    throw new Refusal("invalid", `a cluster has at most ${MAX_ALERTS} alerts. Delete one first.`);
  }

  /** The event that a stored alert would give if it fired now for one object. */
  sampleEvent(name: string, subject: string): Event {
    const alert = this.get(name);
    if (alert.status.phase === "disabled")
      throw new Refusal("conflict", `the alert "${name}" is disabled. See its lastError.`);
    return sampleEvent(this.#context, alert, subject);
  }

  preview(name: string, body: unknown, subject: string): AlertPreview {
    return preview(this.#context, { name, settings: checkAlert(body) }, subject);
  }

  async put(name: string, body: unknown): Promise<void> {
    const settings = this.check(name, body);
    await this.#finishDeleting(name);
    const alert = this.#byName.get(name) ?? new Alert(this.#context, name);
    if (alert.exists && alert.status.phase !== "disabled" && equal(settings, alert.settings)) return;
    alert.configure(settings);
    this.#byName.set(name, alert);
    this.wake();
  }

  /** Resolves once all that it had firing is resolved. */
  async delete(name: string): Promise<void> {
    (this.get(name) as Alert).delete();
    this.wake();
    await this.#finishDeleting(name);
  }

  incidentsAfter(last: { topic: string; uid: string }, limit: number): Incident[] {
    const found: Incident[] = [];
    for (const alert of this.all() as Alert[]) {
      const topic = `alert/${alert.name}`;
      if (topic >= last.topic && found.length < limit)
        found.push(...alert.incidentsAfter(topic === last.topic ? last.uid : "", limit - found.length));
    }
    return found;
  }

  endOf(opening: Notice): EndCause | undefined {
    const alert = this.#byName.get(opening.cause);
    return alert ? alert.endOf(opening) : "deleted";
  }

  /** These two follow a restore, and belong within a transaction. */
  keepOnly(isOpen: (instance: string) => boolean): void {
    for (const alert of this.#byName.values()) alert.keepOnly(isOpen);
  }

  adopt(opening: Notice): void {
    this.#byName.get(opening.cause)?.adopt(opening);
  }

  /** For each heartbeat. */
  run(): void {
    const now = this.#context.platform.clock.now();
    this.wake();
    if (now < this.#checkpointAt) return;
    this.#checkpointAt = now + CHECKPOINT_MS;
    for (const alert of this.#byName.values()) alert.checkpoint();
  }

  /** Looks for work soon. */
  readonly wake = (): void => {
    if (this.#byName.size > 0) this.#wakeAt(this.#last.pauseUntil);
  };

  async #finishDeleting(name: string): Promise<void> {
    const { db, platform, signal } = this.#context;
    const alert = this.#byName.get(name);
    for (; alert?.isDeleted && !signal.aborted; await platform.yield()) {
      db.transact(() => alert.drain(new Cache(this.#context)));
      if (!alert.exists) this.#byName.delete(name);
    }
  }

  #turn(): void {
    const { db, log, platform } = this.#context;
    if (db.awaitsRoom) {
      this.#timer = undefined;
      return;
    }
    const cache = new Cache(this.#context);
    const grewAt = log.head === this.#last.head ? this.#last.grewAt : platform.clock.now();
    let [steps, idle] = [0, 0];
    for (const [name, alert] of this.#byName) {
      if (steps >= TURN_STEPS || idle >= this.#byName.size) break;
      const taken = alert.work(cache);
      steps += taken;
      idle = taken > 0 ? 0 : idle + 1;
      this.#byName.delete(name);
      if (alert.exists) this.#byName.set(name, alert);
    }
    const [now, alerts] = [platform.clock.now(), [...this.#byName.values()]];
    const hasMore = steps >= TURN_STEPS;
    const isLate = hasMore && (alerts[0]?.readThrough ?? now) < now - BURST.lagMs;
    this.#last = { head: log.head, grewAt, pauseUntil: isLate ? 0 : grewAt + BURST.pauseMs };
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#wakeAt(Math.max(this.#last.pauseUntil, hasMore ? 0 : Math.min(...alerts.map(({ wakeAt }) => wakeAt))));
  }

  #wakeAt(at: number): void {
    const { platform, signal } = this.#context;
    if (signal.aborted || at >= (this.#timer?.at ?? Infinity)) return;
    this.#timer?.cancel();
    // A timer cannot be set far ahead, and each heartbeat sets it anew.
    const wait = Math.min(Math.max(0, at - platform.clock.now()), CHECKPOINT_MS);
    this.#timer = { at, cancel: platform.clock.after(wait, () => this.#turn()) };
  }
}
