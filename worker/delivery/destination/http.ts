import { onAbort } from "../../../src/kube/clock.ts";
import { conceal, isGatewayStatus, messageOf, networkReason, parseRetryAfter } from "../../../src/kube/errors.ts";
import { USER_AGENT } from "../../../src/version.ts";
import { readAnswer } from "../../base/answer.ts";
import type { Platform } from "../../base/platform.ts";
import type { WebhookSettings } from "../../settings/index.ts";
import type { Destination, Outcome } from "./destination.ts";
import { isDiscord, waitInMilliseconds, withConfirmation } from "./discord.ts";
import { judgeOtlp } from "./otlp.ts";
import type { Sign } from "./signing.ts";

const encoder = new TextEncoder();

/** A signed POST to the webhook's URL. A binding takes the same request. */
export function http(
  { url: given, format, binding, timeoutSeconds, headers: extra = {} }: WebhookSettings & { url: string },
  sign: Sign,
  { clock }: Platform,
): Destination {
  const toDiscord = isDiscord(format, given);
  const url = toDiscord ? withConfirmation(given) : given;
  const hasAgent = Object.keys(extra).some((name) => name.toLowerCase() === "user-agent");
  const fixed = hasAgent ? extra : { ...extra, "user-agent": USER_AGENT };
  const { href, origin, pathname, search } = new URL(url);
  const secrets = [url, href, pathname, search, ...Object.values(extra)];
  const readsAnswer = format === "otlp";
  return {
    readsAnswer,
    async send({ id, contentType, body: text, count }, fetch, signal) {
      const request = new AbortController();
      const abort = (): void => request.abort();
      const [cancelTimeout, unlisten] = [clock.after(timeoutSeconds * 1000, abort), onAbort(signal, abort)];
      const close = (): void => {
        cancelTimeout();
        unlisten();
      };
      try {
        const timestamp = String(Math.floor(clock.now() / 1000));
        const prefix = `${id}.${timestamp}.`;
        const content = encoder.encode(prefix + text);
        const headers = {
          ...fixed,
          "content-type": contentType,
          "webhook-id": id,
          "webhook-timestamp": timestamp,
          "webhook-signature": await sign(content),
        };
        const body = content.subarray(prefix.length);
        const response = await fetch(url, {
          method: "POST",
          headers,
          body,
          redirect: "manual",
          signal: request.signal,
        });
        const answer = readAnswer(response.body).finally(close);
        const outcome = judge(response, clock.now(), toDiscord);
        if (readsAnswer) return judgeOtlp(outcome, { response, text: await answer, count, secrets, now: clock.now() });
        if (outcome.ok || !toDiscord) return outcome;
        return { ...outcome, retryAfterMs: waitInMilliseconds(url, response.headers) ?? outcome.retryAfterMs };
      } catch (error) {
        close();
        if (request.signal.aborted) {
          const message = `no answer within ${timeoutSeconds} s. Answer before doing slow work, or raise timeoutSeconds.`;
          return { ok: false, reason: "Timeout", message };
        }
        const problem = conceal(messageOf(error), secrets);
        if (binding) return { ok: false, reason: "Binding", message: `the binding ${binding} failed: ${problem}` };
        const message = `cannot reach ${origin}: ${problem.replace(/\.$/, "")}. Check that its name resolves, that it is up and that its certificate is trusted.`;
        return { ok: false, reason: networkReason(problem), message };
      }
    },
  };
}

/** The answer's body is not quoted: error pages often repeat the path, which can be a credential. */
function judge({ ok, status, headers }: Response, now: number, fromDiscord: boolean): Outcome {
  if (ok) return { ok, status };
  // Discord answers 404 for a deleted webhook, and bans those who go on asking.
  const isGone = status === 410 || (fromDiscord && status === 404);
  const isGateway = isGatewayStatus(status);
  const server = headers.get("server")?.slice(0, 50);
  const isPage = status === 403 && server && headers.get("content-type")?.includes("html");
  const [reason, remedy] = isGone
    ? ["Gone", "The webhook is disabled, and keeps its events until its settings are saved again."]
    : status < 400
      ? ["Redirect", "Redirects are not followed. Give the final URL."]
      : isGateway
        ? ["Rejected", "Check that the receiver behind it is up."]
        : isPage
          ? ["Rejected", "Check any firewall or login before the receiver, and the headers that it needs."]
          : status === 401 || status === 403
            ? ["Rejected", "Check that it has this webhook's secret, and the headers that it needs."]
            : ["Rejected", "Check the URL and the receiver's logs."];
  const who = isGateway ? `a proxy${server ? ` ("${server}")` : ""}` : isPage ? `"${server}"` : "the receiver";
  const retryAfterMs = isGateway ? undefined : parseRetryAfter(headers.get("retry-after"), now);
  return { ok, reason, message: `${who} answered ${status}. ${remedy}`, status, retryAfterMs };
}
