/** String functions whose library versions are too slow on a large value, or cannot be priced from their arguments. */
import { CelScalar, celFunc, celMethod, listType } from "@bufbuild/cel";
import { charge, chargeText } from "./budget.ts";

const { DYN, INT, STRING } = CelScalar;

/** V8 searches in linear time only for a needle of up to 250 characters. */
export function chargeSearch(text: string, needle: string): void {
  if (needle.length > 250) chargeText(Math.max(0, text.length - needle.length) * needle.length);
}

/** Cuts `text` at the first `cuts` separators, or at all of them if `cuts` is negative. */
function cut(text: string, separator: string, cuts: number): string[] {
  chargeSearch(text, separator);
  const pieces: string[] = [];
  let start = 0;
  while (pieces.length !== cuts) {
    const end = separator ? text.indexOf(separator, start) : start + ((text.codePointAt(start) ?? 0) > 0xffff ? 2 : 1);
    if (end < 0 || end >= text.length) break;
    charge(1);
    pieces.push(text.slice(start, end));
    start = end + separator.length;
  }
  pieces.push(text.slice(start));
  return pieces;
}

function split(this: string, separator: string, limit = -1n): string[] {
  return limit === 0n || (this === "" && separator === "") ? [] : cut(this, separator, Number(limit) - 1);
}

function replace(this: string, old: string, replacement: string, limit = -1n): string {
  if (limit === 0n) return this;
  let pieces = cut(this, old, Number(limit) - (old === "" ? 1 : 0));
  if (old === "") {
    // The empty string is also found before the first character and after the last.
    pieces = ["", ...pieces];
    if (this !== "" && (limit < 0n || pieces.length <= limit)) pieces.push("");
  }
  chargeText((pieces.length - 1) * replacement.length);
  return pieces.join(replacement);
}

function size(text: string): bigint {
  if (!/[\ud800-\udbff]/.test(text)) return BigInt(text.length);
  charge(text.length / 16);
  let characters = 0;
  for (const _ of text) characters++;
  return BigInt(characters);
}

function changeAscii(text: string, change: (ascii: string) => string): string {
  return text.replace(/[\0-\x7f]+/g, (ascii) => {
    charge(1);
    return change(ascii);
  });
}

export const TEXT_FUNCTIONS = [
  celMethod("split", STRING, [STRING], listType(DYN), split),
  celMethod("split", STRING, [STRING, INT], listType(DYN), split),
  celMethod("replace", STRING, [STRING, STRING], STRING, replace),
  celMethod("replace", STRING, [STRING, STRING, INT], STRING, replace),
  celFunc("size", [STRING], INT, size),
  celMethod("size", STRING, [], INT, function () {
    return size(this);
  }),
  celMethod("lowerAscii", STRING, [], STRING, function () {
    return changeAscii(this, (ascii) => ascii.toLowerCase());
  }),
  celMethod("upperAscii", STRING, [], STRING, function () {
    return changeAscii(this, (ascii) => ascii.toUpperCase());
  }),
];
