import { clusterPath, type Watch, type Webhook, watchesHolding } from "../../api/index.ts";
import { plural } from "../../display/words.ts";
import type { Diagnosis, Fault, Finding } from "./finding.ts";
import { diagnoseNetwork, TRUST_LOCALLY } from "./network.ts";

const SUMMARIES: Record<string, string> = {
  Rejected: "The receiver, or a proxy in front of it, refuses events.",
  Redirect: "The receiver answers with a redirect.",
  Timeout: "The receiver does not answer in time.",
  Gone: "The receiver answered 410 Gone.",
  Template: "Its body cannot be written for an event.",
  Binding: "Its binding fails.",
};

const DISABLED: Record<string, string> = {
  InvalidSettings: "Its stored settings are no longer valid, which disables the webhook.",
  MissingBinding: "The Worker lacks its binding, which disables the webhook.",
  PrivateUrl: "Its URL is private, and this Watchpost does not allow that, which disables the webhook.",
};

const WHEN_IT_FAILS = {
  filter: "When the filter fails, the event is left out.",
  once: "When the key of once fails, the event is still sent, but only one for each object in that time.",
  message: "When the message fails, the event is sent with the default text.",
  text: "When text fails, the event is sent with the default text.",
  body: "When body fails, the event becomes a dead letter.",
};

function diagnoseDisabled(error: Fault | null): Diagnosis {
  const summary = error && DISABLED[error.reason];
  if (summary) return { reason: error.reason, summary, remedy: [error.message] };
  return {
    reason: "Gone",
    summary: "The receiver answered 410 Gone, which disables the webhook.",
    remedy: ["Mend the receiver, then apply the webhook again."],
  };
}

export function diagnoseDelivery(error: Fault, origin: string): Diagnosis {
  const { reason, message: detail } = error;
  if (reason !== "Unreachable" && reason !== "TlsError")
    return { reason, summary: SUMMARIES[reason] ?? "Delivery is failing.", detail };
  return diagnoseNetwork(error, {
    role: "the receiver",
    url: origin,
    trust: ["Give the receiver a certificate from a public CA.", TRUST_LOCALLY],
    reach: ["Check the URL, and that the receiver is up. Events are kept and retried."],
  });
}

/** Everything that a webhook's status gives away. Counters that never go back are only warnings. */
export function examineWebhook(cluster: string, webhook: Webhook, watches: Watch[] = []): Finding[] {
  const { name, status } = webhook;
  const { phase, pending, lastError, missingWatches, missingAlerts, deadLetters, lost, filterErrors } = status;
  const path = clusterPath(cluster, "webhooks", name);
  const waiting = `${plural(pending, "event")} waiting`;
  const findings: Finding[] = [];
  if (phase === "disabled") {
    const diagnosis = diagnoseDisabled(lastError);
    findings.push({ level: "problem", ...diagnosis, summary: `${diagnosis.summary} It has ${waiting}.` });
  } else if (phase === "paused") {
    const summary = `It is paused, with ${waiting}.`;
    findings.push({ level: "warning", reason: "Paused", summary, remedy: ["Set paused to false to send them."] });
  } else if (phase === "retrying" && lastError && lastError.reason !== "Overflow") {
    const diagnosis = diagnoseDelivery(lastError, status.origin);
    findings.push({ level: "problem", ...diagnosis, summary: `${diagnosis.summary} The webhook has ${waiting}.` });
  }
  const missing = [
    ["MissingWatch", "a watch", missingWatches],
    ["MissingAlert", "an alert", missingAlerts],
  ] as const;
  for (const [reason, one, names] of missing.filter(([, , names]) => names.length > 0)) {
    const summary = `It follows ${one} that does not exist: ${names.join(", ")}.`;
    findings.push({
      level: "problem",
      reason,
      summary,
      remedy: [`Create the ${one.split(" ")[1]}, or correct the name.`],
    });
  }
  if (webhook.filter?.includes("namespaceObject") && watchesHolding(watches, "namespaces").length === 0) {
    const summary = "Its filter reads namespaceObject, which has only a name, since no watch holds the namespaces.";
    findings.push({ level: "problem", reason: "MissingWatch", summary, remedy: ["Add a watch of namespaces."] });
  }
  if (deadLetters > 0) {
    findings.push({
      level: "problem",
      reason: "DeadLetters",
      summary: `It has set aside ${plural(deadLetters, "event")} that failed every attempt.`,
      detail: lastError?.message,
      remedy: [`Mend the receiver, then POST ${path}/dead-letters/retry. To drop them, DELETE ${path}/dead-letters.`],
    });
  }
  if (lost > 0 && lastError?.reason === "PartialSuccess") {
    findings.push({
      level: "warning",
      reason: "PartialSuccess",
      summary: `It lost ${plural(lost, "event")}, the last of them when the OTLP receiver rejected a part of a request.`,
      detail: lastError.message,
      remedy: [`Mend what the receiver objects to, then POST ${path}/replay to send that time again.`],
    });
  } else if (lost > 0) {
    const resync = ` To bring the receiver up to date, POST ${path}/resync.`;
    findings.push({
      level: "warning",
      reason: "Overflow",
      summary: `It lost ${plural(lost, "event")} when its backlog outgrew the cluster's historyBytes${webhook.format === "otlp" ? ", or its receiver rejected them" : ""}.`,
      remedy: [`Raise historyBytes.${webhook.watches.length > 0 ? resync : ""}`],
    });
  }
  if (filterErrors > 0) {
    // The status forgets which expression it was once that is changed.
    const effect = status.lastFilterErrorSetting ? ` ${WHEN_IT_FAILS[status.lastFilterErrorSetting]}` : "";
    findings.push({
      level: "warning",
      reason: "FilterError",
      summary: `A CEL expression failed on ${plural(filterErrors, "event")}.${effect}`,
      detail: status.lastFilterError,
      remedy: ["Guard fields that may be absent, as in has(object.status.phase) && ..., and oldObject != null."],
    });
  }
  return findings.length > 0
    ? findings
    : [{ level: "ok", summary: `${status.delivered} delivered, ${pending} waiting.` }];
}
