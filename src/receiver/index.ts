/** Verifies and reads the requests of a webhook. It needs only Web APIs. */
import { refuseUnknown } from "../kube/known-options.ts";
import type { KubeObject } from "../kube/types.ts";
import type { WatchpostEvent } from "./events.ts";

export type * from "./events.ts";

/** Node's `IncomingMessage`, before anything has read its body. */
export type NodeRequest = AsyncIterable<Uint8Array> & { headers: Record<string, string | string[] | undefined> };

export interface ReceiveOptions {
  /** How far the request's time may be from this machine's. The default is 300. */
  toleranceSeconds?: number;
  /** The default is 16 MiB, which is above the largest event. */
  maxBytes?: number;
}

/** The request did not come from Watchpost as it is. Hono answers with `getResponse()` by itself. */
export class VerificationError extends Error {
  override name = "VerificationError";
  readonly status = 401;

  getResponse(): Response {
    return new Response(this.message, { status: this.status });
  }
}

/**
 * Gives the events of one request, batch or not. Throws `VerificationError` unless `secret` has signed it lately.
 *
 * @example
 * app.post("/", async (c) => {
 *   for (const { type, data } of await receive<V1Pod>(c.req.raw, secret)) console.log(type, data.object?.metadata?.name);
 *   return c.body(null, 204);
 * });
 */
export async function receive<T = KubeObject>(
  request: Request | NodeRequest,
  secret: string | undefined,
  options?: ReceiveOptions,
): Promise<WatchpostEvent<T>[]> {
  return [JSON.parse(await verify(request, secret, options))].flat();
}

/**
 * Gives the verified text of a request. It is for a webhook with a `body` of its own, and for numbers past 2^53.
 *
 * @example
 * const { pod } = JSON.parse(await verify(request, secret));
 */
export async function verify(
  request: Request | NodeRequest,
  secret: string | undefined,
  options: ReceiveOptions = {},
): Promise<string> {
  refuseUnknown("receive and verify", options, ["toleranceSeconds", "maxBytes"]);
  const { toleranceSeconds = 300, maxBytes = 16 * 2 ** 20 } = options;
  const key = await importSecret(secret);
  const [id, timestamp, signatures] = ["id", "timestamp", "signature"].map((name) =>
    header(request, `webhook-${name}`),
  );
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= toleranceSeconds)) {
    throw new VerificationError(
      `the request was not signed within ${toleranceSeconds} s of now. Check this machine's clock.`,
    );
  }
  const prefix = new TextEncoder().encode(`${id}.${timestamp}.`);
  const content = new Uint8Array(await new Blob([prefix, ...(await readBody(request, maxBytes))]).arrayBuffer());
  // For a day after a new secret, the old ones sign too.
  for (const signature of signatures?.match(/(?<=^v1,| v1,)[A-Za-z0-9+/]{43}=/g)?.slice(0, 10) ?? []) {
    const isValid = await crypto.subtle.verify("HMAC", key, fromBase64(signature), content);
    if (isValid) return new TextDecoder().decode(content.subarray(prefix.length));
  }
  throw new VerificationError(
    "the signature does not match. Check the secret, and that nothing has read the body first.",
  );
}

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

function importSecret(secret = ""): ReturnType<typeof crypto.subtle.importKey> {
  const [, base64] = /^whsec_([A-Za-z0-9+/]{20,}={0,2})$/.exec(secret.trim()) ?? [];
  if (!base64)
    throw new TypeError(`the secret ${secret ? "is not whsec_ and base64" : "is missing"}. Give the webhook's own.`);
  return crypto.subtle.importKey("raw", fromBase64(base64), { name: "HMAC", hash: "SHA-256" }, false, ["verify"]);
}

function header(request: Request | NodeRequest, name: string): string {
  const value = "bodyUsed" in request ? request.headers.get(name) : request.headers[name];
  if (!value) throw new VerificationError(`the request has no ${name} header.`);
  return String(value);
}

async function readBody(request: Request | NodeRequest, maxBytes: number): Promise<Uint8Array<ArrayBuffer>[]> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let bytes = 0;
  for await (const chunk of ("bodyUsed" in request ? (request.body ?? []) : request) as AsyncIterable<
    Uint8Array<ArrayBuffer>
  >) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new VerificationError(`the body is over ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  return chunks;
}
