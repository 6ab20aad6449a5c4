import type { Database } from "../log/database.ts";
import { ITEM_COLUMNS, type Item, LANES_OF_WATCH } from "./item.ts";
import type { Attempt } from "./pace.ts";

const SELECT = `SELECT ${ITEM_COLUMNS}, attempted FROM parked WHERE webhook = ?`;

/**
 * The items that wait in SQLite: failed ones, and the later ones of their lanes. Only a lane's first item has a `due`
 * time, which is 0 until it has failed.
 */
export class Parked {
  readonly #db: Database;
  readonly #webhook: string;
  /** Kept, since finding it reads every row. */
  #oldest: number | undefined;
  count = 0;

  constructor(db: Database, webhook: string) {
    this.#db = db;
    this.#webhook = webhook;
    this.#recount();
  }

  last(lane: string): Item | undefined {
    if (this.count === 0) return undefined;
    return this.#db.first(`${SELECT} AND lane = ? ORDER BY seq DESC LIMIT 1`, this.#webhook, lane);
  }

  inLane(lane: string, limit: number): Item[] {
    return this.#db.all(`${SELECT} AND lane = ? ORDER BY seq DESC LIMIT ?`, this.#webhook, lane, limit);
  }

  has({ lane, seq }: Item): boolean {
    return (
      this.count > 0 && this.#db.first(`${SELECT} AND lane = ? AND seq = ?`, this.#webhook, lane, seq) !== undefined
    );
  }

  hasAt(seq: number): boolean {
    return this.count > 0 && this.#db.first(`${SELECT} AND seq = ? LIMIT 1`, this.#webhook, seq) !== undefined;
  }

  /** Lanes' first items that may go now. */
  due(attempt: Attempt, now: number, limit: number): Item[] {
    if (this.count === 0) return [];
    const range = attempt === "fresh" ? [0, 0] : [1, now];
    return this.#db.all(`${SELECT} AND due BETWEEN ? AND ? ORDER BY due LIMIT ?`, this.#webhook, ...range, limit);
  }

  nextDue(now: number): number | undefined {
    if (this.count === 0) return undefined;
    return this.#db.number("SELECT min(due) AS n FROM parked WHERE webhook = ? AND due > ?", this.#webhook, now);
  }

  oldest(): number | undefined {
    if (this.count === 0) return undefined;
    this.#oldest ??= this.#db.number("SELECT min(since) AS n FROM parked WHERE webhook = ?", this.#webhook);
    return this.#oldest;
  }

  add({ lane, seq, kind, row, old, since, attempted, attempts }: Item, isFirst: boolean): void {
    this.#db.run(
      "INSERT INTO parked VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      ...[this.#webhook, lane, seq, kind, row, old, since, attempted, attempts, isFirst ? 0 : null],
    );
    this.count++;
    this.#oldest &&= Math.min(this.#oldest, since);
  }

  replace({ lane, seq }: Item, merged: Item): void {
    const update = "UPDATE parked SET seq = ?, row = ? WHERE webhook = ? AND lane = ? AND seq = ?";
    this.#db.run(update, merged.seq, merged.row, this.#webhook, lane, seq);
  }

  markAttempted({ lane, seq }: Item): void {
    this.#db.run(
      "UPDATE parked SET attempted = 1 WHERE webhook = ? AND lane = ? AND seq = ?",
      this.#webhook,
      lane,
      seq,
    );
  }

  /** Any lane's first item may have been sent while attempts were not being marked. */
  markFirstsAttempted(): void {
    this.#db.run("UPDATE parked SET attempted = 1 WHERE webhook = ? AND due = 0", this.#webhook);
  }

  postpone({ lane, seq, attempts }: Item, due: number): void {
    const update = "UPDATE parked SET attempted = 1, attempts = ?, due = ? WHERE webhook = ? AND lane = ? AND seq = ?";
    this.#db.run(update, attempts, Math.max(1, Math.ceil(due)), this.#webhook, lane, seq);
  }

  /** Brings every retry forward. */
  hurry(now: number): void {
    if (this.count > 0) this.#db.run("UPDATE parked SET due = 1 WHERE webhook = ? AND due > ?", this.#webhook, now);
  }

  /** Removes a lane's first item, and lets the next one go. */
  remove({ lane, seq, since }: Item): void {
    if (since === this.#oldest) this.#oldest = undefined;
    this.#db.run("DELETE FROM parked WHERE webhook = ? AND lane = ? AND seq = ?", this.#webhook, lane, seq);
    this.count--;
    this.#db.run(
      `UPDATE parked SET due = 0 WHERE webhook = ? AND lane = ?
       AND seq = (SELECT min(seq) FROM parked WHERE webhook = ? AND lane = ?)`,
      ...[this.#webhook, lane, this.#webhook, lane],
    );
  }

  /** Removes the items at or before a position. Returns how many, and whether any belonged to a sync. */
  dropThrough(seq: number): { events: number; ofSync: boolean } {
    const dropped = this.#db.first<{ events: number; ofSync: number | null }>(
      "SELECT count(*) AS events, max(kind != 'event') AS ofSync FROM parked WHERE webhook = ? AND seq <= ?",
      ...[this.#webhook, seq],
    );
    if (!dropped?.events) return { events: 0, ofSync: false };
    this.#db.run("DELETE FROM parked WHERE webhook = ? AND seq <= ?", this.#webhook, seq);
    this.#db.run(
      `UPDATE parked SET due = 0 WHERE webhook = ? AND due IS NULL
       AND (lane, seq) IN (SELECT lane, min(seq) FROM parked WHERE webhook = ? GROUP BY lane)`,
      ...[this.#webhook, this.#webhook],
    );
    this.#recount();
    return { events: dropped.events, ofSync: dropped.ofSync === 1 };
  }

  dropWatch(watch: string): void {
    this.#db.run(`DELETE FROM parked WHERE webhook = ? AND ${LANES_OF_WATCH}`, this.#webhook, watch, watch);
    this.#recount();
  }

  #recount(): void {
    this.#oldest = undefined;
    this.count = this.#db.number("SELECT count(*) AS n FROM parked WHERE webhook = ?", this.#webhook) ?? 0;
  }
}
