import { z } from "zod";
import { equal } from "../../src/kube/json.ts";
import { complement, intersection, type Stretch, union } from "../base/stretches.ts";
import { Stored } from "../db/index.ts";
import { ALWAYS, type Context, isAfter, type Moment, type Point } from "../log/index.ts";
import { watchSettings } from "../settings/index.ts";

const holdings = z.object({
  settings: z.object(watchSettings.shape).pick({
    namespaces: true,
    namespaceSelector: true,
    labelSelector: true,
    fieldSelector: true,
    metadataOnly: true,
    drop: true,
  }),
  /** The API version of its objects. It is absent where these settings are only assumed. */
  version: z.string().optional(),
  /** The namespaces that it had listed in full under these settings. An empty one means all. */
  covered: z.array(z.string()),
  /** Its first list lacked the others. */
  isPartial: z.literal(true).optional(),
});

const schema = z.object({
  eras: z.array(holdings.extend({ seq: z.number(), time: z.number() })),
  outages: z.array(z.object({ from: z.number(), until: z.number().optional(), contactAt: z.number() })),
  /** When it held the namespaces that have left its selector. */
  stays: z.array(z.object({ namespace: z.string(), from: z.number(), to: z.number() })).default([]),
});

/** Each namespace that its selector matches and whose objects are all cached, and since when. */
const selected = z.record(z.string(), z.object({ seq: z.number(), time: z.number() }));

type Timeline = z.output<typeof schema>;
const blank = (): Timeline => ({ eras: [], outages: [], stays: [] });

/** What a watch's cache holds. */
export type Holdings = z.output<typeof holdings>;
export type Era = Holdings & Point;

/** Past these, the oldest moments are refused, the two oldest outages count as one, and the oldest stays become gaps. */
const MOST = { eras: 100, outages: 500, stays: 2000 };

/**
 * What the log cannot say of a watch's past: what it held, and when it was in contact. Every answer about the past asks
 * this, so that none passes off what was not seen as "nothing happened".
 */
export class Coverage {
  readonly #context: Context;
  readonly #watch: number;
  readonly #stored: Stored<Timeline>;
  readonly #selected: Stored<z.output<typeof selected>>;

  constructor(context: Context, watch: number) {
    this.#context = context;
    this.#watch = watch;
    this.#stored = new Stored(context.db, { kind: "timeline", schema, blank }, String(watch));
    this.#selected = new Stored(context.db, { kind: "namespaces", schema: selected, blank: () => ({}) }, String(watch));
  }

  /** From the end of the first list on. */
  get eras(): Era[] {
    return this.#value.eras;
  }

  /** The namespaces that it holds by its selector. Before the first list of namespaces, they are not known. */
  get selected(): string[] | undefined {
    return this.#selected.exists ? Object.keys(this.#since) : undefined;
  }

