import { expect, test } from "vitest";
import { parseExact } from "../../../src/kube/json.ts";
import { compileExpression, compileJsonTemplate, compileTemplate } from "../../../worker/expression/index.ts";

const object = { metadata: { name: "web", labels: { "a.b/c": "x" } }, spec: { ports: [80], gone: null } };

test.each([
  ['object.?status.?phase.orValue("none")', "none"],
  ['object.?status.phase.deeper.orValue("none")', "none"],
  ['object.?metadata.name.orValue("none")', "web"],
  ['object.metadata.labels[?"a.b/c"] == optional.of("x")', true],
  ["object.spec.ports[?3].or(object.spec.ports[ ?0]).value()", 80n],
  ["object.?spec.gone.ports.hasValue()", false],
  ["has(object.?status.phase) || !has(object.?metadata.name)", false],
  ['optional.ofNonZeroValue("") == optional.none()', true],
  ["true ?.5 : 1.0", 0.5],
  ['".?" + "[?"', ".?[?"],
])("evaluates %s", (source, expected) => {
  expect(compileExpression(source)({ object })).toEqual(expected);
});

test.each([
  ['object.?metadata.name == "web"', /compared with a plain value/],
  ["object.?status.value()", /has no value/],
  ["object.?spec.ports.exists(p, p == 80)", /cannot loop over an optional/],
  ['object.metadata.name.orValue("")', /not an optional/],
  ["object.?status + nope", /line 1, column 18: unknown variable nope/],
])("says what is wrong with %s", (source, message) => {
  expect(() => compileExpression(source)({ object })).toThrow(message);
});

test.each([
  ["{{ quantity('0.25') }} CPU", ["", "250m", " CPU"]],
  ["plain }} text", ["plain }} text"]],
  ['{{ "}}" }}{{{"a": {"b": 1}}.a.b}}!', ["", "}}", "", "1", "!"]],
  ["[{{ object.?status }}] {{ object.spec.ports }}", ["[", "", "] ", "[80]", ""]],
])("renders %s", (source, parts) => {
  expect(compileTemplate(source)({ object })).toEqual(parts);
});

test("keeps types and digits in JSON, and takes a large object whole", () => {
  const large = parseExact(`{"n":9007199254740993,"text":"${"x".repeat(1_500_000)}"}`);
  const text = compileJsonTemplate({
    n: "{{ object.n }}",
    as: " {{ object.n }}",
    none: "{{ object.?a }}",
    all: "{{ object }}",
  })({ object: large });
  expect(text).toMatch(
    /^\{"n":9007199254740993,"as":" 9007199254740993","none":null,"all":\{"n":9007199254740993,"text":"x+"\}\}$/,
  );
});

test("bounds a template's expressions, steps and size together", () => {
  expect(() => compileJsonTemplate(Array(201).fill("{{ 1 }}"))).toThrow(/at most 200 expressions/);
  const wide = { list: Array(2000).fill(1), text: "x".repeat(1_000_000) };
  expect(() => compileTemplate("{{ object.list.all(n, n > 0) }}".repeat(20))({ object: wide })).toThrow(
    /more than 100000 steps/,
  );
  expect(() => compileTemplate("{{ object }}".repeat(9))({ object: wide })).toThrow(/more than 8000000 characters/);
});
