import {
  type Api,
  type AuditStatus,
  type Check,
  type Cluster,
  clusterPath,
  ignoring,
  type TestResult,
  type Token,
  type Webhook,
} from "../../api/index.ts";
import { plural } from "../../display/words.ts";
import { isLoopback } from "../../kube/addresses.ts";
import { overview } from "../api/clusters.ts";
import { ago } from "../moment.ts";
import { examineAlert } from "./alerts.ts";
import type { Fault, Finding } from "./finding.ts";
import { diagnose } from "./kubernetes.ts";
import { examineWatches } from "./watches.ts";
import { diagnoseDelivery, examineWebhook } from "./webhooks.ts";

export interface Examined extends Finding {
  /** Empty for a token of the API. */
  cluster: string;
  /** `connection`, `streaming`, `token`, `audit`, `storage`, `watch NAME`, `alert NAME`, `webhook NAME` or `token NAME`. */
  subject: string;
}

const EXPIRY_NOTICE_MS = 7 * 86_400_000;

/** Tries a cluster's connection now, and reads the status of all that depends on it. */
export async function examine(api: Api, view: Cluster, { sendTest = false }): Promise<Examined[]> {
  const isLocal = isLoopback(api.url);
  const found: Examined[] = [];
  const add = (subject: string, ...findings: Finding[]): void =>
    void found.push(...findings.map((finding) => ({ cluster: view.name, subject, ...finding })));
  const problem = (error: Fault): Finding => ({
    level: "problem",
    ...diagnose(error, view, { isLocal }),
  });
  if (view.status.phase === "unknown" && view.status.lastError) {
    add("connection", problem(view.status.lastError));
    return found;
  }

  const checks = (await api.list(view.name, "checks").catch(ignoring("Forbidden"))) ?? [];
  const { watches, alerts, webhooks } = await overview(api, view);
  for (const { name, ok, reason, message } of checks) {
    // A watch has a finding of its own below, with a remedy.
    if (name.startsWith("watch ")) continue;
    // The probe borrows a watch, and that watch's own finding has the better remedy.
    if (name === "streaming" && reason !== "Buffered" && watches.some((w) => w.status.lastError?.reason === reason))
      continue;
    add(name, ok ? { level: "ok", summary: message } : problem({ reason: reason ?? "", message }));
  }
  const outage = checks.find(({ name, ok }) => name === "connection" && !ok);
  add("token", ...examineToken(view, outage));
  if (view.status.audit) add("audit", examineAudit(view.status.audit));
  if (view.status.storage?.full) add("storage", problem({ reason: "StorageFull", message: "" }));

  if (watches.length === 0) {
    add("watches", {
      level: "warning",
      summary: "Nothing is watched.",
      remedy: ['Add a watch with "watchpost apply".'],
    });
  }
  for (const [name, findings] of examineWatches(view, watches, { outage, isLocal })) add(`watch ${name}`, ...findings);
  for (const alert of alerts) add(`alert ${alert.name}`, ...examineAlert(alert, webhooks));
  for (const webhook of webhooks) {
    add(`webhook ${webhook.name}`, ...examineWebhook(view.name, webhook, watches));
    if (sendTest) add(`webhook ${webhook.name}`, await test(api, view.name, webhook));
  }
  return found;
}

/** The tokens of Watchpost's own API that have expired, or soon will. */
export function examineTokens(tokens: Token[]): Examined[] {
  const ending = tokens.filter(({ expiresAt }) => expiresAt && Date.parse(expiresAt) < Date.now() + EXPIRY_NOTICE_MS);
  return ending.map(({ name, expiresAt, status }) => ({
    ...{ cluster: "", subject: `token ${name}`, level: "warning", reason: "TokenExpires" },
    summary: `It ${status.phase === "expired" ? "expired" : "expires"} at ${expiresAt}.`,
    remedy: ['Give it a later expiresAt with "watchpost apply", or revoke it.'],
  }));
}

function examineAudit({ records, invalid, lastAt }: AuditStatus): Finding {
  const summary = `${plural(records, "audit record is", "audit records are")} kept. The last came ${ago(lastAt)}.`;
  if (invalid === 0) return { level: "ok", summary };
  const remedy = ["Send only events of audit.k8s.io/v1, and check the API server's clock."];
  return {
    level: "warning",
    reason: "InvalidAuditRecords",
    summary: `${summary} ${plural(invalid, "other")} could not be read.`,
    remedy,
  };
}

function examineToken({ renewToken, status: { renewalError, tokenExpiresAt } }: Cluster, outage?: Check): Finding[] {
  if (!tokenExpiresAt || outage) return [];
  const remedy = ['"watchpost connect" sets up an account that may renew its own token.'];
  if (renewalError) {
    const summary = `The token cannot be renewed, and expires at ${tokenExpiresAt}.`;
    return [{ level: "problem", reason: "RenewalFailed", summary, detail: renewalError.message, remedy }];
  }
  if (renewToken) return [{ level: "ok", summary: `It expires at ${tokenExpiresAt}, and renewToken is on.` }];
  const summary = `The token expires at ${tokenExpiresAt}, and renewToken is off.`;
  return [{ level: "warning", reason: "TokenExpires", summary, remedy }];
}

async function test(api: Api, cluster: string, { name, status }: Webhook): Promise<Finding> {
  const { error } = await api.json<TestResult>("POST", clusterPath(cluster, "webhooks", name, "test"));
  if (!error) return { level: "ok", summary: "A test event was acknowledged." };
  const diagnosis = diagnoseDelivery(error, status.origin);
  return { level: "problem", ...diagnosis, summary: `A test event failed. ${diagnosis.summary}` };
}
