import { isCelError, plan } from "@bufbuild/cel";
import { withBudget } from "./budget.ts";
import { ENVIRONMENT } from "./environment.ts";
import { ExpressionError, messageOf } from "./error.ts";
import { instrument } from "./instrument.ts";
import { fromJson } from "./json.ts";
import { toResult } from "./result.ts";
import { parseSource } from "./syntax.ts";

export { stepsTaken } from "./budget.ts";
export * from "./limits.ts";
export { ExpressionError };

export interface Variables {
  object: unknown;
  /** `null` but for updates. */
  oldObject: unknown;
  type: string;
}

/**
 * Returns a boolean, string, bigint, number or null; a list or a map comes as JSON with sorted keys.
 * Throws `ExpressionError` when evaluation fails or passes `MAX_STEPS`.
 */
export type Expression = (variables: Variables) => unknown;

/**
 * Compiles a CEL expression over `object`, `oldObject` and `type`.
 * Throws `ExpressionError`, with a line and column, when it is invalid or passes a limit.
 *
 * @example
 * const scaledUp = compileExpression('type == "updated" && object.spec.replicas > oldObject.spec.replicas');
 * scaledUp({ type: "updated", object, oldObject }); // true
 */
export function compileExpression(source: string): Expression {
  const root = withBudget(() => instrument(parseSource(source)));
  const evaluate = plan(ENVIRONMENT, root);
  return ({ object, oldObject, type }) => {
    // In CEL an error is a value, and a loop can make thousands. Their stack traces would be most of its cost.
    const errors = Error as { stackTraceLimit?: number };
    const { stackTraceLimit } = errors;
    errors.stackTraceLimit = 0;
    try {
      const value = withBudget(() => {
        const result = evaluate({ object: fromJson(object), oldObject: fromJson(oldObject), type });
        return isCelError(result) ? result : toResult(result);
      });
      if (isCelError(value)) throw value;
      return value;
    } catch (error) {
      throw new ExpressionError(messageOf(error));
    } finally {
      errors.stackTraceLimit = stackTraceLimit;
    }
  };
}
