import { LRUCache } from "lru-cache";
import { type Database, Mirror } from "../db/index.ts";
import type { Log } from "./log.ts";
import { isAddressed, isNotice, type Row } from "./row.ts";

/** How many rows have one watch and type. Markers are told apart by their webhook's name too, and notices by their cause. */
export type Count = Pick<Row, "watch" | "type" | "name"> & { cause?: string | undefined; n: number };

interface Stretch {
  after: number;
  through: number;
  counts: Count[];
}

const STRETCH_ROWS = 1000;

/** Counts the rows between two positions without reading them all: a backlog is counted once, in stored stretches. */
export class Tally {
  readonly #db: Database;
  readonly #log: Log;
  readonly #stored: Mirror<Stretch[]>;
  /** By their start. A paused webhook asks for the same ones again, and the last one only grows. */
  readonly #recent = new LRUCache<number, Stretch>({ max: 256 });
  /** The last range that had too few rows for a stretch, though its sequences lay far apart. */
  #lacksRows = "";

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
    this.#stored = new Mirror(db, () =>
      db
        .all<Omit<Stretch, "counts"> & { counts: string }>(
          "SELECT after, through, counts FROM tallies ORDER BY through",
        )
        .map((stretch) => ({ ...stretch, counts: JSON.parse(stretch.counts) })),
    );
  }

  /** One watch and type may come several times. */
  between(after: number, through: number): Iterable<Count> {
    return this.#cover(after, through).flatMap(({ counts }) => counts);
  }

  /** A watch's markers after a position. */
  markers(watch: number, after: number): IteratorObject<Row> {
    const isMarker = (row: Pick<Row, "watch" | "type">): boolean => row.watch === watch && row.type === "sync";
    return this.#cover(after, this.#log.head)
      .filter(({ counts }) => counts.some(isMarker))
      .flatMap((stretch) => this.#log.between(stretch.after, stretch.through).filter(isMarker));
  }

  /** Stores the next stretch of a backlog that lies between two positions. Returns whether there was a whole one. */
  extend(from: number, head: number): boolean {
    const after = Math.max(from, this.#stored.value.at(-1)?.through ?? 0);
    if (head - after < STRETCH_ROWS || this.#lacksRows === `${after} ${head}`) return false;
    const through = this.#log
      .after(after)
      .drop(STRETCH_ROWS - 1)
      .next().value?.seq;
    this.#lacksRows = through ? "" : `${after} ${head}`;
    if (!through) return false;
    const { counts } = this.#scan(after, through);
    this.#db.run("INSERT INTO tallies VALUES (?, ?, ?)", through, after, JSON.stringify(counts));
    this.#stored.edit().push({ after, through, counts });
    return true;
  }

  trim(horizon: number): void {
    this.#db.run("DELETE FROM tallies WHERE through <= ?", horizon);
    this.#stored.set(this.#stored.value.filter(({ through }) => through > horizon));
  }

  *#cover(after: number, through: number): Generator<Stretch, undefined> {
    let at = after;
    for (const stretch of this.#stored.value) {
      if (stretch.after < at || stretch.through > through) continue;
      if (at < stretch.after) yield this.#scan(at, stretch.after);
      yield stretch;
      at = stretch.through;
    }
    if (at < through) yield this.#scan(at, through);
  }

  #scan(after: number, through: number): Stretch {
    const earlier = this.#recent.get(after);
    const known = earlier && earlier.through <= through ? earlier : { through: after, counts: [] };
    const keyOf = ({ watch, type, name, cause }: Count): string => `${watch} ${type} ${cause ?? name}`;
    const counts = new Map(known.counts.map((count) => [keyOf(count), count]));
    for (const row of this.#log.between(known.through, through)) {
      if (isAddressed(row)) continue;
      const { watch, type } = row;
      const count = {
        watch,
        type,
        name: type === "sync" ? row.name : "",
        cause: isNotice(row) ? row.cause : undefined,
        n: 1,
      };
      const key = keyOf(count);
      count.n += counts.get(key)?.n ?? 0;
      counts.set(key, count);
    }
    const stretch = { after, through, counts: [...counts.values()] };
    this.#recent.set(after, stretch);
    return stretch;
  }
}
