import type { Fetch } from "../../../src/kube/connection.ts";

export interface Payload {
  id: string;
  contentType: string;
  body: string;
}

/** The reason `Gone` disables the webhook. */
export type Outcome =
  | { ok: true; status: number }
  | { ok: false; reason: string; message: string; status?: number; retryAfterMs?: number | undefined };

/** Where a webhook's requests go. */
export interface Destination {
  /** Makes one attempt, and never throws. */
  send(payload: Payload, fetch: Fetch, signal: AbortSignal): Promise<Outcome>;
}
