/** Checks the names in a syntax tree, and rewrites it so that every loop and lookup pays into the budget. */

import { ENVIRONMENT } from "./environment.ts";
import { messageOf } from "./error.ts";
import { isInt64 } from "./json.ts";
import { MAX_DEPTH } from "./limits.ts";
import { bindBothVariables, expandMacro, MACRO_USAGE } from "./macros.ts";
import { call, constant, type Kind, nameOf, RESULT } from "./nodes.ts";
import { OPTIONAL_FIELD } from "./optionals.ts";
import { matches } from "./patterns.ts";
import { quantity } from "./quantities.ts";
import { type Node, type Syntax, TOO_DEEP } from "./syntax.ts";

const TYPES = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint"];
// The evaluator handles these itself, because they need not evaluate every argument.
const LAZY_OPERATORS = ["_&&_", "_||_", "_?_:_", "@not_strictly_false"];
const PATTERN_FUNCTIONS = ["matches", "find", "findAll"];

/** Returns the tree to evaluate, which reuses the nodes of `syntax`, and those of the variables that it mentions. */
export function instrument(syntax: Syntax, variables: string[]): { root: Node; uses: string[] } {
  let weight = 0;
  let depth = 0;
  const scope = [...variables, ...TYPES];
  const mentioned = new Set<string>();

  function visit(node: Node | undefined): Node {
    if (node === undefined) throw syntax.errorAt(syntax.root, "the expression is incomplete");
    weight++;
    if (++depth > MAX_DEPTH) throw syntax.errorAt(node, TOO_DEEP);
    const rewritten = rewrite(node);
    depth--;
    return rewritten;
  }

  function rewrite(node: Node): Node {
    const { case: kind, value } = node.exprKind;
    switch (kind) {
      case "constExpr":
        if (overflows(value)) throw syntax.errorAt(node, "this integer does not fit in 64 bits");
        return node;
      case "identExpr":
        // A loop's variable may hide one of the same name.
        if (scope.lastIndexOf(value.name) < variables.length) mentioned.add(value.name);
        if (scope.includes(value.name)) return node;
        throw syntax.errorAt(
          node,
          `unknown variable ${value.name}. Use ${variables.join(", ").replace(/, (?=\w+$)/, " or ")}.`,
        );
      case "selectExpr": {
        weight++;
        if (value.field === OPTIONAL_FIELD) return call(node, "@optional", visit(value.operand));
        const field = constant(node, { case: "stringValue", value: value.field });
        return call(node, value.testOnly ? "@has" : "@index", visit(value.operand), field);
      }
      case "listExpr":
        value.elements = value.elements.map(visit);
        return node;
      case "structExpr":
        if (value.messageName)
          throw syntax.errorAt(node, `unknown type ${value.messageName}. Write a map: {"key": 1}.`);
        for (const entry of value.entries) {
          // `dyn` changes nothing, and pays for the length of the key.
          if (entry.keyKind.case === "mapKey") entry.keyKind.value = call(node, "dyn", visit(entry.keyKind.value));
          entry.value = visit(entry.value);
          weight += 2;
        }
        return node;
      case "comprehensionExpr":
        rewriteLoop(node, value);
        return node;
      case "callExpr":
        return rewriteCall(node, value);
      default:
        return node;
    }
  }

  function rewriteLoop(node: Node, loop: Kind<"comprehensionExpr">): void {
    loop.iterRange = call(node, "@range", visit(loop.iterRange));
    scope.push(loop.accuVar, loop.iterVar, loop.iterVar2);
    const before = weight;
    const condition = visit(loop.loopCondition);
    loop.loopStep = visit(loop.loopStep);
    if (loop.iterVar2) {
      loop.iterRange = call(node, "@entries", loop.iterRange);
      bindBothVariables(node, loop);
      weight += 8;
    }
    // An error in its condition is the one thing that ends a loop early, so each turn pays there for the whole body.
    const steps = constant(node, { case: "doubleValue", value: weight - before });
    loop.loopCondition = call(node, "@turn", steps, condition);
    scope.length -= 3;
  }

  function rewriteCall(node: Node, site: Kind<"callExpr">): Node {
    const expanded = expandMacro(node, site, syntax);
    if (expanded) return rewrite(expanded);
    const [first, second] = site.args;
    if (site.function === "_[_]") return call(node, "@index", visit(first), visit(second));
    if (site.function === "_+_" && nameOf(first) === RESULT && second?.exprKind.case === "listExpr") {
      return call(node, "@append", visit(first), visit(second.exprKind.value.elements[0]));
    }
    const qualified = `${nameOf(site.target)}.${site.function}`;
    if (ENVIRONMENT.funcs.find(qualified)) {
      site.function = qualified;
      site.target = undefined;
    }
    if (!LAZY_OPERATORS.includes(site.function)) checkFunction(node, site);
    // Choosing an overload, or making the error when none fits, costs more than reading a value.
    weight += 3;
    if (site.target) site.target = visit(site.target);
    site.args = site.args.map(visit);
    if (site.function === "quantity") checkConstant(first, quantity);
    if (PATTERN_FUNCTIONS.includes(site.function))
      checkConstant(site.target ? first : second, (text) => matches("", text));
    return node;
  }

  function checkFunction(node: Node, { function: name, target, args }: Kind<"callExpr">): void {
    const overloads = [...(ENVIRONMENT.funcs.find(name) ?? [])];
    if (overloads.some((func) => !func.target === !target && func.arguments.length === args.length)) return;
    const usage = MACRO_USAGE.get(name) ?? overloads.map((func) => func.id).join(" or ");
    const problem = usage
      ? `${name} is not called like this. Write ${usage}.`
      : `unknown function ${name}. Use CEL's standard functions, or those for strings, lists, sets, patterns and quantities.`;
    throw syntax.errorAt(node, problem);
  }

  function checkConstant(node: Node | undefined, check: (text: string) => void): void {
    if (node?.exprKind.case !== "constExpr" || node.exprKind.value.constantKind.case !== "stringValue") return;
    try {
      check(node.exprKind.value.constantKind.value);
    } catch (error) {
      throw syntax.errorAt(node, messageOf(error));
    }
  }

  return { root: visit(syntax.root), uses: variables.filter((name) => mentioned.has(name)) };
}

function overflows({ constantKind: { case: kind, value } }: Kind<"constExpr">): boolean {
  return (kind === "int64Value" && !isInt64(value)) || (kind === "uint64Value" && value >= 2n ** 64n);
}
