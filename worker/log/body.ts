/**
 * A body is an object's JSON with `metadata` before all else that could hold a resourceVersion. So the version can be
 * found, skipped and replaced in the text, with no parsing.
 */
import type { KubeObject } from "../../src/kube/types.ts";

export function toBody(object: KubeObject): string {
  const { apiVersion, kind, metadata } = object;
  return JSON.stringify({ apiVersion, kind, metadata, ...(object as object) });
}

function versionField(version: string): string {
  return `"resourceVersion":${JSON.stringify(version)}`;
}

export function withVersion(body: string, from: string, to: string): string {
  return from === to ? body : body.replace(versionField(from), () => versionField(to));
}

/** A quick hash of all but the version. It can only tell bodies apart: equal hashes call for a real comparison. */
export function contentHash(body: string, version: string): number {
  const field = versionField(version);
  const at = body.indexOf(field);
  return at < 0
    ? hashRange(0, body, 0, body.length)
    : hashRange(hashRange(0, body, 0, at), body, at + field.length, body.length);
}

function hashRange(seed: number, text: string, start: number, end: number): number {
  let hash = seed;
  for (let i = start; i < end; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return hash;
}
