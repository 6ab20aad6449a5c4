/**
 * A body is an object's JSON with `metadata` before all else that could hold a resourceVersion. So the version can be
 * found, skipped and replaced in the text, with no parsing.
 */
import type { Version } from "../../src/informer/reflector/store.ts";
import { equal, parseExact } from "../../src/kube/json.ts";
import { joinKey, type KubeObject } from "../../src/kube/types.ts";

/** One version of an object, ready for the log. */
export interface Entry extends Version {
  namespace: string;
  name: string;
  body: string;
  hash: number;
  /** What `managedFields` said of its latest writers. It is kept for each key, to compare the next version's with. */
  managed: string | undefined;
}

/** `rest` is the object's text from the value of `metadata` on, where that is at hand. */
export function bodyOf(object: KubeObject, rest?: string): string {
  const { apiVersion, kind, metadata } = object;
  if (rest === undefined) return JSON.stringify({ apiVersion, kind, metadata, ...(object as object) });
  return JSON.stringify({ apiVersion, kind, metadata: null }).slice(0, -"null}".length) + rest;
}

export function toEntry(object: KubeObject, managed?: string, body = bodyOf(object)): Entry {
  const { namespace = "", name = "", uid = "", resourceVersion = "" } = object.metadata ?? {};
  // A quick hash of all but the version, which the order of keys does not affect. Equal hashes call for `sameBody`.
  const hash = (weigh(body) - weigh(resourceVersion)) | 0;
  return { key: joinKey(namespace, name), namespace, name, uid, resourceVersion, body, hash, managed };
}

function versionField(version: string): string {
  return `"resourceVersion":${JSON.stringify(version)}`;
}

export function withVersion(body: string, from: string, to: string): string {
  return from === to ? body : body.replace(versionField(from), () => versionField(to));
}

/** Whether two bodies with the same version hold the same object. Not every server keeps its keys in one order. */
export function sameBody(a: string, b: string): boolean {
  return a === b || equal(parseExact(a), parseExact(b));
}

// Stored hashes depend on these weights, so they never change.
const WEIGHTS = Int32Array.from({ length: 256 }, (_, byte) => Math.imul(((byte + 1) ** 3) ^ 0x5bd1e995, 0x9e3779b1));
const encoder = new TextEncoder();
const scratch = new Uint8Array(1024 * 1024);

/** The size in UTF-8. By default Latin-1 counts as one byte, since V8 can then rule out most texts without a look. */
export function byteLength(text: string, wide = /[\u0100-\uffff]/): number {
  return wide.test(text) ? encoder.encode(text).length : text.length;
}

/** A text in UTF-8, which holds until the next call. A new buffer would take ten times as long. */
export function transientBytes(text: string): Uint8Array {
  const { read, written } = encoder.encodeInto(text, scratch);
  return read === text.length ? scratch.subarray(0, written) : encoder.encode(text);
}

function weigh(text: string): number {
  const bytes = transientBytes(text);
  const words = new Uint32Array(bytes.buffer, 0, bytes.length >>> 2);
  let sum = 0;
  // Four bytes at a time, which takes half as long.
  for (let i = 0; i < words.length; i++) {
    const word = words[i] as number;
    sum = (sum + weightOf(word) + weightOf(word >>> 8) + weightOf(word >>> 16) + weightOf(word >>> 24)) | 0;
  }
  for (let i = 4 * words.length; i < bytes.length; i++) sum = (sum + weightOf(bytes[i] as number)) | 0;
  return sum;
}

function weightOf(byte: number): number {
  return WEIGHTS[byte & 255] as number;
}
