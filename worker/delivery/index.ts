/** Reads the log, and sends its events to webhooks. */
export type { Backlogs } from "./backlogs.ts";
export { QUOTE_MARK } from "./destination/destination.ts";
export { carryOver } from "./former-receivers.ts";
export { checkWebhook, WEBHOOK_SECRETS } from "./webhook-record.ts";
export { type WebhookFront, Webhooks } from "./webhooks.ts";
