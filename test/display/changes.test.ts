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
  expect(rows(file(30), file(60))).toEqual([["file line 1000", "ttl: 30", "ttl: 60"]]);
  const line = (middle, length) => `${"a".repeat(length)}${middle}${"z".repeat(length)}`;
  expect(rows({ line: line(1, 5000) }, { line: line(2, 5000) })).toEqual([
    ["line", `… ${line(1, 40)} …`, `… ${line(2, 40)} …`],
  ]);
});

it("shows each edit of a text, and only those", () => {
  const file = (first, last) => ({ file: `${first}\n${"the same line, sixty times over\n".repeat(60)}${last}` });
  expect(rows(file("a", "y"), file("b", "z"))).toEqual([
    ["file line 1", "a", "b"],
    ["file line 62", "y", "z"],
  ]);
  expect(rows({ file: "a\nc\n" }, { file: "a\nb\nc\n" })).toEqual([["file line 2", undefined, "b"]]);
  const line = (mark) => ({ line: mark + "😀".repeat(2000) + mark });
  expect(rows(line(1), line(2)).map(([, , after]) => after)).toEqual([
    `2${"😀".repeat(40)} …`,
    `… ${"😀".repeat(40)}2`,
  ]);
});

it.each([
  ["x", "x\n"],
  ["x\n", "x\r\n"],
  ["a b", "a  b"],
])("shows how %j differs from %j", (a, b) => {
  expect(rows({ a }, { a: b })).toEqual([["a", JSON.stringify(a), JSON.stringify(b)]]);
});

it("spells out the characters that cannot be seen", () => {
  expect(rows({ a: "a b", b: "ab", c: "x" }, { a: "a\u00a0b", b: "a\u200bb", c: "\u202eabc" })).toEqual([
    ["a", '"a b"', '"a\\u00a0b"'],
    ["b", '"ab"', '"a\\u200bb"'],
    ["c", "x", "\\u202eabc"],
  ]);
});

it("shows an entry that left a list or joined it, and a new order", () => {
  expect(rows({ list: ["a", "b", "c"] }, { list: ["b", "c"] })).toEqual([["list[0]", "a", undefined]]);
  expect(rows({ list: [{ port: 1 }] }, { list: [{ port: 2 }, { port: 1 }] })).toEqual([
    ["list[0].port", undefined, "2"],
  ]);
  const [a, b] = [{ name: "a" }, { name: "b" }];
  expect(rows({ env: [a, b] }, { env: [b, a] })).toEqual([["env (order)", "a, b", "b, a"]]);
});

it("keeps a bounded part of a huge change, and counts the rest", () => {
  const data = Object.fromEntries(Array.from({ length: 100 }, (_, i) => [`key-${i}`, "x".repeat(10_000)]));
  const { changes, omitted } = between({}, { data });
  expect([changes.length, omitted]).toEqual([MOST_CHANGES, 100 - MOST_CHANGES]);
  expect(changes[0].after).toBe(`${"x".repeat(MOST_CHARACTERS)} …`);
});

it("shows the late line that changed in a text that was indented anew", () => {
  const file = (indent, ttl) => ({
    file: `${`${indent}a line that stays as it is\n`.repeat(600)}${indent}ttl: ${ttl}`,
  });
  expect(rows(file("  ", 30), file("    ", 60))).toEqual([
    ["file line 601", "  ttl: 30", "    ttl: 60"],
    [
      "file line 1 (and the spacing of 599 more)",
      '"  a line that stays as it is\\n"',
      '"    a line that stays as it is\\n"',
    ],
  ]);
});

it("shows the late value that changed in JSON that was laid out anew", () => {
  const settings = (ttl) => ({ list: Array(600).fill("same"), ttl });
  const [[, before, after]] = rows({ a: JSON.stringify(settings(30)) }, { a: JSON.stringify(settings(60), null, 2) });
  expect([before, after]).toEqual([expect.stringContaining('"ttl":30'), expect.stringContaining('"ttl": 60')]);
});

it("puts the most telling changes first", () => {
  const object = (n) => ({
    metadata: { labels: { version: `${n}` } },
    status: { startTime: `${n}`, message: `${n}`, readyReplicas: n },
    spec: { paused: n === 1, containers: [{ name: "app", image: `web:${n}` }] },
  });
  expect(rows(object(1), object(2)).map(([path]) => path)).toEqual([
    "spec.containers[app].image",
    "spec.paused",
    "metadata.labels.version",
    "status.readyReplicas",
    "status.message",
    "status.startTime",
  ]);
});
