import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { type Database, Mirror } from "../../db/index.ts";

const ROW_BYTES = 80;

const hashOf = (key: string): string => bytesToHex(sha256(utf8ToBytes(key))).slice(0, 32);

/** The name under which a webhook remembers the incidents that it has closed. Those are the first to be given up. */
export const closedOf = (webhook: string): string => `${webhook} closed`;

/** Remembers, for the `once` setting of all webhooks, until when each object and key stays quiet. */
export class Once {
  readonly #db: Database;
  readonly #count: Mirror<number>;

  constructor(db: Database) {
    this.#db = db;
    this.#count = new Mirror(db, () => db.number("SELECT count(*) AS n FROM once") ?? 0);
  }

  get bytes(): number {
    return this.#count.value * ROW_BYTES;
  }

  /** Whether an event at `time` is the first in its period. It goes by the event's time, so a backlog changes nothing. */
  claim(webhook: string, key: string, time: number, seconds: number): boolean {
    const hash = hashOf(key);
    const until = this.#until(webhook, hash);
    if (until !== undefined && time < until) return false;
    if (until === undefined) this.#count.set(this.#count.value + 1);
    this.#db.run("INSERT OR REPLACE INTO once VALUES (?, ?, ?)", webhook, hash, Math.ceil(time + seconds * 1000));
    return true;
  }

  has(webhook: string, key: string): boolean {
    return this.#until(webhook, hashOf(key)) !== undefined;
  }

  /** Forgets the periods that end by `time`: by default, all. */
  forget(webhook: string, time = Number.MAX_SAFE_INTEGER): void {
    this.#db.run("DELETE FROM once WHERE webhook IN (?, ?) AND until <= ?", webhook, closedOf(webhook), time);
    this.#count.drop();
  }

  /** Ends the half of the periods that would have ended first. */
  shed(): void {
    const soonest = "SELECT webhook, key FROM once ORDER BY instr(webhook, ' ') = 0, until LIMIT ?";
    this.#db.run(`DELETE FROM once WHERE (webhook, key) IN (${soonest})`, Math.ceil(this.#count.value / 2));
    this.#count.drop();
  }

  #until(webhook: string, hash: string): number | undefined {
    return this.#db.number("SELECT until AS n FROM once WHERE webhook = ? AND key = ?", webhook, hash);
  }
}
