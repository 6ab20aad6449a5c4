import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { z } from "zod";
import { Mirror } from "../db/index.ts";
import { Follower, STRIDE_STEPS } from "../follow/index.ts";
import { BEFORE_ALL, isEvent, isFirstListed, isVersion, type Key, type Row } from "../log/index.ts";
import { failure } from "../settings/index.ts";
import type { Cache } from "./cache.ts";
import type { AlertsContext, WatchInfo } from "./context.ts";
import type { Group, Instances } from "./instances.ts";
import type { Rule } from "./rule.ts";

const key = z.object({ watch: z.number(), namespace: z.string(), name: z.string() });

const schema = z.object({
  /** Every row up to here has been judged. */
  cursor: z.number(),
  /** The watches that it reads, and those of them whose objects have yet to be judged once. */
  watches: z.array(z.number()).default([]),
  unjudged: z.array(z.number()).default([]),
  /** How far the pass over one of those has come. */
  pass: key.optional(),
  /** How far the search has come for matches whose object or watch went with no row. */
  sweep: key.optional(),
  /** The log's head when the last pass ended. It leaves the objects that have changed by then to the cursor. */
  passedAt: z.number().default(0),
  /** The kinds that it has read as `ownerObject`, whose changes it therefore heeds. */
  ownerKinds: z.array(z.string()).default([]),
  /** What instance ids are made of: a random text, and how many instances have ended, by the start of their group's id. */
  salt: z.string().default(""),
  ended: z.record(z.string(), z.number()).default({}),
  errors: z.number().default(0),
  lastError: failure.nullable().default(null),
});

export type Progress = z.output<typeof schema>;

/** What one stride works with. */
export interface Stride {
  cache: Cache;
  rule: Rule;
  /** The alert's watches, by id. */
  watches: Map<number, WatchInfo>;
  /** Fires the instance of a change at once, unless it is firing. */
  fire(group: Group, watch: WatchInfo, row: Row): void;
}

/** A step searches this many characters. */
const STEPS = { row: 5, lookUp: 50, searched: 200 };
const KEYS = STRIDE_STEPS / STEPS.lookUp;
/** Most rules reach this before their steps are spent, so they keep in step, and share what has been read and parsed. */
const PARSED = 25;
const MOST_OWNED = 500;
const FIRST_KEY: Key = { watch: 0, ...BEFORE_ALL };

/** Groups share 256 counters, so that their number is bounded. */
const bucketOf = (group: string): string => group.slice(0, 2);

/** Keeps an alert's matches equal to the objects for which its condition holds, as of its cursor. */
export class Reader {
  readonly #context: AlertsContext;
  readonly #instances: Instances;
  readonly #follower: Mirror<Follower<Progress>>;

