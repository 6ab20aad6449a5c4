/** The alerts and webhooks that need a watch: before it is deleted, and after. */
import type { VNode } from "preact";
import type { Parts } from "../../../../src/api/index.ts";
import { isAmong } from "../../../../src/kube/sets.ts";
import { Notice } from "../ui/notice.tsx";

function Dependants({ lead, alerts, webhooks }: Omit<Parts, "watches"> & { lead: string }): VNode | null {
  const lists = Object.entries({ alert: alerts, webhook: webhooks })
    .filter(([, items]) => items.length > 0)
    .map(([noun, items]) => `the ${noun}${items.length > 1 ? "s" : ""} ${items.map(({ name }) => name).join(", ")}`);
  return lists.length > 0 ? (
    <Notice tone="warn">
      {lead} {lists.join(", and ")}.
    </Notice>
  ) : null;
}

export function NeededBy({ state, watch }: { state: Parts; watch: string }): VNode {
  const needsIt = ({ watches }: { watches: string[] }): boolean => watches.some((name) => isAmong([watch], name));
  const alerts = state.alerts.filter(({ status }) => needsIt(status));
  return <Dependants lead="It is used by" alerts={alerts} webhooks={state.webhooks.filter(needsIt)} />;
}

export function MissingWatches({ state }: { state: Parts }): VNode {
  const alerts = state.alerts.filter(({ status }) => status.missingWatch);
  const webhooks = state.webhooks.filter(({ status }) => status.missingWatches.length > 0);
  return <Dependants lead="A watch is missing for" alerts={alerts} webhooks={webhooks} />;
}
