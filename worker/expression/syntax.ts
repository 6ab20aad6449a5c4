import { parse } from "@bufbuild/cel";
import { type ExpressionError, errorAt, messageOf } from "./error.ts";
import { MAX_DEPTH, MAX_NESTING, MAX_SOURCE_LENGTH } from "./limits.ts";
import { OPTIONAL_FIELD } from "./optionals.ts";

export type Node = ReturnType<typeof parse>["expr"];

export interface Syntax {
  root: Node;
  /** An error that points at `node` in the source. */
  errorAt(node: Pick<Node, "id">, message: string): ExpressionError;
}

const BLANK = /(?<blank>(?:\s|\/\/[^\r\n]*)+)/;
const RAW_STRING = /[rR](?<raw>"""|'''|"|').*?\k<raw>/;
const STRING = /(?<quote>"""|'''|"|')(?:\\.|[^\\])*?\k<quote>/;
const OPTIONAL = /[.[]\s*\?/;
const TOKEN = new RegExp(`${BLANK.source}|${RAW_STRING.source}|${STRING.source}|${OPTIONAL.source}|.`, "gs");
const PAIRS = ["()", "[]", "{}"];

/** Parses an expression, which may be a part of `source`, within the limits of length and nesting. */
export function parseSource(source: string, [start, end] = [0, source.length]): Syntax {
  if (end - start > MAX_SOURCE_LENGTH) {
    throw errorAt(
      source,
      start + MAX_SOURCE_LENGTH,
      `the expression is longer than ${MAX_SOURCE_LENGTH} characters. Shorten it.`,
    );
  }
  const { text, offsets } = compact(source, start, end);
  const fail = (offset: number, message: string) => errorAt(source, offsets[offset] ?? end, message);
  if (text.trim() === "") throw fail(0, "the expression is empty. Write one, or leave the setting out.");
  try {
    const { expr, sourceInfo } = parse(text);
    return { root: expr, errorAt: (node, message) => fail(sourceInfo?.positions[String(node.id)] ?? 0, message) };
  } catch (error) {
    if (error instanceof RangeError && error.message.includes("stack")) throw fail(0, TOO_DEEP);
    const { location, rawMessage } = error as { location?: { start: { offset: number } }; rawMessage?: string };
    throw fail(location?.start.offset ?? 0, `syntax error: ${rawMessage ?? messageOf(error)}`);
  }
}

/** Where the `}}` is that ends a template's expression. One in a string, or that closes maps, does not. */
export function endOfExpression(source: string, start: number): number | undefined {
  let depth = 0;
  for (const { 0: token, index } of source.slice(start).matchAll(TOKEN)) {
    if (token === "}" && depth <= 0 && source[start + index + 1] === "}") return start + index;
    depth += Number(token === "{") - Number(token === "}");
  }
  return undefined;
}

export const TOO_DEEP = `more than ${MAX_DEPTH} operations are chained. Simplify the expression.`;

/**
 * Checks the brackets, and turns each run of blanks and comments into one space: the parser is quadratic in
 * such a run, and refuses some comments. `offsets` leads from each character back to the source.
 */
function compact(source: string, start: number, end: number): { text: string; offsets: number[] } {
  let text = "";
  const offsets: number[] = [];
  const open: number[] = [];
  for (const { 0: match, index: within, groups } of source.slice(start, end).matchAll(TOKEN)) {
    const isOptional = /^[.[]./s.test(match);
    const [token, index] = [isOptional ? match.charAt(0) : match, start + within];
    if (token === '"' || token === "'") throw errorAt(source, index, "syntax error: this string is never closed");
    if (PAIRS.some((pair) => pair[0] === token) && open.push(index) > MAX_NESTING) {
      throw errorAt(source, index, `brackets are nested more than ${MAX_NESTING} deep. Simplify the expression.`);
    }
    if (PAIRS.some((pair) => pair[1] === token) && !PAIRS.includes(`${source[open.pop() ?? -1]}${token}`)) {
      throw errorAt(source, index, `syntax error: ${token} has no matching bracket`);
    }
    const kept = groups?.blank ? " " : isOptional ? `.${OPTIONAL_FIELD}${token}` : token;
    text += kept;
    for (let i = 0; i < kept.length; i++) offsets.push(isOptional ? index : index + i);
  }
  const unclosed = open.pop();
  if (unclosed !== undefined) throw errorAt(source, unclosed, `syntax error: ${source[unclosed]} is never closed`);
  return { text, offsets };
}
