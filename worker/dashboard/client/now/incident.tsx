/** One instance of an alert: what broke, what changed before it, and who changed it. */
import type { ComponentChildren, VNode } from "preact";
import { describeDoubts } from "../../../../src/answers/why.ts";
import { type AlertInstance, clusterPath, type Page, type Query, queryString } from "../../../../src/api/index.ts";
import { LOOK_BACK_MS, labelOf, listObjects } from "../../../../src/display/causes.ts";
import { statusOf } from "../../../../src/display/columns/index.ts";
import { describeState } from "../../../../src/display/delivery.ts";
import { typeOf } from "../../../../src/display/events.ts";
import { keyOf } from "../../../../src/kube/types.ts";
import type { AlertEvent, Owner } from "../../../../src/receiver/events.ts";
import { Subjects } from "../alerts/instances.tsx";
import { age, capital, clock } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { type Loading, SLOW_POLL_MS, useQuery } from "../hooks/use-query.ts";
import { useReveal } from "../hooks/use-reveal.ts";
import { Causes } from "../objects/causes.tsx";
import { Known } from "../objects/known.tsx";
import { linkToKnown } from "../objects/links.ts";
import { Badge } from "../ui/badge.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { SilenceButton } from "./silence-form.tsx";

/** An instance's event is written in the turn in which it fires. */
const FIRING_MS = 5000;

/** They are read again now and then, since the name behind a change comes with its audit record. */
function useEvents(cluster: string, query: Query): Loading<Page<AlertEvent>> {
  return useQuery(clusterPath(cluster, "events") + queryString(query), SLOW_POLL_MS);
}

export function Incident({
  state,
  item,
  isLinked = false,
}: {
  state: ClusterState;
  item: AlertInstance;
  isLinked?: boolean;
}): VNode {
  const { alert, instance, firedAt = "", clearedAt, webhooks, since } = item;
  const until = new Date(Date.parse(firedAt) + FIRING_MS).toJSON();
  const events = useEvents(state.cluster, { alert, instance, since: firedAt, until, limit: 1 });
  const [event] = events.data?.items ?? [];
  const isGone = events.error?.code === "Expired" || (events.data && !event);
  const delivery =
    item.state !== "firing"
      ? capital(describeState(item))
      : webhooks && (webhooks.length > 0 ? `Sent to ${webhooks.join(", ")}` : "No webhook took it");
  return (
    <Card
      state={state}
      about={item}
      badge={item.state === "firing" && clearedAt ? "resolving" : item.state}
      facts={[`since ${clock(since)} (${age(since)})`, delivery]}
      isLinked={isLinked}
      button={item.state !== "silenced" && <SilenceButton state={state} item={item} />}
    >
      {event && !(item.count === 1 && event.data.object.kind === item.owner?.kind) && (
        <Subjects state={state} watch={event.data.watch} item={item} />
      )}
      {isGone ? (
        <p class="note">What changed before it is no longer in the history.</p>
      ) : (
        <Loaded query={events}>{() => event && <Explanation state={state} event={event} />}</Loaded>
      )}
    </Card>
  );
}

/** The instance that a message links to. Without an `item` it is not among those that are open, and its events say why. */
export function LinkedIncident({
  state,
  alert,
  id,
  item,
}: {
  state: ClusterState;
  alert: string;
  id: string;
  item: AlertInstance | undefined;
}): VNode {
  return item ? <Incident state={state} item={item} isLinked /> : <Recorded state={state} alert={alert} id={id} />;
}

function Recorded({ state, alert, id }: { state: ClusterState; alert: string; id: string }): VNode {
  const events = useEvents(state.cluster, { alert, instance: id, order: "desc" });
  return (
    <Loaded query={events}>
      {({ items }) => {
        const [last] = items;
        if (!last)
          return (
            <Empty title="That alert is not on record">
              It may be older than the history, or outside this token's scope.
            </Empty>
          );
        const { since, cause } = last.data;
        const isOver = typeOf(last.type) === "resolved";
        const fired = items.find(({ type }) => typeOf(type) === "firing");
        return (
          <Card
            state={state}
            about={last.data}
            badge={!isOver ? "firing" : cause === "cleared" ? "resolved" : "closed"}
            facts={[
              isOver ? `from ${clock(since)} to ${clock(last.time)}` : `since ${clock(since)}`,
              isOver && cause !== "cleared" && `cause: ${cause}`,
            ]}
            isLinked
          >
            {fired && <Explanation state={state} event={fired} />}
          </Card>
        );
      }}
    </Loaded>
  );
}

interface CardProps {
  state: ClusterState;
  about: { alert: string; severity: string; group: string; owner?: Owner | undefined; summary?: string | undefined };
  badge: string;
  facts: (string | false | undefined)[];
  isLinked: boolean;
  button?: ComponentChildren;
  children: ComponentChildren;
}

function Card({
  state,
  about: { alert, severity, group, owner, summary },
  badge,
  facts,
  isLinked,
  button,
  children,
}: CardProps): VNode {
  return (
    <article
      ref={useReveal<HTMLElement>(isLinked)}
      class="card stack incident"
      aria-label={`${alert} ${group}`}
      aria-current={isLinked || undefined}
    >
      <div class="stack tight">
        <div class="row">
          <h3 class="row grow">
            <Badge state={badge} />
            {alert}
            {owner && <Known watches={state.watches} object={owner} pane="why" />}
          </h3>
          {button}
        </div>
        <p class="note">{[severity, ...facts].filter(Boolean).join(" · ")}</p>
        {/* The default summary only repeats the heading. */}
        {!(owner && summary === `${alert}: ${labelOf(owner)}`) && <p>{summary}</p>}
      </div>
      {children}
    </article>
  );
}

function Explanation({
  state: { cluster, watches },
  event: { data },
}: {
  state: ClusterState;
  event: AlertEvent;
}): VNode {
  const { causes = [], owner, workloads = [], events, unrecorded, gaps, object } = data;
  const status = statusOf(object);
  const warning = events.find(({ type }) => type === "Warning");
  const why = linkToKnown(watches, owner, "why");
  return (
    <div class="stack tight">
      {status && (
        <p class="note">
          When it fired: {object.kind} {keyOf(object)} was {status}
        </p>
      )}
      {warning && (
        <p class="note">
          Event {warning.reason}: {warning.message}
        </p>
      )}
      {workloads.length > 0 && <p class="note">On it: {listObjects(workloads)}</p>}
      <h4>{causes.length > 0 ? "Changed before it" : "No related change is recorded in the hour before"}</h4>
      <Causes
        cluster={cluster}
        causes={causes}
        subject={owner}
        doubts={describeDoubts(
          { unrecorded, gaps, since: new Date(Date.parse(data.since) - LOOK_BACK_MS).toISOString() },
          clock,
        )}
      />
      {why && <a href={why}>All related changes, up to now</a>}
    </div>
  );
}
