import * as fc from "fast-check";
import jsonPatch from "fast-json-patch";
import { expect, test } from "vitest";
import { parseExact } from "../../../src/kube/json.ts";
import { diff } from "../../../worker/events/patch.ts";

const key = fc.constantFrom(
  "a",
  "b",
  "",
  "0",
  "-",
  "a/b",
  "~1",
  "length",
  "rawJSON",
  "toJSON",
  "constructor",
  "__proto__",
);
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(
      null,
      true,
      0,
      1.5,
      "",
      "a",
      JSON.rawJSON("9223372036854775807"),
      JSON.rawJSON("9223372036854775806"),
    ),
    fc.array(tie("json"), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie("json")), { maxLength: 6 }).map(Object.fromEntries),
  ),
}));

// The applier rounds long numbers and refuses `__proto__`, so both are disguised once they are on the wire.
const overTheWire = (value) =>
  JSON.parse(
    JSON.stringify(value)
      .replace(/\d{19}/g, '"digits $&"')
      .replaceAll("__proto__", "proto"),
  );

test("gives a patch that another implementation applies to reach the new object", async () => {
  const property = fc.property(json, json, (before, after) => {
    const patch = overTheWire(diff({ root: before }, { root: after }));
    const { newDocument } = jsonPatch.applyPatch(overTheWire({ root: before }), patch, true, true, false);
    expect(JSON.stringify(diff(overTheWire(after), overTheWire(after)))).toBe("[]");
    expect(sorted(newDocument)).toBe(sorted(overTheWire({ root: after })));
  });
  await fc.assert(property, { seed: 6902, numRuns: 2000 });
});

function sorted(value) {
  return JSON.stringify(value, (_, v) =>
    v && typeof v === "object" && !Array.isArray(v)
      ? Object.fromEntries(Object.entries(v).sort(([a], [b]) => (a < b ? -1 : 1)))
      : v,
  );
}

test("touches only what changed, with every digit", () => {
  const before = parseExact('{"same": 9223372036854775807, "n": 9223372036854775807, "a/~": [1, 2, 3]}');
  const after = parseExact('{"same": 9223372036854775807, "n": 9223372036854775806, "a/~": [1]}');
  expect(JSON.stringify(diff(before, after))).toBe(
    '[{"op":"replace","path":"/n","value":9223372036854775806},' +
      '{"op":"remove","path":"/a~1~0/2"},{"op":"remove","path":"/a~1~0/1"}]',
  );
});

test("tells a long number from an object with a rawJSON key", () => {
  const value = { rawJSON: "9223372036854775807" };
  expect(diff([JSON.rawJSON(value.rawJSON)], [value])).toEqual([{ op: "replace", path: "/0", value }]);
});

test("follows nesting as deep as Kubernetes accepts", () => {
  const nested = (leaf) => JSON.parse(`${'{"a":'.repeat(10_000)}${leaf}${"}".repeat(10_000)}`);
  expect(diff(nested(1), nested(2))).toEqual([{ op: "replace", path: "/a".repeat(10_000), value: 2 }]);
});

test("replaces the whole object when the paths would be far larger than it", () => {
  const filled = (n) => ({ ["k".repeat(100_000)]: Array(10_000).fill(n) });
  expect(diff(filled(1), filled(2))).toEqual([{ op: "replace", path: "", value: filled(2) }]);
});
