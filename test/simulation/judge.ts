import type { Truth } from "./truth.ts";

/** An event, as either a webhook or the library gives it. */
export interface Seen {
  type: "added" | "updated" | "deleted";
  key: string;
  uid: string;
  n: number;
  oldN?: number;
  cause: string;
  gone?: boolean;
  /** It belongs to a pass over all objects. */
  ofSync?: boolean;
}

export type Fail = (guarantee: string, what: string) => void;

/** Holds one consumer's events, without their repeats, to the guarantees on order and truth. */
export class Judge {
  readonly #truth: Truth;
  readonly #fail: Fail;
  readonly #last = new Map<string, Seen>();
  readonly deletions = new Map<string, number>();
  readonly seen = new Set<number>();

  constructor(truth: Truth, fail: Fail) {
    this.#truth = truth;
    this.#fail = fail;
  }

  /** `whole` says that no event has been left out so far, so each must follow from the one before. */
  check(event: Seen, whole: boolean) {
    const { type, key, uid, n, cause } = event;
    const truth = this.#truth;
    const fail = (guarantee: string, why: string) => this.#fail(guarantee, `${type} ${key} n=${n} (${cause}) ${why}`);
    const last = this.#last.get(key);
    this.#last.set(key, event);
    this.seen.add(n);

    const version = truth.versions.get(n);
    if (version?.key !== key || version.uid !== uid) fail("faithful", "is not a version that the cluster had");
    if (cause === "rewind" && truth.restores === 0) fail("no false event", "though the cluster was never restored");
    if (cause === "scope" && truth.rescopes === 0) fail("no false event", "though the scope never changed");
    // After a restore, a consumer that missed the rewind, or an object that came back into scope, goes back unannounced.
    const mayGoBack =
      truth.restores > 0 && (cause === "rewind" || !whole || truth.rescopes > 0 || last?.type === "deleted");
    if (last && n < last.n && !mayGoBack) fail("no stale event", `follows n=${last.n}`);

    if (type === "deleted") {
      const deletions = (this.deletions.get(uid) ?? 0) + 1;
      this.deletions.set(uid, deletions);
      const deaths = truth.deaths.get(uid) ?? 0;
      const exits = deaths + (truth.moves.get(uid) ?? 0) + truth.rescopes + truth.restores;
      if (deletions > exits) fail("no false event", "though it had not left");
      if (event.gone && deaths === 0) fail("no false event", "says gone of an object that exists");
    }
    if (!whole || event.ofSync) return;

    const held = last?.type === "deleted" ? undefined : last;
    if (type === "added" ? held : held?.uid !== uid) fail("whole history", `follows ${last?.type} of ${last?.uid}`);
    if (type !== "updated") return;
    if (event.oldN !== undefined && event.oldN !== held?.n) fail("whole history", `has the old object n=${event.oldN}`);
    // Merged updates may go out and back, where a restore lies between.
    if (n === held?.n && truth.restores === 0) fail("no false event", "changed nothing");
  }

  /** `cached` is what a query shows while the event is being delivered. */
  checkCache({ type, key, uid, n }: Seen, cached: { uid: string; n: number } | undefined) {
    const truth = this.#truth;
    if (truth.restores > 0 || truth.rescopes > 0) return;
    const left = truth.deaths.has(uid) || truth.moves.has(uid);
    const ok = type === "deleted" ? !cached || cached.n > n : cached ? cached.n >= n : left;
    if (!ok) this.#fail("cache first", `${type} ${key} n=${n} while the cache has n=${cached?.n}`);
  }
}
