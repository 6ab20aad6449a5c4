/** The stretches in which two lists, or two texts, differ. */
import { diffArrays } from "diff";
import { escaped } from "./escaped.ts";

interface Stretch {
  start: number;
  length: number;
}

export interface Hunk {
  was: Stretch;
  is: Stretch;
}

/** The search takes time by the square of this. Past it, all between the first and the last edit is one hunk. */
const MOST_EDITS = 400;
/** A changed text of more characters than this is cut down to its edits, with `CONTEXT` on each side. */
const LONG = 240;
const CONTEXT = 40;

const end = ({ start, length }: Stretch): number => start + length;

/** Edits that are at most `gap` entries apart share a hunk. */
export function hunksOf<T>(old: T[], now: T[], same: (a: T, b: T) => boolean = Object.is, gap = 0): Hunk[] {
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && same(old[head] as T, now[head] as T)) head++;
  while (tail < shorter - head && same(old.at(-1 - tail) as T, now.at(-1 - tail) as T)) tail++;
  const [a, b] = [old.slice(head, old.length - tail), now.slice(head, now.length - tail)];
  const steps = diffArrays(a, b, { comparator: same, maxEditLength: MOST_EDITS });
  if (!steps) return [{ was: { start: head, length: a.length }, is: { start: head, length: b.length } }];

  const hunks: Hunk[] = [];
  let [was, is] = [head, head];
  for (const { added, removed, count } of steps) {
    let hunk = hunks.at(-1);
    if ((added || removed) && (!hunk || was - end(hunk.was) > gap)) {
      hunk = { was: { start: was, length: 0 }, is: { start: is, length: 0 } };
      hunks.push(hunk);
    }
    if (!added) was += count;
    if (!removed) is += count;
    if (!hunk || !(added || removed)) continue;
    hunk.was.length = was - hunk.was.start;
    hunk.is.length = is - hunk.is.start;
  }
  return hunks;
}

/** Each edit of a text, as its old and new form. `where` names the line, if the text has several. */
export function textHunks(before: string, after: string): { where: string; sides: (string | undefined)[] }[] {
  const [old, now] = [before, after].map((text) => text.split(/(?<=\n)/)) as [string[], string[]];
  const cut = (lines: string[], part: Stretch): string => lines.slice(part.start, end(part)).join("");
  return hunksOf(old, now).flatMap(({ was, is }) => {
    const where = Math.max(old.length, now.length) > 1 ? `, line ${is.start + 1}` : "";
    return excerpts(cut(old, was), cut(now, is)).map((sides) => ({ where, sides: readable(sides) }));
  });
}

function excerpts(a: string, b: string): string[][] {
  if (!a || !b || Math.max(a.length, b.length) <= LONG) return [[a, b]];
  const [old, now] = [[...a], [...b]];
  const around = (text: string[], part: Stretch): string => {
    const [from, to] = [Math.max(0, part.start - CONTEXT), end(part) + CONTEXT];
    return `${from > 0 ? "… " : ""}${text.slice(from, to).join("")}${to < text.length ? " …" : ""}`;
  };
  return hunksOf(old, now, Object.is, 2 * CONTEXT).map(({ was, is }) => [around(old, was), around(now, is)]);
}

/** Two texts that would look the same are quoted, with their escapes. An empty side is absent. */
function readable(sides: string[]): (string | undefined)[] {
  const [a, b] = sides.map((text) =>
    text
      .replace(/\p{Cf}/gu, "")
      .replace(/\s+/g, " ")
      .trim(),
  );
  const quoted = (text: string): string => JSON.stringify(text).replace(/(?! )[\s\p{Cf}]/gu, escaped);
  return sides.map((text) => (text ? (a === b ? quoted(text) : text.replace(/\r?\n$/, "")) : undefined));
}
