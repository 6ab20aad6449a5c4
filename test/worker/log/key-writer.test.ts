import { expect, it } from "vitest";
import { FakeClock } from "../../../src/testing/index.ts";
import { Cache } from "../../../worker/cluster/cache.ts";
import { BEFORE_ALL } from "../../../worker/log/key.ts";
import { KeyWriter } from "../../../worker/log/key-writer.ts";
import { Log } from "../../../worker/log/log.ts";
import { migrate } from "../../../worker/log/schema.ts";
import { dice } from "../../simulation/dice.ts";
import { open } from "./open.ts";

const platform = { clock: new FakeClock(), randomBytes: (length) => new Uint8Array(length) };

/** Two watches on one database. Calling it again is a restart. */
function start(db, lagRows) {
  const log = new Log(db, platform);
  const keyWriter = new KeyWriter(db, log, lagRows);
  return [1, 2].map((watch) => new Cache({ db, log, keyWriter }, watch, () => {}));
}

function entry(name, version) {
  const body = JSON.stringify({ metadata: { name, resourceVersion: `${version}` } });
  return { key: `a/${name}`, namespace: "a", name, uid: "u", resourceVersion: `${version}`, body, hash: 1 };
}

function write(cache, next) {
  const stored = cache.keys.get(next);
  cache.put(next, stored, stored?.live ? "updated" : "added", "watch");
}

it.for([1, 2, 3])("reads as a map does through rollbacks and restarts, with seed %i", async (seed) => {
  const { int, chance, pick } = dice(seed);
  const db = open();
  migrate(db);
  const lagRows = pick([5, 20, 60]);
  let caches = start(db, lagRows);
  const models = [new Map(), new Map()];
  for (let round = 0, version = 0; round < 200; round++) {
    const watch = int(0, 1);
    const cache = caches[watch];
    const model = new Map(models[watch]);
    const change = () => {
      const next = entry(`k${int(10, 39)}`, ++version);
      const stored = cache.keys.get(next);
      model.set(next.name, next.body);
      if (!stored?.live || chance(0.85)) return write(cache, next);
      if (chance(0.5)) return cache.keys.put(next, { ...stored, version: next.resourceVersion });
      model.delete(next.name);
      cache.delete(next, stored, { cause: "watch", gone: true });
      if (chance(0.5)) cache.keys.remove(next, cache.keys.get(next).seq);
    };
    const work = () => cache.transact(() => Array.from({ length: int(1, 4) }, change));
    if (chance(0.15)) {
      const failing = () => {
        work();
        throw new Error("full");
      };
      expect(() => db.transact(failing)).toThrow("full");
    } else {
      work();
      models[watch] = model;
    }
    if (chance(0.1)) caches = start(db, lagRows);

    for (const [index, { keys, objects }] of caches.entries()) {
      const expected = [...models[index].values()].sort();
      const live = keys.after(BEFORE_ALL, 100).filter((key) => key.live);
      expect(live.map((key) => objects.body(key))).toEqual(expected);
      expect(live.map((key) => objects.get(key))).toEqual(expected);
      expect((await objects.page({ limit: 100 }, async () => {})).items).toEqual(expected);
    }
  }
});

it("writes a key that changes often once in a sweep, and never falls far behind", () => {
  const db = open();
  migrate(db);
  const [cache] = start(db, 100);
  const changes = () => db.number("SELECT total_changes() AS n");
  const before = changes();
  for (let version = 1; version <= 1000; version++) {
    cache.transact(() => write(cache, entry(`k${version % 5}`, version)));
    expect(version - db.number("SELECT min(CAST(version AS INTEGER)) AS n FROM keys")).toBeLessThan(150);
  }
  expect(changes() - before - 1000).toBeLessThan(70);
});
