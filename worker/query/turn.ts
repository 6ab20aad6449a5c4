import type { Log } from "../log/index.ts";

const MOST = { rows: 500, segments: 8 };

/** As much reading as may be done before others get their turn. A Worker's clock stands still while it computes. */
export class Turn {
  readonly #log: Log;
  readonly #unpacked: number;
  #rows = 0;
  isOver = false;

  constructor(log: Log) {
    this.#log = log;
    this.#unpacked = log.unpacked;
  }

  /** Counts a row, and returns whether the turn is over. */
  spend(): boolean {
    this.isOver = ++this.#rows >= MOST.rows || this.#log.unpacked - this.#unpacked >= MOST.segments;
    return this.isOver;
  }
}
