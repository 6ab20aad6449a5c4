import pLimit from "p-limit";
import { equal } from "../../src/kube/json.ts";
import type { Resource } from "../../src/kube/types.ts";
import { Listing } from "../log/listing.ts";
import { Records } from "../log/records.ts";
import { Problem } from "../problem.ts";
import { parseSettings } from "../settings/fields.ts";
import { MAX_STREAMS, type WatchSettings, watchSettings } from "../settings/watch.ts";
import { purge } from "./chores.ts";
import { Watch, type WatchContext, type WatchRecord } from "./watch.ts";

const LISTS_AT_ONCE = 4;

function names({ plural, singular, kind, shortNames, version, group }: Resource): string[] {
  return [plural, singular, kind.toLowerCase(), ...shortNames].flatMap((name) => [
    name,
    `${name}.${group}`,
    `${name}.${version}.${group}`,
  ]);
}

/** A cluster's watches. */
export class Watches {
  readonly #context: WatchContext;
  readonly #live = new Map<string, Watch>();
  /** Deleted watches too, for as long as their rows are in the log. */
  readonly #byId = new Map<number, Watch>();

  constructor(context: Omit<WatchContext, "records" | "inTurn">) {
    this.#context = {
      ...context,
      records: new Records<WatchRecord>(context.db, "watch"),
      inTurn: pLimit(LISTS_AT_ONCE),
    };
    for (const record of this.#context.records.all().values()) this.#add(new Watch(this.#context, record));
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

  get(name: string): Watch {
    const watch = this.#live.get(name);
    if (!watch) throw new Problem(404, `there is no watch "${name}". Create it with PUT.`);
    return watch;
  }

  /** Returns the settings that `put` would store, or throws what it would. */
  check(name: string, body: unknown): WatchSettings {
    const settings = parseSettings(watchSettings, body);
    const record = this.#live.get(name)?.record;
    const spellings = record && [
      record.settings.resource.toLowerCase(),
      ...(record.resource ? names(record.resource) : []),
    ];
    if (spellings && !spellings.includes(settings.resource.toLowerCase())) {
      throw Problem.ofField("resource", "cannot be changed. Delete the watch, or create another");
    }
    if (settings.namespaces && record?.resource?.namespaced === false) {
      throw Problem.ofField("namespaces", `${record.resource.plural} are cluster-scoped. Leave it out`);
    }
    const others = this.all().filter((watch) => watch.record !== record);
    const streams = [settings, ...others.map((watch) => watch.record.settings)].map((s) => s.namespaces?.length ?? 1);
    if (streams.reduce((a, b) => a + b) > MAX_STREAMS) {
      throw Problem.ofField(
        "namespaces",
        `a cluster has at most ${MAX_STREAMS} streams, one per namespace of each watch`,
      );
    }
    return settings;
  }

  async put(name: string, body: unknown): Promise<void> {
    const settings = this.check(name, body);
    const existing = this.#live.get(name);
    const watch = existing ?? new Watch(this.#context, { id: this.#nextId(), name, settings, synced: false });
    if (!existing || !equal(settings, existing.record.settings)) watch.reconfigure(settings);
    this.#add(watch);
    // Whoever turns redaction on can rely on it once the answer has come.
    await watch.settle();
  }

  delete(name: string): void {
    this.get(name).retire();
    this.#live.delete(name);
  }

  /** Removes the rows of a deleted watch. */
  async purge(watch: Watch, signal: AbortSignal): Promise<void> {
    const { db, log, platform, records } = this.#context;
    const { id } = watch.record;
    await purge({ log, cache: watch.cache, signal, breathe: platform.breathe }, id);
    signal.throwIfAborted();
    db.transact(() => {
      Listing.clearWatch(db, id);
      records.delete(String(id));
    });
    this.#byId.delete(id);
  }

  /** Never reused, so that a `continue` token cannot pass from a deleted watch to a new one. */
  #nextId(): number {
    const last = new Records<number>(this.#context.db, "last-watch-id");
    const id = (last.get() ?? 0) + 1;
    last.put(id);
    return id;
  }

  #add(watch: Watch): void {
    this.#byId.set(watch.record.id, watch);
    if (watch.record.retiredAt === undefined) this.#live.set(watch.record.name, watch);
  }
}
