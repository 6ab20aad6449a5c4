import { z } from "zod";
import { equal } from "../../src/kube/json.ts";
import { Refusal } from "../base/refusal.ts";
import { Stored } from "../log/index.ts";
import { MAX_STREAMS, parseSettings, type WatchSettings, watchSettings } from "../settings/index.ts";
import { ListTurns } from "./list-turns.ts";
import { Watch, type WatchContext } from "./watch.ts";
import type { WatchRecord } from "./watch-record.ts";

const MOST_FORMER_NAMES = 1000;

function spellingsOf({ settings, resource }: WatchRecord): string[] {
  const { plural, singular, kind, shortNames = [], version, group } = resource ?? {};
  const names = resource ? [plural, singular, kind, ...shortNames] : [];
  const spellings = names.flatMap((name) => [`${name}`, `${name}.${group}`, `${name}.${version}.${group}`]);
  return [settings.resource, ...spellings].map((spelling) => spelling.toLowerCase());
}

/** A cluster's watches. */
export class Watches {
  readonly #context: WatchContext;
  readonly #live = new Map<string, Watch>();
  /** Deleted watches too, for as long as their rows are in the log. */
  readonly #byId = new Map<number, Watch>();
  /** Ids are never reused, so that a `continue` token cannot pass from a deleted watch to a new one. */
  readonly #lastId: Stored<number>;
  readonly #formerNames: Stored<string[]>;

  constructor(context: Omit<WatchContext, "turns">) {
    const { db, platform } = context;
    this.#context = { ...context, turns: new ListTurns(platform) };
    this.#lastId = new Stored(db, { kind: "last-watch-id", schema: z.number(), blank: () => 0 });
    this.#formerNames = new Stored(db, { kind: "former-watches", schema: z.array(z.string()), blank: () => [] });
    for (const id of Stored.names(db, "watch")) this.#add(new Watch(this.#context, Number(id)));
  }

  /** By name. */
  all(): Watch[] {
    return [...this.#live.values()].sort((a, b) => (a.record.name < b.record.name ? -1 : 1));
  }

  retired(): Watch[] {
    return [...this.#byId.values()].filter(({ record }) => record.retiredAt !== undefined);
  }

  find(name: string): Watch | undefined {
    return this.#live.get(name);
  }

  byId(id: number): Watch | undefined {
    return this.#byId.get(id);
  }

  /** Those of deleted watches too. */
  idsOf(names: string[]): number[] {
    return [...this.#byId].flatMap(([id, { record }]) => (names.includes(record.name) ? id : []));
  }

  get(name: string): Watch {
    const watch = this.#live.get(name);
    if (!watch) throw new Refusal("missing", `there is no watch "${name}". Create it with PUT.`);
    return watch;
  }

  /** Returns the settings that `put` would store, or throws what it would. */
  check(name: string, body: unknown): WatchSettings {
    const settings = parseSettings(watchSettings, body);
    const existing = this.#live.get(name);
    const record = existing?.record;
    if (
      record &&
      (record.resource || existing?.isValid) &&
      !spellingsOf(record).includes(settings.resource.toLowerCase())
    ) {
      throw Refusal.ofField("resource", "cannot be changed. Delete the watch, or create another");
    }
    if (settings.namespaces && record?.resource?.namespaced === false) {
      throw Refusal.ofField("namespaces", `${record.resource.plural} are cluster-scoped. Leave it out`);
    }
    const others = this.all().flatMap((watch) => (watch.record === record ? [] : watch.record.settings));
    const streams = [settings, ...others].reduce((sum, { namespaces }) => sum + (namespaces?.length ?? 1), 0);
    if (streams <= MAX_STREAMS) return settings;
    throw Refusal.ofField(
      "namespaces",
      `a cluster has at most ${MAX_STREAMS} streams, one per namespace of each watch`,
    );
  }

  async put(name: string, body: unknown): Promise<void> {
    const { db, log } = this.#context;
    const settings = this.check(name, body);
    const existing = this.#live.get(name);
    const id = existing?.record.id ?? Math.max(this.#lastId.value, ...this.#byId.keys()) + 1;
    const watch = existing ?? new Watch(this.#context, id);
    // The rows of a deleted watch are still read under its name.
    const namesakes = this.retired().filter(({ record }) => record.name === name && settings.redactSecrets);
    db.transact(() => {
      for (const old of namesakes) old.reconfigure({ ...old.record.settings, redactSecrets: true });
      if (existing && !(existing.isValid && equal(settings, existing.record.settings)))
        existing.reconfigure(settings, { relist: !existing.isValid });
      if (existing) return;
      this.#lastId.save(id);
      watch.reconfigure(settings, { fields: { name, since: this.#formerNames.value.includes(name) ? log.skip() : 0 } });
    });
    this.#add(watch);
    // Whoever turns redaction on can rely on it once the answer has come.
    await Promise.all([watch, ...namesakes].map((each) => each.finishChange()));
  }

  delete(name: string): void {
    const watch = this.get(name);
    this.#context.db.transact(() => {
      this.#formerNames.save([...new Set([name, ...this.#formerNames.value])].slice(0, MOST_FORMER_NAMES));
      watch.retire();
    });
    this.#live.delete(name);
  }

  /** Removes the rows of a deleted watch. */
  async purge(watch: Watch, signal: AbortSignal): Promise<void> {
    const { id } = watch.record;
    await watch.purge(signal);
    this.#byId.delete(id);
  }

  /** Restarts the streams, since the way to the cluster has changed. A watch that is not valid relists once it is. */
  reconnect(relist: boolean): void {
    for (const watch of this.#live.values()) if (watch.isValid) watch.reconfigure(watch.record.settings, { relist });
  }

  saveContact(toleranceMs: number): void {
    for (const watch of this.#live.values()) watch.contact.save(toleranceMs);
  }

  start(): void {
    for (const watch of this.#byId.values()) watch.start();
  }

  stop(): void {
    for (const watch of this.#byId.values()) watch.stop();
  }

  #add(watch: Watch): void {
    this.#byId.set(watch.record.id, watch);
    if (watch.record.retiredAt === undefined) this.#live.set(watch.record.name, watch);
  }
}
