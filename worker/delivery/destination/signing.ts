/** Standard Webhooks signatures, version 1. */
import { toBase64 } from "@exodus/bytes/base64.js";
import type { Platform } from "../../base/platform.ts";

/** Gives the value of `webhook-signature` for the bytes of `id.timestamp.body`. */
export type Sign = (content: Uint8Array) => Promise<string>;

const PREFIX = "whsec_";

export function generateSecret(platform: Platform): string {
  return PREFIX + toBase64(platform.randomBytes(32));
}

/** Signs with each of the secrets whose time is not over. */
export function signer(secrets: { secret: string; until: number }[], { clock, hmacSha256 }: Platform): Sign {
  const keys = secrets.map(({ secret, until }) => ({
    key: Uint8Array.from(atob(secret.slice(PREFIX.length)), (character) => character.charCodeAt(0)),
    until,
  }));
  return async (content) => {
    const signatures: string[] = [];
    for (const { key, until } of keys) {
      if (clock.now() < until) signatures.push(`v1,${toBase64(await hmacSha256(key, content))}`);
    }
    return signatures.join(" ");
  };
}
