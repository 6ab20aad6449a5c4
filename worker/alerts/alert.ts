import { z } from "zod";
import { messageOf } from "../../src/kube/errors.ts";
import { equal } from "../../src/kube/json.ts";
import { isMemberOf } from "../../src/kube/sets.ts";
import { joinKey } from "../../src/kube/types.ts";
import { ownSettings } from "../../src/preset/index.ts";
import { Refusal } from "../base/refusal.ts";
import { Mirror, Stored } from "../db/index.ts";
import { type Incident, instanceOf } from "../events/index.ts";
import { Guard, type Runnable, STRIDE_STEPS } from "../follow/index.ts";
import type { Notice, Row } from "../log/index.ts";
import {
  type AlertSettings,
  type AlertStatus,
  alertSettings,
  checkAlert,
  type EndCause,
  failureOf,
  invalidSettings,
} from "../settings/index.ts";
import { Cache } from "./cache.ts";
import type { AlertsContext } from "./context.ts";
import { Holds, type Neighbours } from "./holds.ts";
import type { Inhibitor } from "./inhibition.ts";
import { InstanceViews } from "./instance-views.ts";
import { type Instance, Instances } from "./instances.ts";
import { type Fired, firedFrom, firedOf, repeated } from "./notices.ts";
import { Reader, type Stride } from "./reader.ts";
import { type OnError, Rule } from "./rule.ts";
import { Timers } from "./timers.ts";

const schema = z.object({
  settings: alertSettings,
  /** The settings that its rule did not give. */
  own: z.record(z.string(), z.unknown()).optional(),
  /** It only has its instances left to resolve. */
  isDeleted: z.boolean().default(false),
  /** How it grouped objects up to some positions of the log, for as long as an instance of that time is firing. */
  former: z.array(z.object({ groupBy: z.string().optional(), wasSet: z.boolean(), until: z.number() })).default([]),
});

const MOST_FORMER = 10;

/** One alert: its settings, its place in the log, and its way back from a failed write. */
export class Alert implements Runnable, Inhibitor {
  readonly #context: AlertsContext;
  readonly #record: Stored<z.output<typeof schema>>;
  readonly #rule: Mirror<Rule>;
  readonly #reader: Reader;
  readonly #timers: Timers;
  readonly #holds: Holds;
  readonly #guard: Guard;
  #hasLatestRule = false;
  readonly name: string;
  readonly instances: Instances;
  readonly views: InstanceViews;

  constructor(context: AlertsContext, neighbours: Neighbours, name: string) {
    const blank = (): z.output<typeof schema> => schema.parse({ settings: { watch: "none", when: "false" } });
    this.#context = context;
    this.name = name;
    this.#guard = new Guard(context.platform, { alert: name });
    this.#record = new Stored(context.db, { kind: "alert", schema, blank }, name);
    this.#rule = new Mirror(context.db, () => this.#compile());
    this.instances = new Instances(context.db, name, () => this.settings);
    this.views = new InstanceViews(context, this);
    this.#reader = new Reader(context, name, this.instances);
    this.#holds = new Holds(context, neighbours, this, this.#reader);
    this.#timers = new Timers(context, name, this.instances, this.#reader, this.#holds);
  }

  get settings(): AlertSettings {
    return this.#record.value.settings;
  }

  get exists(): boolean {
    return this.#record.exists;
  }

  get isDeleted(): boolean {
    return this.#record.value.isDeleted;
  }

