import { type Item, isOfNotice, type Sort, watchOf } from "./item.ts";
import type { Attempt } from "./pace.ts";
import type { Parked } from "./parked.ts";
import type { SavedItem } from "./progress.ts";

/** A lane may take this share of the window, so that one busy object cannot fill it. */
const LANES_TO_FILL = 5;

/** Of notices, this many lanes stay even when their rows are too large, so that a review can always make progress. */
export const KEPT_NOTICES = 32;

/**
 * The items that a webhook owes, in lanes. A lane is either in the window, which is in memory and costs no rows,
 * or wholly parked. Only a lane's first item can be taken, and only once.
 */
export class Queue {
  readonly #parked: Parked;
  readonly #window = new Map<string, Item[]>();
  /** The window's lanes that are not taken, in the order that they became ready. */
  readonly #ready = new Set<string>();
  readonly #taken = new Set<string>();
  #parkedFirst = false;
  readonly capacity: () => number;
  /** Items in the window. */
  size = 0;
  /** Those of them that belong to a sync. */
  syncItems = 0;

  constructor(parked: Parked, saved: SavedItem[], capacity: () => number) {
    this.#parked = parked;
    this.capacity = capacity;
    for (const [lane, kind, seq, row, old, since] of saved) {
      // Any lane's first item may have been on its way when the object stopped.
      this.#enter({ lane, kind, seq, row, old, since, attempted: Number(!this.#window.has(lane)), attempts: 0 });
    }
  }

  get hasReady(): boolean {
    return this.#ready.size > 0;
  }

  /** The lanes of the window that hold notices. */
  get noticeLanes(): number {
    return this.#window.keys().reduce((sum, lane) => sum + Number(isOfNotice({ lane })), 0);
  }

  items(): Item[] {
    return [...this.#window.values()].flat();
  }

  inLane(lane: string): Item[] {
    return this.#window.get(lane) ?? [];
  }

  save(): SavedItem[] {
    return this.items().map(({ lane, kind, seq, row, old, since }) => [lane, kind, seq, row, old, since]);
  }

  last(lane: string): Item | undefined {
    return this.#window.get(lane)?.at(-1) ?? this.#parked.last(lane);
  }

  isParked(lane: string): boolean {
    return !this.#window.has(lane) && this.#parked.last(lane) !== undefined;
  }

  has(item: Item): boolean {
    return this.#window.get(item.lane)?.includes(item) || this.#parked.has(item);
  }

  add(item: Item, { park = false } = {}): void {
    const lane = this.#window.get(item.lane);
    if (!lane && this.#parked.last(item.lane)) {
      this.#parked.add(item, false);
    } else if (park || this.size >= this.capacity() || (lane?.length ?? 0) >= this.capacity() / LANES_TO_FILL) {
      this.#park(item.lane);
      this.#parked.add(item, !lane);
    } else {
      this.#enter(item);
    }
  }

  /** Puts a newer update in place of a lane's last item. */
  merge(last: Item, { seq, row }: Item): void {
    if (this.#window.has(last.lane)) Object.assign(last, { seq, row });
    else this.#parked.update(last, { seq, row });
  }

  /**
   * Takes the first items of lanes for as long as `accept` agrees. A probe takes the newest lane, which is the least
   * likely to share the fault of those that failed.
   */
  take(
    attempt: Attempt,
    options: { now: number; limit: number; probe: boolean },
    accept: (item: Item) => boolean,
  ): Item[] {
    const { now, limit, probe } = options;
    const items: Item[] = [];
    const offer = (item: Item | undefined): boolean => {
      if (!item || this.#taken.has(item.lane)) return true;
      if (items.length >= limit || !accept(item)) return false;
      items.push(item);
      this.#taken.add(item.lane);
      this.#ready.delete(item.lane);
      return true;
    };
    const fromParked = (): boolean => this.#parked.due(attempt, now, limit + this.#taken.size).every(offer);
    const fromWindow = (): boolean => {
      for (const lane of probe ? [...this.#ready].reverse() : this.#ready) {
        if (!offer(this.#window.get(lane)?.[0])) return false;
      }
      return true;
    };
    if (attempt === "retry") {
      fromParked();
      return items;
    }
    // By turns, so that neither starves the other.
    this.#parkedFirst = !probe && !this.#parkedFirst;
    (this.#parkedFirst ? [fromParked, fromWindow] : [fromWindow, fromParked]).every((source) => source());
    return items;
  }

  /** Gives a taken item back as it was. */
  release({ lane }: Item): void {
    this.#taken.delete(lane);
    if (this.#window.has(lane)) this.#ready.add(lane);
  }

  /** Removes a taken item for good. */
  finish(item: Item): void {
    if (this.#window.get(item.lane)?.[0] === item) this.#leave(item.lane, (other) => other === item);
    else if (this.#parked.has(item)) this.#parked.remove(item);
    this.release(item);
  }

  /** Parks a taken item, with its lane, until `due`. */
  postpone(item: Item, due: number): void {
    this.#park(item.lane);
    const { attempts, error = null } = item;
    this.#parked.update(item, { attempted: 1, attempts, error, due: Math.max(1, Math.ceil(due)) });
    this.release(item);
  }

  /** Removes items of one sort up to a position, and counts them. One that is taken stays. */
  dropThrough(seq: number, sort: Sort): number {
    const { size } = this;
    const lanes = [...this.#window.keys()].filter((lane) => isOfNotice({ lane }) === (sort === "notices"));
    for (const lane of sort === "notices" ? lanes.slice(KEPT_NOTICES) : lanes) {
      const spared = this.#taken.has(lane) && this.inLane(lane)[0];
      this.#leave(lane, (item) => item.seq <= seq && (item.kind !== "event") === (sort === "syncs") && item !== spared);
    }
    return size - this.size + this.#parked.dropThrough(seq, sort, [...this.#taken]);
  }

  /** Removes the events after a position, and all items of syncs. Returns how many of those there were. */
  dropForReplay(after: number): number {
    const { syncItems } = this;
    for (const lane of this.#window.keys()) this.#leave(lane, ({ seq, kind }) => seq > after || kind !== "event");
    return syncItems + this.#parked.dropForReplay(after);
  }

  dropWatch(watch: string): void {
    for (const lane of this.#window.keys()) this.#leave(lane, (item) => watchOf(item) === watch);
    this.#parked.dropWatch(watch);
  }

  #enter(item: Item): void {
    const lane = this.#window.get(item.lane);
    if (lane) lane.push(item);
    else this.#window.set(item.lane, [item]);
    if (!this.#taken.has(item.lane)) this.#ready.add(item.lane);
    this.size++;
    if (item.kind !== "event") this.syncItems++;
  }

  #leave(lane: string, leaves: (item: Item) => boolean): void {
    const staying = this.inLane(lane).filter((item) => {
      if (!leaves(item)) return true;
      this.size--;
      if (item.kind !== "event") this.syncItems--;
      return false;
    });
    if (staying.length > 0) this.#window.set(lane, staying);
    else if (this.#window.delete(lane)) this.#ready.delete(lane);
  }

  #park(lane: string): void {
    for (const [index, item] of this.inLane(lane).entries()) this.#parked.add(item, index === 0);
    this.#leave(lane, () => true);
  }
}
