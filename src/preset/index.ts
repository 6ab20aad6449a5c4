/** What Watchpost records and alerts on when it is told no more than `recommended`. The Worker and the command share it. */

import { equal } from "../kube/json.ts";
import { CREDENTIAL_GROUPS } from "./credential-groups.ts";
import { RULES, type RuleName, WORKLOAD } from "./rules.ts";

export { RULES, type RuleName, WORKLOAD };

type Settings = Record<string, unknown>;

export const RULE_NAMES = Object.keys(RULES) as RuleName[];

export const PRESETS = {
  recommended: {
    watches: { all: { resource: "*", include: ["events"], exclude: CREDENTIAL_GROUPS.map((group) => `*.${group}`) } },
    alerts: Object.fromEntries(RULE_NAMES.map((rule) => [rule, { rule }])),
  },
} satisfies Record<string, Record<string, Record<string, Settings>>>;

export type PresetName = keyof typeof PRESETS;

export function slackWebhook(url: string): Settings {
  return { url, format: "slack", alerts: ["*"], health: true };
}

/** The settings that an alert with a rule has unless it gives its own. */
export function defaultsOf(rule: RuleName): Settings {
  const { resources, settings } = RULES[rule];
  const when = settings.when.replace(/\n */g, " ");
  return { watch: resources[0], forSeconds: 0, resolveSeconds: 0, severity: "error", ...settings, when };
}

/** An alert's settings, less those that its rule gives. Only these are kept when a release changes the rule. */
export function ownSettings(alert: { rule?: RuleName | undefined }): Settings {
  const defaults = alert.rule ? defaultsOf(alert.rule) : {};
  return Object.fromEntries(Object.entries(alert).filter(([field, value]) => !equal(value, defaults[field])));
}
