import type { Cluster, Webhook } from "../api/types.ts";

export function isFailing({ status }: Webhook): boolean {
  return status.phase === "retrying" || status.phase === "disabled" || status.deadLetters > 0;
}

/** A cluster's phase covers only its watches, so a failing webhook is counted here. */
export function healthOf({ status }: Cluster, webhooks: Webhook[] = []): string {
  if (status.phase === "unknown") return "no answer";
  if (status.phase === "retrying") return "retrying";
  return status.storage.full || webhooks.some(isFailing) ? "needs attention" : status.phase;
}
