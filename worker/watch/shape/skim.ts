/**
 * Reads a list's item or a watch's line without building the object, which would be a third of the cost of storing it.
 * It takes only what `JSON.stringify` would write again byte for byte, so a body's hash does not depend on its way in.
 */
import type { KubeObject } from "../../../src/kube/types.ts";
import { transientBytes } from "../../log/index.ts";
import { skimEntries } from "./managers.ts";

/** Has only what identifies and dates an object. `text` is all of it from the value of `metadata` on, less `managedFields`. */
export type Skimmed = KubeObject & { [TEXT]?: string };

export const TEXT = Symbol("text");

const HEAD =
  /^(?:\{"type":"(ADDED|MODIFIED|DELETED)","object":)?(\{(?:"(?:kind|apiVersion)":"[\w./-]*",)*"metadata":)(?=\{)/;
const KEPT = /"(?:name|namespace|uid|resourceVersion|creationTimestamp)":/y;
const MANAGED = /"managedFields":/y;
const LEADING = /"(?:kind|apiVersion|metadata)":/y;
const SCALAR = /true|false|null|0|-?[1-9]\d*/y;
const ESCAPE = /\\["\\bfnrt]/y;
const [SPACE, QUOTE, COMMA, COLON, BRACKET, BACKSLASH, BRACE] = [32, 34, 44, 58, 91, 92, 123];
/** A closing bracket or brace is this much after its opening one. */
const TO_CLOSE = 2;
const MOST_DEPTH = 100;
/** A longer text is mostly a few long values, which a parser reads quickly and with fewer copies. */
const LONGEST = 200_000;
/** As the end of a value: it is not of that form. The first byte is a brace, so no test of what follows a value passes. */
const FAILED = 0;

/** `undefined` for any other text, which is then left to a parser. */
export function skim(text: string): Skimmed | { type: string; object: Skimmed } | undefined {
  const [head, type, start] = HEAD.exec(text) ?? [];
  const bytes = head && text.length <= LONGEST && transientBytes(text);
  // In ASCII, a byte's index is that of its character.
  if (!bytes || bytes.length !== text.length) return undefined;
  const kept: string[] = [];
  let managed: [from: number, to: number] | undefined;
  let at = head.length;
  do {
    const from = at + 1;
    at = endOfMember(text, bytes, from, 0);
    if (isAt(KEPT, text, from)) kept.push(text.slice(from, at));
    else if (isAt(MANAGED, text, from)) managed = [from, at];
  } while (bytes[at] === COMMA);
  if (bytes[at++] !== BRACE + TO_CLOSE || kept.length === 0) return undefined;
  while (bytes[at] === COMMA) at = isAt(LEADING, text, at + 1) ? FAILED : endOfMember(text, bytes, at + 1, 0);
  if (text.slice(at) !== (type ? "}}" : "}")) return undefined;

  // Parsed, since a slice that is kept would keep all the text around it.
  const object: Skimmed = JSON.parse(`${start}{${kept}}}`);
  object[TEXT] = text.slice(head.length, at + 1);
  if (managed) {
    const [from, to] = managed;
    const isFirst = from === head.length + 1;
    object[TEXT] = text.slice(head.length, isFirst ? from : from - 1) + text.slice(isFirst ? to + 1 : to, at + 1);
    Object.assign(object.metadata ?? {}, { managedFields: skimEntries(text.slice(from, to)) });
  }
  return type ? { type, object } : object;
}

function isAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

function endOfMember(text: string, bytes: Uint8Array, from: number, depth: number): number {
  const at = bytes[from] === QUOTE ? endOfString(text, bytes, from) : FAILED;
  return bytes[at] === COLON ? endOfValue(text, bytes, at + 1, depth) : FAILED;
}

function endOfValue(text: string, bytes: Uint8Array, from: number, depth: number): number {
  const first = bytes[from];
  if (first === QUOTE) return endOfString(text, bytes, from);
  if (first !== BRACE && first !== BRACKET) return isAt(SCALAR, text, from) ? SCALAR.lastIndex : FAILED;
  if (bytes[from + 1] === first + TO_CLOSE) return from + 2;
  if (depth === MOST_DEPTH) return FAILED;
  let at = from;
  do {
    at = first === BRACE ? endOfMember(text, bytes, at + 1, depth + 1) : endOfValue(text, bytes, at + 1, depth + 1);
  } while (bytes[at] === COMMA);
  return bytes[at] === first + TO_CLOSE ? at + 1 : FAILED;
}

function endOfString(text: string, bytes: Uint8Array, from: number): number {
  for (let at = from + 1; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) return at + 1;
    if (byte < SPACE || (byte === BACKSLASH && !isAt(ESCAPE, text, at++))) break;
  }
  return FAILED;
}
