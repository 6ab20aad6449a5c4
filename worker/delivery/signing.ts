/** Standard Webhooks signatures, version 1. */
import type { Platform } from "../platform.ts";

const PREFIX = "whsec_";

function toBase64(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes));
}

export function generateSecret(platform: Platform): string {
  return PREFIX + toBase64(platform.randomBytes(32));
}

/** Throws if `secret` is not one. */
export function secretKey(secret: string): Uint8Array {
  if (!/^whsec_([A-Za-z0-9+/]{4}){5,}([A-Za-z0-9+/]{4}|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)$/.test(secret)) {
    throw new Error("must be whsec_ followed by at least 16 bytes in base64. Leave it out to have one generated");
  }
  return Uint8Array.from(atob(secret.slice(PREFIX.length)), (character) => character.charCodeAt(0));
}

/** The value of `webhook-signature` for the bytes of `id.timestamp.body`. */
export async function sign(platform: Platform, keys: Uint8Array[], content: Uint8Array): Promise<string> {
  const signatures: string[] = [];
  for (const key of keys) signatures.push(`v1,${toBase64(await platform.hmacSha256(key, content))}`);
  return signatures.join(" ");
}
