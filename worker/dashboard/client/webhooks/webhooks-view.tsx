import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { Button } from "../ui/button.tsx";
import { Empty } from "../ui/states.tsx";
import { NeedsWatch } from "../watches/needs-watch.tsx";
import { AddWebhook } from "./add-webhook.tsx";
import { WebhookCard } from "./webhook-card.tsx";

export function WebhooksView({ state }: { state: ClusterState }): VNode {
  const { cluster, watches, webhooks } = state;
  const [adding, setAdding] = useState(false);
  if (watches.length === 0 && webhooks.length === 0) return <NeedsWatch cluster={cluster} />;
  return (
    <>
      <div class="row">
        <p class="grow muted">{plural(webhooks.length, "webhook")}</p>
        <Button kind="primary" onClick={() => setAdding(true)}>
          Add webhook
        </Button>
      </div>
      {webhooks.length === 0 && (
        <Empty title="No webhook yet">
          <p>A webhook sends each change to a URL, signed and in order, and retries until the receiver takes it.</p>
        </Empty>
      )}
      {webhooks.map((webhook) => (
        <WebhookCard key={webhook.name} state={state} webhook={webhook} />
      ))}
      {adding && <AddWebhook state={state} onClose={() => setAdding(false)} />}
    </>
  );
}
