/** What the API reports. The schemas give both the types and the OpenAPI text. */
import { z } from "@hono/zod-openapi";

const time = z.string().meta({ format: "date-time" });
export const sequence = z.string().describe("A position in the cluster's log: 16 digits, which sort as text.");
const error = z.object({ reason: z.string(), message: z.string() });
export const failure = error.extend({ at: time });
const lastError = failure.nullable();
export const expressionSetting = z.enum(["filter", "once", "message", "text", "body"]);

export const resource = z.object({
  group: z.string(),
  version: z.string(),
  plural: z.string(),
  singular: z.string(),
  kind: z.string(),
  shortNames: z.array(z.string()),
  categories: z.array(z.string()).optional(),
  namespaced: z.boolean(),
  watchable: z.boolean(),
});

export const printerColumn = z.object({
  name: z.string(),
  type: z.string(),
  jsonPath: z.string(),
  format: z.string().optional(),
  description: z.string().optional(),
  priority: z.number().optional(),
});

const credentials = z.array(z.string()).describe("The write-only settings that it has, such as token or headers.NAME.");
const skipped = error.extend({ resource: z.string().describe("Such as secrets, or *.GROUP for a group that fails.") });

const auditStatus = z.object({
  records: z.int().describe("Those that are kept."),
  invalid: z.int().describe("Those that could not be read, in all."),
  lastAt: time.describe("When a list last came, to the minute."),
});

export const auditCounts = z.object({
  stored: z.int(),
  repeated: z.int(),
  ignored: z.int().describe("Those that changed nothing that a watch holds, or are older than history."),
  invalid: z.int(),
});

const agentStatus = z.object({
  connected: z.boolean(),
  since: time.nullable().describe("When it connected, or was lost."),
  version: z.string().nullable(),
  lastError: lastError.describe("NoAgent with none connected. Otherwise, why it cannot read its API server."),
});

export const clusterStatus = z.object({
  phase: z.enum(["idle", "syncing", "live", "retrying"]).describe("That of its worst watch; idle with none."),
  watches: z.int(),
  webhooks: z.int(),
  failingWebhooks: z
    .int()
    .describe("Those that are retrying or disabled, have dead letters, or name a missing watch or alert."),
  firingAlerts: z.int().describe("Alerts with an instance that is firing."),
  failingAlerts: z.int().describe("Alerts that cannot fire, since they are disabled or lack their watch."),
  sequence,
  credentials,
  tokenExpiresAt: time.nullable(),
  renewalError: lastError.optional().describe("Why the token could not be renewed."),
  agent: agentStatus.optional().describe("For a cluster with agent: true."),
  audit: auditStatus.optional().describe("Once audit records have come."),
  storage: z.object({ bytes: z.int(), historyBytes: z.int(), full: z.boolean() }),
  lastError,
});

export const watchStatus = z.object({
  phase: z.enum(["syncing", "live", "retrying"]),
  synced: z.boolean().describe("The first list is complete."),
  objects: z.int(),
  listed: z.int().optional().describe("Until then, the objects that it has read so far."),
  resourceVersion: z.string(),
  lastContactAt: time.nullable(),
  lastError,
  resource: resource.optional().describe("What discovery found."),
  printerColumns: z.array(printerColumn).optional().describe("Those of a custom resource, if its CRD may be read."),
  namespaces: z.int().optional().describe("How many match namespaceSelector."),
  members: z.array(z.string()).optional().describe("The names of a set's watches."),
  skipped: z.array(skipped).optional().describe("What a set leaves out, and why."),
  unmatched: z.array(z.string()).optional().describe("Names in exclude that match none of a set's kinds, if any."),
});

