import { createHash } from "node:crypto";
import { expect, it } from "vitest";
import { FakeClock } from "../../../src/testing/index.ts";
import { Isolate } from "../../../worker/base/isolate.ts";
import { openLog, upgrade } from "../../../worker/cluster/open-log.ts";
import { decompress } from "../../../worker/log/codec.ts";
import { BEFORE_ALL, toEntry } from "../../../worker/log/index.ts";
import { dice } from "../../simulation/dice.ts";
import { open } from "./open.ts";

const { signal } = new AbortController();
const platform = {
  clock: new FakeClock(),
  randomBytes: (length) => new Uint8Array(length),
  isolate: new Isolate(),
  yield: async () => {},
};

/** Two watches on one database. Calling it again is a restart. */
function start(db, logBytes?) {
  upgrade(db, platform);
  const parts = openLog(db, { ...platform, logBytes }, "test", () => Infinity);
  return { ...parts, writers: [1, 2].map((watch) => parts.writerOf(watch, () => {})) };
}

const entry = (name, version, text = "") =>
  toEntry({ metadata: { namespace: "a", name, uid: "u", resourceVersion: `${version}` }, text });
const write = (writer, next) => writer.put(next, writer.stored(next) ? "updated" : "added", "watch");
const count = (db, table) => db.number(`SELECT count(*) AS n FROM ${table}`);

it.for([1, 2, 3, 4])(
  "reads as a list does through sealing, trimming, rollbacks and restarts (seed %i)",
  async (seed) => {
    const { int, chance, pick } = dice(seed);
    const db = open();
    const logBytes = { segment: pick([500, 3000]), tail: pick([2000, 20_000]) };
    let opened = start(db, logBytes);
    let events = [];
    let current = new Map();
    let pinned = [];
    const pins = (seqs) => new Set(pinned.flatMap(({ seq, old }) => [seq, old?.seq])).intersection(new Set(seqs));

    for (let round = 0, version = 0; round < 150; round++) {
      const watch = int(1, 2);
      const writer = opened.writers[watch - 1];
      const [nextEvents, nextCurrent] = [[...events], new Map(current)];
      const change = () => {
        const name = `k${int(10, 19)}`;
        const key = `${watch} ${name}`;
        const known = nextCurrent.get(key);
        const action = known ? pick(["write", "write", "write", "touch", "delete"]) : "write";
        const text = action === "touch" ? known.text : `naïve 🚀 ${version}`.repeat(chance(0.02) ? 20_000 : 1);
        const next = entry(name, ++version, text);
        if (action === "touch") writer.touch(next);
        else if (action === "write") write(writer, next);
        else writer.delete(next, { last: next, cause: "watch", gone: true });
        const event = {
          seq: opened.log.head,
          key,
          body: next.body,
          isDeletion: action === "delete",
          old: known?.event,
        };
        if (action !== "touch") nextEvents.push(event);
        if (action === "delete") nextCurrent.delete(key);
        else nextCurrent.set(key, { text, body: next.body, event: action === "touch" ? known.event : event });
      };
      const work = () => {
        writer.transact(() => Array.from({ length: int(1, 4) }, change));
        if (chance(0.2)) opened.sealer.seal();
      };
      if (chance(0.15)) {
        const failing = () => {
          work();
          throw new Error("full");
        };
        expect(() => db.transact(failing)).toThrow("full");
      } else {
        work();
        [events, current] = [nextEvents, nextCurrent];
      }
      let retained = events.filter(({ seq }) => seq > opened.log.horizon);
      if (retained.length > 30) {
        pinned = [...pinned.slice(-2), pick(retained)];
        db.transact(() => opened.trimmer.expire(retained[int(0, 15)].seq, pins));
        db.transact(() => opened.trimmer.release(pins));
        retained = events.filter(({ seq }) => seq > opened.log.horizon);
      }
      if (chance(0.1)) opened = start(db, logBytes);

      const { log } = opened;
      const seqs = retained.map(({ seq }) => seq);
      expect([...log.after(log.horizon)].map(({ seq }) => seq)).toEqual(seqs);
      expect([...log.before(log.head + 1)].map(({ seq }) => seq)).toEqual(seqs.toReversed());
      for (const { seq, key, body, old } of [...retained, ...pinned]) {
        const row = log.version({ watch: Number(key[0]), namespace: "a", name: key.slice(2) }, seq);
        expect(log.body(row)).toBe(body);
        if (old) expect(log.body(log.version(row, old.seq))).toBe(old.body);
      }
      const { objects } = opened.writers[watch - 1];
      const ofWatch = (map) =>
        [...map].filter(([key]) => key.startsWith(`${watch} `)).sort(([a], [b]) => (a < b ? -1 : 1));
      const bodies = ofWatch(current).map(([, { body }]) => body);
      expect(objects.count()).toBe(bodies.length);
      expect((await objects.page({ limit: 100 })).items).toEqual(bodies);
      const position = pick([log.horizon, ...seqs]);
      const then = new Map(events.filter(({ seq }) => seq <= position).map((event) => [event.key, event]));
      const found = [...objects.asOf(position, BEFORE_ALL, 100)].filter(([, row]) => row && row.type !== "deleted");
      expect(found.map(([, row]) => log.body(row))).toEqual(
        ofWatch(then).flatMap(([, e]) => (e.isDeletion ? [] : e.body)),
      );
      const wanted = retained.filter(({ key }) => key === `${watch} k10`).map(({ seq }) => seq);
      expect(
        [...log.after(log.horizon, { watches: [watch], namespace: "a", name: "k10" })].map(({ seq }) => seq),
      ).toEqual(wanted);
    }

    pinned = [];
    db.transact(() => opened.trimmer.expire(opened.log.head, pins));
    db.transact(() => opened.trimmer.release(pins));
    expect(opened.trimmer.bytes).toEqual({ tail: 0, sealed: 0, spared: 0 });
    const long = [...current.values()].filter(({ body }) => body.length > 200_000);
    expect(["objects", "deleted", "parts"].map((table) => count(db, table))).toEqual([current.size, 0, long.length]);
  },
);

