import { conceal, messageOf, networkReason, parseRetryAfter } from "../../src/kube/errors.ts";
import type { Subrequests } from "../cluster/subrequests.ts";
import type { Platform } from "../platform.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import type { Payload } from "./payload.ts";
import { sign } from "./signing.ts";

export type Outcome =
  | { result: "acknowledged"; status: number }
  | { result: "failed"; reason: string; message: string; status?: number; retryAfterMs?: number | undefined }
  /** The platform would not make the request. That is no attempt. */
  | { result: "refused" };

export interface Target {
  platform: Platform;
  subrequests: Subrequests;
  settings: WebhookSettings;
  keys: Uint8Array[];
  /** Holds each request while it lasts, so that its owner can abort it. */
  requests: Set<AbortController>;
}

const encoder = new TextEncoder();
const ANSWER_BYTES = 16_384;

/** Signs and posts one payload. It never throws. */
export async function send(
  { platform, subrequests, settings, keys, requests }: Target,
  payload: Payload,
): Promise<Outcome> {
  const { url, timeoutSeconds } = settings;
  const request = new AbortController();
  const cancelTimeout = platform.clock.after(timeoutSeconds * 1000, () => request.abort());
  const close = (): void => {
    cancelTimeout();
    requests.delete(request);
  };
  requests.add(request);
  try {
    const timestamp = String(Math.floor(platform.clock.now() / 1000));
    const prefix = `${payload.id}.${timestamp}.`;
    const content = encoder.encode(prefix + payload.body);
    const headers = {
      ...settings.headers,
      "content-type": payload.contentType,
      "webhook-id": payload.id,
      "webhook-timestamp": timestamp,
      "webhook-signature": await sign(platform, keys, content),
    };
    const body = content.subarray(prefix.length);
    const response = await platform.fetch(url, {
      method: "POST",
      headers,
      body,
      redirect: "manual",
      signal: request.signal,
    });
    if (response.body) void discard(response.body).then(close);
    else close();
    return judge(response, platform.clock.now());
  } catch (error) {
    close();
    if (subrequests.refused(error)) return { result: "refused" };
    if (request.signal.aborted) {
      const message = `no answer within ${timeoutSeconds} s. Answer before doing slow work, or raise timeoutSeconds.`;
      return { result: "failed", reason: "Timeout", message };
    }
    const { href, origin, pathname, search } = new URL(url);
    const problem = conceal(messageOf(error), [url, href, pathname, search, ...Object.values(settings.headers ?? {})]);
    const message = `cannot reach ${origin}: ${problem}. Check that its name resolves, that it is up and that its certificate is trusted.`;
    return { result: "failed", reason: networkReason(problem), message };
  }
}

/** The answer's body is never quoted: error pages often repeat the path, which can be a credential. */
function judge({ ok, status, headers }: Response, now: number): Outcome {
  if (ok) return { result: "acknowledged", status };
  const [reason, remedy] =
    status === 410
      ? ["Gone", "The webhook is disabled, and keeps its events until it is PUT again."]
      : status < 400
        ? ["Redirect", "Redirects are not followed. Give the final URL."]
        : status === 401 || status === 403
          ? ["Rejected", "Check that it has this webhook's secret, and the headers that it needs."]
          : ["Rejected", "Check the URL and the receiver's logs."];
  const retryAfterMs = parseRetryAfter(headers.get("retry-after"), now);
  return { result: "failed", reason, message: `the receiver answered ${status}. ${remedy}`, status, retryAfterMs };
}

/** Reads a short answer to its end, which lets its connection be used again. */
async function discard(body: ReadableStream<Uint8Array>): Promise<void> {
  const reader = body.getReader();
  try {
    for (let bytes = 0; bytes <= ANSWER_BYTES; ) {
      const { done, value } = await reader.read();
      if (done) return;
      bytes += value.length;
    }
    await reader.cancel();
  } catch {
    // The status has been read, and nothing else matters.
  }
}