export const webhookStatus = z.object({
  phase: z.enum(["idle", "delivering", "retrying", "paused", "disabled"]),
  origin: z.string(),
  credentials,
  pending: z.int().describe("Events still due. Those not yet read from the log count before any filter but types."),
  oldestPendingAt: time.nullable(),
  nextAttemptAt: time.nullable().describe("When the events that wait after a failure will be attempted."),
  replayingThrough: sequence.optional().describe("While a replay is under way, the sequence at which it ends."),
  delivered: z.int(),
  attempts: z.int().describe("Requests made."),
  failures: z.int().describe("Requests that failed."),
  deadLetters: z.int(),
  lost: z.int(),
  filterErrors: z.int(),
  lastFilterError: z.string().optional(),
  lastFilterErrorSetting: expressionSetting.optional().describe("The setting whose expression that was."),
  lastError,
  acknowledgedThrough: sequence.describe("Nothing at or before this sequence is still due."),
  missingWatches: z.array(z.string()).describe("Names in watches that no watch has."),
  missingAlerts: z.array(z.string()).describe("Names in alerts that no alert has."),
  ratePerSecond: z.number().optional().describe("The limit in force: the setting, or else the format's own."),
});

export const alertStatus = z.object({
  phase: z
    .enum(["active", "waiting", "disabled"])
    .describe(
      "It is waiting while its watch is missing, out of contact or catching up, or objects are yet to be judged.",
    ),
  pending: z.int().describe("Instances that hold, and have not fired."),
  firing: z.int().describe("Instances that have fired, and are not held back."),
  silenced: z.int(),
  inhibited: z.int(),
  unsent: z.int().describe("Firing instances that no webhook has taken."),
  errors: z.int().describe("Evaluations that failed."),
  lastError,
  watches: z.array(z.string()).describe("The watches and sets that it judges."),
  missingWatch: z.boolean().describe("No watch has that name, or holds that resource."),
});

export const silenceStatus = z.object({
  phase: z.enum(["waiting", "active", "disabled"]),
  instances: z.int().describe("How many it holds back now."),
  missingAlerts: z.array(z.string()),
  lastError,
});

export const identity = z.object({ apiVersion: z.string(), kind: z.string(), namespace: z.string(), name: z.string() });

export const alertInstance = z.object({
  alert: z.string(),
  severity: z.string(),
  group: z.string(),
  state: z.enum(["pending", "firing", "silenced", "inhibited"]),
  silencedBy: z.array(z.string()).optional().describe("The silences that hold it back."),
  inhibitedBy: z.array(z.string()).optional().describe("The alerts that hold it back."),
  owner: identity.optional().describe("Once it has fired."),
  instance: z.string().optional().describe("As in its events, once it has fired."),
  since: time.describe("When it began to hold."),
  firedAt: time.optional(),
  clearedAt: time.optional().describe("Since when it has been false, if it waits for resolveSeconds to pass."),
  summary: z.string().optional(),
  webhooks: z.array(z.string()).optional().describe("Once it has fired, the webhooks that have taken it."),
  count: z.int().describe("The objects for which it holds now."),
  subjects: z.array(z.string()).describe("Up to 20 of them."),
});

export const testResult = z.object({
  id: z.string(),
  ok: z.boolean(),
  status: z.int().nullable().describe("The receiver's HTTP status."),
  durationMs: z.number(),
  error: error.nullable(),
  body: z.string().optional().describe("For a preview, what would be sent."),
});

export const webhookPreview = z.object({
  body: z.string().optional().describe("What would be sent, if it were not left out."),
  leftOut: z.enum(["types", "trigger", "filter"]).optional().describe("The setting that would leave the event out."),
  error: error.nullable(),
});

export const alertPreview = z.object({
  holds: z.boolean(),
  group: z.string(),
  summary: z.string(),
  error: error.nullable(),
});

export const emptyNamespace = z.object({
  name: z.string(),
  exists: z.boolean().nullable().describe("null where the cluster does not say."),
});

export const gap = z
  .object({ watch: z.string(), from: time, to: time.nullable().describe("null while it lasts.") })
  .meta({ id: "Gap", description: "A stretch in which a watch was out of contact, was down, or had not begun." });

const relation = z.string().describe('It completes "which ...", as "it mounts" and "owns it" do, or is "itself".');
const truncated = z.literal(true).optional().describe("The search met its limit, so there may be more.");

