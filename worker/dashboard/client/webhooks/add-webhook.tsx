import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { create } from "../api/create.ts";
import { clusterPath } from "../api/request.ts";
import type { Webhook } from "../api/types.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Checkbox, Choices, SelectField, TextField, type Values } from "../ui/form.tsx";
import { FormDialog } from "../ui/form-dialog.tsx";

export function AddWebhook({ state, onClose }: { state: ClusterState; onClose(): void }): VNode {
  const [secret, setSecret] = useState<string>();
  const add = ({ text, all }: Values): Promise<void> =>
    create<Webhook>("webhook", clusterPath(state.cluster, "webhooks"), text("name"), {
      url: text("url") ?? "",
      watches: all("watches"),
      types: all("types"),
      format: text("format"),
      trigger: text("trigger"),
      filter: text("filter"),
      existing: text("existing") !== undefined,
    }).then((webhook) => (webhook.secret ? setSecret(webhook.secret) : onClose()));
  if (secret) return <SecretDialog secret={secret} onClose={onClose} />;
  return (
    <FormDialog title="Add a webhook" submit="Add webhook" work={add} onClose={onClose}>
      <TextField label="Name" name="name" placeholder="alerts" required />
      <TextField
        label="URL"
        name="url"
        placeholder="https://example.com/hook"
        hint="Only its origin is shown afterwards."
        required
      />
      <Choices label="Watches" name="watches" options={state.watches.map(({ name }) => name)} checked={false} />
      <Choices label="Event types" name="types" options={["added", "updated", "deleted"]} checked />
      <div class="pair">
        <SelectField label="Format" name="format">
          <option value="cloudevents">CloudEvents</option>
          <option value="slack">Slack message</option>
        </SelectField>
        <SelectField label="Updates that count" name="trigger">
          <option value="any">Any change</option>
          <option value="generation">A new generation</option>
        </SelectField>
      </div>
      <TextField
        label="Filter"
        name="filter"
        placeholder='object.status.phase == "Failed"'
        hint="Optional. CEL over object, oldObject and type."
      />
      <Checkbox label="Also send the objects that exist now" name="existing" />
    </FormDialog>
  );
}

function SecretDialog({ secret, onClose }: { secret: string; onClose(): void }): VNode {
  return (
    <Dialog title="Save the signing secret" onClose={onClose}>
      <p>The webhook is added. Its receiver checks each request with this secret, which is shown only this once.</p>
      <pre class="secret">{secret}</pre>
      <div class="row end">
        <CopyButton text={secret} what="secret" />
        <button type="button" class="primary" onClick={onClose}>
          Done
        </button>
      </div>
    </Dialog>
  );
}
