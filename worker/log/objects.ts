import { parseExact } from "../../src/kube/json.ts";
import { compileSelectors, parseLabelSelector, type Selectors } from "../../src/kube/selectors.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import type { Platform } from "../base/platform.ts";
import { withVersion } from "./body.ts";
import type { Database } from "./database.ts";
import type { KeyWriter } from "./key-writer.ts";
import type { Keys } from "./keys.ts";
import type { WholeLog } from "./log.ts";
import { BEFORE_ALL, field, type Name, type Row } from "./row.ts";

/** What the parts of the log share. */
export interface Internals {
  db: Database;
  log: WholeLog;
  keyWriter: KeyWriter;
  platform: Platform;
}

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

/** Reads the objects of one watch, by namespace and name. */
export class Objects {
  readonly #internals: Internals;
  readonly #keys: Keys;
  readonly count: () => number;

  constructor(internals: Internals, keys: Keys, count: () => number) {
    this.#internals = internals;
    this.#keys = keys;
    this.count = count;
  }

  get(name: Name): string | undefined {
    const key = this.#keys.get(name);
    return key?.live ? this.body(key) : undefined;
  }

  /** The body of a key's row, with the last resourceVersion seen. */
  body({ seq, version }: { seq: number; version: string }): string {
    const row = this.#internals.log.read(seq);
    if (!row) throw new Error(`the log lacks row ${seq}, which is current`);
    return withVersion(row.body, row.version, version);
  }

  /** The rows of one key that are still stored, newest first. */
  *history(name: Name): Iterable<Row> {
    const { log } = this.#internals;
    for (let row = log.row(this.#keys.get(name)?.seq ?? 0); row; row = log.row(row.prev)) yield row;
  }

  /** The keys that follow `after`, each with its last row as of a position if it had one. */
  *asOf(position: number, after: Name, limit: number): Iterable<[Name, Row | undefined]> {
    for (const { namespace, name, seq } of this.#keys.after(after, limit)) {
      let row = this.#internals.log.row(seq);
      while (row && row.seq > position) row = this.#internals.log.row(row.prev);
      yield [{ namespace, name }, row];
    }
  }

  /** Whether `a` comes after `b`. SQLite is asked, since it orders some characters otherwise than JavaScript. */
  isAfter(a: Name, b: Name): boolean {
    return this.#internals.db.number("SELECT (?, ?) > (?, ?) AS n", a.namespace, a.name, b.namespace, b.name) === 1;
  }

  async page(query: ObjectQuery): Promise<ObjectPage> {
    const { log, platform } = this.#internals;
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
        const isRaw = small !== null && !newer && !log.isMasked(this.#keys.watch);
        const body = isRaw ? withVersion(small, rowVersion, version) : this.body(newer ?? candidate);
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
      await platform.yield();
    }
  }

  #chunk(after: Name): Candidate[] {
    return this.#internals.db.all<Candidate>(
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
