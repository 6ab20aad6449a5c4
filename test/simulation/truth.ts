import type { SimulatedApiServer } from "../../src/testing/index.ts";

export interface Scope {
  namespaces?: string[];
  labelSelector?: string;
}

/** One real change. `n` is unique for all time and grows, so it orders versions even across a restore. */
export interface TrueVersion {
  n: number;
  key: string;
  uid: string;
  tier: string;
  /** When it was written. */
  time: number;
  /** As the server stored it. */
  object: { metadata: object };
}

export const BIG = "9007199254740993";

/** The model: it makes every write to the cluster, and remembers them in its own way. It shares no code with the product. */
export class Truth {
  readonly #server: SimulatedApiServer;
  readonly #now: () => number;
  readonly versions = new Map<number, TrueVersion>();
  current = new Map<string, TrueVersion>();
  /** For each UID, how often it stopped existing, and how often its tier changed. */
  readonly deaths = new Map<string, number>();
  readonly moves = new Map<string, number>();
  scope: Scope;
  /** Changes of scope and restores: each may start any object's run again. */
  rescopes = 0;
  restores = 0;
  #noise = 0;

  constructor(server: SimulatedApiServer, scope: Scope, now: () => number) {
    this.#server = server;
    this.#now = now;
    this.scope = scope;
  }

  inScope({ key, tier }: TrueVersion, { namespaces, labelSelector } = this.scope) {
    return (
      (!namespaces || namespaces.includes(key.split("/")[0])) && (!labelSelector || labelSelector === `tier=${tier}`)
    );
  }

  /** What a cache or a mirror should hold. */
  expected(scope = this.scope) {
    return [...this.current.values()]
      .filter((version) => this.inScope(version, scope))
      .map(({ key, uid, n }) => `${key} ${uid} ${n}`)
      .sort();
  }

  write(key: string, tier = this.current.get(key)?.tier ?? "a") {
    const n = this.versions.size + 1;
    const old = this.current.get(key);
    const object = this.#apply(key, tier, n);
    const { uid } = object.metadata;
    if (old && old.tier !== tier) bump(this.moves, uid);
    const version = { n, key, uid, tier, time: this.#now(), object };
    this.versions.set(n, version);
    this.current.set(key, version);
  }

  /** A new resourceVersion, with a change only to a field that the watch drops. */
  touch(key: string) {
    const version = this.current.get(key);
    if (version) this.#apply(key, version.tier, version.n);
  }

  /** More than one key share a resourceVersion. */
  delete(...keys: string[]) {
    const doomed = [...new Set(keys)].flatMap((key) => this.current.get(key) ?? []);
    if (doomed.length === 0) return;
    this.#server.deleteTogether(doomed.map(({ key }) => ({ kind: "ConfigMap", metadata: nameOf(key) })));
    for (const { key, uid } of doomed) {
      bump(this.deaths, uid);
      this.current.delete(key);
    }
  }

  /** Returns the function that restores it. */
  backUp() {
    const [snapshot, saved] = [this.#server.snapshot(), new Map(this.current)];
    return () => {
      this.#server.restore(snapshot);
      for (const { key, uid } of this.current.values()) if (saved.get(key)?.uid !== uid) bump(this.deaths, uid);
      this.current = new Map(saved);
      this.restores++;
    };
  }

  #apply(key: string, tier: string, n: number) {
    const metadata = { ...nameOf(key), labels: { tier }, annotations: { noise: `${++this.#noise}` } };
    const data = { n, text: "naïve 🚀", big: JSON.rawJSON(BIG) };
    return this.#server.apply({ kind: "ConfigMap", metadata, data });
  }
}

function nameOf(key: string) {
  const [namespace, name] = key.split("/");
  return { namespace, name };
}

function bump(counts: Map<string, number>, uid: string) {
  counts.set(uid, (counts.get(uid) ?? 0) + 1);
}
