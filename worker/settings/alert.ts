import { z } from "@hono/zod-openapi";
import { isRecord } from "../../src/kube/json.ts";
import { defaultsOf, RULE_NAMES } from "../../src/preset/index.ts";
import { Refusal } from "../base/refusal.ts";
import { compileExpression } from "../expression/index.ts";
import { checked, dnsLabel, parseSettings, template, watchName } from "./fields.ts";

export type { AlertData, Cause, EndCause, Owner, StallData } from "../../src/receiver/events.ts";

export const ALERT_VARIABLES = ["object", "owner"];
export const WHEN_VARIABLES = [...ALERT_VARIABLES, "oldObject", "ownerObject"];

const expression = (variables: string[]): z.ZodString =>
  checked(4096, (source) => compileExpression(source, variables));
const seconds = z.number().min(0).max(31_536_000).default(0);

export const alertSettings = z.strictObject({
  rule: z
    .enum(RULE_NAMES)
    .optional()
    .describe("The name of a built-in rule, which supplies the defaults of all other settings."),
  watch: watchName.describe(
    "The watch, set or resource whose objects the alert checks, including those that already exist.",
  ),
  when: expression(WHEN_VARIABLES).describe(
    "The condition, in CEL over `object`, `owner`, `ownerObject` and `oldObject`. If it fails on an object, " +
      "it counts as false.",
  ),
  since: expression(ALERT_VARIABLES)
    .optional()
    .describe(
      "CEL that gives a time from the object, or a list of times of which the latest counts. The alert then " +
        "also waits until that time is `forSeconds` ago for at least one object of the group.",
    ),
  forSeconds: seconds.describe(
    "How long the condition must be true before the alert fires. It must be 0 if `when` uses `oldObject`.",
  ),
  resolveSeconds: seconds.describe(
    "How long the condition must be false before the alert resolves. A shorter break does not restart " +
      "`forSeconds` either.",
  ),
  groupBy: expression(ALERT_VARIABLES)
    .optional()
    .describe(
      "CEL that gives a string. Objects with the same value fire as one group, which resolves when the last of " +
        "them does. By default each object fires separately.",
    ),
  summary: template
    .optional()
    .describe("A template for the alert's text. The default names the alert and the object's owner."),
  severity: z
    .enum(["critical", "error", "warning", "info"])
    .default("error")
    .describe("`critical`, `error`, `warning` or `info`. It is passed on in the alert's events."),
  inhibitedBy: z
    .array(dnsLabel)
    .max(20)
    .optional()
    .describe(
      "The names of other alerts. This alert is not sent while one of them fires for the same owner, or for the " +
        "node of its pods.",
    ),
});

export type AlertSettings = z.output<typeof alertSettings>;

/** What a request may give. */
export const alertRequest = alertSettings
  .partial({ watch: true, when: true })
  .describe("Without a rule, watch and when are required.");

/** Validates a request body, and fills in what its rule gives. */
export function checkAlert(body: unknown): AlertSettings {
  const given = isRecord(body) && Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null));
  const { rule } = parseSettings(alertSettings.pick({ rule: true }), given ? { rule: given.rule } : body);
  const settings = parseSettings(alertSettings, { ...(rule && defaultsOf(rule)), ...given });
  if (settings.forSeconds > 0 && compileExpression(settings.when, WHEN_VARIABLES).uses.includes("oldObject")) {
    throw Refusal.ofField("forSeconds", "must be 0, since the condition uses oldObject, and a change does not last");
  }
  return settings;
}
