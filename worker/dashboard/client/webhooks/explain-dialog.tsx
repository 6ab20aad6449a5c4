import type { VNode } from "preact";
import { clusterPath, type Explanation, type Page, queryString } from "../../../../src/api/index.ts";
import { typeOf } from "../../../../src/display/events.ts";
import { capital, clock, sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { useQuery } from "../hooks/use-query.ts";
import { useReveal } from "../hooks/use-reveal.ts";
import { linkToChange } from "../objects/links.ts";
import { closeDialog, useParams } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Chips } from "../ui/chips.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Filters, TextFilter } from "../ui/filters.tsx";
import { SelectField } from "../ui/form.tsx";
import { Empty, LoadedList, Missing } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { settingsOf } from "./webhook-card.tsx";

export function ExplainDialog({ state: { cluster, webhooks } }: { state: ClusterState }): VNode {
  const { of = "", subject } = useParams();
  const webhook = webhooks.find(({ name }) => name === of);
  const fates = useQuery<Page<Explanation>>(
    webhook && subject && clusterPath(cluster, "webhooks", of, "explain") + queryString({ subject }),
  );
  const none = (
    <Empty title={`No retained event of ${subject}`}>
      Check that it is written as namespace/name, and that a watch's namespaces and selectors cover it. Its events may
      also be older than the history.
    </Empty>
  );
  return (
    <Dialog title="What became of each event" wide onClose={closeDialog}>
      <Filters onSame={fates.reload}>
        <SelectField label="Webhook" name="of" options={webhooks.map(({ name }) => name)} initial={of} />
        <TextFilter label="Object" name="subject" placeholder="namespace/name" required />
        <button type="submit" class="primary">
          Explain
        </button>
      </Filters>
      {webhook ? <Chips items={settingsOf(webhook)} /> : <Missing noun="webhook" name={of} />}
      {webhook && subject && (
        <LoadedList query={fates} empty={none}>
          {(items) => <Fates fates={items} isOfAlerts={webhook.watches.length === 0} />}
        </LoadedList>
      )}
    </Dialog>
  );
}

function Fates({ fates, isOfAlerts }: { fates: Explanation[]; isOfAlerts: boolean }): VNode {
  const { subject = "", event: marked } = useParams();
  const chosen = useReveal<HTMLParagraphElement>();
  // A webhook with no watch leaves out every change, and those would bury its alerts.
  const hidesChanges = isOfAlerts && !marked && fates.some(({ alert }) => alert);
  return (
    <Table<Explanation>
      label="What became of each event"
      items={fates.filter(({ alert }) => alert || !hidesChanges).toReversed()}
      isCurrent={({ sequence }) => sequence === marked}
      columns={{
        Event: ({ type, watch, alert, sequence }) => (
          <div>
            <strong>{capital(typeOf(type))}</strong> <span class="muted">{alert ?? watch}</span>
            {sequence === marked && (
              <p ref={chosen} class="note">
                The event that you chose
              </p>
            )}
          </div>
        ),
        Time: ({ time }) => <span class="whole">{clock(time)}</span>,
        Version: ({ watch, sequence, cause, resourceVersion }) =>
          cause === "existing" || cause === "alert" ? (
            resourceVersion
          ) : (
            <a class="whole" href={linkToChange(watch, subject, sequence)}>
              {resourceVersion}
            </a>
          ),
        Outcome: ({ outcome }) => <Badge state={outcome} />,
        Why: ({ detail }) => sentence(detail),
      }}
    />
  );
}
