import * as fc from "fast-check";
import { expect, it } from "vitest";
import { LineSplitter } from "../../src/kube/framing.ts";
import { awkwardJson, chunkSizes, decode, edits, encode, feed, mutate, SEEDED } from "./chunks.ts";

function split(bytes, sizes, limit?) {
  const lines = [];
  const splitter = new LineSplitter((line) => lines.push(line), limit);
  feed(splitter, bytes, sizes);
  return { lines, rest: splitter.rest() };
}

const values = fc.array(awkwardJson, { maxLength: 5 });
const streamOf = (list, ending = "\n") => encode(list.map((value) => JSON.stringify(value) + ending).join(""));

it("gives back each value, whatever the chunks and line endings", () => {
  const property = fc.property(values, fc.constantFrom("\n", "\r\n", "\n \n\n"), chunkSizes, (list, ending, sizes) => {
    const { lines, rest } = split(streamOf(list, ending), sizes);
    expect([lines.map((line) => JSON.parse(line)), rest]).toEqual([JSON.parse(JSON.stringify(list)), ""]);
  });
  return fc.assert(property, SEEDED);
});

it("splits a damaged or truncated stream as its whole text would be split", () => {
  const property = fc.property(values, edits, fc.nat(), chunkSizes, (list, changes, cut, sizes) => {
    const damaged = mutate(streamOf(list), changes);
    const bytes = damaged.subarray(0, cut % (damaged.length + 1));
    const lines = decode(bytes).split("\n");
    const rest = lines.pop();
    expect(split(bytes, sizes)).toEqual({ lines: lines.filter((line) => line.trim()), rest });
  });
  return fc.assert(property, SEEDED);
});

it("reports a line over the limit, and goes on with the next", () => {
  const property = fc.property(values, chunkSizes, (list, sizes) => {
    const expected = list
      .map((value) => JSON.stringify(value))
      .map((line) => (encode(line).length > 20 ? undefined : line));
    expect(split(streamOf(list), sizes, 20).lines).toEqual(expected);
  });
  return fc.assert(property, SEEDED);
});

it("ignores a byte order mark", () => expect(split(encode("\ufeff{}\n"), [1]).lines).toEqual(["{}"]));
