import type { VNode } from "preact";
import type { Webhook } from "../../../../src/api/index.ts";
import { isFailing } from "../../../../src/display/health.ts";
import { plural } from "../../../../src/display/words.ts";
import { age, clock, period, sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { Badge } from "../ui/badge.tsx";
import { Chips } from "../ui/chips.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { Stat } from "../ui/stat.tsx";
import { isStopped, WebhookActions } from "./webhook-actions.tsx";

export function settingsOf(webhook: Webhook): (string | false | undefined)[] {
  const { watches, alerts, types, trigger, filter, once, mode, batch, format } = webhook;
  return [
    watches.length > 0 && `watches: ${watches.join(", ")}`,
    alerts.length > 0 && `alerts: ${alerts.join(", ")}`,
    types.length < 3 && `types: ${types.join(", ")}`,
    trigger !== "any" && `trigger: ${[trigger].flat().join(", ")}`,
    filter && `filter: ${filter}`,
    once && `once in ${period(once.seconds)}`,
    mode !== "every" && `mode: ${mode}`,
    batch > 1 && `batch: ${batch}`,
    format !== "cloudevents" && `format: ${format}`,
  ];
}

export function WebhookCard({ state, webhook }: { state: ClusterState; webhook: Webhook }): VNode {
  const { name, status } = webhook;
  const {
    pending,
    oldestPendingAt,
    nextAttemptAt,
    filterErrors,
    lastFilterError,
    missingWatches,
    missingAlerts,
    lost,
  } = status;
  const backlogAge = pending && oldestPendingAt ? `${age(oldestPendingAt)} old` : undefined;
  return (
    <article class="card stack" aria-label={name}>
      <div class="summary">
        <div class="stack tight">
          <div class="row">
            <h2>{name}</h2>
            <Badge state={status.phase} />
            <span class="muted">{status.origin}</span>
          </div>
          <Chips items={settingsOf(webhook)} />
        </div>
        <dl class="stats">
          <Stat label="Delivered" value={status.delivered} />
          <Stat label="Backlog" value={pending} note={backlogAge} />
          <Stat label="Dead letters" value={status.deadLetters} alarming />
          {lost > 0 && <Stat label="Lost" value={lost} alarming />}
        </dl>
      </div>
      <ErrorNotice error={status.lastError} past={!isFailing(status)} />
      {nextAttemptAt && (
        <p class="muted">
          The next attempt is at <time dateTime={nextAttemptAt}>{clock(nextAttemptAt)}</time>.
        </p>
      )}
      {status.replayingThrough && (
        <Notice tone="info">A replay {isStopped(webhook) ? "waits until it is resumed" : "is under way"}.</Notice>
      )}
      {lastFilterError && (
        <Notice tone="muted">
          Its {status.lastFilterErrorSetting ?? "expression"} failed on {plural(filterErrors, "event")}.{" "}
          {sentence(lastFilterError)}
        </Notice>
      )}
      {missingWatches.length > 0 && <Notice tone="warn">No watch is named {missingWatches.join(" or ")}.</Notice>}
      {missingAlerts.length > 0 && <Notice tone="warn">No alert is named {missingAlerts.join(" or ")}.</Notice>}
      <WebhookActions state={state} webhook={webhook} />
    </article>
  );
}
