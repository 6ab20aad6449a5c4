import { joinKey, splitKey } from "../../src/kube/types.ts";
import type { Candidate, KeyState, Search, Storage, WholeLog } from "../log/index.ts";
import { BEFORE_ALL, joined, type Key, type Name, type Row, withVersion } from "../log/index.ts";
import { Past } from "./past.ts";
import { type Selection, textMatcher } from "./text-matcher.ts";

export interface ObjectQuery extends Selection {
  /** By default all. */
  namespaces?: string[] | undefined;
  limit: number;
  after?: Name | undefined;
  /** The objects as they were at this position. By default each is as it is when it is read. */
  position?: number | undefined;
  /** An object that has not changed since then has the last resourceVersion seen, and not that of its row. */
  latestVersions?: boolean;
  /** A test after the selectors, which may be slow. It says when to give way, and when to end the page. */
  sieve?: { passes(name: Name, body: string): boolean; endsTurn(): boolean; isSpent(): boolean } | undefined;
}

export interface ObjectPage {
  /** JSON texts, by namespace and name. */
  items: string[];
  /** Where the next page starts, if there is one. */
  next: Name | undefined;
}

/** One name's JSON at two positions. Either is unset where there was no such object. */
export interface Versions {
  name: Name;
  was: string | undefined;
  is: string | undefined;
}

/** A page ends early past this size, so that large objects cannot exhaust memory. */
export const PAGE_BYTES = 4 * 1024 * 1024;
/** A default page is one chunk, so that its past takes one search of the segments. */
const CHUNK_KEYS = 512;
const AFTER_ALL = "\u{10ffff}";

