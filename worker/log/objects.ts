import { parseExact } from "../../src/kube/json.ts";
import { compileSelectors, parseLabelSelector, type Selectors } from "../../src/kube/selectors.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import { withVersion } from "./body.ts";
import type { WholeLog } from "./log.ts";
import { BEFORE_ALL, joined, type Key, type Name, type Row } from "./row.ts";
import type { Storage } from "./storage.ts";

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

/** A page ends early past this size, so that large objects cannot exhaust memory. */
export const PAGE_BYTES = 4 * 1024 * 1024;
const CHUNK_KEYS = 250;

/** Reads the objects of one watch, by namespace and name. */
export class Objects {
  readonly #storage: Storage;
  readonly #log: WholeLog;
  readonly #watch: number;
  readonly count: () => number;

  constructor(storage: Storage, log: WholeLog, watch: number, count: () => number) {
    this.#storage = storage;
    this.#log = log;
    this.#watch = watch;
    this.count = count;
  }

  get(name: Name): string | undefined {
    const state = this.#storage.keys.get(this.#watch, name);
    return state?.live ? this.body(name, state) : undefined;
  }

  /** The body of a key's last row, with the last resourceVersion seen. */
  body(name: Name, { seq, version }: { seq: number; version: string }): string {
    const row = this.#log.version(this.#keyOf(name), seq);
    if (!row) throw new Error(`the log lacks row ${seq}, which is current`);
    return withVersion(this.#log.body(row), row.version, version);
  }

  /** The rows of one key that are still stored, newest first. They lack their bodies, so that many can be kept. */
  *history(name: Name): Generator<Row, undefined> {
    const last = this.#storage.keys.get(this.#watch, name)?.seq ?? 0;
    for (let row = this.#log.version(this.#keyOf(name), last); row; row = this.#log.version(row, row.prev)) {
      yield { ...row, body: "", previous: undefined } as Row;
    }
  }

  /** The keys that follow `after`, each with its last row as of a position if it had one. */
  *asOf(position: number, after: Name, limit: number): Iterable<[Name, Row | undefined]> {
    const { table, keys } = this.#storage;
    const names = table.namesAfter(this.#keyOf(after), limit);
    const stored = keys.stored(this.#watch, names);
    for (const name of names) {
      const state = keys.waiting(this.#watch, name) ?? stored.get(joined(name));
      const isGone = !state || (!state.live && state.seq <= position);
      yield [name, isGone ? undefined : this.#rowAt(this.#keyOf(name), state.seq, position)];
    }
  }

  /** Whether `a` comes after `b`. SQLite is asked, since it orders some characters otherwise than JavaScript. */
  isAfter(a: Name, b: Name): boolean {
    return this.#storage.db.number("SELECT (?, ?) > (?, ?) AS n", a.namespace, a.name, b.namespace, b.name) === 1;
  }

  async page(query: ObjectQuery): Promise<ObjectPage> {
    const { table, keys, platform } = this.#storage;
    const matches = textMatcher(query);
    const items: string[] = [];
    let bytes = 0;
    let last: Name | undefined;
    let after = query.after ?? (query.namespace ? { namespace: query.namespace, name: "" } : BEFORE_ALL);
    for (;;) {
      const chunk = table.candidatesAfter(this.#keyOf(after), CHUNK_KEYS);
      let scanned = 0;
      for (const candidate of chunk) {
        if (query.namespace && candidate.namespace !== query.namespace) return { items, next: undefined };
        after = { namespace: candidate.namespace, name: candidate.name };
        const newer = keys.waiting(this.#watch, candidate);
        if (newer?.live === false) continue;
        const { body: small, rowVersion, version } = candidate;
        const isRaw = small !== null && !newer && !this.#log.maskOf(this.#watch);
        const body = isRaw ? withVersion(small, rowVersion, version) : this.body(candidate, newer ?? candidate);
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

  #keyOf({ namespace, name }: Name): Key {
    return { watch: this.#watch, namespace, name };
  }

  /** An object was then what its first later row replaced. The tail has no summaries, so there the links are followed. */
  #rowAt(key: Key, last: number, position: number): Row | undefined {
    const { tail } = this.#storage;
    let seq = last;
    for (let row = tail.row(seq); row && seq > position; row = tail.row(seq)) seq = row.prev;
    if (seq <= position) return this.#log.version(key, seq);
    const next = this.#log.firstSealed(key, position);
    return next && next.prev <= position ? this.#log.version(next, next.prev) : undefined;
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
