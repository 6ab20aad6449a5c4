import type { VNode } from "preact";
import { clusterPath, type Watch } from "../../../../src/api/index.ts";
import type { WatchSettings } from "../../../settings/watch.ts";
import * as field from "../settings/fields.tsx";
import { type Fields, SettingsButton } from "../settings/settings-button.tsx";

function fieldsOf(isNew: boolean): Fields<WatchSettings> {
  const isRare = true;
  const hint = isNew
    ? "As kubectl takes it: pods, deploy, widgets.example.com. Or * for every kind."
    : "It cannot be changed.";
  return {
    resource: field.text("Resource", { placeholder: "pods", hint, required: true, readOnly: !isNew }),
    namespaces: field.list("Namespaces", {
      placeholder: "All",
      hint: isNew
        ? "Separated by commas."
        : "What a narrower watch leaves out is no longer watched. Its webhooks get a deleted event for it.",
    }),
    labelSelector: field.text("Label selector", { placeholder: "app=web" }),
    fieldSelector: field.text("Field selector", { placeholder: "status.phase=Running" }),
    metadataOnly: field.flag("Keep metadata only"),
    namespaceSelector: field.text("Namespaces by label", {
      isRare,
      placeholder: "team=shop",
      hint: "In place of a list.",
    }),
    exclude: field.list("Kinds to leave out", {
      isRare,
      hint: "Only for * or *.GROUP. Secrets, Events and Leases are left out anyway.",
    }),
    include: field.list("Kinds to record all the same", { isRare, hint: "Any of secrets, events and leases." }),
    drop: field.pointers("Fields to drop", {
      isRare,
      placeholder: "/metadata/managedFields",
      hint: "JSON Pointers, or none.",
    }),
    redactSecrets: field.flag("Redact Secrets", { isRare, hint: "Store a keyed hash in place of each value." }),
    relistSeconds: field.number("Full check, in seconds", { isRare, placeholder: "6 hours" }),
  };
}

export function AddOrEditWatch({ cluster, watch }: { cluster: string; watch?: Watch }): VNode {
  return (
    <SettingsButton
      noun="watch"
      collection={clusterPath(cluster, "watches")}
      fields={fieldsOf(!watch)}
      item={watch}
      defaults={{ redactSecrets: true }}
      example="shop-pods"
    />
  );
}