  constructor(context: AlertsContext, alert: string, instances: Instances) {
    const blank = (): Progress => schema.parse({ cursor: context.log.head, sweep: FIRST_KEY, salt: this.#newSalt() });
    this.#context = context;
    this.#instances = instances;
    const type = { kind: "alert-progress", schema, blank };
    this.#follower = new Mirror(context.db, () => new Follower(context, type, alert));
  }

  get follower(): Pick<Follower<Progress>, "time" | "hasUnsaved" | "isSaveDue"> {
    return this.#follower.value;
  }

  get progress(): Readonly<Progress> {
    return this.#follower.value.progress;
  }

  /** Whether the matches are those of exactly these watches. */
  isSettled(watches: Stride["watches"]): boolean {
    const { cursor, unjudged, sweep, passedAt } = this.progress;
    return !sweep && unjudged.length === 0 && cursor >= passedAt && this.#reads(watches);
  }

  /**
   * The id of a group's next instance. A Watchpost that is restored from a backup gives the one that its original gave, so
   * that it closes the incident which that one opened.
   */
  nextInstance(alert: string, group: string): string {
    const { salt, ended } = this.progress;
    const source = `${this.#context.log.id} ${alert} ${salt} ${group} ${ended[bucketOf(group)] ?? 0}`;
    return bytesToHex(sha256(utf8ToBytes(source))).slice(0, 24);
  }

  countEnd(group: string): void {
    const { ended } = this.#follower.edit().progress;
    ended[bucketOf(group)] = (ended[bucketOf(group)] ?? 0) + 1;
  }

  /** For when it is known which instances the original had, so that none is to be named again. */
  renewInstanceIds(): void {
    this.amend({ salt: this.#newSalt() });
  }

  /** Has every object judged again. */
  startOver(): void {
    this.amend({ cursor: this.#context.log.head, watches: [], unjudged: [], pass: undefined, sweep: FIRST_KEY });
    this.amend({ ownerKinds: [] });
  }

  amend(fields: Partial<Progress>): void {
    Object.assign(this.#follower.edit().progress, fields);
  }

  /** Belongs with each write to the instances. Rows that caused none are just judged again after a restart. */
  save(): void {
    this.#follower.edit().save();
  }

  /** Runs `work` in a transaction, and saves with it if need be. */
  commit(work: () => void): void {
    this.#context.db.transact(() => this.#follower.edit().commit(work));
  }

  delete(): void {
    this.#follower.edit().delete();
  }

  /** Reads on in the log, and takes any sweep or pass further. Belongs within a transaction. */
  read(stride: Stride): void {
    const { rule, watches } = stride;
    for (const kind of this.progress.ownerKinds) rule.ownerKinds.add(kind);
    if (this.progress.cursor < this.#context.log.horizon) this.startOver();
    if (!this.#reads(watches)) this.#follow([...watches.keys()]);
    this.#readLog(stride);
    if (this.progress.sweep) this.#sweep(stride, this.progress.sweep);
    else this.#pass(stride);
    this.amend({ ownerKinds: [...rule.ownerKinds] });
  }

  #newSalt(): string {
    return bytesToHex(this.#context.platform.randomBytes(8));
  }

  #reads(watches: Stride["watches"]): boolean {
    return this.progress.watches.length === watches.size && this.progress.watches.every((id) => watches.has(id));
  }

  #follow(ids: number[]): void {
    const { watches, unjudged } = this.progress;
    this.amend({ watches: ids, unjudged: ids.filter((id) => unjudged.includes(id) || !watches.includes(id)) });
    if (watches.some((id) => !ids.includes(id))) this.amend({ sweep: FIRST_KEY });
  }

  /** A pass judges states, and `isChange` says that a row is news. */
  #judge(stride: Stride, watch: WatchInfo, row: Row, isChange: boolean): void {
    const { cache, rule } = stride;
    const time = Math.floor(isChange ? row.time : this.#context.platform.clock.now());
    const group = rule.isOfChanges && !(isChange && isEvent(row)) ? undefined : rule.judge(cache, watch, row);
    this.#instances.place(row, group, time);
    if (group && rule.isOfChanges) {
      stride.fire(group, watch, row);
      this.#instances.place(row, undefined, time);
    }
  }

  /** The row may be an owner's. Its objects are those that are named after it, as controllers name them, or that match and have its UID. */
  #judgeOwned(stride: Stride, owner: Row, time: number): void {
    const { cache, rule, watches } = stride;
    const kind = this.#context.watches.byId(owner.watch)?.record.resource?.kind ?? "";
    if (rule.isOfChanges || !rule.ownerKinds.has(kind)) return;
    const start = { namespace: owner.namespace, name: `${owner.name}-` };
    const judge = (watch: WatchInfo, row: Row | undefined): void => {
      const isRead = row && (row.seq <= this.progress.cursor || isFirstListed(row));
      if (isRead) this.#instances.place(row, rule.judge(cache, watch, row), Math.floor(time));
    };
    for (const [id, watch] of watches.entries().filter(([, { record }]) => record.resource?.kind !== kind)) {
      for (const [key, row] of watch.objects.asOf(this.#context.log.head, start, MOST_OWNED)) {
        if (key.namespace !== start.namespace || !key.name.startsWith(start.name)) break;
        judge(watch, row);
      }
      for (const match of this.#instances.matchesAfter({ ...start, watch: id, name: "" }, MOST_OWNED)) {
        if (match.watch !== id || match.namespace !== start.namespace) break;
        const row = match.name.startsWith(start.name) ? undefined : watch.objects.last(match);
        if (row && cache.body(watch, row).includes(owner.uid)) judge(watch, row);
      }
      rule.steps += 2 * STEPS.lookUp;
    }
  }

  #readLog(stride: Stride): void {
    const { rule, watches } = stride;
    const end = rule.steps + STRIDE_STEPS;
    const lastParsed = rule.parsed + PARSED;
    let isDamaged = false;
    this.#follower.edit().read((row) => {
      isDamaged ||= row.type === "damage";
      const watch = watches.get(row.watch);
      if (watch && isVersion(row)) this.#judge(stride, watch, row, true);
      if (rule.ownerKinds.size > 0 && isVersion(row)) this.#judgeOwned(stride, row, row.time);
      rule.steps += watch ? STEPS.row + row.size / STEPS.searched : STEPS.row;
      return rule.steps >= end || rule.parsed >= lastParsed ? "stop" : "next";
    });
    if (isDamaged) this.startOver();
  }

  #sweep({ rule, watches }: Stride, after: Key): void {
    const now = Math.floor(this.#context.platform.clock.now());
    const matches = this.#instances.matchesAfter(after, KEYS);
    for (const match of matches) {
      const row = watches.get(match.watch)?.objects.last(match);
      if (!row || row.type === "deleted") this.#instances.place(match, undefined, now);
    }
    rule.steps += (matches.length + 1) * STEPS.lookUp;
    this.amend({ sweep: matches[KEYS - 1] });
  }

  #pass(stride: Stride): void {
    const { log } = this.#context;
    const { rule, watches } = stride;
    const { cursor, unjudged, pass } = this.progress;
    const [id = 0, ...others] = unjudged;
    const watch = watches.get(id);
    if (!watch) return;
    const end = rule.steps + 2 * STRIDE_STEPS;
    const range = { at: log.head, after: pass?.watch === id ? pass : BEFORE_ALL, keys: KEYS };
    rule.steps += STEPS.lookUp;
    const last = this.#follower.edit().pass(watch.objects, range, (row) => {
      // The cursor never comes to a first list, and is going to come to any other later row.
      if (row && (row.seq <= cursor || isFirstListed(row))) this.#judge(stride, watch, row, false);
      if (row) this.#judgeOwned(stride, row, this.#context.platform.clock.now());
      rule.steps += STEPS.lookUp;
      return rule.steps < end ? "next" : "stop";
    });
    this.amend(last ? { pass: { watch: id, ...last } } : { unjudged: others, pass: undefined, passedAt: log.head });
    if (!last) this.save();
  }
}
