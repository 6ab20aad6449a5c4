import { Fragments, MAX_OBJECT_BYTES, type OnValue } from "./framing.ts";

/** Both throw a `SyntaxError` when the bytes are no list, or one that broke off. */
export interface ListSplitter {
  push(bytes: Uint8Array): void;
  /** The list without its items. */
  end(): Record<string, unknown>;
}

const QUOTE = 34;
const COMMA = 44;
const OPEN_ARRAY = 91;
const BACKSLASH = 92;
const CLOSE_ARRAY = 93;
const OPEN_OBJECT = 123;
const CLOSE_OBJECT = 125;
const ENVELOPE_BYTES = 1_048_576;

function notAList(): never {
  throw new SyntaxError("not a list");
}

/**
 * Hands out the items of a list one by one as its bytes arrive, so that a page of any size needs the memory of one
 * item. It only finds where items end; `JSON.parse` judges each item, and the envelope around them.
 */
export function splitList(onItem: OnValue, limit = MAX_OBJECT_BYTES): ListSplitter {
  const item = new Fragments(limit);
  const outside = new Fragments(ENVELOPE_BYTES);
  let envelope = "";
  let depth = 0;
  let inItems = false;
  let inString = false;
  let escaped = false;
  let anyItem = false;

  /** Returns the position after the closing quote, or the end of the chunk. */
  function skipString(bytes: Uint8Array, from: number): number {
    let at = escaped ? from + 1 : from;
    while (at < bytes.length) {
      const byte = bytes[at++];
      if (byte === QUOTE) {
        inString = escaped = false;
        return at;
      }
      if (byte === BACKSLASH) at++;
    }
    inString = true;
    escaped = at > bytes.length;
    return at;
  }

  function endItem(bytes: Uint8Array, last: boolean): void {
    const text = item.take(bytes);
    const emptyList = last && !anyItem && text?.trim() === "";
    anyItem = true;
    if (!emptyList) onItem(text);
  }

  function push(bytes: Uint8Array): void {
    let start = 0;
    let at = inString ? skipString(bytes, 0) : 0;
    while (at < bytes.length) {
      const byte = bytes[at++];
      if (byte === QUOTE) {
        at = skipString(bytes, at);
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (++depth !== 2 || byte === OPEN_OBJECT) continue;
        envelope += outside.take(bytes.subarray(start, at));
        inItems = /[{,]\s*"items"\s*:\s*\[$/.test(envelope.slice(-256));
        start = at;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (--depth !== 1 || !inItems) continue;
        endItem(bytes.subarray(start, at - 1), true);
        start = at - 1;
        inItems = false;
      } else if (byte === COMMA && depth === 2 && inItems) {
        endItem(bytes.subarray(start, at - 1), false);
        start = at;
      }
    }
    (inItems ? item : outside).add(bytes.subarray(start));
    if (envelope.length + outside.size > ENVELOPE_BYTES) notAList();
  }

  function end(): Record<string, unknown> {
    const list = JSON.parse(envelope + outside.take());
    // Go writes an empty list of some types as null.
    if (list?.items !== null && JSON.stringify(list?.items) !== "[]") notAList();
    return list;
  }

  return { push, end };
}
