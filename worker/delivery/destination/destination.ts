import type { Fetch } from "../../../src/kube/connection.ts";

export interface Payload {
  id: string;
  contentType: string;
  body: string;
  /** How many events it holds. */
  count: number;
}

/** `rejected` counts the events that the receiver dropped, without saying which. */
type Success = { ok: true; status: number; rejected?: number };
/** The reason `Gone` disables the webhook. After a failure that `isFinal`, the same request must not be made again. */
type Failed = {
  ok: false;
  reason: string;
  message: string;
  status?: number;
  retryAfterMs?: number | undefined;
  isFinal?: boolean;
};

/** `quote` is a sentence with the receiver's own words. They may be about any event of the request. */
export type Outcome = (Success | Failed) & { quote?: string | undefined };

/** Each quote begins with this, by which a stored message is known to have one. */
export const QUOTE_MARK = "The receiver said:";

export function withQuote(message: string, { quote }: Outcome): string {
  return quote ? `${message} ${quote}` : message;
}

/** Where a webhook's requests go. */
export interface Destination {
  readsAnswer: boolean;
  /** Makes one attempt, and never throws. */
  send(payload: Payload, fetch: Fetch, signal: AbortSignal): Promise<Outcome>;
}
