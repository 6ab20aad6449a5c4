/** Applies selectors to an object's stored JSON. */
import { maskObject } from "../../src/display/disclosure.ts";
import { parseExact } from "../../src/kube/json.ts";
import {
  compileSelectors,
  type FieldTerm,
  formatFieldSelector,
  parseFieldSelector,
  parseLabelSelector,
  type Selectors,
} from "../../src/kube/selectors.ts";
import type { KubeObject } from "../../src/kube/types.ts";

export interface Selection extends Selectors {
  /** A value that masking would hide equals nothing, so that a field selector cannot confirm a guess at it. */
  masked?: boolean | undefined;
}

export function textMatcher({ labelSelector = "", fieldSelector = "", masked }: Selection): (body: string) => boolean {
  if (!labelSelector && !fieldSelector) return () => true;
  const tests = masked
    ? [compileSelectors({ labelSelector }), ...parseFieldSelector(fieldSelector).map(maskedTest)]
    : [compileSelectors({ labelSelector, fieldSelector })];
  // Most objects fail a label term, and a search of the text rules them out for far less than parsing costs.
  const needles = parseLabelSelector(labelSelector)
    .filter(({ operator }) => operator === "in")
    .map(({ key, values }) => values.map((value) => `"${key}":"${value}"`));
  return (body) => {
    if (!needles.every((options) => options.some((needle) => body.includes(needle)))) return false;
    const object = parseExact(body) as KubeObject;
    return tests.every((test) => test(object));
  };
}

/** Masking is slow, so only an object whose real value is equal is masked. */
function maskedTest(term: FieldTerm): (object: KubeObject) => boolean {
  const isEqual = compileSelectors({ fieldSelector: formatFieldSelector([{ ...term, equals: true }]) });
  // Masking hides a Secret's type with all else, but that is what Secrets are selected by.
  const isOpen = (object: KubeObject): boolean => object.kind === "Secret" && term.field === "type";
  return (object) => (isEqual(object) && (isOpen(object) || isEqual(maskObject(object)))) === term.equals;
}
