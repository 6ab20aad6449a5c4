import { expect, it } from "vitest";
import { describeChanges as between, MOST_CHANGES, MOST_CHARACTERS } from "../../src/display/changes.ts";
import { parseExact } from "../../src/kube/json.ts";

const rows = (before, after) => between(before, after).changes.map((change) => Object.values(change));

it("names each field as a path, with its old and new value", () => {
  expect(rows({ list: [{ image: "a:1" }], 7: 1 }, { list: [{ image: "a:2" }], "a.b/c": true })).toEqual([
    ["list[0].image", "a:1", "a:2"],
    ['["a.b/c"]', undefined, "true"],
    ["7", "1", undefined],
  ]);
});

it("leaves out the fields that only record a change", () => {
  const object = (n) => ({ metadata: { resourceVersion: `${n}`, generation: n, managedFields: [n] }, generation: n });
  expect(rows(object(1), object(2))).toEqual([["generation", "1", "2"]]);
});

it("lists the fields of a map that came or went whole", () => {
  expect(rows({ old: { a: { b: 1 } } }, { labels: { app: "web" }, empty: {} })).toEqual([
    ["labels.app", undefined, "web"],
    ["empty", undefined, "{}"],
    ["old.a.b", "1", undefined],
  ]);
});

it("tells apart values that would look the same", () => {
  expect(rows({ a: "3", b: "", c: null }, { a: 3, b: "x", c: "null" })).toEqual([
    ["a", '"3"', "3"],
    ["b", '""', '"x"'],
    ["c", "null", '"null"'],
  ]);
});

it("keeps every digit of a 64-bit integer", () => {
  expect(rows(parseExact('{"n":9007199254740993}'), parseExact('{"n":9007199254740995}'))).toEqual([
    ["n", "9007199254740993", "9007199254740995"],
  ]);
});

it("shows the changed line of a file, and the changed part of a long line", () => {
  const file = (ttl) => ({ file: `${"first\n".repeat(999)}ttl: ${ttl}\nlast\n` });
  expect(rows(file(30), file(60))).toEqual([["file", "… ttl: 30 …", "… ttl: 60 …"]]);
  const line = (middle, length) => `${"a".repeat(length)}${middle}${"z".repeat(length)}`;
  expect(rows({ line: line(1, 5000) }, { line: line(2, 5000) })).toEqual([
    ["line", `… ${line(1, 40)} …`, `… ${line(2, 40)} …`],
  ]);
});

it("keeps a bounded part of a huge change, and counts the rest", () => {
  const data = Object.fromEntries(Array.from({ length: 100 }, (_, i) => [`key-${i}`, "x".repeat(10_000)]));
  const { changes, omitted } = between({}, { data });
  expect([changes.length, omitted]).toEqual([MOST_CHANGES, 100 - MOST_CHANGES]);
  expect(changes[0].after).toBe(`${"x".repeat(MOST_CHARACTERS)} …`);
});
