/** Kubernetes' regex library. The RE2 package only says whether a pattern matches, so this runs its program to find where. */
import { CelScalar, celMethod, listType } from "@bufbuild/cel";
import { charge } from "./budget.ts";
import { type Engine, patternOf } from "./patterns.ts";
import { chargeSearch } from "./text.ts";

const { INT, STRING } = CelScalar;

// RE2's instructions and assertions, which the package does not export.
const OP = { alt: 1, altMatch: 2, assert: 4, fail: 5, match: 6, firstRune: 8 };
const AT = { lineStart: 1, lineEnd: 2, textStart: 4, textEnd: 8, boundary: 16, noBoundary: 32 };

function assertionsAt(text: string, at: number): number {
  charge(1 / 2);
  const [before, after] = [text.charAt(at - 1), text.charAt(at)];
  let holding = /\w/.test(before) === /\w/.test(after) ? AT.noBoundary : AT.boundary;
  if (before === "") holding |= AT.textStart;
  if (after === "") holding |= AT.textEnd;
  if (before === "" || before === "\n") holding |= AT.lineStart;
  if (after === "" || after === "\n") holding |= AT.lineEnd;
  return holding;
}

function nextCharacter(text: string, at: number): number {
  return at + ((text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1);
}

/** Where the preferred match from `start` ends. No branch is `tried` twice at one place, which keeps a search linear. */
function endOfMatch({ prog }: Engine, text: string, start: number, tried: Set<number>): number | undefined {
  const paths: [counter: number, at: number][] = [[prog.start, start]];
  for (let path = paths.pop(); path; path = paths.pop()) {
    charge(1 / 4);
    const [counter, at] = path;
    const instruction = prog.getInst(counter);
    const { op, out, arg } = instruction;
    if (op === OP.match) return at;
    if (op === OP.alt || op === OP.altMatch) {
      const branch = at * prog.numInst() + counter;
      if (!tried.has(branch)) paths.push([arg, at], [out, at]);
      tried.add(branch);
    } else if (op >= OP.firstRune) {
      const character = text.codePointAt(at);
      if (character !== undefined && instruction.matchRune(character)) paths.push([out, nextCharacter(text, at)]);
    } else if (op === OP.assert) {
      if ((arg & ~assertionsAt(text, at)) === 0) paths.push([out, at]);
    } else if (op !== OP.fail) paths.push([out, at]);
  }
  return undefined;
}

function firstMatch(engine: Engine, text: string, from: number): [start: number, end: number] | undefined {
  const tried = new Set<number>();
  for (let start = from; start <= text.length; start = nextCharacter(text, start)) {
    start = text.indexOf(engine.prefix, start);
    if (start < 0) break;
    const end = endOfMatch(engine, text, start, tried);
    if (end !== undefined) return [start, end];
  }
  return undefined;
}

function findAll(this: string, pattern: string, limit = -1n): string[] {
  const { engine } = patternOf(pattern);
  chargeSearch(this, engine.prefix);
  const found: string[] = [];
  let from = 0;
  let lastEnd = -1;
  while (found.length !== Number(limit)) {
    const match = firstMatch(engine, this, from);
    if (!match) break;
    charge(1);
    const [start, end] = match;
    // As in Go, an empty match directly after another match does not count.
    if (end !== lastEnd) found.push(this.slice(start, end));
    lastEnd = end;
    from = end > start ? end : nextCharacter(this, end);
  }
  return found;
}

export const FIND_FUNCTIONS = [
  celMethod("find", STRING, [STRING], STRING, function (pattern) {
    return findAll.call(this, pattern, 1n)[0] ?? "";
  }),
  celMethod("findAll", STRING, [STRING], listType(STRING), findAll),
  celMethod("findAll", STRING, [STRING, INT], listType(STRING), findAll),
];