  /** The names of the watches and sets that it judges. */
  get watches(): string[] {
    return new Cache(this.#context).namesOf(this.settings);
  }

  /** The time up to which it has read the log. */
  get readThrough(): number {
    return this.#reader.follower.time;
  }

  get hasWork(): boolean {
    return this.isDeleted || this.wakeAt < Infinity;
  }

  get wakeAt(): number {
    return (
      this.#guard.rest?.until ?? (this.#record.fault ? Infinity : Math.min(this.#timers.wakeAt, this.#holds.wakeAt))
    );
  }

  /** One that cannot read holds nothing, and judges every object again if its rows are gone. */
  get doneThrough(): number {
    return this.#record.fault || this.#guard.rest ? Infinity : this.#reader.progress.cursor;
  }

  get status(): AlertStatus {
    const { platform, watches: all } = this.#context;
    const { fault } = this.#record;
    const { errors, lastError } = this.#reader.progress;
    const watches = new Cache(this.#context).watchesOf(this.settings);
    const isCurrent = watches.size > 0 && watches.values().every((watch) => watch.currentFrom() < Infinity);
    const existing = this.watches.filter((name) => all.has(name));
    const failure = fault ? invalidSettings(fault, platform.clock.now()) : undefined;
    return {
      phase: fault
        ? "disabled"
        : isCurrent && !this.#guard.rest && this.#reader.isSettled(watches)
          ? "active"
          : "waiting",
      ...this.instances.counts,
      unsent: this.views.unsent,
      errors,
      lastError: failure ?? this.#guard.rest?.failure ?? lastError,
      watches: existing,
      missingWatch: !all.isDiscovering && existing.length === 0,
    };
  }

  isBehind(time: number, cache: Cache): boolean {
    if (this.#record.fault || this.#guard.rest) return false;
    const hasUnread = this.#reader.progress.cursor < this.#context.log.head && Math.floor(this.readThrough) <= time;
    return hasUnread || !this.#reader.isSettled(cache.watchesOf(this.settings));
  }

  incidentsAfter(uid: string, limit: number): Incident[] {
    const cache = new Cache(this.#context);
    return this.instances.firingAfter(uid, limit).flatMap((instance) => this.#incident(cache, instance) ?? []);
  }

  incidentOf({ uid, body }: Notice): Incident | undefined {
    const instance = this.instances.get(uid);
    const incident = instance && this.#incident(new Cache(this.#context), instance);
    return incident?.instance === instanceOf(body) ? incident : undefined;
  }

  /** Nothing while it is firing. */
  endOf(opening: Notice): EndCause | undefined {
    if (this.incidentOf(opening)) return undefined;
    return this.#timers.causeOf(new Cache(this.#context).watchesOf(this.settings), this.#firedFrom(opening));
  }

  /** After a restore: what no receiver holds open any more is pending again. Belongs within a transaction. */
  keepOnly(isOpen: (instance: string) => boolean): void {
    const cache = new Cache(this.#context);
    const stride = { cache, watches: cache.watchesOf(this.settings) };
    for (const page of this.instances.firing()) {
      for (const instance of page.filter((each) => !isOpen(firedOf(each)?.data.instance ?? ""))) {
        this.#timers.resolve(stride, instance, "replaced");
        this.instances.markFired(instance, null);
      }
    }
    this.#reader.renewInstanceIds();
    this.#reader.save();
  }

  /** After a restore: it goes on with an instance that fired since the backup. Belongs within a transaction. */
  adopt(opening: Notice): void {
    const fired = this.#firedFrom(opening);
    const group = { id: opening.uid, label: fired.data.group, since: Date.parse(fired.data.since) };
    if (!this.instances.get(group.id)?.fired) this.instances.adopt(group, JSON.stringify(fired), fired.at);
  }

  /** An instance goes on for as long as the new condition holds for one of its objects. */
  configure(settings: AlertSettings): void {
    const { exists, fault } = this.#record;
    const before = this.settings;
    const differs = (...fields: (keyof AlertSettings)[]): boolean =>
      !exists || fault !== undefined || fields.some((field) => !equal(before[field], settings[field]));
    this.#context.db.transact(() => {
      const grouping = { groupBy: before.groupBy, wasSet: this.#isOnSet(), until: this.#context.log.head };
      const former = fault ? [] : [...this.#record.value.former, ...(differs("watch", "groupBy") ? [grouping] : [])];
      const own = settings.rule && ownSettings(settings);
      const wasOfChanges = exists && !fault && this.#rule.value.isOfChanges;
      this.#record.save({ settings, own, isDeleted: false, former: this.#stillFiring(former).slice(-MOST_FORMER) });
      this.#rule.set(this.#compile());
      // No pass would find the changes that it has yet to read.
      const readsOn = wasOfChanges && this.#rule.value.isOfChanges;
      if (differs("rule", "watch", "when", "groupBy") && !readsOn) this.#reader.startOver();
      if (differs("watch", "when", "since", "groupBy", "summary")) this.#reader.amend({ errors: 0, lastError: null });
      if (differs("forSeconds", "resolveSeconds")) this.instances.reschedule();
      this.#reader.save();
    });
  }

  /** From now on, `work` resolves its instances and then removes it. */
  delete(): void {
    this.#record.amend({ isDeleted: true });
  }

  /** It also forgets the groupings that are over. */
  checkpoint(isEnding: boolean): void {
    const { hasUnsaved, isSaveDue } = this.#reader.follower;
    if (isEnding ? hasUnsaved : isSaveDue) this.#attempt(() => this.#reader.save());
    const former = this.#stillFiring(this.#record.value.former);
    if (former.length === this.#record.value.former.length) return;
    this.#attempt(() => this.#record.amend({ former }));
    this.#rule.drop();
  }

  /** Does one stride of what is to be done. Returns the steps that it took: 0 if there was nothing. */
  work(cache: Cache): number {
    const { log, platform } = this.#context;
    if (this.#guard.rest || !this.exists) return 0;
    if (this.isDeleted) {
      this.#attempt(() => this.drain(cache));
      return STRIDE_STEPS;
    }
    if (this.#record.fault) return 0;
    if (!this.#hasLatestRule) this.#attempt(() => this.#takeLatestRule());
    const watches = cache.watchesOf(this.settings);
    const isRead = this.#reader.progress.cursor >= log.head && this.#reader.isSettled(watches);
    if (isRead && this.wakeAt > platform.clock.now()) return 0;
    const stride: Stride = {
      cache,
      watches,
      rule: this.#rule.value,
      fire: (...change) => this.#timers.fireFor(stride, this.settings, ...change),
    };
    const { steps } = stride.rule;
    this.#guard.run(() =>
      this.#reader.commit(() => {
        this.#reader.read(stride);
        this.#timers.run(stride, this.settings);
        this.#holds.run(stride);
      }),
    );
    return stride.rule.steps - steps;
  }

  /** Takes a deleted alert one step towards its end. Belongs within a transaction. */
  drain(cache: Cache): void {
    if (this.#timers.drain({ cache, watches: cache.watchesOf(this.settings) })) return;
    this.#reader.delete();
    this.#record.delete();
  }

  readonly #onError: OnError = (setting, error, { namespace, name }) => {
    const message = `${setting} failed on ${joinKey(namespace, name)}: ${messageOf(error)}`;
    const lastError = failureOf("Expression", message, this.#context.platform.clock.now());
    this.#reader.amend({ errors: this.#reader.progress.errors + 1, lastError });
  };

  /** The release that stored it may have had another version of its rule. It keeps that if the new one refuses its own settings. */
  #takeLatestRule(): void {
    const { own, settings } = this.#record.value;
    try {
      const latest = own ? checkAlert(own) : settings;
      if (!equal(latest, settings)) this.configure(latest);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const message = `it keeps the former version of its rule. With the new one, ${error.message}`;
      this.#reader.amend({ lastError: failureOf("InvalidSettings", message, this.#context.platform.clock.now()) });
    }
    this.#context.db.onCommit(() => {
      this.#hasLatestRule = true;
    });
  }

  #incident(cache: Cache, instance: Instance): Incident | undefined {
    const fired = firedOf(instance);
    return (
      fired && {
        topic: `alert/${this.name}`,
        uid: instance.id,
        instance: fired.data.instance,
        seq: fired.seq ?? 0,
        isHeld: instance.hold !== null,
        opening: () => repeated(cache, cache.watchesOf(this.settings).get(fired.key.watch), { ...instance, fired }),
      }
    );
  }

  #firedFrom(opening: Notice): Fired {
    const { watches, platform } = this.#context;
    return firedFrom(opening, watches.named([opening.version])[0]?.record.id ?? 0, Math.floor(platform.clock.now()));
  }

  #compile(): Rule {
    const former = this.#record.value.former.map((grouping) => ({
      ...grouping,
      keeps: (id: string, row: Row) => this.#keeps(id, row, grouping.until),
    }));
    return new Rule(this.settings, this.#onError, former);
  }

  /** An instance from before a position keeps the objects that it had, or that the pass for new settings finds. No new trouble hides in it. */
  #keeps(id: string, row: Row, until: number): boolean {
    const instance = this.instances.get(id);
    const fired = instance && firedOf(instance);
    if (!fired || (fired.seq ?? 0) > until) return false;
    const isPassing = this.#reader.progress.unjudged.includes(row.watch);
    return (
      isPassing ||
      this.instances.instanceOf(row) === id ||
      fired.data.subjects.includes(joinKey(row.namespace, row.name))
    );
  }

  #stillFiring<Grouping extends { until: number }>(groupings: Grouping[]): Grouping[] {
    return groupings.filter(({ until }) => this.instances.firedBy(until));
  }

  /** Its watch may be gone, so this goes by what has fired. */
  #isOnSet(): boolean {
    const [instance] = this.instances.firingAfter("", 1);
    return !!instance && isMemberOf(this.settings.watch, firedOf(instance)?.data.watch ?? "");
  }

  #attempt(work: () => void): void {
    this.#guard.run(() => this.#context.db.transact(work));
  }
}
