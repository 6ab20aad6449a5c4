import type { Log } from "./log.ts";

const MOST = { rows: 1000, segments: 4 };

/** As much reading as may be done before others get their turn. A Worker's clock stands still while it computes. */
export class Turn {
  readonly #log: Log;
  #unpacked: number;
  #rows = 0;

  constructor(log: Log) {
    this.#log = log;
    this.#unpacked = log.unpacked;
  }

  /** Counts some rows, and returns whether that ends the turn. The next one then begins. */
  spend(rows: number): boolean {
    this.#rows += rows;
    if (this.#rows < MOST.rows && this.#log.unpacked - this.#unpacked < MOST.segments) return false;
    [this.#rows, this.#unpacked] = [0, this.#log.unpacked];
    return true;
  }
}
