import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Alert, type AlertPreview, clusterPath } from "../../../../src/api/index.ts";
import { qualifiedName } from "../../../../src/kube/types.ts";
import { defaultsOf, RULE_NAMES, RULES, type RuleName, WORKLOAD } from "../../../../src/preset/index.ts";
import type { AlertSettings } from "../../../settings/alert.ts";
import { sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import * as field from "../settings/fields.tsx";
import { Preview } from "../settings/preview.tsx";
import { type Draft, type Fields, SettingsButton, SettingsDialog } from "../settings/settings-button.tsx";
import { DialogButton } from "../ui/dialog.tsx";
import { type Option, SelectField } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";
import { watchNames } from "../watches/sets.ts";

export const SEVERITIES: AlertSettings["severity"][] = ["critical", "error", "warning", "info"];

/** A crashing container runs in between, and would otherwise resolve and fire again at each restart. */
const OWN_DEFAULTS = { severity: "error", forSeconds: 60, resolveSeconds: 300 };

/** What a rule has settled is folded away. */
function fieldsOf(state: ClusterState, rule: RuleName | undefined, name?: string): Fields<AlertSettings> {
  const isRare = !!rule;
  const { inhibitedBy = [], ...ofRule }: Partial<AlertSettings> = rule ? defaultsOf(rule) : {};
  // In the rule's order, so that leaving them alone is no change to it.
  const others = new Set([...inhibitedBy, ...state.alerts.flatMap((alert) => (alert.name === name ? [] : alert.name))]);
  const inhibitors = field.choices("Hold back while one of these fires", [...others], { isRare: true });
  return {
    rule: { read: () => rule ?? null, control: () => null },
    watch: field.choice("Watch", watchNames(state.watches), { isRare }),
    when: field.code("When", {
      placeholder: 'object.status.phase == "Pending"',
      hint: "CEL over object and owner.",
      required: !rule,
      isRare,
    }),
    forSeconds: field.number("Fire after, in seconds", {
      placeholder: String(ofRule.forSeconds ?? 0),
      hint: "How long it must hold.",
    }),
    resolveSeconds: field.number("Resolve after, in seconds", {
      placeholder: String(ofRule.resolveSeconds ?? 0),
      hint: "How long it must be false. With 0, a crash loop fires again at each restart.",
    }),
    since: field.code("Count from", {
      placeholder: "object.metadata.creationTimestamp",
      hint: "CEL for each object's own time.",
      isRare: true,
    }),
    groupBy: field.code("Group by", {
      placeholder: WORKLOAD,
      hint: "CEL. Objects with one value fire once, together, even from different namespaces.",
      isRare,
    }),
    summary: field.code("Summary", {
      placeholder: "{{ owner.namespace }}/{{ owner.name }} is stuck",
      hint: "A template.",
      isRare,
    }),
    severity: field.choice("Severity", SEVERITIES),
    inhibitedBy: { ...inhibitors, read: (names) => (names.length + inhibitedBy.length > 0 ? names : null) },
  };
}

function formOf(state: ClusterState, rule: RuleName | undefined, name?: string) {
  const { cluster } = state;
  return {
    noun: "alert",
    collection: clusterPath(cluster, "alerts"),
    fields: fieldsOf(state, rule, name),
    example: "stuck-pods",
    preview: (draft: Draft) => <AlertTrial cluster={cluster} draft={draft} />,
  } as const;
}

export function AddOrEditAlert({ state, alert }: { state: ClusterState; alert?: Alert }): VNode {
  if (alert) return <SettingsButton {...formOf(state, alert.rule, alert.name)} item={alert} />;
  return (
    <DialogButton text="Add alert" class="primary" needs="write">
      {(close) => <AddAlert state={state} onClose={close} />}
    </DialogButton>
  );
}

function AddAlert({ state, onClose }: { state: ClusterState; onClose(): void }): VNode {
  const isAdded = (rule: RuleName): boolean => state.alerts.some((alert) => alert.rule === rule);
  const [first] = useState(RULE_NAMES.find((rule) => !isAdded(rule)));
  const [rule, setRule] = useState(first);
  const options = RULE_NAMES.map((name): Option => [name, isAdded(name) ? `${name} (added)` : name]);
  const choice = (
    <SelectField
      label="Rule"
      name="rule"
      options={[...options, ["", "A condition of my own"]]}
      initial={first}
      hint={rule && describeRule(state, rule)}
      onChoose={(value) => setRule(RULE_NAMES.find((name) => name === value))}
    />
  );
  const defaults = rule
    ? { name: state.alerts.some(({ name }) => name === rule) ? "" : rule, ...defaultsOf(rule) }
    : OWN_DEFAULTS;
  return <SettingsDialog {...formOf(state, rule)} defaults={defaults} lead={choice} onClose={onClose} />;
}

function describeRule({ watches }: ClusterState, rule: RuleName): string {
  const kinds: string[] = RULES[rule].resources;
  const isHeld = watches.some(({ status: { resource } }) => resource && kinds.includes(qualifiedName(resource)));
  return `It is built in, and judges ${kinds.join(", ")}.${isHeld ? "" : " It cannot fire until a watch holds them."}`;
}

function AlertTrial({ cluster, draft }: { cluster: string; draft: Draft }): VNode {
  return (
    <Preview<AlertPreview>
      cluster={cluster}
      collection="alerts"
      draft={draft}
      plan={(body) => [{ body, watch: body.watch as string }]}
    >
      {({ holds, group, summary, error }, subject) => (
        <>
          <Notice tone={holds || error ? "warn" : "good"}>
            The condition is {String(holds)} for {subject}, in the group {group}.
          </Notice>
          {error && <Notice tone="bad">{sentence(error.message)}</Notice>}
          <pre>{summary}</pre>
        </>
      )}
    </Preview>
  );
}
