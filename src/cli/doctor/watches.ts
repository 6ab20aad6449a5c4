import type { Check, Cluster, Watch } from "../../api/index.ts";
import { plural } from "../../display/words.ts";
import { isFailure, isMember, type Skipped, setOf } from "../../kube/sets.ts";
import { folded } from "../api/clusters.ts";
import type { Finding } from "./finding.ts";
import { diagnose } from "./kubernetes.ts";

interface Context {
  /** The check of the connection, if it failed. */
  outage: Check | undefined;
  isLocal: boolean;
}

/** The findings of each watch, set and failing member. A fault that a set has from its members is given once. */
export function examineWatches(cluster: Cluster, all: Watch[], context: Context): [string, Finding[]][] {
  const waits = ({ status: { phase, lastError } }: Watch): boolean =>
    !!context.outage && phase !== "live" && (lastError?.reason ?? context.outage.reason) === context.outage.reason;
  const isSetWaiting = ({ name }: Watch): boolean => all.some((set) => set.name === setOf(name) && waits(set));
  const shown = folded(all).filter((watch) => !(isMember(watch.name) && waits(watch) && isSetWaiting(watch)));
  return shown.map((watch) => {
    const { members, lastError } = watch.status;
    const skipped = examineSkipped(cluster, watch);
    if (waits(watch)) return [watch.name, [waiting(watch), ...skipped]];
    if (members?.length === 0 && lastError) return [watch.name, examineEmptySet(cluster, watch, skipped, context)];
    const isMembersFault = shown.some(
      ({ name, status }) => members?.includes(name) && status.lastError?.reason === lastError?.reason,
    );
    return [watch.name, isMembersFault ? skipped : [examineWatch(cluster, watch, context), ...skipped]];
  });
}

function waiting({ status: { synced, objects } }: Watch): Finding {
  const cache = synced ? ` Queries are answered from ${plural(objects, "cached object")}.` : "";
  return { level: "warning", reason: "NoConnection", summary: `It waits for the connection.${cache}` };
}

function examineWatch(cluster: Cluster, watch: Watch, { isLocal }: Context): Finding {
  const { phase, lastError, objects } = watch.status;
  if (lastError) {
    const diagnosis = diagnose(lastError, cluster, { isLocal, watch });
    return { level: phase === "retrying" ? "problem" : "warning", ...diagnosis };
  }
  if (phase === "live") return { level: "ok", summary: `Live, with ${plural(objects, "object")}.` };
  return {
    level: "warning",
    reason: "Syncing",
    summary: "It is syncing.",
    remedy: ['"watchpost status --wait" follows it.'],
  };
}

/** What keeps kinds out of a set that has none is a problem, and is also its error. */
function examineEmptySet(cluster: Cluster, set: Watch, skipped: Finding[], context: Context): Finding[] {
  const problem = (finding: Finding): Finding => ({
    ...finding,
    level: "problem",
    summary: `It records nothing. ${finding.summary}`,
  });
  if (skipped.length > 0) return skipped.map(problem);
  const finding = examineWatch(cluster, set, context);
  if (finding.reason !== "ResourceNotFound" || !set.status.skipped?.length) return [problem(finding)];
  const remedy = ["Shorten its exclude, or name Secrets, Events or Leases in its include."];
  const detail = set.status.skipped.map(({ resource, message }) => `${resource}: ${message}`).join(" ");
  return [problem({ ...finding, summary: "All of its kinds are left out.", detail, remedy })];
}

/** One finding for each reason that keeps resources out of a set. */
function examineSkipped(cluster: Cluster, set: Watch): Finding[] {
  const { skipped = [] } = set.status;
  return [...Map.groupBy(skipped.filter(isFailure), ({ reason }) => reason)].map(([reason, all]) => ({
    level: "warning",
    reason,
    summary: `It leaves out ${all.map((each) => each.resource).join(", ")}.`,
    detail: all[0]?.message,
    remedy: [remedyFor(cluster, set, reason, all)],
  }));
}

function remedyFor(cluster: Cluster, { resource }: Watch, reason: string, skipped: Skipped[]): string {
  if (reason === "Invalid") return "Correct the set's selectors: each kind supports only a few fields.";
  if (reason === "TooManyStreams") return "Add kinds to its exclude, or name fewer namespaces.";
  if (reason !== "Forbidden") return "Each joins the set within a minute of when it can be listed.";
  // connect grants Secrets only where they are asked for by name, whatever a set includes.
  const resources = skipped.some((each) => each.resource === "secrets") ? `${resource},secrets` : resource;
  return `Run "watchpost connect ${cluster.name} --add -r '${resources}'", or add these to its exclude.`;
}
