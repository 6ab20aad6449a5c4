import type { VNode } from "preact";
import { clusterPath } from "../api/request.ts";
import { CreateDialog } from "../ui/create-dialog.tsx";
import { Checkbox, TextField } from "../ui/fields.tsx";
import type { Values } from "../ui/form.tsx";

function settings({ text }: Values): object {
  return {
    resource: text("resource") ?? "",
    namespaces: text("namespaces")?.match(/[^\s,]+/g),
    labelSelector: text("labelSelector"),
    fieldSelector: text("fieldSelector"),
    metadataOnly: text("metadataOnly") !== undefined,
  };
}

export function AddWatch({ cluster, onClose }: { cluster: string; onClose(): void }): VNode {
  return (
    <CreateDialog
      noun="watch"
      collection={clusterPath(cluster, "watches")}
      example="shop-pods"
      settings={settings}
      onCreated={onClose}
      onClose={onClose}
    >
      <TextField
        label="Resource"
        name="resource"
        placeholder="pods"
        hint="As kubectl takes it: pods, deploy, widgets.example.com."
        required
      />
      <TextField label="Namespaces" name="namespaces" placeholder="All" hint="Separated by commas." />
      <div class="pair">
        <TextField label="Label selector" name="labelSelector" placeholder="app=web" />
        <TextField label="Field selector" name="fieldSelector" placeholder="status.phase=Running" />
      </div>
      <Checkbox label="Keep metadata only" name="metadataOnly" />
    </CreateDialog>
  );
}
