/** Whether all that one selector matches is matched by another. In doubt the answer is no, which only costs a refusal. */
import type { FieldTerm, LabelTerm } from "../../../src/kube/selectors.ts";

export function impliesLabel(given: LabelTerm[], wanted: LabelTerm): boolean {
  const terms = given.filter(({ key }) => key === wanted.key);
  const has = (operator: LabelTerm["operator"], test: (values: string[]) => boolean = () => true): boolean =>
    terms.some((term) => term.operator === operator && test(term.values));
  switch (wanted.operator) {
    case "exists":
      return has("exists") || has("in") || has(">") || has("<");
    case "absent":
      return has("absent");
    case "in":
      return has("in", (values) => values.every((value) => wanted.values.includes(value)));
    case "notin":
      return wanted.values.every(
        (value) =>
          has("absent") ||
          has("notin", (values) => values.includes(value)) ||
          has("in", (values) => !values.includes(value)),
      );
    default: {
      const sign = wanted.operator === ">" ? 1n : -1n;
      const margin = (value = ""): bigint => (BigInt(value) - BigInt(wanted.values[0] ?? "")) * sign;
      return (
        has(wanted.operator, ([bound]) => margin(bound) >= 0n) ||
        has("in", (values) => values.every((value) => /^\d{1,18}$/.test(value) && margin(value) > 0n))
      );
    }
  }
}

export function impliesField(given: FieldTerm[], wanted: FieldTerm): boolean {
  return given.some(
    ({ field, equals, value }) =>
      field === wanted.field && (equals === wanted.equals ? value === wanted.value : equals && value !== wanted.value),
  );
}
