import type { Row } from "./row.ts";

const MOST_BYTES = 2 * 1024 * 1024;
const MOST_ROWS = 2000;

/** The newest rows of the log, in memory. A webhook that keeps up finds all that it needs here. */
export class Tail {
  #rows: Row[] = [];
  #bytes = 0;

  /** Rows must come in order, with no gaps. */
  push(row: Row): void {
    this.#rows.push(row);
    this.#bytes += row.size;
    if (this.#bytes <= MOST_BYTES && this.#rows.length <= MOST_ROWS) return;
    for (const { size } of this.#rows.splice(0, Math.ceil(this.#rows.length / 4))) this.#bytes -= size;
    if (this.#bytes > MOST_BYTES) this.clear();
  }

  get(seq: number): Row | undefined {
    const index = this.#indexOf(seq);
    return index < 0 ? undefined : this.#rows[index];
  }

  /** `undefined` if the rows after `seq` begin before the tail does. */
  after(seq: number, limit: number): Row[] | undefined {
    const index = this.#indexOf(seq + 1);
    return index < 0 ? undefined : this.#rows.slice(index, index + limit);
  }

  clear(): void {
    this.#rows = [];
    this.#bytes = 0;
  }

  #indexOf(seq: number): number {
    const [first] = this.#rows;
    return first ? seq - first.seq : -1;
  }
}
