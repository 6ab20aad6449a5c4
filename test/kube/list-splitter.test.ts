import * as fc from "fast-check";
import { expect, it } from "vitest";
import { splitList } from "../../src/kube/list-splitter.ts";
import { awkwardJson, chunkSizes, decode, edits, encode, feed, mutate, SEEDED } from "./chunks.ts";

/** The list put together again. It throws where a reader would see that something is wrong. */
function split(bytes, sizes = [1], limit?) {
  const items = [];
  const splitter = splitList((text) => items.push(text === undefined ? "too large" : JSON.parse(text)), limit);
  feed(splitter, bytes, sizes);
  return { ...splitter.end(), items };
}

const lists = fc
  .tuple(awkwardJson, fc.array(awkwardJson, { maxLength: 4 }), awkwardJson, fc.constantFrom("", " ", "\t"))
  .map(([before, items, metadata, indent]) => encode(JSON.stringify({ before, items, metadata }, null, indent)));

it("agrees with JSON.parse, whatever the chunks", () => {
  const property = fc.property(lists, chunkSizes, (bytes, sizes) => {
    expect(split(bytes, sizes)).toEqual(JSON.parse(decode(bytes)));
  });
  return fc.assert(property, SEEDED);
});

it("refuses a list that broke off anywhere", () => {
  const property = fc.property(lists, fc.nat(), chunkSizes, (bytes, cut, sizes) => {
    expect(() => split(bytes.subarray(0, cut % bytes.length), sizes)).toThrow(SyntaxError);
  });
  return fc.assert(property, SEEDED);
});

it("accepts a damaged list only if JSON.parse does, and then agrees with it", async () => {
  const outcomes = { accepted: 0, refused: 0 };
  const property = fc.property(lists, edits, chunkSizes, (whole, changes, sizes) => {
    const bytes = mutate(whole, changes);
    let expected: { items?: unknown } | undefined;
    try {
      expected = JSON.parse(decode(bytes));
    } catch {}
    const isList = Array.isArray(expected?.items);
    outcomes[isList ? "accepted" : "refused"]++;
    if (isList) expect(split(bytes, sizes)).toEqual(expected);
    else expect(() => split(bytes, sizes)).toThrow(SyntaxError);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 1500 });
  expect(Math.min(outcomes.accepted, outcomes.refused)).toBeGreaterThan(100);
});

it.each(['{"items":null}', '{"items":[]}', '\ufeff{ "items" : [\r\n] }\r\n'])("reads %j as an empty list", (text) =>
  expect(split(encode(text))).toEqual({ items: [] }),
);

it.each(["", "null", "[]", "{}", '{"items":{}}', '{"items":[1,]}', '{"items":[1}}', '{"a":{"items":[]}}', "<html>"])(
  "refuses %j",
  (text) => expect(() => split(encode(text))).toThrow(SyntaxError),
);

it("reports an item over the limit, and goes on with the next", () =>
  expect(split(encode('{"items":[1,"a long, long item",2]}'), [3], 10).items).toEqual([1, "too large", 2]));

it("refuses an endless answer that is no list, without waiting for its end", () =>
  expect(() => splitList(() => {}).push(encode("x".repeat(2 ** 21)))).toThrow(SyntaxError));
