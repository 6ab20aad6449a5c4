import { expect, it } from "vitest";
import { parseExact } from "../../src/kube/json.ts";
import { watchSettings } from "../../worker/settings/watch.ts";
import { parserFor, shaper } from "../../worker/watch/shape.ts";

const settings = watchSettings.parse({ resource: "widgets" });
const shape = shaper(settings, "secret");
const managedFields = [{ manager: 'a"]\\', fieldsV1: { 'k:{"name":"[x]"}': {} } }];
const metadata = { name: "w", resourceVersion: "1" };

it.for([
  ["as a server writes them", { metadata: { ...metadata, managedFields }, spec: { n: 1 } }],
  ["when they are empty", { metadata: { managedFields: [], ...metadata } }],
  ["when there are none", { metadata }],
  ["when they hold an array", { metadata: { ...metadata, managedFields: [{ list: [1] }] } }],
  ["after others of that name", { data: { managedFields }, metadata: { ...metadata, managedFields } }],
  ["when only a template has them", { metadata, spec: { template: { metadata: { managedFields } } } }],
  ["when only a field named object has them", { metadata, object: { metadata: { managedFields } } }],
  ["when a key ends in that name", { data: { 'x"managedFields': [1] }, metadata: { ...metadata, managedFields } }],
  ["when a string quotes them", { data: JSON.stringify({ managedFields }), metadata: { ...metadata, managedFields } }],
])("drops the managedFields and nothing else %s", ([, object]) => {
  const parse = parserFor(settings);
  const expected = { ...object, metadata };
  const item = parse(JSON.stringify(object));
  const line = parse(JSON.stringify({ type: "ADDED", object }));
  for (const parsed of [item, line.object]) expect(JSON.parse(shape(parsed).body)).toEqual(expected);
});

it("keeps the managedFields where the settings do", () => {
  const text = JSON.stringify({ metadata: { ...metadata, managedFields } });
  expect(parserFor({ ...settings, drop: ["/metadata/managedFields/0/time"] })(text)).toEqual(parseExact(text));
});

it("refuses text that is broken outside the managedFields", () => {
  const text = JSON.stringify({ metadata: { ...metadata, managedFields } });
  expect(() => parserFor(settings)(text.slice(0, -1))).toThrow(SyntaxError);
});
