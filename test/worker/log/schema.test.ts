import { expect, it } from "vitest";
import { hasSchema, MIGRATIONS, migrate } from "../../../worker/log/schema.ts";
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

it("has the watches listed again whose objects may hold a copy of what is dropped or redacted", () => {
  const db = open();
  migrate(db, MIGRATIONS.slice(0, 4));
  const watches = [
    ["Pod", ["/metadata/managedFields"]],
    ["ConfigMap", ["/data/password"]],
    ["Secret", []],
  ];
  for (const [id, [kind, drop]] of watches.entries()) {
    const watch = { resource: { kind }, settings: { drop, redactSecrets: true }, scrub: false };
    db.run("INSERT INTO records VALUES ('watch', ?, ?)", `${id}`, JSON.stringify(watch));
    db.run("INSERT INTO records VALUES (?, '', ?)", `stream/${id}`, JSON.stringify({ reshape: false }));
  }
  migrate(db);
  const marked = db.all("SELECT kind FROM records WHERE value ->> 'reshape' ORDER BY kind");
  expect(marked).toEqual([{ kind: "stream/1" }, { kind: "stream/2" }]);
});
