import { messageOf } from "../../src/kube/errors.ts";
import type { Books } from "./books.ts";
import type { Consumer, Offer } from "./feed.ts";
import { type Item, laneOf } from "./item.ts";
import { inOutage } from "./pace.ts";

/** Rows to read before other work gets a turn. An expression may take tens of milliseconds. */
const ROWS_PER_TURN = { plain: 500, costly: 20 };

/** Decides how far to read the log, and queues what the filters let through. */
export class Intake implements Consumer {
  readonly #books: Books;
  /** While the receiver fails: how far the log has been searched for an event that could go, and where one is. */
  #searchedThrough = 0;
  #freshAt = 0;
  /** In `latest` mode nothing is sent until the log is read up to here, since a later row may supersede it. */
  #catchUpTo = 0;
  /** The last turn got nowhere. Through a long outage, so will most that follow. */
  #stalled = false;

  constructor(books: Books) {
    this.#books = books;
  }

  get isCatchingUp(): boolean {
    return this.#catchUpTo > 0;
  }

  /** Call when a parked lane may have become free. */
  searchAgain(): void {
    this.#searchedThrough = 0;
  }

  /** Reads one turn's worth. Returns whether there is more to read right away. */
  fill(): boolean {
    const { feed, queue, progress, settings, filter, log } = this.#books;
    // The objects of a sync and its `synced` event go before what follows, so that a sweep takes nothing newer.
    const held = !progress.pass && queue.syncItems > 0;
    const merging = settings.mode === "latest" && !progress.pass && !inOutage(progress.pace);
    const room = merging ? Number.POSITIVE_INFINITY : queue.capacity - queue.size;
    // Reading in larger steps costs less for each row.
    const worthwhile = room >= queue.capacity / 2 || (room > 0 && !queue.hasReady);
    if (feed.isAtEnd || held || !worthwhile) {
      this.#catchUpTo = 0;
      return false;
    }
    if (merging) this.#catchUpTo ||= log.head;
    const searchedThrough = this.#searchedThrough;
    let moved = false;
    this.#books.commit(() => {
      moved = feed.read(this.#stalled ? 1 : Math.min(room, ROWS_PER_TURN[filter.isCostly ? "costly" : "plain"]), this);
      if (!progress.pass) this.completeSyncs();
    });
    this.#stalled = !moved;
    if (!moved || !merging || progress.cursor >= this.#catchUpTo) this.#catchUpTo = 0;
    return !feed.isAtEnd && (moved || this.#searchedThrough !== searchedThrough);
  }

  /**
   * While the receiver fails, an event behind a parked one stays in the log, where it costs nothing. It is parked
   * only to reach an event beyond it that could go.
   */
  wants(lane: string, seq: number): boolean {
    const { queue, progress } = this.#books;
    if (!progress.pace.failing || seq < this.#freshAt || !queue.isParked(lane)) return true;
    return !queue.hasReady && this.#findFresh(seq);
  }

  offer(offer: Offer): void {
    const { queue, filter, once, notes, dead, progress, settings } = this.#books;
    const { item, type } = offer;
    const leftOutBy = filter.judge(offer, once, (error) => {
      progress.counts.filterErrors++;
      this.#books.lastFilterError = messageOf(error);
    });
    // `once` keeps no object out of a sync, or the receiver would sweep it.
    if (leftOutBy && !(leftOutBy === "once" && item.kind === "existing")) {
      if (item.kind === "event") notes.add(item.seq, leftOutBy);
      return;
    }
    dead.overtake(item.lane);
    const last = settings.mode === "latest" && type === "updated" ? queue.last(item.lane) : undefined;
    if (last && this.#supersedes(offer, last)) {
      notes.add(last.seq, "mode");
      queue.merge(last, item);
    } else {
      queue.add(item);
    }
  }

  /** Queues the `synced` event of each sync whose objects have all been acknowledged. */
  completeSyncs(): void {
    const { queue, parked, dead, progress, log } = this.#books;
    if (queue.syncItems > 0 || !this.#books.syncsMayBeDone()) return;
    for (const [watch, seq] of Object.entries(progress.syncs)) {
      if (parked.hasAt(seq) || dead.hasAt(seq)) continue;
      delete progress.syncs[watch];
      const lane = laneOf(watch, { namespace: "", name: "" });
      dead.overtake(lane);
      // Past the horizon, only a parked item keeps its marker from being trimmed.
      const item: Item = { lane, kind: "synced", seq, row: seq, old: 0, since: seq, attempted: 0, attempts: 0 };
      queue.add(item, { park: seq <= log.horizon });
    }
  }

  #supersedes({ row }: Offer, last: Item): boolean {
    if (last.attempted || last.kind !== "event") return false;
    const earlier = this.#books.log.header(last.row);
    // Merged into an ordinary update, a rewind would look like a stale event.
    return (
      earlier?.type === "updated" && earlier.uid === row.uid && (earlier.cause !== "rewind" || row.cause === "rewind")
    );
  }

  #findFresh(from: number): boolean {
    const { log, feed, queue } = this.#books;
    for (const row of log.after(Math.max(from, this.#searchedThrough), ROWS_PER_TURN.plain)) {
      const watch = feed.follows(row, row.seq);
      if (watch !== undefined && (row.type === "sync" || !queue.isParked(laneOf(watch, row)))) {
        this.#freshAt = row.seq;
        return true;
      }
      this.#searchedThrough = row.seq;
    }
    return false;
  }
}