export const fieldChanges = {
  changes: z.array(z.object({ path: z.string(), from: z.string().optional(), to: z.string().optional() })),
  omitted: z.int().optional().describe("How many more fields changed."),
};

const cause = z
  .object({
    object: identity,
    relation,
    watch: z.string(),
    type: z.enum(["added", "updated", "deleted"]),
    time,
    sequence,
    before: sequence.optional().describe("The last moment at which the object was as it had been."),
    happenedAfter: time.optional(),
    happenedAt: time.optional(),
    manager: z.string().optional(),
    user: z.string().optional(),
    impersonatedBy: z.string().optional(),
    ...fieldChanges,
    undone: z.literal(true).optional().describe("It was taken back, or takes an earlier one back."),
  })
  .meta({ id: "Cause", description: "A change that someone decided." });

export const why = z.object({
  object: identity,
  status: z.string().describe("A word or two on its state."),
  firing: z
    .array(z.string())
    .optional()
    .describe("Without until: the alerts that are firing for it, or for what it owns."),
  troubleSince: time.optional().describe("Since when it has not been ready or available, by its own word."),
  since: time,
  until: time,
  items: z.array(cause).describe("The likeliest cause is first."),
  unrecorded: z.array(identity).describe("Related objects that no watch holds."),
  unwatched: z.array(z.string()).describe("Kinds that no watch holds, and that may have a related object."),
  gaps: z.array(gap),
  scoped: z.literal(true).optional().describe("The token may not see all that is related."),
  truncated,
});

export const related = z.object({
  items: z.array(z.object({ object: identity, relation })),
  gaps: z.array(gap),
  truncated,
});

export const dropped = z.object({
  pending: z.int().describe("Events that were still due, and will not be sent."),
  deadLetters: z.int().describe("Dead letters that can no longer be retried."),
});

const eventSummary = z.object({ id: z.string(), sequence, watch: z.string(), type: z.string(), time });

export const deadLetter = eventSummary.extend({
  source: z.string(),
  subject: z.string().optional(),
  attempts: z.int(),
  overtaken: z.boolean().describe("A later event of the object has been queued, so a retry drops this one."),
  lastError,
});

export const explanation = eventSummary.extend({
  alert: z.string().optional().describe("For an alert's event, its name."),
  cause: z.string(),
  resourceVersion: z.string(),
  outcome: z.enum(["delivered", "waiting", "dead", "left-out"]),
  setting: z.string().optional().describe("The setting that left it out."),
  attempts: z.int().optional(),
  detail: z.string(),
});

export const check = z.object({
  name: z.string(),
  ok: z.boolean(),
  reason: z.string().nullable(),
  message: z.string(),
});

export type Failure = z.output<typeof failure>;

export function failureOf(reason: string, message: string, now: number): Failure {
  return { reason, message, at: new Date(now).toISOString() };
}

/** For a stored record that does not fit its schema. */
export function invalidSettings(fault: string, now: number): Failure {
  return failureOf("InvalidSettings", `the stored settings are not valid (${fault}). Correct them.`, now);
}

export type AuditCounts = z.output<typeof auditCounts>;
export type AuditStatus = z.output<typeof auditStatus>;
export type Why = z.output<typeof why>;
export type Related = z.output<typeof related>;
export type AgentStatus = z.output<typeof agentStatus>;
export type ClusterStatus = z.output<typeof clusterStatus>;
export type WatchStatus = z.output<typeof watchStatus>;
export type WebhookStatus = z.output<typeof webhookStatus>;
export type AlertStatus = z.output<typeof alertStatus>;
export type AlertInstance = z.output<typeof alertInstance>;
export type TestResult = z.output<typeof testResult>;
export type WebhookPreview = z.output<typeof webhookPreview>;
export type AlertPreview = z.output<typeof alertPreview>;
export type EmptyNamespace = z.output<typeof emptyNamespace>;
export type DeadLetterSummary = z.output<typeof deadLetter>;
export type Explanation = z.output<typeof explanation>;
export type Gap = z.output<typeof gap>;
export type Dropped = z.output<typeof dropped>;
export type Check = z.output<typeof check>;
