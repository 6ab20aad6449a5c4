import { Refusal } from "../base/refusal.ts";
import type { Counts } from "../settings/index.ts";

const MOST = { values: 50_000, characters: 4_000_000 };

/** Counts values, in a bounded memory. */
export class Counter {
  readonly #counts = new Map<string, number>();
  #characters = 0;

  add(value: string, count = 1): void {
    const known = this.#counts.get(value);
    if (known === undefined) this.#characters += value.length;
    if (known === undefined && (this.#counts.size === MOST.values || this.#characters > MOST.characters)) {
      const remedy = "Count by something coarser, or narrow the question with where";
      throw Refusal.ofField("countBy", `gives over 50,000 values, or 4 million characters. ${remedy}`);
    }
    // A slice of a string keeps the whole of it in memory. A clone does not.
    this.#counts.set(known === undefined ? structuredClone(value) : value, (known ?? 0) + count);
  }

  largestFirst(): Counts {
    const all = Array.from(this.#counts, ([value, count]) => ({ value, count }));
    return all.sort((a, b) => b.count - a.count || (a.value < b.value ? -1 : 1));
  }
}
