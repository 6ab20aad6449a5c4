// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables of a config file
import { expect, it } from "vitest";
import { parseConfig } from "../../src/cli/config/read.ts";

const WATCH = "clusters:\n  prod:\n    watches:\n      pods:\n        resource: pods\n";
const read = (text: string, environment = {}) => parseConfig("f", text, environment).clusters;

it.each([
  ["blank lines and comments", `\n# ours\n${WATCH.replaceAll("\n", "  \n\n")}`],
  ["document markers", `---\n${WATCH}---\n`],
  ["a Markdown fence", `\`\`\`yaml\n${WATCH}\`\`\`\n`],
  ["JSON with a comment", '// ours\n{"clusters": {"prod": {"watches": {"pods": {"resource": "pods"},}}}}'],
  ["no-break spaces", WATCH.replaceAll(" ", "\u00a0")],
  ["JSON with tabs", JSON.stringify({ clusters: { prod: { watches: { pods: { resource: "pods" } } } } }, null, "\t")],
  ["an anchor", `x-pods: &pods\n  resource: pods\n${WATCH.replace("resource: pods", "<<: *pods")}`],
])("reads a file with %s as it reads a plain one", (_, text) => {
  expect(read(text)).toEqual(read(WATCH));
  expect(read(text)[0].watches[0].settings).toEqual({ resource: "pods" });
});

const header = (text: string) => read(text)[0].settings.headers.X;
const BLOCK = "clusters:\n  prod:\n    headers:\n      X: ";

it.each([
  ['"a:\u00a0b,\u00a0c -\u00a0d"', "a:\u00a0b,\u00a0c -\u00a0d"],
  ["'a,\u00a0b'", "a,\u00a0b"],
  ["a,\u00a0b -\u00a0c", "a,\u00a0b -\u00a0c"],
  ['"a,\u00a0\n        b"', "a,\u00a0 b"],
  ["|\n        a:\u00a0b\n        \u00a0c\n        // d\n        ```", "a:\u00a0b\n\u00a0c\n// d\n```\n"],
])("keeps the value %j as it is, also where the layout needs repair", (written, value) => {
  expect(header(`${BLOCK}${written}\n`)).toBe(value);
  const pasted = BLOCK.replaceAll(" ", "\u00a0") + written.replaceAll(" ".repeat(8), "\u00a0".repeat(8));
  expect(header(`\`\`\`yaml\n${pasted}\n\`\`\`\n`)).toBe(value);
});

it.each([
  [`${BLOCK}a:\u00a0b\u00a0#1\n`, "a:\u00a0b\u00a0#1"],
  [`${BLOCK}|\n        \u00a0a:\u00a0b\n        c:\u00a0d\n`, "\u00a0a:\u00a0b\nc:\u00a0d\n"],
  ['// ours\n{"clusters":\u00a0{"prod": {"headers": {"X":\u00a0"a,\u00a0b"}}}}', "a,\u00a0b"],
  ['{"clusters": {"prod": {"headers": {"X": "a\n  // b\n  c"}}}}', "a // b c"],
])("takes nothing in a value for layout in %j", (text, value) => {
  expect(header(text)).toBe(value);
});

it("keeps a variable's value as text, whatever it holds", () => {
  const text = "clusters:\n  prod:\n    token: ${A}\n    headers:\n      X: a ${B} $${B} $B\n";
  expect(read(text, { A: 'x"\n    server: ${B} $&\n', B: "123" })[0].settings).toEqual({
    token: 'x"\n    server: ${B} $&',
    headers: { X: "a 123 ${B} $B" },
  });
});

it("needs no variable that only a comment names", () => {
  expect(read(`# \${ABSENT}\n${WATCH}`)).toEqual(read(WATCH));
});

it.each([
  ["", /f:1: there are no clusters/],
  ["- a\n", /f:1: there are no clusters/],
  ["\nCluster:\n  a: {}\n", /f:2: Cluster: unknown field/],
  ["clusters:\n  - name: prod\n", /f:1: clusters: must map each name to its settings, and not be a list/],
  ["clusters:\n  Prod: {}\n", /f:2: clusters.Prod: is not a valid name/],
  ["clusters:\n  007: {}\n  '007': {}\n", /f:3: this key is given twice/],
  ["clusters:\n\tprod: {}\n", /f:2: YAML cannot be indented with tabs/],
  ['{"clusters": {\n"a": {},\n"a": {}}}', /f:3: this key is given twice/],
  [`${WATCH}      pods: {}\n`, /f:6: this key is given twice/],
  [`${WATCH}      nodes: nodes\n`, /f:6: .*nodes: must hold settings/],
  [`${WATCH}        namespaces:\n`, /f:6: .*namespaces: has no value/],
  [`${WATCH}        labelSelector: !canary\n`, /f:6: a value that starts with "!" needs quotes/],
  [`${WATCH}        labelSelector: *all\n`, /f:6: this alias has no anchor/],
  [`${WATCH}        relistSeconds: .inf\n`, /f:6: .*must be a finite number/],
  [`${WATCH}        namespaces: [\${NS}]\n`, /f:6: a variable inside .* needs quotes/],
  [`${WATCH}        namespaces:\n          - a\n          - \${NS}\n`, /f:8: .*the variable NS is not set/],
  [`${WATCH}        labelSelector: \${EMPTY}\n`, /f:6: .*the variable EMPTY is empty/],
  [`${WATCH}        labelSelector: \${A:-b}\n`, /f:6: .*with no default/],
  [`${WATCH}        labelSelector: caf\ufffd\n`, /f:6: .*Save the file as UTF-8/],
  [`${WATCH}---\n${WATCH}`, /f:6: a second document/],
  ["clusters: &a\n  prod: *a\n", /f:2: this alias is inside its own anchor/],
  [`clusters: ${"[".repeat(200)}${"]".repeat(200)}`, /f:1: this is nested more than 64 deep/],
  ["x-a: &a\n  token: ${NO}\nclusters:\n  prod:\n    <<: *a\n", /f:2: clusters.prod.token: the variable NO/],
])("names the line and the cause in %j", (text, message) => {
  expect(() => read(text, { EMPTY: "" })).toThrow(message);
});

it("takes a name that looks like a number as it is written", () => {
  expect(read("clusters:\n  007:\n  1e3:\n  null:\n").map(({ name }) => name)).toEqual(["007", "1e3", "null"]);
});

it("quotes none of the file in a syntax error", () => {
  expect(() => read('clusters:\n  prod:\n    token: "hunter2\\q\n')).toThrow(/^(?!.*hunter2).*f:3/s);
});
