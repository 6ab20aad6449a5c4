import { expect, it } from "vitest";
import { FakeClock } from "../../../src/testing/index.ts";
import { Isolate } from "../../../worker/base/isolate.ts";
import { BEFORE_ALL, migrate, openLog } from "../../../worker/log/index.ts";
import { dice } from "../../simulation/dice.ts";
import { open } from "./open.ts";

const platform = {
  clock: new FakeClock(),
  randomBytes: (length) => new Uint8Array(length),
  isolate: new Isolate(),
  yield: async () => {},
};

/** Two watches on one database. Calling it again is a restart. */
function start(db, keyLagRows) {
  const { writerOf } = openLog(db, { ...platform, keyLagRows }, "test");
  return [1, 2].map((watch) => writerOf(watch, () => {}));
}

function entry(name, version) {
  const body = JSON.stringify({ metadata: { name, resourceVersion: `${version}` } });
  return { key: `a/${name}`, namespace: "a", name, uid: "u", resourceVersion: `${version}`, body, hash: 1 };
}

function write(writer, next) {
  writer.put(next, writer.stored(next) ? "updated" : "added", "watch");
}

it.for([1, 2, 3])("reads as a map does through rollbacks and restarts, with seed %i", async (seed) => {
  const { int, chance, pick } = dice(seed);
  const db = open();
  migrate(db);
  const lagRows = pick([5, 20, 60]);
  let writers = start(db, lagRows);
  const models = [new Map(), new Map()];
  for (let round = 0, version = 0; round < 200; round++) {
    const watch = int(0, 1);
    const writer = writers[watch];
    const model = new Map(models[watch]);
    const change = () => {
      const next = entry(`k${int(10, 39)}`, ++version);
      const stored = writer.stored(next);
      model.set(next.name, next.body);
      if (!stored || chance(0.85)) return write(writer, next);
      if (chance(0.5)) return writer.touch(next);
      model.delete(next.name);
      writer.delete(next, { cause: "watch", gone: true });
      if (chance(0.5)) writer.discard(next);
    };
    const work = () => writer.transact(() => Array.from({ length: int(1, 4) }, change));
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
    if (chance(0.1)) writers = start(db, lagRows);

    for (const [index, { objects }] of writers.entries()) {
      const expected = [...models[index].values()].sort();
      const live = [...objects.asOf(Infinity, BEFORE_ALL, 100)].filter(([, row]) => row.type !== "deleted");
      expect(objects.count()).toBe(expected.length);
      expect(live.map(([key]) => objects.get(key))).toEqual(expected);
      expect((await objects.page({ limit: 100 })).items).toEqual(expected);
    }
  }
});

it("writes a key that changes often once in a sweep, and never falls far behind", () => {
  const db = open();
  migrate(db);
  const [writer] = start(db, 100);
  const changes = () => db.number("SELECT total_changes() AS n");
  const before = changes();
  for (let version = 1; version <= 1000; version++) {
    writer.transact(() => write(writer, entry(`k${version % 5}`, version)));
    expect(version - db.number("SELECT min(CAST(version AS INTEGER)) AS n FROM keys")).toBeLessThan(150);
  }
  expect(changes() - before - 1000).toBeLessThan(70);
});
