import { Fragments, MAX_OBJECT_BYTES, type OnValue } from "./framing.ts";
import { isRecord } from "./json.ts";

const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [34, 92, 44, 91, 93, 123, 125];
const ENVELOPE_BYTES = 1024 * 1024;
const ITEMS_KEY = /[{,]\s*"items"\s*:\s*$/;

/**
 * Hands out the items of a list one by one as its bytes arrive, so that a page of any size needs the memory of one
 * item. It only finds where items end; `JSON.parse` judges each item, and the envelope around them.
 */
export class ListSplitter {
  readonly #onItem: OnValue;
  readonly #item: Fragments;
  readonly #envelopeTail = new Fragments(ENVELOPE_BYTES);
  #envelope = "";
  #depth = 0;
  #inItems = false;
  #inString = false;
  #escaped = false;
  #anyItem = false;

  constructor(onItem: OnValue, limit = MAX_OBJECT_BYTES) {
    this.#onItem = onItem;
    this.#item = new Fragments(limit);
  }

  /** Throws a `SyntaxError` once the bytes cannot be a list. */
  push(bytes: Uint8Array): void {
    let start = 0;
    let depth = this.#depth;
    let at = this.#inString ? this.#skipString(bytes, 0) : 0;
    while (at < bytes.length) {
      const byte = bytes[at++];
      if (byte === QUOTE) {
        at = this.#skipString(bytes, at);
      } else if (byte === OPEN_OBJECT) {
        depth++;
      } else if (byte === OPEN_ARRAY) {
        if (++depth !== 2) continue;
        this.#extendEnvelope(bytes.subarray(start, at - 1));
        this.#inItems = ITEMS_KEY.test(this.#envelope.slice(-256));
        this.#envelope += "[";
        start = at;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (--depth !== 1 || !this.#inItems) continue;
        this.#endItem(bytes.subarray(start, at - 1), true);
        this.#inItems = false;
        start = at - 1;
      } else if (byte === COMMA && depth === 2 && this.#inItems) {
        this.#endItem(bytes.subarray(start, at - 1), false);
        start = at;
      }
    }
    this.#depth = depth;
    (this.#inItems ? this.#item : this.#envelopeTail).add(bytes.subarray(start));
    if (this.#envelopeTail.overflowed) throw new SyntaxError("too much outside the items");
  }

  /** The list without its items. Throws a `SyntaxError` if it broke off or is no list. */
  end(): Record<string, unknown> {
    this.#extendEnvelope(new Uint8Array());
    const envelope: unknown = JSON.parse(this.#envelope);
    // Go writes an empty list of some types as null.
    const isList = isRecord(envelope) && (envelope.items === null || (envelope.items as unknown[])?.length === 0);
    if (!isList) throw new SyntaxError("no items");
    return envelope;
  }

  /** Returns the position after the closing quote, or the end of the chunk. */
  #skipString(bytes: Uint8Array, from: number): number {
    let at = this.#escaped ? from + 1 : from;
    while (at < bytes.length) {
      const byte = bytes[at++];
      if (byte === QUOTE) {
        this.#inString = this.#escaped = false;
        return at;
      }
      if (byte === BACKSLASH) at++;
    }
    this.#inString = true;
    this.#escaped = at > bytes.length;
    return bytes.length;
  }

  #endItem(bytes: Uint8Array, last: boolean): void {
    const text = this.#item.take(bytes);
    const emptyList = last && !this.#anyItem && text !== undefined && !/\S/.test(text);
    this.#anyItem = true;
    if (!emptyList) this.#onItem(text);
  }

  #extendEnvelope(bytes: Uint8Array): void {
    const text = this.#envelopeTail.take(bytes);
    this.#envelope += text;
    if (text === undefined || this.#envelope.length > ENVELOPE_BYTES)
      throw new SyntaxError("too much outside the items");
  }
}
