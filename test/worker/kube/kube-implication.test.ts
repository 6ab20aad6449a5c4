import { expect, it } from "vitest";
import { compileSelectors, parseFieldSelector, parseLabelSelector } from "../../../src/kube/selectors.ts";
import { impliesField, impliesLabel } from "../../../worker/query/kube/implication.ts";

const OBJECTS = [undefined, "", "x", "y", "z", "0", "1", "2", "02", "3", "4"].map((k) => ({
  metadata: { labels: k === undefined ? { j: "x" } : { j: "x", k } },
  k,
}));

it.each([
  {
    kind: "labelSelector",
    terms: [
      "k",
      "!k",
      "j=x",
      "k=",
      "k=x",
      "k=2",
      "k!=x",
      "k!=y",
      "k in (x,y)",
      "k in (2,3)",
      "k notin (x,y)",
      "k>1",
      "k>2",
      "k<2",
      "k<3",
    ],
    implies: (given, wanted) => impliesLabel(parseLabelSelector(given), parseLabelSelector(wanted)[0]),
  },
  {
    kind: "fieldSelector",
    terms: ["k=", "k!=", "k=x", "k=y", "k!=x", "k!=y", "j!=x"],
    implies: (given, wanted) => impliesField(parseFieldSelector(given), parseFieldSelector(wanted)[0]),
  },
])("finds that a $kind implies its own terms, and none that an object refutes", ({ kind, terms, implies }) => {
  const matching = (selector) => OBJECTS.filter(compileSelectors({ [kind]: selector }));
  for (const first of terms) {
    for (const given of terms.map((second) => `${first},${second}`)) {
      expect(implies(given, first), given).toBe(true);
      for (const wanted of terms.filter((term) => implies(given, term))) {
        expect(matching(`${given},${wanted}`), `${given} implies ${wanted}`).toEqual(matching(given));
      }
    }
  }
});

it.each([
  ["k=x", "k"],
  ["k=x", "k in (x,y)"],
  ["k=x", "k!=y"],
  ["!k", "k!=y"],
  ["k!=x,k!=y", "k notin (x,y)"],
  ["k>2", "k>1"],
  ["k=2", "k<3"],
])("finds that %s implies %s", (given, wanted) => {
  expect(impliesLabel(parseLabelSelector(given), parseLabelSelector(wanted)[0])).toBe(true);
});