  /** Since when it has held a namespace by its selector. */
  heldSince(namespace: string): Point | undefined {
    return Object.hasOwn(this.#since, namespace) ? this.#since[namespace] : undefined;
  }

  /** The namespaces that have left its selector at this time or later. */
  leftSince(time: number): string[] {
    return this.#value.stays.flatMap(({ namespace, to }) => (to >= time ? namespace : []));
  }

  /** When it held a namespace, or with none, all that it was set to. It may have been out of contact then. */
  held(namespace?: string): Stretch[] {
    const { eras } = this;
    const selecting = namespace ? this.#staysOf(namespace) : [];
    let wasHeld = false;
    return union(
      eras.flatMap((era, index) => {
        const stretch = { from: era.time, to: eras[index + 1]?.time ?? Infinity };
        wasHeld = holds(era, namespace, wasHeld);
        if (!wasHeld) return [];
        return namespace && era.settings.namespaceSelector ? intersection([stretch], selecting) : stretch;
      }),
    );
  }

  /** When it did not hold that, or was out of contact. */
  gaps(namespace?: string): Stretch[] {
    const outages = this.#value.outages.map(({ from, until = Infinity }) => ({ from, to: until }));
    return union([...complement(this.held(namespace)), ...outages]);
  }

  eraAt(moment: Moment): Era | undefined {
    return this.eras.findLast((era) => !isAfter(era, moment));
  }

  /** The last contact before a time, if the watch was out of contact then. */
  outageAt(time: number): number | undefined {
    return this.#value.outages.findLast(({ from, until = Infinity }) => from < time && time < until)?.contactAt;
  }

  /** Begins an era if that differs from the last. `isFirstList` says that the log's head is the watch's first marker. */
  hold(given: Holdings, isFirstList: boolean): void {
    const { log } = this.#context;
    const [held, last] = [holdings.parse(given), this.eras.at(-1)];
    if (last && equal(holdings.parse(last), held)) return;
    const time = this.#now;
    const before =
      isFirstList || this.#stored.fault || last ? this.eras : [{ ...this.#synced, ...held, version: undefined }];
    const eras = [...before, { seq: isFirstList ? log.head : log.skip(), time, ...held }];
    const kept = eras.filter((_, index) => (eras[index + 1]?.seq ?? Infinity) > log.horizon);
    this.#amend({ eras: kept.slice(-MOST.eras) });
  }

  /** From now on it holds these namespaces too, by its selector. Belongs within a transaction. */
  join(namespaces: string[]): void {
    const since = { seq: this.#context.log.skip(), time: this.#now };
    this.#selected.save({ ...this.#since, ...Object.fromEntries(namespaces.map((namespace) => [namespace, since])) });
  }

  leave(namespaces: string[]): void {
    const { db, log } = this.#context;
    const leaving = new Set(namespaces);
    const ended = namespaces.map((namespace) => ({
      namespace,
      from: this.heldSince(namespace)?.time ?? 0,
      to: this.#now,
    }));
    const stays = [...this.#value.stays.filter(({ to }) => to >= log.horizonTime), ...ended];
    db.transact(() => {
      this.#amend({ stays: stays.slice(-MOST.stays) });
      this.#selected.save(
        Object.fromEntries(Object.entries(this.#since).filter(([namespace]) => !leaving.has(namespace))),
      );
    });
  }

  /** For a watch that loses its selector. */
  unselect(): void {
    this.leave(this.selected ?? []);
    this.#selected.delete();
  }

  loseContact(from: number, contactAt: number): void {
    if (this.eras.length === 0 || this.#openOutage) return;
    const kept = this.#value.outages.filter(({ until = 0 }) => until >= this.#context.log.horizonTime);
    const [first, second] = kept;
    if (first && kept.length >= MOST.outages) kept.splice(0, 2, { ...first, until: second?.until });
    this.#amend({ outages: [...kept, { from, contactAt }] });
  }

  /** The same, where an outage that is going on has turned out to have begun earlier. */
  loseContactSince(from: number): void {
    const open = this.#openOutage;
    if (open && from < open.from)
      this.#amend({ outages: this.#value.outages.with(-1, { from, contactAt: Math.min(from, open.contactAt) }) });
    else this.loseContact(from, from);
  }

  regainContact(): void {
    const open = this.#openOutage;
    if (open) this.#amend({ outages: this.#value.outages.with(-1, { ...open, until: this.#now }) });
  }

  delete(): void {
    this.#stored.delete();
    this.#selected.delete();
  }

  #amend(fields: Partial<Timeline>): void {
    this.#stored.save({ ...this.#value, ...fields });
  }

  #staysOf(namespace: string): Stretch[] {
    const present = { from: this.heldSince(namespace)?.time ?? Infinity, to: Infinity };
    return [...this.#value.stays.filter((stay) => stay.namespace === namespace), present];
  }

  get #now(): number {
    return Math.floor(this.#context.platform.clock.now());
  }

  get #value(): Timeline {
    return this.#stored.fault ? blank() : this.#stored.value;
  }

  get #since(): z.output<typeof selected> {
    return this.#selected.fault ? {} : this.#selected.value;
  }

  /** Only the last can be open. */
  get #openOutage(): Timeline["outages"][number] | undefined {
    return this.#value.outages.findLast(({ until }) => until === undefined);
  }

  /**
   * For a watch from format 1, which kept no timeline. Its first list ended at its first marker, or before the horizon.
   */
  get #synced(): Point {
    const { log } = this.#context;
    const [first] = log.after(log.horizon, { watches: [this.#watch] });
    return first?.type === "sync" && !first.name ? { seq: first.seq, time: Math.floor(first.time) } : ALWAYS;
  }
}

/** While it lists again for new settings, it goes on holding what it held. Of an assumed era, nothing is known. */
function holds(
  { settings, version, covered, isPartial }: Era,
  namespace: string | undefined,
  wasHeld: boolean,
): boolean {
  if (version === undefined) return false;
  if (!namespace) return !isPartial;
  const isNamed = settings.namespaces?.includes(namespace) ?? true;
  return isNamed && (wasHeld || covered.includes("") || covered.includes(namespace));
}
