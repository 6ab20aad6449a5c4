import * as fc from "fast-check";
import { expect, it } from "vitest";
import { parseExact, parseOrUndefined } from "../../src/kube/json.ts";
import { watchSettings } from "../../worker/settings/index.ts";
import { shaper } from "../../worker/watch/shape/shape.ts";
import { skim } from "../../worker/watch/shape/skim.ts";

const SEEDED = { seed: 1, numRuns: 3000 };
const TIME = "2026-01-01T00:00:00Z";
const shuffled = (fields: object) =>
  fc.shuffledSubarray(Object.entries(fields), { minLength: Object.keys(fields).length - 1 }).map(Object.fromEntries);
const managedFields = [{ manager: 'a"b', time: TIME, fieldsV1: { 'k:{"name":"[x]"}': {} } }, { manager: "scale" }];
const metadata = shuffled({
  name: "a",
  namespace: "b",
  uid: "u",
  resourceVersion: "7",
  labels: { name: "l" },
  managedFields,
});
const value = fc.oneof(fc.jsonValue({ maxDepth: 3 }), fc.array(fc.oneof(fc.string(), fc.integer(), fc.boolean())));
const texts = fc
  .tuple(shuffled({ kind: "Pod", apiVersion: "v1" }), metadata, value, fc.boolean())
  .map(([head, metadata, spec, isLine]) => {
    const object = { ...head, metadata, spec };
    return JSON.stringify(isLine ? { type: "MODIFIED", object } : object);
  });

/** Whether it was skimmed. If so, it must give what a parser gives. */
function check(text: string, settings: object = {}): boolean {
  const skimmed = skim(text);
  if (!skimmed) return false;
  const parsed = parseOrUndefined(text, parseExact);
  expect(parsed, text).toBeDefined();
  const shape = shaper(watchSettings.parse({ resource: "pods", ...settings }), "secret");
  const [quick, slow] = [skimmed, parsed].map((each) => shape(each.object ?? each));
  expect(skimmed.type).toBe(parsed.type);
  expect({ ...quick, body: parseExact(quick.body) }, text).toEqual({ ...slow, body: parseExact(slow.body) });
  return true;
}

it.for([{}, { metadataOnly: true }, { drop: ["/metadata/managedFields", "/spec"] }])(
  "gives the entry that parsing gives, hash and all, with the settings %j",
  async (settings) => {
    const skimmed = (await fc.sample(texts, { ...SEEDED, numRuns: 500 })).filter((text) => check(text, settings));
    expect(skimmed.length).toBeGreaterThan(250);
  },
);

it("takes no text that is not JSON", async () => {
  const junk = fc.constantFrom("", ",", ":", '"', "\\", "{", "}", "[", "]", " ", "0", "-", ".5", "\t", "é", "null");
  const accepted = (await fc.sample(fc.tuple(texts, fc.nat(), fc.nat(2), junk), SEEDED)).filter(
    ([text, place, cut, put]) => {
      const at = place % text.length;
      const damaged = text.slice(0, at) + put + text.slice(at + cut);
      if (skim(damaged)) expect(parseOrUndefined(damaged), damaged).toBeDefined();
      return skim(damaged);
    },
  );
  expect(accepted.length).toBeGreaterThan(100);
});

it.for(['"\\u003c"', '"\\/"', "1.0", "1e3", "-0", " 1", `${"[".repeat(5000)}${"]".repeat(5000)}`])(
  "leaves to a parser what would be written otherwise, or is nested deeply (%#)",
  (spec) => expect(skim(`{"metadata":{"name":"a"},"spec":${spec}}`)).toBeUndefined(),
);

it("keeps every digit, and leaves to a parser a kind that comes late", () => {
  expect(check('{"metadata":{"name":"a"},"n":[9223372036854775807,-1234567890123456]}')).toBe(true);
  expect(check('{"metadata":{"name":"a"},"kind":"Other"}')).toBe(false);
});
