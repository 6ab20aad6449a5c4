import type { Cluster, LastError } from "../../../../src/api/index.ts";
import { isOutage } from "../../../../src/display/health.ts";
import { useObjection } from "../api/access.ts";
import { api } from "../api/api.ts";
import { SLOW_POLL_MS, useLoad } from "../hooks/use-query.ts";

const WORST_FIRST = ["no answer", "out of contact", "unreachable", "retrying", "needs attention", "firing"];

/** A cluster's phase covers only its watches, so the rest is counted here. */
export function healthOf({ status }: Cluster, unreachable: LastError | null | undefined): string {
  if (status.phase === "unknown") return "no answer";
  if (unreachable) return "unreachable";
  if (status.phase === "retrying") return isOutage(status) ? "out of contact" : "retrying";
  if (status.storage.full || status.failingWebhooks + status.failingAlerts > 0 || status.lastError)
    return "needs attention";
  return status.firingAlerts > 0 ? "firing" : status.phase;
}

/** Lower is worse. All that are well rank alike. */
export function rankOf(health: string): number {
  return WORST_FIRST.includes(health) ? WORST_FIRST.indexOf(health) : WORST_FIRST.length;
}

/** A cluster with no watch has nothing that would notice a wrong address or token, so its connection is checked. */
export function useUnreachable(clusters: Cluster[]): Map<string, LastError | null> {
  const mayCheck = !useObjection("whole");
  const idle = clusters.filter(({ status }) => mayCheck && status.phase === "idle").map(({ name }) => name);
  const check = async (name: string, signal: AbortSignal): Promise<[string, LastError | null]> => {
    const failed = (await api.list(name, "checks", signal)).find(({ ok }) => !ok);
    return [
      name,
      failed ? { reason: failed.reason ?? "", message: failed.message, at: new Date().toISOString() } : null,
    ];
  };
  const { data = [] } = useLoad(
    idle.join(),
    (signal) => Promise.allSettled(idle.map((name) => check(name, signal))),
    SLOW_POLL_MS,
  );
  return new Map(data.flatMap((each) => (each.status === "fulfilled" ? [each.value] : [])));
}
