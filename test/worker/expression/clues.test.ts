import * as fc from "fast-check";
import { expect, it } from "vitest";
import { compileClue, compileExpression } from "../../../worker/expression/index.ts";

const word = fc.constantFrom("Ready", "", 'a"b', "é");
const state = fc.record({ reason: word, code: fc.nat(1), ok: fc.boolean() }, { requiredKeys: [] });
const objects = fc.record(
  { metadata: state, status: state, list: fc.array(state, { maxLength: 2 }) },
  { requiredKeys: ["metadata"] },
);
const text = word.map((each) => JSON.stringify(each));
const testOf = (from: fc.Arbitrary<string>) =>
  fc
    .tuple(from, text, text, fc.nat(9))
    .map(
      ([path, a, b, form]) =>
        [
          `${path}reason.orValue(${a}) == ${b}`,
          `${path}reason.orValue(${a}) != ${b}`,
          `${path}reason.orValue("") in [${a}, ${b}]`,
          `${path}code.orValue(0) != 0`,
          `${path}code.orValue(0) == 1.0`,
          `${path}ok.orValue(false) == true`,
          `${path}ok.hasValue()`,
          `${path.replace("?", "")}reason == ${a}`,
          `has(${path.replace("?", "")}reason)`,
          `!${path}ok.hasValue()`,
        ][form],
    );
const { condition } = fc.letrec((tie) => ({
  condition: fc.oneof(
    { maxDepth: 2 },
    testOf(fc.constantFrom("object.?status.", "object.metadata.?", "object.status.?")),
    fc
      .tuple(
        fc.constantFrom("object.?list.orValue([])", "object.list", 'object.?list.orValue([{"reason": "Ready"}])'),
        fc.constantFrom("exists", "all", "exists_one"),
        fc.constantFrom("c", "c", "i, c", "c, object"),
        testOf(fc.constantFrom("c.?", "object.?status.")),
      )
      .map(([list, macro, names, test]) => `${list}.${macro}(${names}, ${test})`),
    fc.tuple(tie("condition"), fc.constantFrom("&&", "||"), tie("condition")).map((parts) => `(${parts.join(" ")})`),
  ),
}));

it("rules an object out only if the condition is false for it, and does not fail", async () => {
  let ruledOut = 0;
  for (const [source, all] of await fc.sample(fc.tuple(condition, fc.array(objects, { minLength: 8 })), {
    seed: 1,
    numRuns: 600,
  })) {
    const [clue, when] = [compileClue(source), compileExpression(source)];
    for (const object of all.filter((each) => !clue(JSON.stringify(each)))) {
      expect(when({ object }), `${source} on ${JSON.stringify(object)}`).toBe(false);
      ruledOut++;
    }
  }
  expect(ruledOut).toBeGreaterThan(300);
});

it("takes no clue from a variable that hides the object", () => {
  const source = '[{"a": "x"}].exists(object, object.?a.orValue("") == "x")';
  expect([compileClue(source)("{}"), compileExpression(source)({ object: {} })]).toEqual([true, true]);
});
