import { need } from "./errors.ts";

/** Throws for an option that is not `known`. Passed over, a misspelt selector would select everything. */
export function refuseUnknown(what: string, options: object, known: readonly string[]): void {
  for (const [name, value] of Object.entries(options)) {
    need(
      value === undefined || known.includes(name),
      `"${name}" is not an option of ${what}. It takes ${known.join(", ")}.`,
    );
  }
}

export function requireOneOf(what: string, value: string, known: readonly string[]): void {
  need(known.includes(value), `"${value}" is not ${what}. Choose from ${known.join(", ")}.`);
}
