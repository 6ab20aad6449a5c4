import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { maskForms, namesCredential } from "../../../src/display/credentials.ts";
import { parseExact } from "../../../src/kube/json.ts";
import { type KubeObject, keyOf } from "../../../src/kube/types.ts";
import { COMPRESSED, COPY_NAME, decode, finder, readingsOf, SHORTEST_VALUE, textsOf } from "./copies.ts";

// A colon cannot occur in base64, so no real value looks redacted.
const REDACTED = /^redacted:[0-9a-f]{32}$/;
/** A map of values in JSON, quoted JSON or YAML, or a patch of one. */
const COPY_TEXT = /\b(data|stringData)\\*["']?\s*:\s*(\{|$)|"\/(data|stringData)\b/m;
/** A password of this length is looked for too, as a whole word. */
const SHORTEST_PASSWORD = 4;
const MOST_WORDS = 100;

/**
 * Replaces a Secret's values, and the annotations and labels that may repeat them, with keyed hashes, in place. Any
 * other object stays as it is, and so does what is redacted already.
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
  const holdsValue = finder(
    values.flatMap(([, value]) => (decode(value).length >= SHORTEST_VALUE ? [value, decode(value)] : [])),
  );
  // A password that is part of the Secret's name is in plain view, and in its labels for another reason.
  const passwords = new Set(
    values
      .flatMap(([name, value]) => (namesCredential(name) ? decode(value).trim() : []))
      .filter((value) => value.length >= SHORTEST_PASSWORD && !/^(true|false)$/.test(value))
      .filter((value) => !keyOf(object).includes(value)),
  );
  const isCopy = (text: string): boolean =>
    COPY_TEXT.test(text) ||
    COMPRESSED.test(text) ||
    holdsValue(text) ||
    wordsIn(text).some((word) => passwords.has(word)) ||
    // Where the values were redacted by an earlier release, only their hashes are left to compare.
    hashed.some(([name, value]) => guessesIn(text).some((guess) => hash(name, guess) === value));
  hide(
    object.metadata?.annotations,
    (name, text) => COPY_NAME.test(name) || maskForms(text) !== text || readingsOf(text).some(isCopy),
  );
  // Selectors read labels, so one that shares a user's or a host's name with a value stays.
  hide(object.metadata?.labels, (_, text) => passwords.has(text));
  for (const map of [data, stringData]) hide(map, () => true);
}

/** The same for a stored object. */
export function redactText(body: string, secret: string): string {
  if (!body.startsWith('{"apiVersion":"v1","kind":"Secret"')) return body;
  const object = parseExact(body) as KubeObject;
  redact(object, secret);
  return JSON.stringify(object);
}

function wordsIn(text: string): string[] {
  return [text, ...text.split(/[\s"',;:@]+/), ...text.split(/[\s"',;:@=&]+/)];
}

function guessesIn(text: string): string[] {
  const long = [...new Set(wordsIn(text))].filter((word) => word.length >= SHORTEST_VALUE);
  return long.slice(0, MOST_WORDS).flatMap((word) => [word, btoa(word)]);
}
