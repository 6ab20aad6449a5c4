import { concernsCluster } from "../kube/sets.ts";

type Delivery = { phase: string; deadLetters: number; missingWatches: string[]; missingAlerts: string[] };

/** Whether a webhook needs a person's attention. The Worker counts these, and the dashboard marks them. */
export function isFailing({ phase, deadLetters, missingWatches, missingAlerts }: Delivery): boolean {
  const missing = missingWatches.length + missingAlerts.length;
  return phase === "retrying" || phase === "disabled" || deadLetters > 0 || missing > 0;
}

/** The same for an alert. */
export function cannotFire({ phase, missingWatch }: { phase: string; missingWatch: boolean }): boolean {
  return phase === "disabled" || missingWatch;
}

/** Whether a watch fails for want of the cluster, and not by its own settings or rights. */
export function isOutage({ lastError }: { lastError: { reason: string } | null }): boolean {
  const reason = lastError?.reason ?? "";
  return concernsCluster(reason) || ["Timeout", "BadResponse", "ClusterChanged"].includes(reason);
}
