import type { VNode } from "preact";
import type { Webhook } from "../api/types.ts";
import { isFailing } from "../fleet/health.ts";
import { age, plural } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { Badge } from "../ui/badge.tsx";
import { Chips } from "../ui/chips.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { Stats } from "../ui/stats.tsx";
import { WebhookActions } from "./webhook-actions.tsx";

function settingsOf({
  watches,
  types,
  trigger,
  filter,
  once,
  mode,
  batch,
  format,
}: Webhook): (string | false | undefined)[] {
  return [
    `watches: ${watches.join(", ")}`,
    types.length < 3 && `types: ${types.join(", ")}`,
    trigger !== "any" && `trigger: ${[trigger].flat().join(", ")}`,
    filter && `filter: ${filter}`,
    once && `once in ${once.seconds} s`,
    mode !== "every" && `mode: ${mode}`,
    batch > 1 && `batch: ${batch}`,
    format !== "cloudevents" && `format: ${format}`,
  ];
}

export function WebhookCard({ state, webhook }: { state: ClusterState; webhook: Webhook }): VNode {
  const { name, status } = webhook;
  const { pending, oldestPendingAt, filterErrors, missingWatches, lost } = status;
  return (
    <article class="card stack" aria-label={name}>
      <div class="webhook">
        <div class="stack tight">
          <div class="row">
            <h2>{name}</h2>
            <Badge state={status.phase} />
            <span class="muted">{status.origin}</span>
          </div>
          <Chips items={settingsOf(webhook)} />
        </div>
        <Stats
          stats={[
            { label: "Delivered", value: status.delivered },
            {
              label: "Backlog",
              value: pending,
              note: pending && oldestPendingAt ? `${age(oldestPendingAt)} old` : undefined,
            },
            { label: "Dead letters", value: status.deadLetters, alarming: true },
            ...(lost > 0 ? [{ label: "Lost", value: lost, alarming: true }] : []),
          ]}
        />
      </div>
      <ErrorNotice error={status.lastError} past={!isFailing(webhook)} />
      {filterErrors > 0 && (
        <Notice tone="plain">
          The filter failed on {plural(filterErrors, "event")}, and so left them out. {status.lastFilterError}
        </Notice>
      )}
      {missingWatches.length > 0 && <Notice tone="warn">No watch is named {missingWatches.join(" or ")}.</Notice>}
      <WebhookActions state={state} webhook={webhook} />
    </article>
  );
}
