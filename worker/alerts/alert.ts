import { z } from "zod";
import { messageOf, toKubeError } from "../../src/kube/errors.ts";
import { equal } from "../../src/kube/json.ts";
import { joinKey } from "../../src/kube/types.ts";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { Mirror, Stored } from "../log/index.ts";
import {
  type AlertInstance,
  type AlertSettings,
  type AlertStatus,
  alertSettings,
  type Failure,
  failureOf,
} from "../settings/index.ts";
import { Cache } from "./cache.ts";
import type { AlertsContext } from "./context.ts";
import { type Instance, Instances } from "./instances.ts";
import { MOST_SUBJECTS } from "./notices.ts";
import { Reader, STRIDE_STEPS } from "./reader.ts";
import { type OnError, Rule } from "./rule.ts";
import { firedOf, Timers } from "./timers.ts";

const schema = z.object({
  settings: alertSettings,
  /** It only has its instances left to resolve. */
  isDeleted: z.boolean().default(false),
});

const RECOVER_MS = 5000;

/** One alert: its settings, its place in the log, and its way back from a failed write. */
export class Alert {
  readonly #context: AlertsContext;
  readonly #record: Stored<z.output<typeof schema>>;
  readonly #rule: Mirror<Rule>;
  readonly #instances: Instances;
  readonly #reader: Reader;
  readonly #timers: Timers;
  #fault: { failure: Failure; until: number } | undefined;
  readonly name: string;

