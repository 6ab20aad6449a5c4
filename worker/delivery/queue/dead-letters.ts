import type { SqlValue } from "../../base/platform.ts";
import type { Database } from "../../db/index.ts";
import type { Share } from "../../settings/index.ts";
import { countByTopic, ITEM_COLUMNS, type Item, LANES_OF_WATCH, lanesOfShare, type TopicCount } from "./item.ts";

export interface DeadLetter extends Item {
  /** 1 once a later event of the lane has been queued. To send this one then would put old after new. */
  overtaken: number;
  error: string;
}

const SELECT = `SELECT ${ITEM_COLUMNS}, 1 AS attempted, overtaken FROM dead_letters WHERE webhook = ?`;

/** The items whose every attempt has failed. */
export class DeadLetters {
  readonly #db: Database;
  readonly #webhook: string;
  count: number;

  constructor(db: Database, webhook: string) {
    this.#db = db;
    this.#webhook = webhook;
    this.count = db.number("SELECT count(*) AS n FROM dead_letters WHERE webhook = ?", webhook) ?? 0;
  }

  add({ lane, seq, kind, row, old, since, attempts, error = null }: Item, overtaken: boolean): void {
    this.#db.run(
      "INSERT INTO dead_letters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      ...[this.#webhook, lane, seq, kind, row, old, since, attempts, Number(overtaken), error],
    );
    this.count++;
  }

  overtake(lane: string): void {
    const where = "WHERE webhook = ? AND lane = ? AND NOT overtaken";
    if (this.count === 0 || !this.#db.first(`SELECT 1 FROM dead_letters ${where}`, this.#webhook, lane)) return;
    this.#db.run(`UPDATE dead_letters SET overtaken = 1 ${where}`, this.#webhook, lane);
  }

  /** A sync overtakes all that its watch had before its marker. */
  overtakeWatch(watch: string, marker: number): void {
    const where = `WHERE webhook = ? AND ${LANES_OF_WATCH} AND seq < ? AND NOT overtaken`;
    if (this.count > 0)
      this.#db.run(`UPDATE dead_letters SET overtaken = 1 ${where}`, this.#webhook, watch, watch, marker);
  }

  has({ lane, seq }: Item): boolean {
    return this.count > 0 && !!this.#db.first(`${SELECT} AND lane = ? AND seq = ?`, this.#webhook, lane, seq);
  }

  countsByTopic({ retriable = false } = {}): TopicCount[] {
    return this.count > 0
      ? this.#db.all(countByTopic("dead_letters", retriable ? "NOT overtaken" : "true"), this.#webhook)
      : [];
  }

  /** The position of the first. */
  get oldest(): number {
    return (
      (this.count > 0 && this.#db.number("SELECT min(seq) AS n FROM dead_letters WHERE webhook = ?", this.#webhook)) ||
      Infinity
    );
  }

  anyAt(seq: number): DeadLetter | undefined {
    return this.count > 0 ? this.#db.first(`${SELECT} AND seq = ? LIMIT 1`, this.#webhook, seq) : undefined;
  }

  inLane(lane: string, limit: number): DeadLetter[] {
    return this.#db.all(`${SELECT} AND lane = ? ORDER BY seq DESC LIMIT ?`, this.#webhook, lane, limit);
  }

  /** By lane, then in order. */
  after({ lane, seq }: Pick<Item, "lane" | "seq">, limit: number, share: Share = {}): DeadLetter[] {
    const [within, ...params] = lanesOfShare(share);
    const query = `${SELECT} AND (lane, seq) > (?, ?) AND ${within} ORDER BY lane, seq LIMIT ?`;
    return this.#db.all(query, this.#webhook, lane, seq, ...params, limit);
  }

  remove({ lane, seq }: Item): void {
    this.#db.run("DELETE FROM dead_letters WHERE webhook = ? AND lane = ? AND seq = ?", this.#webhook, lane, seq);
    this.count--;
  }

  dropThrough(seq: number): number {
    return this.#drop("seq <= ?", seq);
  }

  dropForReplay(after: number): number {
    const ofSyncs = this.#drop("kind != 'event'");
    this.#drop("seq > ?", after);
    return ofSyncs;
  }

  /** With `through`, only those up to that position. */
  dropWatch(watch: string, through = Number.MAX_SAFE_INTEGER): number {
    return this.#drop(`${LANES_OF_WATCH} AND seq <= ?`, watch, watch, through);
  }

  #drop(condition: string, ...params: SqlValue[]): number {
    const from = `FROM dead_letters WHERE webhook = ? AND ${condition}`;
    const dropped = this.count && (this.#db.number(`SELECT count(*) AS n ${from}`, this.#webhook, ...params) ?? 0);
    if (dropped > 0) this.#db.run(`DELETE ${from}`, this.#webhook, ...params);
    this.count -= dropped;
    return dropped;
  }
}
