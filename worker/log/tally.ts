import { LRUCache } from "lru-cache";
import type { Database } from "./database.ts";
import { Mirror } from "./mirror.ts";
import { field, type Row } from "./row.ts";

/** How many rows have one watch and type. Markers are told apart by their webhook's name too. */
export type Count = Pick<Row, "watch" | "type" | "name"> & { n: number };

interface Block {
  after: number;
  through: number;
  counts: Count[];
}

const BLOCK_ROWS = 1000;

/** Counts the rows between two positions without reading them all: a backlog is counted once, in stored blocks. */
export class Tally {
  readonly #db: Database;
  readonly #blocks: Mirror<Block[]>;
  /** A paused webhook asks for the same stretches again, and many webhooks ask for the last one. */
  readonly #stretches = new LRUCache<string, Count[]>({ max: 256 });

  constructor(db: Database) {
    this.#db = db;
    this.#blocks = new Mirror(db, () =>
      db
        .all<Omit<Block, "counts"> & { counts: string }>("SELECT after, through, counts FROM tallies ORDER BY through")
        .map((block) => ({ ...block, counts: JSON.parse(block.counts) })),
    );
  }

  /** One watch and type may come several times. */
  *between(after: number, through: number): Iterable<Count> {
    let at = after;
    for (const block of this.#blocks.value) {
      if (block.after < at || block.through > through) continue;
      yield* this.#scan(at, block.after);
      yield* block.counts;
      at = block.through;
    }
    yield* this.#scan(at, through);
  }

  /** Stores the next block of a backlog that lies between two positions. Returns whether there was a whole one. */
  extend(from: number, head: number): boolean {
    const after = Math.max(from, this.#blocks.value.at(-1)?.through ?? 0);
    if (head - after < BLOCK_ROWS) return false;
    const last = "SELECT seq AS n FROM log WHERE seq > ? ORDER BY seq LIMIT 1 OFFSET ?";
    const through = this.#db.number(last, after, BLOCK_ROWS - 1);
    if (!through) return false;
    const counts = this.#scan(after, through);
    this.#db.run("INSERT INTO tallies VALUES (?, ?, ?)", through, after, JSON.stringify(counts));
    this.#blocks.edit().push({ after, through, counts });
    return true;
  }

  trim(horizon: number): void {
    this.#db.run("DELETE FROM tallies WHERE through <= ?", horizon);
    this.#blocks.set(this.#blocks.value.filter(({ through }) => through > horizon));
  }

  #scan(after: number, through: number): Count[] {
    if (after >= through) return [];
    const counts =
      this.#stretches.get(`${after} ${through}`) ??
      this.#db.all<Count>(
        `SELECT ${field("watch")} AS watch, ${field("type")} AS type,
           CASE ${field("type")} WHEN 'sync' THEN ${field("name")} ELSE '' END AS name, count(*) AS n
         FROM log WHERE seq > ? AND seq <= ? GROUP BY 1, 2, 3`,
        ...[after, through],
      );
    this.#stretches.set(`${after} ${through}`, counts);
    return counts;
  }
}
