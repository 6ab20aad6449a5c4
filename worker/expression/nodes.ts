/** Makes nodes of a syntax tree. Each takes its position in the source from `at`. */
import type { Node } from "./syntax.ts";

export type Kind<Case> = Extract<Node["exprKind"], { case: Case }>["value"];

type Loop = Partial<Omit<Kind<"comprehensionExpr">, "$typeName">>;

/** The parser's name for what a loop has gathered so far. */
export const RESULT = "@result";

export function nameOf(node: Node | undefined): string | undefined {
  return node?.exprKind.case === "identExpr" ? node.exprKind.value.name : undefined;
}

export function call(at: Node, name: string, ...args: Node[]): Node {
  return { ...at, exprKind: { case: "callExpr", value: { $typeName: "cel.expr.Expr.Call", function: name, args } } };
}

export function constant(at: Node, constantKind: Kind<"constExpr">["constantKind"]): Node {
  return { ...at, exprKind: { case: "constExpr", value: { $typeName: "cel.expr.Constant", constantKind } } };
}

export function variable(at: Node, name: string): Node {
  return { ...at, exprKind: { case: "identExpr", value: { $typeName: "cel.expr.Expr.Ident", name } } };
}

export function list(at: Node, ...elements: Node[]): Node {
  const value: Kind<"listExpr"> = { $typeName: "cel.expr.Expr.CreateList", elements, optionalIndices: [] };
  return { ...at, exprKind: { case: "listExpr", value } };
}

/** By default, a loop over nothing that gathers a list. */
export function loop(at: Node, parts: Loop): Node {
  const value: Kind<"comprehensionExpr"> = {
    $typeName: "cel.expr.Expr.Comprehension",
    iterVar: "",
    iterVar2: "",
    iterRange: list(at),
    accuVar: RESULT,
    accuInit: list(at),
    loopCondition: constant(at, { case: "boolValue", value: true }),
    loopStep: variable(at, RESULT),
    result: variable(at, RESULT),
    ...parts,
  };
  return { ...at, exprKind: { case: "comprehensionExpr", value } };
}
