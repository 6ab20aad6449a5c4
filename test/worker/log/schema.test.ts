import { expect, it } from "vitest";
import { hasSchema, MIGRATIONS, migrate } from "../../../worker/db/schema.ts";
import { watchSettings } from "../../../worker/settings/index.ts";
import { open } from "./open.ts";

const LATER = [...MIGRATIONS, ["ALTER TABLE gaps ADD COLUMN note TEXT NOT NULL DEFAULT 'none'"]];

it("runs only the steps that a database lacks, and keeps its rows", () => {
  const db = open();
  expect(hasSchema(db)).toBe(false);
  migrate(db);
  db.run("INSERT INTO gaps VALUES (7, 100)");
  migrate(db, LATER);
  migrate(db, LATER);
  expect(db.all("SELECT * FROM gaps")).toEqual([{ before: 7, after: 100, note: "none" }]);
});

it("leaves a database as it was when a step fails", () => {
  const db = open();
  migrate(db);
  expect(() => migrate(db, [...MIGRATIONS, ["DROP TABLE gaps", "NOT SQL"]])).toThrow();
  migrate(db, LATER);
  expect(db.all("SELECT note FROM gaps")).toEqual([]);
});

it("refuses data from a later release", () => {
  const db = open();
  migrate(db, LATER);
  expect(() => migrate(db)).toThrow(`has format ${LATER.length}, and this Watchpost knows ${MIGRATIONS.length}`);
});

it.for([
  [["secrets", "events", "leases.coordination.k8s.io"], {}],
  [["endpoints"], { exclude: ["endpoints"], include: ["secrets", "events", "leases.coordination.k8s.io"] }],
  [["Secret", "ev"], { exclude: ["Secret", "ev"], include: ["leases.coordination.k8s.io"] }],
  [[], { include: ["secrets", "events", "leases.coordination.k8s.io"] }],
])("keeps the members of a set that was stored with the exclude %j", ([exclude, settings]) => {
  const db = open();
  migrate(db, MIGRATIONS.slice(0, 4));
  db.run("INSERT INTO records VALUES ('set', 'all', ?)", JSON.stringify({ settings: { resource: "*", exclude } }));
  migrate(db);
  const [{ value }] = db.all("SELECT value FROM records WHERE kind = 'set'");
  expect(watchSettings.safeParse(JSON.parse(value).settings).error).toBeUndefined();
  expect(JSON.parse(value).settings).toEqual({ resource: "*", ...settings });
});
