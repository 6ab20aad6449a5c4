/** The macros that the parser leaves as calls: those with two variables, and `sortBy`. */
import { call, constant, type Kind, list, loop, nameOf, RESULT, variable } from "./nodes.ts";
import type { Node, Syntax } from "./syntax.ts";

const TESTS = ["all", "exists", "existsOne", "exists_one"];
const TRANSFORMS = ["transformList", "transformMap", "transformMapEntry"];
const ENTRY = "@entry";

export const MACRO_USAGE = new Map<string, string>([
  ["has", "has(object.field)"],
  ...["filter", "map", "sortBy"].map((name) => [name, `list.${name}(x, expression)`] as const),
  ...TESTS.map((name) => [name, `list.${name}(x, expression) or map.${name}(key, value, expression)`] as const),
  ...TRANSFORMS.map((name) => [name, `map.${name}(key, value, expression)`] as const),
]);

/** The loop that a call stands for, if it is a well-formed macro. */
export function expandMacro(at: Node, site: Kind<"callExpr">, syntax: Syntax): Node | undefined {
  const { function: name, target, args } = site;
  const [iterVar, iterVar2] = [nameOf(args[0]), nameOf(args[1])];
  const body = args.at(-1);
  if (!target || !iterVar || !body) return undefined;

  const result = variable(at, RESULT);
  const append = (element: Node): Node => call(at, "_+_", result, list(at, element));
  if (name === "sortBy" && args.length === 2) {
    const loopStep = append(list(at, body, variable(at, iterVar)));
    return call(at, "@sortBy", loop(at, { iterVar, iterRange: call(at, "@list", target), loopStep }));
  }

  const isTransform = TRANSFORMS.includes(name);
  const filter = isTransform && args.length === 4 ? args[2] : undefined;
  if (!iterVar2 || !(isTransform || TESTS.includes(name)) || args.length !== (filter ? 4 : 3)) return undefined;
  if (iterVar === iterVar2) throw syntax.errorAt(args[1] ?? at, `both variables are named ${iterVar}. Rename one.`);

  const over = { iterVar, iterVar2, iterRange: target };
  if (name === "all" || name === "exists") {
    const isAll = name === "all";
    return loop(at, {
      ...over,
      accuInit: constant(at, { case: "boolValue", value: isAll }),
      loopCondition: call(at, "@not_strictly_false", isAll ? result : call(at, "!_", result)),
      loopStep: call(at, isAll ? "_&&_" : "_||_", result, body),
    });
  }

  const gather = (element: Node, test: Node | undefined): Node =>
    loop(at, { ...over, loopStep: test ? call(at, "_?_:_", test, append(element), result) : append(element) });
  const key = variable(at, iterVar);
  if (name === "transformList") return gather(body, filter);
  if (name === "transformMap") return call(at, "@merge", gather(call(at, "@mapOf", key, body), filter));
  if (name === "transformMapEntry") return call(at, "@merge", gather(body, filter));
  return call(at, "_==_", call(at, "size", gather(key, body)), constant(at, { case: "int64Value", value: 1n }));
}

/** The evaluator knows one variable to a loop. So this loops over pairs, and names their halves inside each step. */
export function bindBothVariables(at: Node, each: Kind<"comprehensionExpr">): void {
  for (const [position, accuVar] of [each.iterVar, each.iterVar2].entries()) {
    const half = constant(at, { case: "int64Value", value: BigInt(position) });
    // A loop over nothing only gives its accumulator a name.
    each.loopStep = loop(at, {
      accuVar,
      accuInit: call(at, "@index", variable(at, ENTRY), half),
      result: each.loopStep,
    });
  }
  each.iterVar = ENTRY;
}
