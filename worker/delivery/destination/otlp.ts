/** Where an OTLP/HTTP server's answers mean more than those of other receivers. */
import { mask } from "../../../src/display/credentials.ts";
import { conceal, isGatewayStatus, parseRetryAfter } from "../../../src/kube/errors.ts";
import { parseOrUndefined, valueAt } from "../../../src/kube/json.ts";
import { type Outcome, QUOTE_MARK } from "./destination.ts";

interface Exchange {
  response: Response;
  /** The start of the answer's body. */
  text: string;
  /** The records that were sent. */
  count: number;
  secrets: string[];
  now: number;
}

const LONGEST_QUOTE = 500;
/** An answer that was cut short is no JSON any more, and its count must still be found. */
const REJECTED = /"rejected_?log_?records"\s*:\s*"?(\d+)/i;

/** Amends the `outcome` that the status alone gives. */
export function judgeOtlp(outcome: Outcome, { response, text, count, secrets, now }: Exchange): Outcome {
  const { status, headers } = response;
  const quote = quoteOf(text, outcome.ok ? ["partialSuccess", "errorMessage"] : ["message"], secrets);
  if (!outcome.ok) {
    // Besides OTLP's 502 and 504, a gateway's statuses are how Cloudflare reports a failed connection.
    const isFinal = status !== 429 && status !== 503 && !isGatewayStatus(status);
    const retryAfterMs = isFinal ? undefined : parseRetryAfter(headers.get("retry-after"), now);
    return { ...outcome, quote, isFinal, retryAfterMs };
  }
  const rejected = Number(REJECTED.exec(text)?.[1] ?? 0);
  if (rejected < count) return { ...outcome, rejected, quote };
  const message = "the receiver rejected every record of a request. Check its limits and its logs.";
  return { ok: false, reason: "Rejected", message, status, quote, isFinal: true };
}

/** Only OTLP's own fields are quoted. A server may repeat a part of a header or a query, such as the key after `Bearer`. */
function quoteOf(text: string, path: string[], secrets: string[]): string | undefined {
  const words = valueAt(parseOrUndefined(text), path);
  if (typeof words !== "string" || !words) return undefined;
  const pieces = secrets.flatMap((secret) => secret.split(/[\s/?&=]/)).filter(({ length }) => length >= 8);
  const shown = mask(conceal(words, [...secrets, ...pieces])).replace(/[\s\p{C}]+/gu, " ");
  return `${QUOTE_MARK} "${shown.slice(0, LONGEST_QUOTE).toWellFormed()}".`;
}
