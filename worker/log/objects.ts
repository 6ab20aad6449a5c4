import { parseExact } from "../../src/kube/json.ts";
import { compileSelectors, parseLabelSelector, type Selectors } from "../../src/kube/selectors.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import { withVersion } from "./body.ts";
import type { Database } from "./database.ts";
import { BEFORE_ALL, type Name } from "./key.ts";
import type { Keys } from "./keys.ts";
import type { Log } from "./log.ts";
import { field } from "./row.ts";

export interface ObjectQuery extends Selectors {
  namespace?: string | undefined;
  limit: number;
  after?: Name | undefined;
}

export interface ObjectPage {
  /** JSON texts, by namespace and name. */
  items: string[];
  /** Where the next page starts, if there is one. */
  next: Name | undefined;
}

interface Candidate extends Name {
  seq: number;
  version: string;
  rowVersion: string;
  /** Null for a deleted key, and for a large body, which is read by itself. */
  body: string | null;
  live: number;
}

/** A page ends early past this size, so that large objects cannot exhaust memory. */
export const PAGE_BYTES = 4 * 1024 * 1024;
const CHUNK_KEYS = 250;

/** Reads the current objects of one watch. */
export class Objects {
  readonly #db: Database;
  readonly #log: Log;
  readonly #keys: Keys;

  constructor(db: Database, log: Log, keys: Keys) {
    this.#db = db;
    this.#log = log;
    this.#keys = keys;
  }

  get(name: Name): string | undefined {
    const key = this.#keys.get(name);
    return key?.live ? this.body(key) : undefined;
  }

  /** The body of a key's row, with the last resourceVersion seen. */
  body({ seq, version }: { seq: number; version: string }): string {
    const row = this.#log.read(seq);
    if (!row) throw new Error(`the log lacks row ${seq}, which is current`);
    return withVersion(row.body, row.version, version);
  }

  async page(query: ObjectQuery, breathe: () => Promise<void>): Promise<ObjectPage> {
    const matches = textMatcher(query);
    const items: string[] = [];
    let bytes = 0;
    let last: Name | undefined;
    let after = query.after ?? (query.namespace ? { namespace: query.namespace, name: "" } : BEFORE_ALL);
    for (;;) {
      const chunk = this.#chunk(after);
      let scanned = 0;
      for (const candidate of chunk) {
        if (query.namespace && candidate.namespace !== query.namespace) return { items, next: undefined };
        after = { namespace: candidate.namespace, name: candidate.name };
        if (!candidate.live) continue;
        const { body: small, rowVersion, version } = candidate;
        const newer = this.#keys.waiting(candidate);
        const body = newer || small === null ? this.body(newer ?? candidate) : withVersion(small, rowVersion, version);
        if (matches(body)) {
          if (items.length >= query.limit || bytes >= PAGE_BYTES) return { items, next: last };
          items.push(body);
          bytes += body.length;
          last = after;
        }
        scanned += body.length;
        if (scanned >= PAGE_BYTES) break;
      }
      if (chunk.length < CHUNK_KEYS && scanned < PAGE_BYTES) return { items, next: undefined };
      await breathe();
    }
  }

  #chunk(after: Name): Candidate[] {
    return this.#db.all<Candidate>(
      `SELECT k.namespace, k.name, k.seq, k.version, k.live, ${field("version")} AS rowVersion,
         CASE WHEN k.live AND ${field("size")} <= 16384 THEN log.body END AS body
       FROM keys k LEFT JOIN log ON log.seq = k.seq
       WHERE k.watch = ? AND (k.namespace, k.name) > (?, ?) ORDER BY k.namespace, k.name LIMIT ?`,
      ...[this.#keys.watch, after.namespace, after.name, CHUNK_KEYS],
    );
  }
}

function textMatcher(selectors: Selectors): (body: string) => boolean {
  if (!selectors.labelSelector && !selectors.fieldSelector) return () => true;
  const matches = compileSelectors(selectors);
  // Most objects fail a label term, and a search of the text rules them out for far less than parsing costs.
  const needles = parseLabelSelector(selectors.labelSelector ?? "")
    .filter(({ operator }) => operator === "in")
    .map(({ key, values }) => values.map((value) => `"${key}":"${value}"`));
  return (body) =>
    needles.every((options) => options.some((needle) => body.includes(needle))) &&
    matches(parseExact(body) as KubeObject);
}
