import { parseAllDocuments, type Scalar, visit } from "yaml";

const FENCE = /^```\w*[ \u00a0]*$/gm;
const SLASH_COMMENT = /^[ \t\u00a0]*\/\/.*$/gm;
const NO_BREAK_SPACE = /\u00a0/g;
const INDENT = /^[ \u00a0]*/;
/** Deeper than any file that is accepted, and shallow enough for the call stack. */
const MOST_ANCESTORS = 256;

type Span = [start: number, end: number];
type SpansOf = (text: string, scalar: Scalar, isValueOfKey: boolean) => Span[];

/**
 * Blanks what a copy from a web page or an editor adds to YAML or JSON: a Markdown fence, `//` comments in JSON, and
 * no-break spaces in the layout. Nothing inside a value is touched, and every character keeps its position.
 */
export function repairPasted(text: string): string {
  if (![FENCE, SLASH_COMMENT, NO_BREAK_SPACE].some((pattern) => text.search(pattern) >= 0)) return text;
  const values = new Uint8Array(text.length);
  const blank = (from: string, pattern: RegExp): string =>
    from.replace(pattern, (match, offset: number) => (values[offset] ? match : " ".repeat(match.length)));

  mark(values, text, certainValue);
  const unfenced = blank(text, FENCE);
  const uncommented = blank(unfenced, SLASH_COMMENT);
  // Only in JSON: a line of a plain YAML string may begin with two slashes.
  const bare = uncommented.trimStart().startsWith("{") ? uncommented : unfenced;
  // No-break spaces in the layout hide the values around them, which show once all are spaces.
  mark(values, bare.replace(NO_BREAK_SPACE, " "), withoutIndentation);
  return blank(bare, NO_BREAK_SPACE);
}

function mark(values: Uint8Array, text: string, spansOf: SpansOf): void {
  for (const document of parseAllDocuments(text, { uniqueKeys: false, prettyErrors: false, logLevel: "silent" })) {
    visit(document, {
      Collection: (_, __, ancestors) => (ancestors.length > MOST_ANCESTORS ? visit.SKIP : undefined),
      Scalar(role, scalar) {
        for (const [start, end] of spansOf(text, scalar, role === "value")) values.fill(1, start, end);
      },
    });
  }
}

/** Broken layout parses as plain text, so of that only what follows a key on the key's own line is surely a value. */
const certainValue: SpansOf = (text, { type, range }, isValueOfKey) => {
  const [start = 0, end = 0] = range ?? [];
  if (type !== "PLAIN") return [[start, end]];
  const [firstLine = ""] = text.slice(start, end).split("\n", 1);
  const followsKey = isValueOfKey && /\S[ \t]*$/.test(text.slice(Math.max(0, start - 80), start));
  return followsKey && !firstLine.startsWith("\u00a0") ? [[start, start + firstLine.length]] : [];
};

/** In a block, only as much as its first line has is indentation. */
const withoutIndentation: SpansOf = (text, { type, range }) => {
  const [start = 0, end = 0] = range ?? [];
  const [first = "", ...rest] = text.slice(start, end).split("\n");
  const indentOf = (line = ""): number => INDENT.exec(line)?.[0].length ?? 0;
  const isBlock = type === "BLOCK_LITERAL" || type === "BLOCK_FOLDED";
  const most = isBlock ? indentOf(rest.find((line) => line.trim())) : Number.POSITIVE_INFINITY;
  const spans: Span[] = isBlock ? [] : [[start, start + first.length]];
  let offset = start + first.length + 1;
  for (const line of rest) {
    spans.push([offset + Math.min(indentOf(line), most), offset + line.length]);
    offset += line.length + 1;
  }
  return spans;
};
