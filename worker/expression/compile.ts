import { type CelValue, isCelError, plan } from "@bufbuild/cel";
import { withBudget } from "./budget.ts";
import { ENVIRONMENT } from "./environment.ts";
import { ExpressionError, messageOf } from "./error.ts";
import { instrument } from "./instrument.ts";
import { fromJson } from "./json.ts";
import { toResult } from "./result.ts";
import { parseSource } from "./syntax.ts";

/** Parsed JSON, by name. Only those that an expression mentions are read, so a costly one can be a getter. */
export type Variables = Record<string, unknown>;

/** Throws `ExpressionError` when evaluation fails or passes `MAX_STEPS`. `uses` has the variables that it mentions. */
export type Expression<Result = unknown> = ((variables: Variables) => Result) & { uses: string[] };

/**
 * Compiles a CEL expression, by default over `object`, `oldObject` and `type`. It gives a boolean, string, bigint, number
 * or null; a list or a map comes as JSON with sorted keys.
 * Throws `ExpressionError`, with a line and column, when it is invalid or passes a limit.
 *
 * @example
 * const scaledUp = compileExpression('type == "updated" && object.spec.replicas > oldObject.spec.replicas');
 * scaledUp({ type: "updated", object, oldObject }); // true
 */
export function compileExpression(source: string, names = ["object", "oldObject", "type"]): Expression {
  return compile(source, names, toResult);
}

/** With a `span`, the expression is that part of `source`. */
export function compile<Result>(
  source: string,
  names: string[],
  convert: (value: CelValue) => Result,
  span?: [start: number, end: number],
): Expression<Result> {
  const syntax = parseSource(source, span);
  const { root, uses } = withBudget(() => instrument(syntax, names));
  const evaluate = plan(ENVIRONMENT, root);
  const run = (variables: Variables): Result => {
    const given: Record<string, CelValue> = {};
    for (const name of uses) given[name] = fromJson(variables[name]);
    // In CEL an error is a value, and a loop can make thousands. Their stack traces would be most of its cost.
    const errors = Error as { stackTraceLimit?: number };
    const { stackTraceLimit } = errors;
    errors.stackTraceLimit = 0;
    try {
      const value = withBudget(() => {
        const result = evaluate(given);
        return isCelError(result) ? result : convert(result);
      });
      if (isCelError(value)) throw value;
      return value;
    } catch (error) {
      const failure = new ExpressionError(messageOf(error));
      if (isCelError(error) && error.exprId)
        failure.placed = syntax.errorAt({ id: error.exprId }, failure.message).message;
      throw failure;
    } finally {
      errors.stackTraceLimit = stackTraceLimit;
    }
  };
  return Object.assign(run, { uses });
}
