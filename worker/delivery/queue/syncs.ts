/**
 * A sync begins at a marker in the log. A pass sends each object as it was at that position, and a `synced` event
 * follows once all of that, and all that is older, has been acknowledged. If the watch's first list still lacks a
 * namespace, that event also waits for the rest.
 *
 * As a rule the cursor waits at the marker. When history would run out first, it goes ahead, and an object that the
 * pass has yet to reach is sent just before its first change.
 */
import { isDropped } from "../../base/watch-state.ts";
import { BEFORE_ALL, type Row } from "../../log/index.ts";
import { type Item, laneOf, newItem, watchOf } from "./item.ts";
import type { Sync } from "./progress.ts";
import type { State } from "./state.ts";

type Offer = (item: Item, row: Row) => void;

export class Syncs {
  readonly #state: State;
  /** An item that keeps a sync from ending. While it is there, no table need be searched for another. */
  readonly #blockers = new WeakMap<Sync, Item>();

  constructor(state: State) {
    this.#state = state;
  }

  get passing(): Sync[] {
    return this.#state.progress.syncs.filter(({ after }) => after);
  }

  /** Whether so much history has come since the last marker that the cursor cannot wait for it. */
  get isPressed(): boolean {
    const { log, historyBytes } = this.#state.context;
    const last = this.#state.progress.syncs.at(-1);
    return last !== undefined && log.bytesAfter(last.marker) > historyBytes() / 4;
  }

  /** The events that are still to come of the passes, and of unread markers of these watches. */
  pending(marked: number[]): number {
    const { watches } = this.#state.context;
    const syncs = [...this.passing, ...marked.map((watch) => ({ watch, sent: 0 }))];
    return syncs.reduce(
      (sum, { watch, sent }) => sum + Math.max(0, (watches.byId(watch)?.objects.count() ?? 0) - sent) + 1,
      0,
    );
  }

  /**
   * Appends a marker for each of these watches that is synced. One that is not will append its own. With `sweeps`, the kinds that a set has dropped get one too.
   */
  request(names: string[], sweeps = false): { syncId: string; watches: string[] } {
    const { log, watches } = this.#state.context;
    const former = sweeps ? watches.idsOf(names).flatMap((id) => watches.byId(id) ?? []) : [];
    const dropped = former.filter(({ record, state }) => isDropped(state) && !watches.has(record.name));
    const synced = [...watches.named(names), ...dropped].flatMap(({ record }) => (record.synced ? record : []));
    const ids = synced.map(({ id }) => id);
    return { syncId: ids.length > 0 ? log.mark(ids, this.#state.name) : "", watches: synced.map(({ name }) => name) };
  }

  /** A marker takes the place of any earlier sync of its watch. */
  begin(watch: string, marker: Row): void {
    this.abandon((sync) => this.nameOf(sync) === watch);
    this.#state.progress.syncs.push({ watch: marker.watch, marker: marker.seq, after: BEFORE_ALL, sent: 0 });
  }

  /** Takes the first pass some keys further, and stops early if `offer` makes `hasTime` false. */
  pass(limit: number, offer: Offer, hasTime: () => boolean): void {
    const { context, progress, follower } = this.#state;
    const [sync] = this.passing;
    if (!sync?.after) return;
    const objects = context.watches.byId(sync.watch)?.objects;
    sync.after =
      objects &&
      follower.pass(objects, { at: progress.cursor, after: sync.after, keys: limit }, (row) => {
        // The cursor is going to meet that damage too, and to ask for another sync.
        if (row?.type === "damage") this.abandon((other) => other === sync);
        else this.#send(sync, row, offer);
        return hasTime() && row?.type !== "damage" ? "next" : "stop";
      });
    if (!sync.after) this.#state.note(sync.marker, "passed");
  }

  /** To be called before the cursor moves over a version while a pass is under way. */
  precede(row: Row, offer: Offer): void {
    const { log, watches } = this.#state.context;
    const watch = watches.byId(row.watch);
    for (const sync of this.passing) {
      if (!sync.after || !watch || this.nameOf(sync) !== watch.record.name) continue;
      // The watch has been made again, so the rest of this pass would follow newer events.
      if (sync.watch !== row.watch) this.abandon((other) => other === sync);
      else if (row.prev <= sync.marker && watch.objects.isAfter(row, sync.after))
        this.#send(sync, log.version(row, row.prev), offer);
    }
  }

  /** Queues the `synced` event of each sync that has nothing left to wait for. */
  complete(): void {
    const { queue, parked, dead, progress } = this.#state;
    for (const sync of progress.syncs) {
      const through = this.#endOf(sync);
      if (sync.after || through > Math.max(progress.cursor, sync.marker) || this.#isStillBlocked(sync, through))
        continue;
      const { marker } = sync;
      const watch = this.nameOf(sync) ?? "";
      const blocker =
        queue.items().findLast((item) => item.seq <= through && watchOf(item) === watch) ??
        parked.anyThrough(watch, through) ??
        dead.anyAt(marker);
      if (blocker) {
        this.#blockers.set(sync, blocker);
        continue;
      }
      this.abandon((other) => other === sync);
      if (!watch) continue;
      dead.overtakeWatch(watch, marker);
      queue.add(newItem(laneOf(watch, BEFORE_ALL), "synced", marker));
    }
  }

  /** No `synced` event will follow for these, since it would have the receiver sweep objects that it was never sent. */
  abandon(which: (sync: Sync) => boolean): boolean {
    const { progress } = this.#state;
    const before = progress.syncs.length;
    progress.syncs = progress.syncs.filter((sync) => !which(sync));
    return progress.syncs.length < before;
  }

  nameOf({ watch }: Sync): string | undefined {
    return this.#state.context.watches.byId(watch)?.record.name;
  }

  /** Where the objects of a watch that lacked a namespace at the marker have all come. Else the marker. */
  #endOf({ watch, marker }: Sync): number {
    const { state, record } = this.#state.context.watches.byId(watch) ?? {};
    const isPartial = state?.is === "partial" || (state?.is === "deleted" && state.wasPartial);
    return isPartial ? Infinity : Math.max(marker, record?.completeAt ?? 0);
  }

  #isStillBlocked(sync: Sync, through: number): boolean {
    const { queue, dead } = this.#state;
    const item = this.#blockers.get(sync);
    // A merge may have moved it past the marker. Of dead letters, only the sync's own are waited for.
    return (
      item !== undefined && item.seq <= through && (queue.has(item) || (item.seq === sync.marker && dead.has(item)))
    );
  }

  #send(sync: Sync, row: Row | undefined, offer: Offer): void {
    if (!row || row.seq > sync.marker || row.type === "deleted") return;
    sync.sent++;
    offer(newItem(laneOf(this.nameOf(sync) ?? "", row), "existing", sync.marker, row.seq), row);
  }
}
