/** Tells the annotations that repeat an object, or one of its values. */
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { isRecord } from "../../../src/kube/json.ts";

/** Annotations in which tools keep a copy of the object, or of a value. */
export const COPY_NAME = /last-?applied(-?(config\w*|state|spec|manifest))?$|\/original(-diff)?$|token-secret\.value$/i;
/** Gzip, zip, zstd or zlib in base64. */
export const COMPRESSED = /\b(H4sI|UEsDB|KLUv\/|e[AFJN][\w+/]{40})/;
/** A shorter value, such as "true" or "admin", turns up in harmless text. */
export const SHORTEST_VALUE = 8;
/** A longer value is known by this much of it, which keeps a search linear. */
const LONGEST_COMPARED = 64;

const fromHex = (digits: string): string => String.fromCharCode(Number.parseInt(digits, 16));

export function textsOf(map: unknown): [string, string][] {
  return Object.entries(isRecord(map) ? map : {}).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string",
  );
}

/** One character for each byte, or nothing if the text is not base64. */
export function decode(text: string): string {
  const digits = /^([\w+/-]{2,})={0,2}$/.exec(text)?.[1];
  return digits && digits.length % 4 !== 1 ? atob(digits.replaceAll("-", "+").replaceAll("_", "/")) : "";
}

/** In UTF-8, with one character for each byte, as `decode` gives a value. */
export function bytesOf(text: string): string {
  return text.replace(/[^\0-\x7f]+/g, (run) =>
    Array.from(utf8ToBytes(run), (byte) => String.fromCharCode(byte)).join(""),
  );
}

/** A text's bytes as they are, and with base64, hex, percent signs and JSON's escapes each undone. */
export function readingsOf(text: string): string[] {
  const bytes = bytesOf(text);
  const readings = [
    bytes,
    bytes.replace(/[\w+/-]{6,}={0,2}/g, decode),
    bytes.replace(/[0-9a-f]{8,}/gi, (run) => run.replace(/../g, fromHex)),
    bytes.replace(/%([0-9a-f]{2})/gi, (_, digits) => fromHex(digits)),
    bytes.replace(/\\(?:["\\/bfnrt]|u00[0-9a-f]{2})/g, (sequence) => JSON.parse(`"${sequence}"`)),
  ];
  return [...new Set(readings)];
}

/** Returns a test of whether a text holds one of these values. Those that are too short to tell are left out. */
export function finder(values: string[]): (text: string) => boolean {
  const long = values.map((value) => value.trim()).filter(({ length }) => length >= SHORTEST_VALUE);
  const wanted = new Set(long.map((value) => value.slice(0, LONGEST_COMPARED)));
  const starts = new Set(long.map((value) => value.slice(0, SHORTEST_VALUE)));
  const lengths = [...new Set([...wanted].map(({ length }) => length))];
  return (text) => {
    for (let at = 0; starts.size > 0 && at < text.length; at++) {
      if (!starts.has(text.slice(at, at + SHORTEST_VALUE))) continue;
      if (lengths.some((length) => wanted.has(text.slice(at, at + length)))) return true;
    }
    return false;
  };
}
