import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { stringify as toYaml } from "yaml";
import { parseExact } from "../../src/kube/json.ts";
import { watchSettings } from "../../worker/settings/watch.ts";
import { parserFor, shaper } from "../../worker/watch/shape/shape.ts";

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

const shaped = (drop: string[], object: object, more = {}) =>
  JSON.parse(shaper({ ...settings, drop, ...more }, "secret")(structuredClone(object)).body);
const annotated = (annotations: object, rest: object) => ({ ...rest, metadata: { ...metadata, annotations } });
const manifestOf = (rest: object) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "w" }, ...rest });

it.for([
  ["/spec/list/*/a", { list: [{ b: 2 }, {}, 4], map: { x: { a: 1 }, y: { a: 2 } } }],
  ["/spec/list/*", { list: [], map: { x: { a: 1 }, y: { a: 2 } } }],
  ["/spec/map/*/a", { list: [{ a: 1, b: 2 }, { a: 3 }, 4], map: { x: {}, y: {} } }],
  ["/spec/*/*/a", { list: [{ b: 2 }, {}, 4], map: { x: {}, y: {} } }],
  ["/spec/list/length", { list: [{ a: 1, b: 2 }, { a: 3 }, 4], map: { x: { a: 1 }, y: { a: 2 } } }],
])("drops what %s names", ([pointer, expected]) => {
  const spec = { list: [{ a: 1, b: 2 }, { a: 3 }, 4], map: { x: { a: 1 }, y: { a: 2 } } };
  expect(shaped([pointer], { metadata, spec }).spec).toEqual(expected);
});

it("lets no * drop what identifies an object", () => {
  const identity = { apiVersion: "v1", kind: "Pod", metadata: { ...metadata, namespace: "shop", uid: "1" } };
  const object = { ...identity, metadata: { ...identity.metadata, labels: { a: "b" } }, spec: { name: "x" } };
  expect(shaped(["/*", "/metadata/*", "/*/name"], object)).toEqual(identity);
});

const earlier = manifestOf({ data: { password: "sesame", host: "db" } });

it.for([
  ["example.com/yaml", toYaml(earlier)],
  ["example.com/base64", btoa(JSON.stringify(earlier))],
  ["example.com/gzip", gzipSync(JSON.stringify(earlier)).toString("base64")],
  ["example.com/cut-off", JSON.stringify(earlier).slice(0, -9)],
  ["example.com/wrapped", JSON.stringify({ original: earlier })],
  ["example.com/quoted", JSON.stringify(JSON.stringify(earlier))],
  ["example.com/patch", JSON.stringify([{ op: "add", path: "/data/password", value: "sesame" }])],
  ["example.com/last-applied", "sesame"],
  ["example.com/last-applied-spec", JSON.stringify({ password: "sesame" })],
  ["kubernetes.io/change-cause", "set it to open-barley today"],
])("drops %s, a copy from which a field cannot be taken", ([name, text]) => {
  const object = annotated({ [name]: text, team: "shop" }, manifestOf({ data: { password: "open-barley" } }));
  expect(shaped(["/data/password"], object).metadata.annotations).toEqual({ team: "shop" });
});

it("drops a copy of a part of the object", () => {
  const object = annotated({ "example.com/before": '{"data":{"a":"sesame"}}' }, { data: {} });
  expect(shaped(["/data"], object).metadata.annotations).toEqual({});
});

it("takes a field out of a copy within a copy, also with metadataOnly", () => {
  const nested = (inner) =>
    annotated({ outer: JSON.stringify(annotated({ inner: JSON.stringify(inner) }, inner)) }, {});
  expect(shaped(["/data/password"], nested(earlier), { metadataOnly: true })).toEqual(
    nested(manifestOf({ data: { host: "db" } })),
  );
});

it("takes every item out of a copy's list, whose order may be another", () => {
  const copy = JSON.stringify(manifestOf({ env: [{ name: "A", value: "sesame" }] }));
  const object = annotated({ copy }, { env: [{ name: "INJECTED" }, { name: "A", value: "sesame" }] });
  expect(JSON.parse(shaped(["/env/1/value"], object).metadata.annotations.copy).env).toEqual([{ name: "A" }]);
});

it("takes a Secret's value out of the stringData of its copy", () => {
  const secret = { apiVersion: "v1", kind: "Secret" };
  const copy = JSON.stringify({ ...secret, stringData: { password: "sesame", user: "app" } });
  const object = annotated({ copy }, { ...secret, data: { password: btoa("sesame") } });
  const { annotations } = shaped(["/data/password"], object, { redactSecrets: false }).metadata;
  expect(JSON.parse(annotations.copy).stringData).toEqual({ user: "app" });
});

it("keeps the annotations that hold nothing of what is dropped", () => {
  const annotations = {
    "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(manifestOf({ data: { host: "db" } }), null, 2),
    "example.com/owner": '{"apiVersion":"v1","kind":"Team","name":"shop"}',
    "example.com/note": "status: the password is in the vault",
    "example.com/address": "10.244.10.15",
    "example.com/release": "shop-frontend",
  };
  const data = { password: "open-barley", release: "shop-frontend" };
  const object = annotated(annotations, { data, spec: { of: "shop-frontend" }, status: { ip: "10.244.10.15" } });
  expect(shaped(["/data/password", "/data/release", "/status"], object).metadata.annotations).toEqual(annotations);
});

const PASSWORD = 'open "barley"/?';
const secretWith = (password: string, more: object) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { ...metadata, ...more },
  data: { password: btoa(password), user: btoa("postgres") },
});

it.for([
  ["in hex", PASSWORD, Buffer.from(PASSWORD).toString("hex")],
  ["percent-encoded", PASSWORD, `https://example.com/${encodeURIComponent(PASSWORD)}`],
  ["escaped as JSON", PASSWORD, JSON.stringify([PASSWORD])],
  ["within other base64", PASSWORD, `use ${btoa(`app:${PASSWORD}`)} here`],
  ["that is short", "s3sam", "log in with s3sam"],
  ["that it no longer has", "other", ["mysql://app", "sesame@db/shop"].join(":")],
])("redacts a Secret's annotation with a password %s", ([, password, note]) => {
  const { annotations } = shaped([], secretWith(password, { annotations: { note } })).metadata;
  expect(annotations.note).toMatch(/^redacted:/);
});

it("redacts a Secret's label that is its password, and no label that is its user", () => {
  const { labels } = shaped([], secretWith("sesame", { labels: { hint: "sesame", app: "postgres" } })).metadata;
  expect(labels).toEqual({ hint: expect.stringMatching(/^redacted:/), app: "postgres" });
});
