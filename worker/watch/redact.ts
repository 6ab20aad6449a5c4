import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { isRecord, parseExact } from "../../src/kube/json.ts";
import { type KubeObject, keyOf } from "../../src/kube/types.ts";

// A colon cannot occur in base64, so no real value looks redacted.
const REDACTED = /^redacted:[0-9a-f]{32}$/;
/** Annotations in which tools keep a copy of the object, or of a value. */
const COPY_NAME = /last-?applied(-?(config\w*|state|spec|manifest))?$|\/original(-diff)?$|token-secret\.value$/i;
/** A map of values in JSON, quoted JSON or YAML; a patch of one; or gzip, zip, zstd or zlib in base64. */
const COPY_TEXT =
  /\b(data|stringData)\\*["']?\s*:\s*(\{|$)|"\/(data|stringData)\b|\b(H4sI|UEsDB|KLUv\/|e[AFJN][\w+/]{40})/m;
/** A shorter value, such as "true" or "admin", turns up in harmless text. */
const SHORTEST_VALUE = 8;
const MOST_WORDS = 100;

/** One character for each byte, or nothing if the text is not base64. */
function decode(text: string): string {
  return /^[A-Za-z0-9+/]{2,}={0,2}$/.test(text) && text.replace(/=+$/, "").length % 4 !== 1
    ? atob(text.replace(/=+$/, ""))
    : "";
}

/**
 * Replaces a Secret's values, and the annotations that may repeat them, with keyed hashes, in place. Any other object
 * stays as it is, and so does what is redacted already.
 */
export function redact(object: KubeObject, secret: string): void {
  if (object.kind !== "Secret" || object.apiVersion !== "v1") return;
  // The names go into the hash, so that it does not reveal which Secrets share a value.
  const hash = (name: string, value: string): string =>
    `redacted:${bytesToHex(hmac(sha256, utf8ToBytes(secret), utf8ToBytes(`${keyOf(object)}\n${name}\n${value}`))).slice(0, 32)}`;
  const hide = (map: unknown, shouldHide: (name: string, text: string) => boolean): void => {
    for (const [name, text] of textsOf(map)) {
      if (!REDACTED.test(text) && shouldHide(name, text)) Object.assign(map as object, { [name]: hash(name, text) });
    }
  };
  const { data, stringData } = object as { data?: unknown; stringData?: unknown };
  const values = [data, stringData].flatMap(textsOf);
  const hashed = values.filter(([, value]) => REDACTED.test(value));
  const known = values.flatMap(([, value]) =>
    [value, decode(value)].filter(() => decode(value).length >= SHORTEST_VALUE),
  );
  const holdsValue = (text: string): boolean =>
    known.some((value) => text.includes(value.trim() || value)) ||
    // Where the values were redacted by an earlier release, only their hashes are left to compare.
    hashed.some(([name, value]) => guessesIn(text).some((guess) => hash(name, guess) === value));
  const isCopy = (text: string): boolean => COPY_TEXT.test(text) || holdsValue(text);
  hide(
    object.metadata?.annotations,
    (name, text) => COPY_NAME.test(name) || [bytesOf(text), decode(text)].some(isCopy),
  );
  for (const map of [data, stringData]) hide(map, () => true);
}

/** The same for a stored object. */
export function redactText(body: string, secret: string): string {
  if (!body.startsWith('{"apiVersion":"v1","kind":"Secret"')) return body;
  const object = parseExact(body) as KubeObject;
  redact(object, secret);
  return JSON.stringify(object);
}

function textsOf(map: unknown): [string, string][] {
  return Object.entries(isRecord(map) ? map : {}).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string",
  );
}

/** In UTF-8, with one character for each byte, as `atob` gives a value. */
function bytesOf(text: string): string {
  return text.replace(/[^\0-\x7f]+/g, (run) =>
    Array.from(utf8ToBytes(run), (byte) => String.fromCharCode(byte)).join(""),
  );
}

function guessesIn(text: string): string[] {
  const words = [text, ...text.split(/[\s"',;:@]+/), ...text.split(/[\s"',;:@=&]+/)];
  const long = [...new Set(words)].filter((word) => word.length >= SHORTEST_VALUE);
  return long.slice(0, MOST_WORDS).flatMap((word) => [word, btoa(word)]);
}