  constructor(context: AlertsContext, name: string) {
    const blank = (): z.output<typeof schema> => schema.parse({ settings: { watch: "none", when: "false" } });
    this.#context = context;
    this.name = name;
    this.#record = new Stored(context.db, { kind: "alert", schema, blank }, name);
    this.#rule = new Mirror(context.db, () => new Rule(this.settings, this.#onError));
    this.#instances = new Instances(context.db, name, () => this.settings);
    this.#reader = new Reader(context, name, this.#instances);
    this.#timers = new Timers(context, name, this.#instances, this.#reader);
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

  /** The time up to which it has read the log. */
  get readThrough(): number {
    return this.#reader.time;
  }

  get wakeAt(): number {
    return this.#isFaulty ? (this.#fault?.until ?? 0) : this.#record.fault ? Infinity : this.#timers.wakeAt;
  }

  get status(): AlertStatus {
    const { platform, watches: all } = this.#context;
    const { fault } = this.#record;
    const { errors, lastError } = this.#reader.progress;
    const watches = new Cache(this.#context).watchesOf(this.settings.watch);
    const isCurrent = watches.size > 0 && watches.values().every((watch) => watch.currentFrom() < Infinity);
    const invalid = `the stored settings are not valid (${fault}). Correct them.`;
    const failure = fault ? failureOf("InvalidSettings", invalid, platform.clock.now()) : undefined;
    return {
      phase: fault
        ? "disabled"
        : isCurrent && !this.#isFaulty && this.#reader.isSettled(watches)
          ? "active"
          : "waiting",
      ...this.#instances.counts,
      unsent: 0,
      errors,
      lastError: failure ?? (this.#isFaulty ? this.#fault?.failure : undefined) ?? lastError,
      missingWatch: !all.has(this.settings.watch),
    };
  }

  instances(page: { limit: number; continue?: string | undefined }): {
    items: AlertInstance[];
    metadata: { continue: string | undefined };
  } {
    const found = this.#instances.after(
      page.continue ? decodeToken(page.continue, z.tuple([z.string()]))[0] : "",
      page.limit + 1,
    );
    const last = found.length > page.limit ? found.at(-2) : undefined;
    const items = found.slice(0, page.limit).map((instance) => this.#view(instance));
    return { items, metadata: { continue: last && encodeToken([last.id]) } };
  }

  /** An instance goes on for as long as the new settings give its group a member. */
  configure(settings: AlertSettings): void {
    const { exists, fault } = this.#record;
    const before = this.settings;
    const differs = (...fields: (keyof AlertSettings)[]): boolean =>
      !exists || fault !== undefined || fields.some((field) => !equal(before[field], settings[field]));
    this.#context.db.transact(() => {
      this.#record.save({ settings, isDeleted: false });
      this.#rule.set(new Rule(settings, this.#onError));
      if (differs("watch", "when", "groupBy")) this.#reader.startOver();
      if (differs("watch", "when", "groupBy", "summary")) this.#reader.amend({ lastError: null });
      if (differs("forSeconds", "resolveSeconds")) this.#instances.reschedule();
      this.#reader.save();
    });
  }

  /** From now on, `work` resolves its instances and then removes it. */
  delete(): void {
    this.#record.amend({ isDeleted: true });
  }

  /** Saves how far it has read, so that a restart need not read that again. */
  checkpoint(): void {
    if (this.#reader.hasUnsaved && this.exists) this.#guard(() => this.#reader.save());
  }

  /** Does one stride of what is to be done. Returns the steps that it took: 0 if there was nothing. */
  work(cache: Cache): number {
    const { db, log, platform } = this.#context;
    if (this.#isFaulty || !this.exists) return 0;
    const watches = cache.watchesOf(this.settings.watch);
    if (this.isDeleted) return this.#guard(() => this.drain(cache)) ? STRIDE_STEPS : 0;
    if (this.#record.fault) return 0;
    const isRead = this.#reader.progress.cursor >= log.head && this.#reader.isSettled(watches);
    if (isRead && this.#timers.wakeAt > platform.clock.now()) return 0;
    const stride = { cache, watches, rule: this.#rule.value };
    const [{ steps }, { writes }] = [stride.rule, db];
    this.#guard(() => {
      this.#reader.read(stride);
      this.#timers.run(stride, this.settings);
      if (db.writes !== writes) this.#reader.save();
    });
    return stride.rule.steps - steps;
  }

  /** Takes a deleted alert one step towards its end. Belongs within a transaction. */
  drain(cache: Cache): void {
    if (this.#timers.drain({ cache, watches: cache.watchesOf(this.settings.watch) })) return;
    this.#reader.delete();
    this.#record.delete();
  }

  get #isFaulty(): boolean {
    return this.#fault !== undefined && this.#context.platform.clock.now() < this.#fault.until;
  }

  readonly #onError: OnError = (setting, error, { namespace, name }) => {
    const message = `${setting} failed on ${joinKey(namespace, name)}: ${messageOf(error)}`;
    const lastError = failureOf("Expression", message, this.#context.platform.clock.now());
    this.#reader.amend({ errors: this.#reader.progress.errors + 1, lastError });
  };

  #view(instance: Instance): AlertInstance {
    const { id, label, since, cleared } = instance;
    const fired = firedOf(instance);
    const format = (time?: number | null): string | undefined => (time ? new Date(time).toISOString() : undefined);
    return {
      group: label,
      state: fired ? "firing" : "pending",
      instance: fired?.data.instance,
      since: new Date(since).toISOString(),
      firedAt: format(fired?.at),
      clearedAt: format(cleared),
      summary: fired?.data.summary,
      count: this.#instances.extentOf(id).count,
      subjects: this.#instances.membersOf(id, MOST_SUBJECTS).map(({ namespace, name }) => joinKey(namespace, name)),
    };
  }

  /** Runs `work` in a transaction, and returns whether that held. If not, the alert rests for a while. */
  #guard(work: () => void): boolean {
    const { db, platform } = this.#context;
    try {
      db.transact(work);
      return true;
    } catch (error) {
      const [{ reason, message }, now] = [toKubeError(error), platform.clock.now()];
      this.#fault = { failure: failureOf(reason, message, now), until: now + RECOVER_MS };
      platform.report("error", message, { alert: this.name, reason });
      return false;
    }
  }
}