/** Some names in order, and where the next ones begin, if there may be any. */
type Chunk = { candidates: Candidate[]; end: Name | undefined };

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

  countIn(namespaces: string[]): number {
    return this.#storage.keys.countLive(this.#watch, namespaces);
  }

  /** Some of them may have only objects that were just deleted. */
  namespaces(): string[] {
    return this.#storage.table.namespaces(this.#watch);
  }

  get(name: Name): string | undefined {
    const state = this.#storage.keys.get(this.#watch, name);
    return state?.live ? this.body(name, state) : undefined;
  }

  /** An object's last row, with its body. That of a deleted one is found for as long as its history lasts. */
  last(name: Name): Row | undefined {
    return this.#log.version(this.#keyOf(name), this.#storage.keys.get(this.#watch, name)?.seq ?? 0);
  }

  getAt(position: number, name: Name): string | undefined {
    const state = this.#storage.keys.get(this.#watch, name);
    return state && this.#pastAt(position).body({ ...name, seq: state.seq });
  }

  /** The body of a key's last row, with the last resourceVersion seen. */
  body(name: Name, { seq, version }: { seq: number; version: string }): string {
    const row = this.#log.version(this.#keyOf(name), seq);
    if (!row) throw new Error(`the log lacks row ${seq}, which is current`);
    return withVersion(this.#log.body(row), row.version, version);
  }

  /** The rows of one key that are still stored, newest first. They lack their bodies, so that many can be kept. */
  *history(name: Name): Generator<Row, undefined> {
    for (let row = this.last(name); row; row = this.#log.version(row, row.prev)) {
      yield Object.assign({ ...row }, { body: "", previous: undefined });
    }
  }

  /** An object's rows up to a position, newest first, with their bodies. They end where history does. */
  *versions(name: Name, position: number): Generator<Row, undefined> {
    const state = this.#storage.keys.get(this.#watch, name);
    let row = state && this.#pastAt(position).row({ ...name, seq: state.seq });
    for (; row && row.type !== "damage"; row = this.#log.previousOf(row)) yield row;
  }

  /** The objects that have changed after a position or have a text, and a few others. Those changed last are first. */
  search(search: Search): Name[] {
    const { table, keys, tail } = this.#storage;
    const { namespace, prefix = "", after, text, limit } = search;
    const found = new Map(table.search(this.#watch, search).map((name) => [joined(name), name]));
    const start = namespace === undefined ? "" : joinKey(namespace, prefix);
    for (const [key, { seq }] of keys.allWaiting(this.#watch)) {
      if (!key.startsWith(start)) continue;
      const row = seq <= after && text !== undefined && tail.row(seq);
      if (seq > after || (row && this.#log.body(row).includes(text))) found.set(key, { ...splitKey(key), seq });
    }
    return [...found.values()].sort((a, b) => b.seq - a.seq).slice(0, limit);
  }

  /** The keys that follow `after`, each with its last row as of a position if it had one, or with the damage that hides that. */
  *asOf(position: number, after: Name, limit: number): Iterable<[Name, Row | undefined]> {
    const { table, keys } = this.#storage;
    const names = table.namesAfter(this.#keyOf(after), limit);
    const [stored, past] = [keys.stored(this.#watch, names), this.#pastAt(position)];
    for (const name of names) {
      const state = keys.waiting(this.#watch, name) ?? stored.get(joined(name));
      const isGone = !state || (!state.live && state.seq <= position);
      yield [name, isGone ? undefined : past.row({ ...name, seq: state.seq })];
    }
  }

  /** Whether `a` comes after `b`. SQLite is asked, since it orders some characters otherwise than JavaScript. */
  isAfter(a: Name, b: Name): boolean {
    return this.#storage.db.number("SELECT (?, ?) > (?, ?) AS n", a.namespace, a.name, b.namespace, b.name) === 1;
  }

  async page(query: ObjectQuery): Promise<ObjectPage> {
    const { keys, platform } = this.#storage;
    const { position = Infinity, latestVersions = position === Infinity, sieve } = query;
    const [matches, past] = [textMatcher(query), this.#pastAt(position)];
    const stateOf = (candidate: Candidate): Candidate | KeyState => keys.waiting(this.#watch, candidate) ?? candidate;
    const items: string[] = [];
    let bytes = 0;
    let last: Name | undefined;
    let after: Name | undefined = query.after ?? BEFORE_ALL;
    for (; after; await platform.yield()) {
      past.check();
      const wanted = query.labelSelector || query.fieldSelector || sieve ? CHUNK_KEYS : query.limit + 1 - items.length;
      const { candidates, end }: Chunk = this.#chunk(after, Math.min(Math.max(wanted, 25), CHUNK_KEYS), query);
      const states = candidates.map(stateOf);
      const changed = candidates.flatMap((name, index) => {
        const { seq } = states[index] ?? name;
        return seq > position ? { ...name, seq } : [];
      });
      const bodyThen = await past.reader(changed);
      let scanned = 0;
      after = end;
      for (const [index, candidate] of candidates.entries()) {
        const [name, state] = [{ namespace: candidate.namespace, name: candidate.name }, states[index] ?? candidate];
        const body =
          state.seq <= position ? this.#unchanged(name, state, latestVersions) : bodyThen({ ...name, seq: state.seq });
        if (body === undefined) continue;
        if (matches(body) && (sieve?.passes(name, body) ?? true)) {
          if (items.length >= query.limit || bytes >= PAGE_BYTES) return { items, next: last };
          items.push(body);
          bytes += body.length;
        }
        last = name;
        if (sieve?.isSpent()) return { items, next: last };
        scanned += body.length;
        if (scanned < PAGE_BYTES && !sieve?.endsTurn()) continue;
        after = name;
        break;
      }
      if (!after) break;
    }
    return { items, next: undefined };
  }

  /** The objects that have changed since one position, as they were then and at another. */
  async *between(from: number, to: number, query: Pick<ObjectQuery, "namespaces" | "after">): AsyncGenerator<Versions> {
    const { table, keys, platform } = this.#storage;
    const [before, after] = [this.#pastAt(from), this.#pastAt(to)];
    const start = query.after ?? BEFORE_ALL;
    for (const namespace of query.namespaces?.filter((each) => each >= start.namespace).sort() ?? [undefined]) {
      let last: Name | undefined = !namespace || namespace === start.namespace ? start : { namespace, name: "" };
      for (; last; await platform.yield()) {
        before.check();
        const names: Name[] = table
          .namesAfter(this.#keyOf(last), CHUNK_KEYS)
          .filter((name) => !namespace || name.namespace === namespace);
        const stored = keys.stored(this.#watch, names);
        const changed = names.flatMap((name) => {
          const { seq = 0 } = keys.waiting(this.#watch, name) ?? stored.get(joined(name)) ?? {};
          return seq > from ? { ...name, seq } : [];
        });
        const [was, is] = [await before.reader(changed), await after.reader(changed)];
        for (const each of changed) yield { name: each, was: was(each), is: is(each) };
        last = names[CHUNK_KEYS - 1];
      }
    }
  }

  #chunk(after: Name, size: number, { namespaces, position }: ObjectQuery): Chunk {
    if (!namespaces) return this.#chunkIn("", after, size, position);
    const [namespace, next] = [...new Set(namespaces)].filter((each) => each >= after.namespace).sort();
    if (namespace === undefined) return { candidates: [], end: undefined };
    const from = namespace === after.namespace ? after : { namespace, name: "" };
    const { candidates, end } = this.#chunkIn(namespace, from, size, position);
    return { candidates, end: end ?? (next ? { namespace: next, name: "" } : undefined) };
  }

  #chunkIn(namespace: string, after: Name, size: number, position: number | undefined): Chunk {
    const { table } = this.#storage;
    const [key, isWithin] = [this.#keyOf(after), (name: Name) => !namespace || name.namespace === namespace];
    if (position === undefined) {
      const candidates = table.candidatesAfter(key, size).filter(isWithin);
      return { candidates, end: candidates[size - 1] };
    }
    // Without an end, each chunk would search all the deleted names that follow it.
    const ahead = table.nameAhead(key, size);
    const end = ahead && isWithin(ahead) ? ahead : undefined;
    const through = end ?? { namespace: namespace || AFTER_ALL, name: AFTER_ALL };
    const candidates = table.candidatesAt(position, key, through, size).filter(isWithin);
    return { candidates, end: candidates[size - 1] ?? end };
  }

  #unchanged(name: Name, state: Candidate | KeyState, latestVersion: boolean): string | undefined {
    if ("live" in state && !state.live) return undefined;
    if ("body" in state && state.body !== null && !this.#log.maskOf(this.#watch)) {
      return latestVersion ? withVersion(state.body, state.rowVersion, state.version) : state.body;
    }
    return latestVersion ? this.body(name, state) : this.#pastAt(state.seq).body({ ...name, seq: state.seq });
  }

  #keyOf({ namespace, name }: Name): Key {
    return { watch: this.#watch, namespace, name };
  }

  #pastAt(position: number): Past {
    return new Past(this.#storage, this.#log, this.#watch, position);
  }
}
