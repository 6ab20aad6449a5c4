import { z } from "zod";
import { equal } from "../../src/kube/json.ts";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { Refusal } from "../base/refusal.ts";
import { Stored } from "../db/index.ts";
import type { Event, Incident } from "../events/index.ts";
import { Runner } from "../follow/index.ts";
import type { Notice } from "../log/index.ts";
import {
  type AlertInstance,
  type AlertPreview,
  type AlertSettings,
  checkAlert,
  type EndCause,
  isWhole,
  type Share,
} from "../settings/index.ts";
import { Alert } from "./alert.ts";
import { Cache } from "./cache.ts";
import type { AlertsContext } from "./context.ts";
import type { Neighbours } from "./holds.ts";
import { ringFrom } from "./inhibition.ts";
import { preview, sampleEvent } from "./preview.ts";
import { Silences } from "./silences.ts";

/** What can be done with an alert from outside this folder. */
export type AlertFront = Pick<Alert, "name" | "settings" | "watches" | "status">;

export interface InstancePage {
  items: AlertInstance[];
  metadata: { continue: string | undefined };
}

const MAX_ALERTS = 200;
/** A change of silences is answered once it holds, or after this many turns. */
const MOST_SETTLING = 20;

/** While the log grows, alerts pause between turns and leave the thread to ingest, until they are `lagMs` behind. */
const BURST = { pauseMs: 50, lagMs: 5000 };

export type InstanceQuery = { limit: number; continue?: string | undefined; fired?: boolean | undefined };

const MOST_READ = 1000;

/** A cluster's alerts, which take turns on its thread. */
export class Alerts {
  readonly #context: AlertsContext;
  readonly #byName = new Map<string, Alert>();
  #last = { head: 0, grewAt: 0 };
  readonly #neighbours: Neighbours;
  readonly runner: Runner<Alert>;
  readonly silences: Silences;

  constructor(context: AlertsContext) {
    this.#context = context;
    this.runner = new Runner(context, () => this.#turn());
    this.silences = new Silences(context, (name) => this.has(name));
    this.#neighbours = { silences: this.silences, inhibitor: (name) => this.find(name) as Alert | undefined };
    for (const name of Stored.names(context.db, "alert")) this.#add(new Alert(context, this.#neighbours, name));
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
    return named.flatMap(({ watches }) => watches);
  }

  get(name: string): AlertFront {
    const alert = this.find(name);
    if (!alert) throw new Refusal("missing", `there is no alert "${name}". Check the name, or add it.`);
    return alert;
  }

  check(name: string, body: unknown): AlertSettings {
    if (!this.#byName.has(name) && this.#byName.size >= MAX_ALERTS)
      throw new Refusal("invalid", `a cluster has at most ${MAX_ALERTS} alerts. Delete one first.`);
    const settings = checkAlert(body);
    const ring = ringFrom(name, (each) => (each === name ? settings : this.find(each)?.settings)?.inhibitedBy ?? []);
    if (ring) throw Refusal.ofField("inhibitedBy", `makes a cycle, in which none would be sent: ${ring.join(", ")}`);
    return settings;
  }

  /** What some alerts have pending or fired, by their names. A share's page may be short. */
  instances(alerts: AlertFront[], query: InstanceQuery, share: Share): InstancePage {
    const [first, last] = query.continue ? decodeToken(query.continue, z.tuple([z.string(), z.string()])) : ["", ""];
    const items: AlertInstance[] = [];
    // A share may have few of those that are read, and a small limit must not cost it a request for each of the others.
    let room = isWhole(share) ? query.limit : MOST_READ;
    for (const { name, instances, views } of (alerts as Alert[]).filter((alert) => alert.name >= first)) {
      let after = name === first ? last : "";
      const found = instances.isEmpty ? [] : instances[query.fired ? "firingAfter" : "after"](after, room + 1);
      for (const instance of found) {
        if (room-- === 0 || items.length === query.limit)
          return { items, metadata: { continue: encodeToken([name, after]) } };
        items.push(...views.of([instance], share));
        after = instance.id;
      }
    }
    return { items, metadata: { continue: undefined } };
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
    const alert = this.#byName.get(name) ?? new Alert(this.#context, this.#neighbours, name);
    if (alert.exists && alert.status.phase !== "disabled" && equal(settings, alert.settings)) return;
    alert.configure(settings);
    this.#add(alert);
  }

  /** Resolves once all that it had firing is resolved. */
  async delete(name: string): Promise<void> {
    (this.get(name) as Alert).delete();
    this.runner.wake();
    await this.#finishDeleting(name);
  }

  /** Changes the silences, and resolves once that holds. */
  async changeSilences(change: (silences: Silences) => void): Promise<undefined> {
    const { db, platform, signal } = this.#context;
    change(this.silences);
    for (let n = 0; n < MOST_SETTLING && !signal.aborted && !db.awaitsRoom && this.#turn(); n++) await platform.yield();
    this.runner.wake();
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

  incidentOf(opening: Notice): Incident | undefined {
    return this.#byName.get(opening.cause)?.incidentOf(opening);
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

  #add(alert: Alert): void {
    this.#byName.set(alert.name, alert);
    this.runner.add(alert);
  }

  #forgetIfGone(alert: Alert): void {
    if (alert.exists) return;
    this.#byName.delete(alert.name);
    this.runner.remove(alert);
  }

  async #finishDeleting(name: string): Promise<void> {
    const { db, platform, signal } = this.#context;
    const alert = this.#byName.get(name);
    for (; alert?.isDeleted && !signal.aborted; await platform.yield()) {
      db.transact(() => alert.drain(new Cache(this.#context)));
      this.#forgetIfGone(alert);
    }
  }

  #turn(): boolean {
    const { log, platform } = this.#context;
    const cache = new Cache(this.#context);
    const grewAt = log.head === this.#last.head ? this.#last.grewAt : platform.clock.now();
    const next = this.runner.round((alert) => {
      const steps = alert.work(cache);
      this.#forgetIfGone(alert);
      return steps;
    });
    const isLate = next !== undefined && next.readThrough < platform.clock.now() - BURST.lagMs;
    this.#last = { head: log.head, grewAt };
    this.runner.restUntil(isLate ? 0 : grewAt + BURST.pauseMs);
    return next !== undefined;
  }
}
