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

export function toEntry(object: KubeObject, managed?: string): Entry {
  const { apiVersion, kind, metadata } = object;
  const { namespace = "", name = "", uid = "", resourceVersion = "" } = metadata ?? {};
  const body = JSON.stringify({ apiVersion, kind, metadata, ...(object as object) });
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
const scratch = new Uint8Array(65_536);

/** The size in UTF-8. By default Latin-1 counts as one byte, since V8 can then rule out most texts without a look. */
export function byteLength(text: string, wide = /[\u0100-\uffff]/): number {
  return wide.test(text) ? encoder.encode(text).length : text.length;
}

function weigh(text: string): number {
  const fits = text.length * 3 <= scratch.length;
  const bytes = fits ? scratch : encoder.encode(text);
  const length = fits ? encoder.encodeInto(text, scratch).written : bytes.length;
  let sum = 0;
  for (let i = 0; i < length; i++) sum = (sum + (WEIGHTS[bytes[i] as number] as number)) | 0;
  return sum;
}
