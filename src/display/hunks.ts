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
/** Where more lines than this differ only in their spacing, the first stands for them all. */
const MOST_RESPACED = 5;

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

/** The lines in which two texts differ. `where` names the first, if the text has several. */
export interface Edit extends Hunk {
  where: string;
}

export const linesOf = (text: string): string[] => text.split(/(?<=\n)/);

/** A text as it looks, whatever its spacing. */
export const squeezed = (text: string): string =>
  text
    .replace(/\p{Cf}/gu, "")
    .replace(/\s+/g, " ")
    .trim();

/** Lines that differ only in their spacing come last, so that a new indentation buries no other edit. */
export function editsOf(old: string[], now: string[]): Edit[] {
  const hunks = hunksOf(old.map(squeezed), now.map(squeezed));
  const respaced: Hunk[] = [];
  let [was, is] = [0, 0];
  const atEnd = { was: { start: old.length, length: 0 }, is: { start: now.length, length: 0 } };
  for (const hunk of [...hunks, atEnd]) {
    for (; was < hunk.was.start; was++, is++) {
      if (old[was] !== now[is]) respaced.push({ was: { start: was, length: 1 }, is: { start: is, length: 1 } });
    }
    was = end(hunk.was);
    is = end(hunk.is);
  }
  const located = (hunk: Hunk, note = ""): Edit => ({
    ...hunk,
    where: Math.max(old.length, now.length) > 1 ? ` line ${hunk.is.start + 1}${note}` : "",
  });
  const isSummed = respaced.length > MOST_RESPACED;
  const note = isSummed ? ` (and the spacing of ${respaced.length - 1} more)` : "";
  return [
    ...hunks.map((hunk) => located(hunk)),
    ...respaced.slice(0, isSummed ? 1 : undefined).map((hunk) => located(hunk, note)),
  ];
}

/** The old and the new form of an edit. A long one is cut down to each place in which it differs. */
export function sidesOf({ was, is }: Hunk, old: string[], now: string[]): (string | undefined)[][] {
  const cut = (lines: string[], part: Stretch): string => lines.slice(part.start, end(part)).join("");
  return excerpts(cut(old, was), cut(now, is)).map(readable);
}

function excerpts(a: string, b: string): string[][] {
  if (!a || !b || a === b || Math.max(a.length, b.length) <= LONG) return [[a, b]];
  // Each character takes the spaces before it along, uncompared, unless nothing but spaces differs.
  const isRespaced = a.replace(/\s/g, "") === b.replace(/\s/g, "");
  const split = (text: string): string[] => text.match(isRespaced ? /./gsu : /\s*\S|\s+/gu) ?? [];
  const compared = (text: string[]): string[] => (isRespaced ? text : text.map((each) => each.trim()).filter(Boolean));
  const [old, now] = [split(a), split(b)];
  const around = (text: string[], part: Stretch): string => {
    const [from, to] = [Math.max(0, part.start - CONTEXT), end(part) + CONTEXT];
    return `${from > 0 ? "… " : ""}${text.slice(from, to).join("")}${to < text.length ? " …" : ""}`;
  };
  const hunks = hunksOf(compared(old), compared(now), Object.is, 2 * CONTEXT);
  return hunks.map(({ was, is }) => [around(old, was), around(now, is)]);
}

/** Two texts that would look the same are quoted, with their escapes. An empty side is absent. */
function readable(sides: string[]): (string | undefined)[] {
  const [a, b] = sides.map(squeezed);
  const quoted = (text: string): string => JSON.stringify(text).replace(/(?! )[\s\p{Cf}]/gu, escaped);
  return sides.map((text) => (text ? (a === b ? quoted(text) : text.replace(/\r?\n$/, "")) : undefined));
}
