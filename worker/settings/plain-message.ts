import type { z } from "zod";

const TYPES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  record: "an object",
};

function bound(word: "least" | "most", origin: string, limit: number | bigint, inclusive = true): string {
  const figure = limit.toLocaleString("en");
  if (origin === "string")
    return limit === 1 && word === "least" ? "must not be empty" : `must have at ${word} ${figure} characters`;
  if (origin === "array") return `must have at ${word} ${figure} ${limit === 1 ? "item" : "items"}`;
  return `must be ${inclusive ? `at ${word}` : word === "least" ? "above" : "below"} ${figure}`;
}

/** Says what a field must be, where its schema has no words of its own. */
export const plainMessage: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === "too_small") return bound("least", issue.origin, issue.minimum, issue.inclusive);
  if (issue.code === "too_big") return bound("most", issue.origin, issue.maximum, issue.inclusive);
  if (issue.code === "invalid_value") return `must be one of ${issue.values.join(", ")}`;
  if (issue.code !== "invalid_type") return undefined;
  return issue.input === undefined ? "is required" : `must be ${TYPES[issue.expected] ?? issue.expected}`;
};