it("writes about one row for a lone change to a key that changes often, over its whole life", () => {
  const db = open();
  const { writers, sealer, trimmer, log } = start(db, { segment: 20_000, tail: 2 ** 20 });
  const before = db.number("SELECT total_changes() AS n");
  for (let version = 1; version <= 1000; version++) {
    writers[0].transact(() => write(writers[0], entry(`k${version % 5}`, version)));
    if (sealer.isDue) sealer.seal();
  }
  db.transact(() => trimmer.expire(log.head, () => new Set()));
  expect(db.number("SELECT total_changes() AS n") - before).toBeLessThan(1150);
});

it("unpacks no segment for a list, and only the ones that hold it for one object's events", async () => {
  const db = open();
  const { writers, sealer } = start(db, { segment: 2000, tail: 1 });
  for (let version = 1; version <= 300; version++) {
    writers[0].transact(() => write(writers[0], entry(version % 100 ? `k${version % 20}` : "rare", version)));
  }
  while (sealer.seal());
  const {
    log,
    writers: [{ objects }],
  } = start(db);
  expect([(await objects.page({ limit: 100 })).items.length, log.unpacked]).toEqual([21, 0]);
  expect([[...log.after(0, { namespace: "a", name: "rare" })].length, log.unpacked]).toEqual([3, 3]);
});

it("keeps each stored row under the platform's 2 MB, with text that does not compress", () => {
  const db = open();
  const { writers, sealer } = start(db);
  const noise = (seed, length) => {
    const bytes = createHash("shake256", { outputLength: 2 * length })
      .update(`${seed}`)
      .digest();
    return Array.from({ length }, (_, i) => String.fromCharCode(0x1000 + (bytes.readUInt16LE(2 * i) % 0xc000))).join(
      "",
    );
  };
  for (const [version, length] of [199_000, 199_000, 9000, 199_000, 700_000, 199_000].entries()) {
    writers[0].transact(() => write(writers[0], entry(`k${version % 2}`, version, noise(version, length))));
  }
  const longest = (column, table) => db.number(`SELECT max(length(CAST(${column} AS BLOB))) AS n FROM ${table}`);
  expect(longest("data", "tail")).toBeLessThan(1_900_000);
  while (sealer.seal());
  expect(Math.max(longest("data", "segments"), longest("text", "parts"))).toBeLessThan(1_900_000);
});

it.for(["rewrite", "purge"])(
  "leaves no trace of a text in any place after a %s, and spares another watch",
  async (verb) => {
    const db = open();
    const { writers, log, trimmer } = start(db, { segment: 1000, tail: 3000 });
    const put = (version, padding = "") => {
      for (const [index, writer] of writers.entries()) {
        writer.transact(() =>
          write(writer, entry(`k${version % 3}`, version, `${index ? "kept" : "secret"}${version}${padding}`)),
        );
      }
    };
    for (let version = 1; version <= 20; version++) put(version, version % 7 ? "" : "x".repeat(200_000));
    db.transact(() => trimmer.expire(log.after(0).drop(15).next().value.seq, (seqs) => new Set(seqs)));
    for (let version = 21; version <= 24; version++) put(version);
    const others = () => [...log.after(log.horizon, { watches: [2] })].map((row) => log.body(row));
    const before = others();

    if (verb === "rewrite") log.mask(1, (body) => body.replace("secret", "hidden"));
    await writers[0][verb](signal);
    log.mask(1, undefined);

    const sealed = [...log.after(0)].flatMap((row) => [row, log.version(row, row.prev) ?? []].flat());
    const texts = [
      ...sealed.map((row) => log.body(row)),
      ...db.all("SELECT data FROM tail").flatMap(({ data }) => decompress(data)),
      ...["objects", "held", "parts"].map((table) => JSON.stringify(db.all(`SELECT * FROM ${table}`))),
    ].join();
    expect([texts.includes("secret"), texts.includes("hidden")]).toEqual([false, verb === "rewrite"]);
    expect(others()).toEqual(before);
  },
);

it("splits a segment that a rewrite makes too long for a row", async () => {
  const db = open();
  const { log, sealer, writers } = start(db);
  for (let n = 0; n < 40; n++) writers[0].transact(() => write(writers[0], entry(`k${n % 3}`, n)));
  sealer.seal();
  const hashed = (body) => body + createHash("shake256", { outputLength: 55_000 }).update(body).digest("base64");
  const expected = [...log.after(log.horizon)].map((row) => hashed(log.body(row)));
  log.mask(1, (body) => (body.endsWith("}") ? hashed(body) : body));
  await writers[0].rewrite(signal);
  log.mask(1, undefined);

  expect(db.number("SELECT max(length(data) + length(summary)) AS n FROM segments")).toBeLessThan(2_000_000);
  const rows = [...log.after(log.horizon)];
  expect(rows.map((row) => log.body(row))).toEqual(expected);
  expect(rows.slice(3).map((row) => row.previous.body)).toEqual(expected.slice(0, -3));
});
