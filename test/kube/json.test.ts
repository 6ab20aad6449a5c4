import { isDeepStrictEqual } from "node:util";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  applyMergePatch,
  equal,
  isRawNumber,
  isRecord,
  parseExact,
  parsePointer,
  valueAt,
} from "../../src/kube/json.ts";

const SEEDED = { seed: 1, numRuns: 500 };
// Few keys and values, so that two random documents often overlap.
const key = fc.constantFrom("a", "b", "__proto__", "constructor", "0", "length");
const { text } = fc.letrec((tie) => ({
  text: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("null", "0", "1", '"1"', "false", "9007199254740993"),
    fc.array(tie("text"), { maxLength: 2 }).map((items) => `[${items}]`),
    fc.array(fc.tuple(key, tie("text")), { maxLength: 3 }).map((pairs) => `{${pairs.map(([k, v]) => `"${k}":${v}`)}}`),
  ),
}));
const document = text.map((json) => parseExact(`[${json}]`)[0]);

describe("parseExact", () => {
  it("keeps every digit of any 64-bit integer, however the text is spaced", () => {
    const integer = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 64n });
    const property = fc.property(integer, fc.constantFrom("", " ", "\r\n\t"), (n, gap) => {
      for (const json of [`{"a":${gap}${n}}`, `[${gap}${n}]`, `[0,${gap}${n}]`]) {
        expect(JSON.stringify(parseExact(json))).toBe(json.replace(/\s/g, ""));
      }
    });
    return fc.assert(property, SEEDED);
  });

  it("leaves safe numbers and strings of digits as they are", () => {
    const parsed = parseExact('[9007199254740991, 1.5, ":9007199254740993", 9007199254740992]');
    expect(parsed.slice(0, 3)).toEqual([9007199254740991, 1.5, ":9007199254740993"]);
    expect([isRawNumber(parsed[3]), isRecord(parsed[3]), isRawNumber({ rawJSON: "1" })]).toEqual([true, false, false]);
  });

  it("reads the same values as JSON.parse", () => {
    const property = fc.property(fc.json(), (json) => {
      expect(JSON.parse(JSON.stringify(parseExact(json)))).toEqual(JSON.parse(json));
    });
    return fc.assert(property, SEEDED);
  });

  it.each(["", "{", "[9007199254740993"])("refuses %j", (json) => expect(() => parseExact(json)).toThrow(SyntaxError));
});

describe("equal", () => {
  it("agrees with Node's deep equality", () => {
    const property = fc.property(document, document, (a, b) => {
      expect(equal(a, b)).toBe(isDeepStrictEqual(a, b));
      expect(equal([a], parseExact(JSON.stringify([a])))).toBe(true);
    });
    return fc.assert(property, SEEDED);
  });

  it.each([
    [{ a: 1, b: 2 }, { b: 2, a: 1 }, true],
    [{ a: undefined }, {}, true],
    [{ a: null }, {}, false],
    [[], {}, false],
    [new Date(1), new Date(1), true],
    [new Date(1), new Date(2), false],
    [new Date(1), {}, false],
    [parseExact("[9007199254740993]"), parseExact("[9007199254740992]"), false],
  ])("compares %j and %j as %s, in either order", (a, b, same) => {
    expect([equal(a, b), equal(b, a)]).toEqual([same, same]);
  });

  it("compares documents that nest deeper than the call stack", () => {
    const deep = (leaf) => JSON.parse(`${"[".repeat(50_000)}${leaf}${"]".repeat(50_000)}`);
    expect([equal(deep(1), deep(1)), equal(deep(1), deep(2))]).toEqual([true, false]);
  });
});

describe("pointers", () => {
  it("gives back any keys that were escaped", () => {
    const property = fc.property(fc.array(fc.string({ unit: fc.constantFrom("~", "/", "0", "1", "a") })), (keys) => {
      expect(parsePointer(keys.map((k) => `/${k.replaceAll("~", "~0").replaceAll("/", "~1")}`).join(""))).toEqual(keys);
    });
    return fc.assert(property, SEEDED);
  });

  it("follows own keys and indexes only", () => {
    const root = { a: [{ b: 1 }], s: "text" };
    expect(valueAt(root, ["a", "0", "b"])).toBe(1);
    for (const path of [["constructor"], ["__proto__"], ["s", "0"], ["x", "y"]]) {
      expect(valueAt(root, path)).toBeUndefined();
    }
  });
});

describe("applyMergePatch", () => {
  it("merges objects, removes on null and replaces all else", () => {
    const target = { keep: 1, drop: 2, list: [1, 2], inner: { a: 1 }, scalar: 1 };
    const patch = { drop: null, list: [null], inner: { b: 2 }, scalar: { a: null, b: 1 } };
    expect(applyMergePatch(target, patch)).toEqual({ keep: 1, list: [null], inner: { a: 1, b: 2 }, scalar: { b: 1 } });
  });

  it("is idempotent and changes neither argument", () => {
    const property = fc.property(document, document, (target, patch) => {
      const before = JSON.stringify([target, patch]);
      const once = applyMergePatch(target, patch);
      expect(JSON.stringify(applyMergePatch(once, patch))).toBe(JSON.stringify(once));
      expect(JSON.stringify([target, patch])).toBe(before);
    });
    return fc.assert(property, SEEDED);
  });

  it("treats __proto__ as a key like any other", () => {
    const json = '{"__proto__":{"polluted":true}}';
    const merged = applyMergePatch({}, JSON.parse(json));
    expect([JSON.stringify(merged), merged.polluted]).toEqual([json, undefined]);
  });
});
