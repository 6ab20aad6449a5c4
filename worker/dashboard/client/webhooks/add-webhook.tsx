import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clusterPath } from "../api/request.ts";
import type { Webhook } from "../api/types.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { Button } from "../ui/button.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { CreateDialog } from "../ui/create-dialog.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Checkbox, Choices, SelectField, TextField } from "../ui/fields.tsx";
import type { Values } from "../ui/form.tsx";

function settings({ text, all }: Values): object {
  return {
    url: text("url") ?? "",
    watches: all("watches"),
    types: all("types"),
    format: text("format"),
    trigger: text("trigger"),
    filter: text("filter"),
    existing: text("existing") !== undefined,
  };
}

export function AddWebhook({ state, onClose }: { state: ClusterState; onClose(): void }): VNode {
  const [secret, setSecret] = useState<string>();
  if (secret) return <SecretDialog secret={secret} onClose={onClose} />;
  return (
    <CreateDialog<Webhook>
      noun="webhook"
      collection={clusterPath(state.cluster, "webhooks")}
      example="alerts"
      settings={settings}
      onCreated={(webhook) => (webhook.secret ? setSecret(webhook.secret) : onClose())}
      onClose={onClose}
    >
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
        <SelectField
          label="Format"
          name="format"
          options={[
            ["cloudevents", "CloudEvents"],
            ["slack", "Slack message"],
          ]}
        />
        <SelectField
          label="Updates that count"
          name="trigger"
          options={[
            ["any", "Any change"],
            ["generation", "A new generation"],
          ]}
        />
      </div>
      <TextField
        label="Filter"
        name="filter"
        placeholder='object.status.phase == "Failed"'
        hint="Optional. CEL over object, oldObject and type."
      />
      <Checkbox label="Also send the objects that exist now" name="existing" />
    </CreateDialog>
  );
}

function SecretDialog({ secret, onClose }: { secret: string; onClose(): void }): VNode {
  return (
    <Dialog title="Save the signing secret" onClose={onClose}>
      <p>The webhook is added. Its receiver checks each request with this secret, which is shown only this once.</p>
      <pre class="secret">{secret}</pre>
      <div class="row end">
        <CopyButton text={secret} what="secret" />
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
