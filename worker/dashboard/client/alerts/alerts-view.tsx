import type { VNode } from "preact";
import { type Alert, clusterPath } from "../../../../src/api/index.ts";
import { describeUnsent, STATES, takesAlert } from "../../../../src/display/delivery.ts";
import { count, plural } from "../../../../src/display/words.ts";
import { period, sum } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { linkTo } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Chips } from "../ui/chips.tsx";
import { DeleteButton } from "../ui/form-dialog.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { Stat } from "../ui/stat.tsx";
import { Empty, NeedsWatch, StaleNotice } from "../ui/states.tsx";
import { AddOrEditAlert, SEVERITIES } from "./alert-form.tsx";
import { FirstInstances } from "./instances.tsx";

const stateOf = ({ status }: Alert): string => STATES.find((state) => status[state]) ?? status.phase;

function rankOf({ status, severity }: Alert): number {
  return status.firing
    ? SEVERITIES.indexOf(severity)
    : SEVERITIES.length + (STATES.some((state) => status[state]) ? 0 : 1);
}

export function AlertsView({ state }: { state: ClusterState }): VNode {
  const { cluster, watches, alerts } = state;
  if (watches.length === 0 && alerts.length === 0) return <NeedsWatch cluster={cluster} />;
  const total = (of: "firing" | "pending"): string => `${count(sum(alerts.map(({ status }) => status[of])))} ${of}`;
  return (
    <>
      <div class="row">
        <p class="grow muted">
          {plural(alerts.length, "alert")} · {total("firing")} · {total("pending")}
        </p>
        <AddOrEditAlert state={state} />
      </div>
      <StaleNotice watches={watches.filter(({ name }) => alerts.some(({ status }) => status.watches.includes(name)))} />
      {alerts.length === 0 && (
        <Empty title="No alert to show">
          An alert fires once when a condition has held for long enough, and resolves once when it is over.
        </Empty>
      )}
      {alerts
        .toSorted((a, b) => rankOf(a) - rankOf(b))
        .map((alert) => (
          <AlertCard key={alert.name} state={state} alert={alert} />
        ))}
    </>
  );
}

function AlertCard({ state, alert }: { state: ClusterState; alert: Alert }): VNode {
  const { cluster, webhooks } = state;
  const { name, rule, watch, when, forSeconds, resolveSeconds, groupBy, severity, status } = alert;
  const takers = webhooks.flatMap((webhook) => (takesAlert(webhook, name) ? webhook.name : []));
  const isHeard = takers.length > 0;
  return (
    <article class="card stack" aria-label={name}>
      <div class="row">
        <div class="row grow">
          <h2>{name}</h2>
          <Badge state={stateOf(alert)} />
          <span class="muted">{severity}</span>
        </div>
        <div class="row buttons">
          <AddOrEditAlert state={state} alert={alert} />
          <DeleteButton target={`alert ${name}`} path={clusterPath(cluster, "alerts", name)}>
            <p>
              Whatever it has firing is resolved at once. {isHeard && `These webhooks get it: ${takers.join(", ")}.`}
            </p>
          </DeleteButton>
        </div>
      </div>
      <div class="summary">
        <Chips
          items={[
            `watch: ${status.watches.join(", ") || watch}`,
            forSeconds > 0 && `after ${period(forSeconds)}`,
            resolveSeconds > 0 && `resolves after ${period(resolveSeconds)}`,
            ...(rule ? [`rule: ${rule}`] : [groupBy && `by: ${groupBy}`, `when: ${when}`]),
          ]}
        />
        <dl class="stats">
          <Stat label="Firing" value={status.firing} alarming />
          {status.silenced > 0 && <Stat label="Silenced" value={status.silenced} />}
          {status.inhibited > 0 && <Stat label="Inhibited" value={status.inhibited} />}
          <Stat label="Pending" value={status.pending} />
          <Stat label="Errors" value={status.errors} />
        </dl>
      </div>
      {status.missingWatch && <Notice tone="warn">There is no watch “{watch}”, so it cannot fire.</Notice>}
      {status.unsent > 0 && (
        <Notice tone="warn">
          {count(status.firing)} firing, and {describeUnsent(status)}.{" "}
          {isHeard && "A webhook's filter leaves an alert out when it is false, or fails."}
        </Notice>
      )}
      <ErrorNotice error={status.lastError} past={status.phase !== "disabled"} />
      {STATES.some((each) => status[each]) && <FirstInstances state={state} alert={alert} />}
      {!isHeard && (
        <p class="note">
          None of <a href={linkTo(cluster, "webhooks")}>the webhooks</a> shown gets this alert.
        </p>
      )}
    </article>
  );
}
