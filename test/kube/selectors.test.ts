import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { canBeLeft } from "../../src/kube/selection.ts";
import {
  compileSelectors,
  formatFieldSelector,
  looseFieldSelector,
  parseFieldSelector,
  parseLabelSelector,
  SelectorError,
} from "../../src/kube/selectors.ts";

const SEEDED = { seed: 1, numRuns: 1000 };
const pod = {
  kind: "Pod",
  metadata: { name: "a,b", labels: { app: "web", empty: "", rank: "10", "app.kubernetes.io/name": "shop" } },
  spec: { priority: 0, big: JSON.rawJSON("9007199254740993"), containers: [{ name: "main" }] },
  status: { phase: "Running" },
};

describe("label selectors", () => {
  it.each([
    ["", true],
    [" app == web ,\r\n!canary", true],
    ["app=Web", false],
    ["app!=web", false],
    ["absent!=web", true],
    ["app in (db,web)", true],
    ["app notin (db,web)", false],
    ["empty=", true],
    ["empty in ()", true],
    ["absent=", false],
    ["constructor", false],
    ["app.kubernetes.io/name", true],
    ["rank>9,rank<11", true],
    ["rank>10", false],
    ["app>1", false],
  ])("%j gives %s", (labelSelector, matches) => expect(compileSelectors({ labelSelector })(pod)).toBe(matches));

  it.each([
    ["app,", "expected a label key"],
    ["app in web", 'expected "("'],
    ["app in (a", 'expected "," or ")"'],
    ["app in (a,,)", 'a value after ",,"'],
    ["!app=web", 'expected ","'],
    ["app=a/b", "not a valid label value"],
    ["A.com/b", "not a valid label key"],
    ["rank>9223372036854775808", "needs an integer"],
  ])("refuses %j", (selector, problem) => expect(() => parseLabelSelector(selector)).toThrow(problem));

  it("matches each object by exactly one of a term and its opposite", () => {
    const word = fc.constantFrom("a", "b", "in", "notin");
    const property = fc.property(fc.dictionary(word, word), word, word, (labels, key, value) => {
      const test = (labelSelector) => compileSelectors({ labelSelector })({ metadata: { labels } });
      const has = labels[key] === value;
      expect([test(`${key}=${value}`), test(`${key}!=${value}`)]).toEqual([has, !has]);
      expect([test(`${key} in (x,${value})`), test(`${key} notin (${value},x)`)]).toEqual([has, !has]);
      expect([test(key), test(`!${key}`)]).toEqual([key in labels, !(key in labels)]);
    });
    return fc.assert(property, SEEDED);
  });
});

