import type { SqlValue } from "../../base/platform.ts";
import type { Database } from "../../db/index.ts";
import {
  countByTopic,
  ITEM_COLUMNS,
  type Item,
  LANES_OF_WATCH,
  type Sort,
  TOPIC_OF_LANE,
  type TopicCount,
} from "./item.ts";
import type { Attempt } from "./pace.ts";

const SELECT = `SELECT ${ITEM_COLUMNS}, attempted FROM parked WHERE webhook = ?`;
const ONE = "WHERE webhook = ? AND lane = ? AND seq = ?";

/**
 * The items that wait in SQLite: failed ones, and the later ones of their lanes. Only a lane's first item has a `due`
 * time, which is 0 until it has failed.
 */
export class Parked {
  readonly #db: Database;
  readonly #webhook: string;
  /** Kept, since finding it reads a row of every lane. */
  #oldest: number | undefined;
  count: number;
  /** Changes whenever a lane may have become free. */
  removals = 0;

  constructor(db: Database, webhook: string) {
    this.#db = db;
    this.#webhook = webhook;
    this.count = db.number("SELECT count(*) AS n FROM parked WHERE webhook = ?", webhook) ?? 0;
  }

  last(lane: string): Item | undefined {
    return this.#find("lane = ? ORDER BY seq DESC", lane);
  }

  inLane(lane: string, limit: number): Item[] {
    return this.#db.all(`${SELECT} AND lane = ? ORDER BY seq DESC LIMIT ?`, this.#webhook, lane, limit);
  }

  has({ lane, seq }: Item): boolean {
    return this.#find("lane = ? AND seq = ?", lane, seq) !== undefined;
  }

  countsByTopic(): TopicCount[] {
    return this.count > 0 ? this.#db.all(countByTopic("parked"), this.#webhook) : [];
  }

  /** Any item of a watch at or before a position. */
  anyThrough(watch: string, seq: number): Item | undefined {
    return this.#find(`${LANES_OF_WATCH} AND seq <= ? ORDER BY lane DESC`, watch, watch, seq);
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
    const firsts = "parked INDEXED BY parked_by_due WHERE webhook = ? AND due IS NOT NULL";
    this.#oldest ??= this.#db.number(`SELECT min(since) AS n FROM ${firsts}`, this.#webhook);
    return this.#oldest;
  }

  /** The first item of a lane that has been due since a position. */
  dueSince(since: number): Item | undefined {
    return this.#find("due IS NOT NULL AND since = ?", since);
  }

  add({ lane, seq, kind, row, old, since, attempted, attempts }: Item, isFirst: boolean): void {
    this.#db.run(
      "INSERT INTO parked VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
      ...[this.#webhook, lane, seq, kind, row, old, since, attempted, attempts, isFirst ? 0 : null],
    );
    this.#oldest = this.count++ === 0 ? since : this.#oldest && Math.min(this.#oldest, since);
  }

  /** Changes some columns of an item. */
  update({ lane, seq }: Item, fields: Partial<Record<keyof Item | "due", SqlValue>>): void {
    const columns = Object.keys(fields).map((column) => `${column} = ?`);
    this.#db.run(`UPDATE parked SET ${columns} ${ONE}`, ...Object.values(fields), this.#webhook, lane, seq);
  }

  /** Any lane's first item may have been sent while attempts were not being marked. */
  markFirstsAttempted(): void {
    this.#db.run("UPDATE parked SET attempted = 1 WHERE webhook = ? AND due = 0", this.#webhook);
  }

  /** Brings every retry forward. */
  hurry(now: number): void {
    if (this.count > 0) this.#db.run("UPDATE parked SET due = 1 WHERE webhook = ? AND due > ?", this.#webhook, now);
  }

  /** Removes a lane's first item, and lets the next one go. */
  remove({ lane, seq, since }: Item): void {
    if (since === this.#oldest) this.#oldest = undefined;
    this.#db.run(`DELETE FROM parked ${ONE}`, this.#webhook, lane, seq);
    this.count--;
    this.removals++;
    const next = "(SELECT min(seq) FROM parked WHERE webhook = ?1 AND lane = ?2)";
    this.#db.run(`UPDATE parked SET due = 0 WHERE webhook = ?1 AND lane = ?2 AND seq = ${next}`, this.#webhook, lane);
  }

  /** Removes items of one sort up to a position, but for the first of each `spared` lane. */
  dropThrough(seq: number, sort: Sort, spared: string[]): number {
    const sortOf = `iif(kind != 'event', 'syncs', iif(instr(${TOPIC_OF_LANE}, '/'), 'notices', 'changes'))`;
    const isSpared = "due IS NOT NULL AND lane IN (SELECT value FROM json_each(?))";
    return this.#drop(`seq <= ? AND ${sortOf} = ? AND NOT (${isSpared})`, seq, sort, JSON.stringify(spared));
  }

  dropForReplay(after: number): number {
    const ofSyncs = this.#drop("kind != 'event'");
    this.#drop("seq > ?", after);
    return ofSyncs;
  }

  dropWatch(watch: string): void {
    this.#drop(LANES_OF_WATCH, watch, watch);
  }

  #find(clauses: string, ...params: SqlValue[]): Item | undefined {
    return this.count > 0 ? this.#db.first(`${SELECT} AND ${clauses} LIMIT 1`, this.#webhook, ...params) : undefined;
  }

  #drop(condition: string, ...params: SqlValue[]): number {
    const from = `FROM parked WHERE webhook = ? AND ${condition}`;
    const dropped = this.count && (this.#db.number(`SELECT count(*) AS n ${from}`, this.#webhook, ...params) ?? 0);
    if (dropped === 0) return 0;
    this.#db.run(`DELETE ${from}`, this.#webhook, ...params);
    const firsts = "SELECT lane, min(seq) FROM parked WHERE webhook = ?1 GROUP BY lane";
    this.#db.run(
      `UPDATE parked SET due = 0 WHERE webhook = ?1 AND due IS NULL AND (lane, seq) IN (${firsts})`,
      this.#webhook,
    );
    this.#oldest = undefined;
    this.count -= dropped;
    this.removals++;
    return dropped;
  }
}
