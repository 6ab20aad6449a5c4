import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Database } from "../log/database.ts";

/** Remembers, for the `once` setting, until when each object and key stays quiet. */
export class Once {
  readonly #db: Database;
  readonly #webhook: string;

  constructor(db: Database, webhook: string) {
    this.#db = db;
    this.#webhook = webhook;
  }

  /** Whether an event at `time` is the first in its period. It goes by the event's time, so a backlog changes nothing. */
  claim(key: string, time: number, seconds: number): boolean {
    const hash = bytesToHex(sha256(utf8ToBytes(key))).slice(0, 32);
    const until = this.#db.number("SELECT until AS n FROM once WHERE webhook = ? AND key = ?", this.#webhook, hash);
    if (until !== undefined && time < until) return false;
    this.#db.run("INSERT OR REPLACE INTO once VALUES (?, ?, ?)", this.#webhook, hash, Math.ceil(time + seconds * 1000));
    return true;
  }

  forgetBefore(time: number): void {
    this.#db.run("DELETE FROM once WHERE webhook = ? AND until <= ?", this.#webhook, time);
  }
}