describe("field selectors", () => {
  it.each([
    ["status.phase==Running,,metadata.name=a\\,b", true],
    ["status.phase!=Running", false],
    ["spec.nodeName=", true],
    ["spec.hostNetwork=false", true],
    ["spec.priority=0", true],
    ["spec.big=9007199254740993", true],
    ["spec.containers.0.name=main", true],
    ["metadata.labels.app.kubernetes.io/name=shop", true],
    ["constructor.name=Object", false],
  ])("%j gives %s", (fieldSelector, matches) => expect(compileSelectors({ fieldSelector })(pod)).toBe(matches));

  it.each(["phase", "=a", "labels.a\\.b=c", "a=b=c", "a=b\\", "a=\\b"])("refuses %j", (selector) => {
    expect(() => parseFieldSelector(selector)).toThrow(SelectorError);
  });

  it.each([
    ["spec.containers[*].image=envoy:1.30", true],
    ["spec.containers[].image=envoy:1.30", true],
    ["spec.containers.image=envoy:1.30", true],
    ["spec.containers.*.image=envoy:1.30", true],
    ["spec.containers[proxy].image=envoy:1.30", true],
    ["spec.containers[image].image=envoy:1.30", false],
    [".spec.containers[1].image=envoy:1.30", true],
    ["$.spec.containers[-1].image=envoy:1.30", true],
    ["spec.containers[*].image!=envoy:1.30", false],
    ["spec.containers[*].image!=envoy:1.31", true],
    ["spec.containers.ports.port=80", true],
    ["spec.containers.ports!=", true],
    ["spec.containers[absent].image=", true],
    ["spec.containers.args=-v", true],
    ["status.conditions[Ready].status=True", true],
    ["metadata.labels['a.b/c']=d", true],
    ['metadata.labels["a.b/c"]=d', true],
    ["metadata.labels[*]=d", true],
    ["data..dockercfg=e", true],
    ["data[.dockercfg]=e", true],
  ])("follows the path of %j, which gives %s", (fieldSelector, matches) => {
    const containers = [
      { name: "image", image: "web", args: ["-q", "-v"] },
      { name: "proxy", image: "envoy:1.30", ports: [{ port: 443 }, { port: 80 }] },
    ];
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    const object = {
      metadata: { labels: { "a.b/c": "d" } },
      spec: { containers },
      status,
      data: { ".dockercfg": "e" },
    };
    const reformatted = formatFieldSelector(parseFieldSelector(looseFieldSelector(fieldSelector)));
    for (const each of [fieldSelector, reformatted])
      expect(compileSelectors({ fieldSelector: each })(object)).toBe(matches);
  });

  it.each([
    "spec.containers[name=proxy].image=a",
    "spec.containers[?(@.name)].image=a",
    "spec.containers[0:2].image=a",
    "spec.containers[0.image=a",
    "spec.containers[0]image=a",
    "spec.containers[pro*].image=a",
    "spec..image=a",
    "spec.containers(proxy).image=a",
    "/spec/nodeName=a",
    "{.spec.nodeName}=a",
    "spec.nodeName.=a",
    "spec.replicas>=2",
  ])("refuses the path of %j", (selector) => {
    expect(() => parseFieldSelector(selector)).toThrow("is not a path. Write fields with dots");
  });

  it("takes an Event's source from its reporting component when it names none", () => {
    const matches = compileSelectors({ fieldSelector: "source=scheduler" });
    const event = (component) => ({ kind: "Event", source: { component }, reportingComponent: "scheduler" });
    expect([undefined, "", "kubelet"].map(event).map(matches)).toEqual([true, true, false]);
  });

  it("reads back any terms that it formatted", () => {
    const value = fc.string({ unit: fc.constantFrom("\\", ",", "=", "!", " ", "\n", "a", "🙂") });
    const term = fc.record({ field: fc.constantFrom("a", "b.c"), equals: fc.boolean(), value });
    const property = fc.property(fc.array(term), (terms) => {
      expect(parseFieldSelector(formatFieldSelector(terms))).toEqual(terms);
    });
    return fc.assert(property, SEEDED);
  });
});

it.each(["labelSelector", "fieldSelector"])("answers any %s on any object, or throws a SelectorError", (parameter) => {
  const unit = fc.constantFrom(..."a1 ,=!()<>\\./\n\0é", " in ", "metadata.labels", "__proto__");
  const property = fc.property(fc.string({ unit, maxLength: 6 }), fc.jsonValue(), (selector, labels) => {
    let outcome: unknown;
    try {
      outcome = compileSelectors({ [parameter]: selector })({ metadata: { labels } });
    } catch (error) {
      outcome = error.name;
    }
    expect([true, false, "SelectorError"]).toContain(outcome);
  });
  return fc.assert(property, SEEDED);
});

it.each([
  [{}, false],
  [{ labelSelector: " ", fieldSelector: "metadata.name=a,metadata.namespace!=b" }, false],
  [{ labelSelector: "app" }, true],
  [{ fieldSelector: "status.phase=Running" }, true],
])("knows whether an object can leave %j", (selectors, expected) => expect(canBeLeft(selectors)).toBe(expected));

it.each([
  ["metadata.name = x, .spec.replicas != 2", "metadata.name=x,spec.replicas!=2"],
  ["$.spec.containers[0].image==a[0]", "spec.containers.0.image=a[0]"],
  ["data.a= kept\\, too ", "data.a= kept\\, too "],
])("reads %s as people mean it", (typed, meant) =>
  expect(formatFieldSelector(parseFieldSelector(looseFieldSelector(typed)))).toBe(meant),
);
