import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type AlertInstance, clusterPath } from "../../../../src/api/index.ts";
import { labelOf } from "../../../../src/display/causes.ts";
import type { SilenceSettings } from "../../../settings/silence.ts";
import { api } from "../api/api.ts";
import { clock, period } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { type Option, SelectField, TextField, textOf } from "../ui/form.tsx";
import { FormDialog } from "../ui/form-dialog.tsx";

type Props = { state: ClusterState; item: AlertInstance };
type Scope = [label: string, settings: Partial<SilenceSettings>];

const HOURS = [1, 2, 8, 24, 168];

/** The narrowest is first. */
function scopesOf({ alert, owner }: AlertInstance): Scope[] {
  const alerts = [alert];
  const anywhere: Scope = [`${alert} anywhere`, { alerts }];
  if (!owner) return [anywhere];
  const when = (["kind", "namespace", "name"] as const)
    .map((part) => `owner.${part} == ${JSON.stringify(owner[part])}`)
    .join(" && ");
  const namespaces = [owner.namespace];
  const inNamespace: Scope[] = [
    [`${alert} in ${owner.namespace}`, { alerts, namespaces }],
    [`Every alert in ${owner.namespace}`, { namespaces }],
  ];
  return [
    [`${alert} for ${labelOf(owner)}`, { alerts, when }],
    [`Every alert for ${labelOf(owner)}`, { when }],
    ...(owner.namespace ? inNamespace : []),
    anywhere,
  ];
}

export function SilenceButton({ state, item }: Props): VNode {
  return (
    <DialogButton text="Silence" label={`Silence ${item.alert} ${item.group}`} needs="write">
      {(close) => <SilenceDialog state={state} item={item} onClose={close} />}
    </DialogButton>
  );
}

function SilenceDialog({ state, item, onClose }: Props & { onClose(): void }): VNode {
  // A second attempt writes the same silence.
  const [name] = useState(() => `silence-${Math.random().toString(16).slice(2, 8)}`);
  const [scopes] = useState(() => scopesOf(item));
  async function save(data: FormData): Promise<string> {
    const [label, settings] = scopes[Number(textOf(data, "scope"))] as Scope;
    const endsAt = new Date(Date.now() + Number(textOf(data, "endsAt")) * 1000).toISOString();
    const body = { ...settings, endsAt, reason: textOf(data, "reason") || undefined };
    await api.json("PUT", clusterPath(state.cluster, "silences", name), { body });
    return `Silenced until ${clock(endsAt)}: ${label}.`;
  }
  return (
    <FormDialog title={`Silence ${item.alert}`} submit="Silence" work={save} onClose={onClose}>
      <p>What is silenced is still recorded. If it is still firing when the silence ends, it is sent then.</p>
      <SelectField label="What" name="scope" options={scopes.map(([label], index): Option => [`${index}`, label])} />
      <SelectField
        label="For"
        name="endsAt"
        options={HOURS.map((hours): Option => [`${hours * 3600}`, period(hours * 3600)])}
      />
      <TextField label="Reason" name="reason" placeholder="For whoever sees it" />
    </FormDialog>
  );
}
