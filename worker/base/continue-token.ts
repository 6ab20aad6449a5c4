import type { z } from "@hono/zod-openapi";
import { decodeBase64Url, encodeBase64Url } from "hono/utils/encode";
import { Refusal } from "./refusal.ts";

export function encodeToken(position: (string | number)[]): string {
  return encodeBase64Url(new TextEncoder().encode(JSON.stringify(position)).buffer as ArrayBuffer).replace(/=+$/, "");
}

export function decodeToken<Schema extends z.ZodType>(token: string, schema: Schema): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(new TextDecoder().decode(decodeBase64Url(token))));
  } catch {
    throw Refusal.ofField("continue", "is not a token from this query. Pass metadata.continue as it came");
  }
}
