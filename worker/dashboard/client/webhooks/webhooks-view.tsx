import type { VNode } from "preact";
import { isFailing } from "../../../../src/display/health.ts";
import { plural } from "../../../../src/display/words.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { Empty, NeedsWatch } from "../ui/states.tsx";
import { WebhookCard } from "./webhook-card.tsx";
import { AddOrEditWebhook } from "./webhook-form.tsx";

export function WebhooksView({ state }: { state: ClusterState }): VNode {
  const { cluster, watches, webhooks } = state;
  if (watches.length === 0 && webhooks.length === 0) return <NeedsWatch cluster={cluster} />;
  return (
    <>
      <div class="row">
        <p class="grow muted">{plural(webhooks.length, "webhook")}</p>
        <AddOrEditWebhook state={state} />
      </div>
      {webhooks.length === 0 && (
        <Empty title="No webhook yet">
          A webhook sends each change to a URL, signed and in order, and retries until the receiver takes it.
        </Empty>
      )}
      {webhooks
        .toSorted((a, b) => Number(isFailing(b.status)) - Number(isFailing(a.status)))
        .map((webhook) => (
          <WebhookCard key={webhook.name} state={state} webhook={webhook} />
        ))}
    </>
  );
}
