import type { Watches } from "../cluster/watches.ts";
import { BEFORE_ALL, type KeyRow, type Name } from "../log/key.ts";
import type { Log } from "../log/log.ts";
import { type EventType, type Header, isEvent } from "../log/row.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import { type Item, laneOf } from "./item.ts";
import { type Progress, positionOf } from "./progress.ts";

export interface FeedContext {
  webhook: string;
  log: Log;
  watches: Watches;
  progress: Progress;
  settings(): WebhookSettings;
}

export interface Offer {
  item: Item;
  type: EventType;
  row: Header;
  time: number;
}

export interface Consumer {
  /** Returns false to leave an event in the log for now. */
  wants(lane: string, seq: number): boolean;
  offer(offer: Offer): void;
}

type Kind = Pick<Header, "watch" | "type" | "name">;

interface Count {
  events: number;
  /** The watch of each `sync` marker. */
  marked: number[];
}

/** Moves a webhook's cursor through the log, and through all current objects at each `sync` marker. */
export class Feed {
  readonly #context: FeedContext;
  /** What lies after the cursor and up to `through`, kept up to date so that a status need not count a backlog anew. */
  #unread: (Count & { through: number }) | undefined;
  #leftInPass: { after: Name; objects: number } | undefined;

  constructor(context: FeedContext) {
    this.#context = context;
  }

  get isAtEnd(): boolean {
    const { progress, log } = this.#context;
    return !progress.pass && progress.cursor >= log.head;
  }

  /** How many events are still to be read, before any filter but `types`. */
  get unread(): number {
    const { progress, log, watches } = this.#context;
    const { cursor, pass } = progress;
    const known =
      this.#unread && this.#unread.through > cursor ? this.#unread : { through: cursor, events: 0, marked: [] };
    const more = this.count(known.through, log.head);
    const { events, marked } = { events: known.events + more.events, marked: [...known.marked, ...more.marked] };
    this.#unread = { through: log.head, events, marked };
    if (pass && this.#leftInPass?.after !== pass.after) {
      this.#leftInPass = {
        after: pass.after,
        objects: watches.byId(pass.watch)?.cache.keys.countLive(pass.after) ?? 0,
      };
    }
    const passes = marked
      .map((watch) => watches.byId(watch)?.objects ?? 0)
      .concat(pass ? (this.#leftInPass?.objects ?? 0) : []);
    // Each pass ends with a `synced` event.
    return passes.reduce((sum, objects) => sum + objects + 1, events);
  }

  /** What the webhook has between two positions. */
  count(after: number, through: number): Count {
    const { log, progress } = this.#context;
    const joins = Object.values(progress.joined).filter((seq) => seq > after && seq < through);
    const bounds = [...new Set([after, ...joins, through])].sort((a, b) => a - b);
    const total: Count = { events: 0, marked: [] };
    for (const [index, end] of bounds.slice(1).entries()) {
      for (const kind of log.tally(bounds[index] ?? after, end)) {
        if (this.follows(kind, end) === undefined) continue;
        if (kind.type === "sync") total.marked.push(...Array(kind.n).fill(kind.watch));
        else if (this.#counts(kind)) total.events += kind.n;
      }
    }
    return total;
  }

  /** The lanes of the unread events up to a position. */
  lanesThrough(seq: number): string[] {
    const { log, progress } = this.#context;
    return log.between(progress.cursor, seq).flatMap((row) => {
      const watch = row.type === "sync" ? undefined : this.follows(row, row.seq);
      return watch === undefined ? [] : [laneOf(watch, row)];
    });
  }

  /** Call when the settings change, or the cursor jumps. */
  forgetCount(): void {
    this.#unread = undefined;
  }

  /** The name of the row's watch, if the row means anything to this webhook. */
  follows(row: Kind, seq: number): string | undefined {
    const { webhook, watches, progress, settings } = this.#context;
    const watch = row.type === "listed" ? undefined : watches.byId(row.watch)?.record.name;
    if (watch === undefined || seq <= (positionOf(progress.joined, watch) ?? seq)) return undefined;
    if (isEvent(row)) return watch;
    return (row.type === "sync" && row.name ? row.name === webhook : settings().existing) ? watch : undefined;
  }

  /** Reads up to `limit` rows or keys. Returns whether it got anywhere. */
  read(limit: number, consumer: Consumer): boolean {
    const { progress, log } = this.#context;
    if (progress.pass) return this.#readPass(progress.pass, limit, consumer);
    const start = progress.cursor;
    const rows = log.after(start, limit);
    if (rows.length === 0) progress.cursor = log.head;
    for (const row of rows) {
      const { seq } = row;
      const watch = this.follows(row, seq);
      if (watch !== undefined && row.type === "sync") {
        progress.cursor = seq;
        progress.pass = { watch: row.watch, after: { ...BEFORE_ALL } };
        if (this.#unread && seq <= this.#unread.through)
          this.#unread.marked.splice(this.#unread.marked.indexOf(row.watch), 1);
        break;
      }
      if (watch !== undefined) {
        const lane = laneOf(watch, row);
        if (!consumer.wants(lane, seq)) break;
        const type = isEvent(row) ? row.type : "added";
        const old = type === "updated" ? row.prev : 0;
        const item: Item = { lane, kind: "event", seq, row: seq, old, since: seq, attempted: 0, attempts: 0 };
        consumer.offer({ item, type, row, time: row.time });
        if (this.#unread && seq <= this.#unread.through && this.#counts(row)) this.#unread.events--;
      }
      progress.cursor = seq;
    }
    return progress.cursor > start;
  }

  #readPass(pass: NonNullable<Progress["pass"]>, limit: number, consumer: Consumer): boolean {
    const { progress, log, watches } = this.#context;
    const watch = watches.byId(pass.watch);
    const seq = progress.cursor;
    const marker = log.header(seq);
    if (!watch || !marker || this.follows(marker, seq) === undefined) {
      progress.pass = undefined;
      return true;
    }
    const keys = watch.cache.keys.after(pass.after, limit);
    for (const key of keys) {
      pass.after = { namespace: key.namespace, name: key.name };
      const row = this.#currentAt(key, seq);
      if (!row) continue;
      const lane = laneOf(watch.record.name, key);
      const item: Item = { lane, kind: "existing", seq, row: row.seq, old: 0, since: seq, attempted: 0, attempts: 0 };
      consumer.offer({ item, type: "added", row, time: marker.time });
    }
    if (keys.length < limit) {
      progress.pass = undefined;
      progress.syncs[watch.record.name] = seq;
    }
    return true;
  }

  /** The version of a key as of a position. Trimming spares it while that position is still due. */
  #currentAt(key: KeyRow, seq: number): Header | undefined {
    const { log } = this.#context;
    let row = log.header(key.seq);
    while (row && row.seq > seq) row = log.header(row.prev);
    return row?.type === "deleted" ? undefined : row;
  }

  #counts(row: Kind): boolean {
    return this.#context.settings().types.includes(isEvent(row) ? row.type : "added");
  }
}
