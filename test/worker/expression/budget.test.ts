import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { expect, test } from "vitest";
import { compileExpression, MAX_STEPS } from "../../../worker/expression/index.ts";

const OVER_BUDGET = `more than ${MAX_STEPS} steps`;
const object = {
  list: Array.from({ length: 1000 }, (_, i) => i),
  env: Array.from({ length: 1000 }, (_, i) => ({ name: `VAR_${i}`, value: "x" })),
  big: "a".repeat(1_000_000),
  digits: "9".repeat(1_000_000),
  bits: Array.from({ length: 5000 }, (_, i) => i.toString(2)).join(""),
};
const variables = { object, oldObject: structuredClone(object), type: "updated" };
const repeatedly = (body) => `object.list.all(i, object.list.all(j, ${body}))`;
const shared = `[1]${".map(x, [x, x])".repeat(40)}`;

test.each([
  "!object.big.contains('b')",
  "!object.big.lowerAscii().contains('error')",
  "!object.big.matches('(?i)error|fail')",
  "size(object.big) == 1000000",
  "object == oldObject",
  "object.list.all(i, v, i == v)",
  "object.env.transformMapEntry(i, e, {e.name: e.value}).size() == 1000",
  "object.env.map(e, e.name).distinct().sort().isSorted()",
  "object.big.find('b+') == '' && !isQuantity(object.digits)",
  "object.env.filter(e, e.name.endsWith('9')).map(e, e.value).size() == 100",
  "object.env.all(e, e.name.matches('^VAR_[0-9]+$'))",
])("affords %s on a large object", (source) => {
  expect(compileExpression(source)(variables)).toBe(true);
});

test.each([
  ["nested loops", repeatedly("object.list.all(k, true)")],
  ["loops whose errors are swallowed", `${repeatedly("i.missing || true")} || true`],
  ["nested loops with two variables", "object.list.all(i, a, object.list.all(j, b, true))"],
  ["a huge range", "lists.range(9223372036854775807)"],
  ["a huge range after a negative one", "lists.range(-9000000) + lists.range(1000000) == []"],
  ["flattening shared lists", `${shared}.flatten(99).size()`],
  ["a quadratic comparison of sets", "sets.equivalent(object.list, object.list)"],
  ["sorting long strings", "object.list.map(i, object.big).sort().size()"],
  ["sorting in a loop", "object.list.all(i, object.list.sort().size() > 0)"],
  ["quantities in a loop", repeatedly("quantity('1e100').isInteger() || true")],
  ["a million matches", "object.big.findAll('a').size()"],
  ["a search that backtracks", "object.big.find('(a*)*b')"],
  ["a doubling string", `['a']${".map(x, x + x)".repeat(40)}.size()`],
  ["doubling bytes", `[b'a']${".map(x, x + x)".repeat(40)}.size()`],
  ["a doubling list", `[[1]]${".map(x, x + x)".repeat(40)}.size()`],
  ["equality of shared lists", `${shared} == ${shared}`],
  ["a search among shared lists", `${shared}.all(x, x in [x])`],
  ["a result of shared lists", shared],
  ["formatting shared lists", `'%s'.format([${shared}])`],
  ["a replacement that multiplies", "object.big.replace('a', object.big, 900)"],
  ["a join that multiplies", "object.list.map(i, '').join(object.big)"],
  ["a split into a million pieces", "object.big.split('').size()"],
  ["a quadratic search", "object.big.lastIndexOf(object.big.substring(500000) + 'b')"],
  ["a search for a long needle", "object.big.contains('ab' + object.big.substring(500000))"],
  ["a million digits", "int(object.digits)"],
  ["a long key in a loop", repeatedly("{object.big: 1}.size() == 1")],
  ["time zones in a loop", "object.list.all(i, timestamp(0).getHours('Europe/Paris') > 0)"],
  ["a pattern with exponentially many states", "object.bits.matches('1[01]{30}2')"],
  ["a new pattern in each turn", "object.list.all(i, !''.matches('a{900}' + string(i)))"],
  ["a pattern that folds the case of all Unicode", "type.matches(r'(?i)[b-\\x{1e900}]' + type)"],
])("stops %s", (_, source) => {
  const expression = compileExpression(source);
  expect(() => expression(variables)).toThrow(OVER_BUDGET);
});

test("charges for a pattern alike, however often it has run", () => {
  const expression = compileExpression("object.matches('1[01]{12}2')");
  const run = (text) => () => expression({ object: text, oldObject: null, type: "added" });
  for (let i = 0; i < 8; i++) expect(run(object.bits)).toThrow(OVER_BUDGET);
  expect(run("10000000000002")()).toBe(true);
});

test("evaluates, stops and recovers in workerd, without Node compatibility", async () => {
  const contents = `
    import { parseExact } from "./src/kube/json.ts";
    import { compileExpression } from "./worker/expression/index.ts";
    const object = parseExact('{"n": 9223372036854775807}');
    function run(source) {
      try { return String(compileExpression(source)({ object, oldObject: null, type: "added" })); }
      catch (error) { return error.message; }
    }
    export default { fetch: async (request) => Response.json((await request.json()).map(run)) };`;
  const resolveDir = fileURLToPath(new URL("../../..", import.meta.url));
  const { outputFiles } = await build({ stdin: { contents, resolveDir }, bundle: true, format: "esm", write: false });
  const worker = new Miniflare(
    convertV4MiniflareOptions({
      modules: true,
      script: outputFiles[0].text,
      compatibilityDate: "2026-01-01",
      cf: false,
    }),
  );
  try {
    const body = JSON.stringify([shared, "object.n - 1", "type.matches('^a.*d$')", "quantity('0.5')"]);
    const response = await worker.dispatchFetch("http://localhost/", { method: "POST", body });
    expect(await response.json()).toEqual([
      expect.stringContaining(OVER_BUDGET),
      "9223372036854775806",
      "true",
      "500m",
    ]);
  } finally {
    await worker.dispose();
  }
}, 30_000);
