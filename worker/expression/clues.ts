/**
 * Most objects fail an alert's condition, and a search of their JSON often shows that for far less than parsing costs:
 * `object.?status.phase.orValue("") == "Pending"` cannot hold without `"phase":"Pending"`. Only fields that are read as
 * optional give a clue, so that an expression which fails on a missing field still does.
 */
import { OPTIONAL_FIELD } from "./optionals.ts";
import { type Node, parseSource } from "./syntax.ts";

/** False only if the condition is false for the `object` that `JSON.stringify` wrote as this text. */
export type Clue = (json: string) => boolean;

/** The variables that hold the object or a part of it. */
type Parts = string[];

const NONE: Clue = () => true;

export function compileClue(source: string): Clue {
  return clueOf(parseSource(source).root, ["object"]);
}

function clueOf(node: Node | undefined, parts: Parts): Clue {
  if (!node) return NONE;
  const { case: kind, value } = node.exprKind;
  if (kind === "selectExpr" && value.testOnly && isSure(value.operand, parts)) return holds(value.field);
  if (kind === "comprehensionExpr") {
    // Of the macros, only `exists` has `||` as its step.
    const step = callOf(value.loopStep);
    const isExists = step?.function === "_||_" && isListOf(value.iterRange, parts);
    return isExists ? clueOf(step.args[1], [...parts, value.iterVar]) : NONE;
  }
  if (kind !== "callExpr") return NONE;
  const [left, right] = value.args;
  if (value.function === "_&&_")
    return join(
      "every",
      value.args.map((each) => clueOf(each, parts)),
    );
  if (value.function === "_||_")
    return join(
      "some",
      value.args.map((each) => clueOf(each, parts)),
    );
  if (value.function === "hasValue") return holds(optionalField(value.target, parts));

  const read = callOf(left);
  const field = read?.function === "orValue" ? optionalField(read.target, parts) : undefined;
  const [absent, other] = [constantOf(read?.args[0]), constantOf(right)];
  if (absent === undefined) return NONE;
  if (value.function === "_!=_") return absent === other ? holds(field) : NONE;
  const listed = value.function === "@in" && right?.exprKind.case === "listExpr" && right.exprKind.value.elements;
  const values = listed ? listed.map(constantOf) : [value.function === "_==_" ? other : undefined];
  const isText = (each: unknown): boolean => each !== absent && ["string", "boolean"].includes(typeof each);
  return values.every(isText)
    ? join(
        "some",
        values.map((each) => holds(field, JSON.stringify(each))),
      )
    : NONE;
}

function join(how: "every" | "some", clues: Clue[]): Clue {
  const useful = clues.filter((clue) => clue !== NONE);
  if (useful.length === 0 || (how === "some" && useful.length < clues.length)) return NONE;
  return (json) => useful[how]((clue) => clue(json));
}

function holds(field: string | undefined, value = ""): Clue {
  const needle = `"${field}":${value}`;
  // A search is quick where its first character is rare.
  const rare = /[A-Z].*/.exec(value || needle)?.[0] ?? needle;
  return field === undefined ? NONE : (json) => json.includes(rare) && json.includes(needle);
}

/** The last field of a path such as `object.?status.phase`. */
function optionalField(node: Node | undefined, parts: Parts): string | undefined {
  if (node?.exprKind.case !== "selectExpr") return undefined;
  const { operand, field } = node.exprKind.value;
  const isFirst = field === OPTIONAL_FIELD && isSure(operand, parts);
  return isFirst || optionalField(operand, parts) ? field : undefined;
}

/** Whether it is a part of the object that is always there. */
function isSure(node: Node | undefined, parts: Parts): boolean {
  if (!node) return false;
  const { case: kind, value } = node.exprKind;
  if (kind === "selectExpr") return value.field === "metadata" && isSure(value.operand, ["object"]);
  return kind === "identExpr" && parts.includes(value.name);
}

/** Whether it is an optional list of the object's with `orValue([])`, or a sum of such. */
function isListOf(node: Node | undefined, parts: Parts): boolean {
  const call = callOf(node);
  if (call?.function === "_+_") return call.args.every((each) => isListOf(each, parts));
  const absent = call?.function === "orValue" ? call.args[0]?.exprKind : undefined;
  return absent?.case === "listExpr" && absent.value.elements.length === 0 && !!optionalField(call?.target, parts);
}

function callOf(node: Node | undefined): Extract<Node["exprKind"], { case: "callExpr" }>["value"] | undefined {
  return node?.exprKind.case === "callExpr" ? node.exprKind.value : undefined;
}

function constantOf(node: Node | undefined): unknown {
  return node?.exprKind.case === "constExpr" ? node.exprKind.value.constantKind.value : undefined;
}
