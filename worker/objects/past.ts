/** At a position, an object was what its first later row replaced. A segment holds that version too. */
import { Refusal } from "../base/refusal.ts";
import {
  finderOf,
  joined,
  type Key,
  type Name,
  placeOf,
  type Row,
  SMALL_BYTES,
  type Storage,
  Turn,
  tooEarly,
  type WholeLog,
} from "../log/index.ts";

/** A name, and the sequence of its last row. */
export type Changed = Name & { seq: number };

const SUMMARIES_AT_ONCE = 32;

/** The versions that one watch's objects had at one position. */
export class Past {
  readonly #storage: Storage;
  readonly #log: WholeLog;
  readonly #watch: number;
  readonly #position: number;

  constructor(storage: Storage, log: WholeLog, watch: number, position: number) {
    this.#storage = storage;
    this.#log = log;
    this.#watch = watch;
    this.#position = position;
  }

  /** The key's last row up to the position, which may be its deletion, or the damage that hides it. */
  row({ namespace, name, seq: last }: Changed): Row | undefined {
    const key: Key = { watch: this.#watch, namespace, name };
    const seq = this.#throughTail(last);
    if (seq <= this.#position) return this.#log.version(key, seq);
    return this.#replacedBy(this.#log.firstSealed(key, this.#position));
  }

  /** `undefined` if there was no such object. */
  body(changed: Changed): string | undefined {
    return this.#bodyOf(this.row(changed));
  }

  /** Gives a `body` that is quick for these names, since it has read them with no segment unpacked twice. */
  async reader(all: Changed[]): Promise<Past["body"]> {
    const found = all.length > 0 ? await this.#bodies(all) : undefined;
    return (changed) => (found?.has(joined(changed)) ? found.get(joined(changed)) : this.body(changed));
  }

  /** By key. Large bodies are left out. */
  async #bodies(all: Changed[]): Promise<Map<string, string | undefined>> {
    const { segments } = this.#storage;
    const found = new Map<string, string | undefined>();
    const keep = (name: Name, row: Row | undefined): void => {
      if (!row || row.size <= SMALL_BYTES) found.set(joined(name), this.#bodyOf(row));
    };
    const sought = new Set<string>();
    const turn = new Turn(this.#log);
    for (const changed of all) {
      const seq = this.#throughTail(changed.seq);
      if (seq > this.#position) sought.add(joined(changed));
      else keep(changed, this.#log.version({ ...changed, watch: this.#watch }, seq));
      if (turn.spend(1)) await this.#giveWay();
    }
    const namespaces = new Set(all.map(({ namespace }) => namespace));
    const wanted = { watches: [this.#watch], namespace: namespaces.size === 1 ? all[0]?.namespace : undefined };
    const namesIn = finderOf(all);
    const needsBody = (name: Name): boolean => sought.has(joined(name));
    for (let at = this.#position; sought.size > 0; ) {
      const summaries = segments.summariesAfter(at, wanted, SUMMARIES_AT_ONCE);
      const { revision } = this.#log;
      if (summaries.length === 0) break;
      for (const segment of summaries) {
        const places = namesIn(segment.summary).filter(needsBody).map(placeOf).sort();
        const [from, through] = [places[0], places.at(-1)];
        const part = from && through && { namespace: wanted.namespace, from, through, needsBody };
        for (const row of part ? segments.read(segment, part) : []) {
          if (row.type === "damage") throw damaged();
          const isLater = row.watch === this.#watch && row.type !== "sync" && row.seq > this.#position;
          if (isLater && sought.delete(joined(row))) keep(row, this.#replacedBy(row));
        }
        at = segment.last;
        if (turn.spend(3)) await this.#giveWay();
        // A segment may have been written anew in the meantime.
        if (sought.size === 0 || revision !== this.#log.revision) break;
      }
    }
    return found;
  }

  /** To be called after each pause. */
  check(): void {
    if (this.#position < this.#log.horizon) throw tooEarly(this.#log, "history was trimmed while it was being read");
  }

  async #giveWay(): Promise<void> {
    await this.#storage.platform.yield();
    this.check();
  }

  /** The tail has no summaries, so there the links are followed. */
  #throughTail(last: number): number {
    const { tail } = this.#storage;
    let seq = last;
    for (let row = tail.row(seq); row && seq > this.#position; row = tail.row(seq)) seq = row.prev;
    return seq;
  }

  #replacedBy(next: Row | undefined): Row | undefined {
    if (next?.type === "damage") return next;
    return next && next.prev <= this.#position ? this.#log.version(next, next.prev) : undefined;
  }

  #bodyOf(row: Row | undefined): string | undefined {
    if (row?.type === "damage") throw damaged();
    return row && row.type !== "deleted" ? this.#log.body(row) : undefined;
  }
}

function damaged(): Refusal {
  return new Refusal("expired", "the stored history that has the answer is damaged. Ask for another moment.");
}
