/** Where Discord differs from other receivers. */
import type { WebhookSettings } from "../../settings/index.ts";

const HOST = /(^|\.)discord(app)?\.com$/;
/** Before this version, which is what a URL that names none gets, `Retry-After` is in milliseconds. */
const FIRST_IN_SECONDS = 8;

/** It also takes Slack's format, and a body of one's own. */
export function isDiscord(format: WebhookSettings["format"], url: string): boolean {
  return format === "discord" || HOST.test(new URL(url).hostname);
}

/** Without `wait`, Discord acknowledges a message that it then fails to save. */
export function withConfirmation(url: string): string {
  const confirmed = new URL(url);
  confirmed.searchParams.set("wait", "true");
  return confirmed.href;
}

/** The wait that an answer asks for, if it gives that in milliseconds. A page from the proxy before Discord does not. */
export function waitInMilliseconds(url: string, headers: Headers): number | undefined {
  const version = Number(/\/api\/v(\d+)\//.exec(url)?.[1] ?? 0);
  if (version >= FIRST_IN_SECONDS || headers.get("content-type")?.startsWith("text/html")) return undefined;
  const wait = Number(headers.get("retry-after"));
  return wait > 0 ? Math.ceil(wait) : undefined;
}
