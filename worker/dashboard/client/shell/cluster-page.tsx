import type { VNode } from "preact";
import { clusterPath, type KnownCluster } from "../../../../src/api/index.ts";
import { cannotFire, isFailing } from "../../../../src/display/health.ts";
import { isMember } from "../../../../src/kube/sets.ts";
import { AlertsView } from "../alerts/alerts-view.tsx";
import { InstancesDialog } from "../alerts/instances.tsx";
import { CompareView } from "../compare/compare-view.tsx";
import { FeedView } from "../feed/feed-view.tsx";
import { ClusterButtons } from "../fleet/cluster-form.tsx";
import { healthOf, useUnreachable } from "../fleet/health.ts";
import { type ClusterState, useClusterState } from "../hooks/use-cluster-state.ts";
import { useQuery } from "../hooks/use-query.ts";
import { NowView } from "../now/now-view.tsx";
import { OBJECT_PANES, ObjectDialog } from "../objects/object-dialog.tsx";
import { ObjectsView } from "../objects/objects-view.tsx";
import { TimelineView } from "../timeline/timeline-view.tsx";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { Loaded } from "../ui/states.tsx";
import { WatchesView } from "../watches/watches-view.tsx";
import { DeadLettersDialog } from "../webhooks/dead-letters-dialog.tsx";
import { ExplainDialog } from "../webhooks/explain-dialog.tsx";
import { WebhooksView } from "../webhooks/webhooks-view.tsx";
import { ChecksDialog } from "./checks-dialog.tsx";
import { go, linkToDialog, TABS, type Tab, useParams, useTabLinks } from "./route.ts";

type View = (props: { state: ClusterState }) => VNode;

const VIEWS: Record<Tab, View> = {
  now: NowView,
  compare: CompareView,
  watches: WatchesView,
  objects: ObjectsView,
  timeline: TimelineView,
  feed: FeedView,
  alerts: AlertsView,
  webhooks: WebhooksView,
};

/** By the address's `open`. Each can lie over any view. */
const DIALOGS = new Map<string | undefined, View>([
  ["checks", ChecksDialog],
  ...OBJECT_PANES.map((pane): [string, View] => [pane, ObjectDialog]),
  ["instances", InstancesDialog],
  ["dead-letters", DeadLettersDialog],
  ["delivery", ExplainDialog],
]);

export function ClusterPage({ cluster, tab }: { cluster: string; tab: Tab }): VNode {
  const { data } = useQuery<KnownCluster>(clusterPath(cluster));
  const state = useClusterState(cluster);
  const unreachable = useUnreachable(data ? [data] : []).get(cluster);
  const troubles: Partial<Record<Tab, number | undefined>> = {
    watches: state.data?.watches.filter(({ name, status }) => !isMember(name) && status.phase === "retrying").length,
    now: data?.status.firingAlerts,
    alerts: state.data?.alerts.filter(({ status }) => cannotFire(status)).length,
    webhooks: state.data?.webhooks.filter(({ status }) => isFailing(status)).length,
  };
  const linkOf = useTabLinks();
  const [View, Dialog] = [VIEWS[tab], DIALOGS.get(useParams().open)];
  if (state.error?.code === "NotFound") return <Loaded query={state}>{() => null}</Loaded>;
  return (
    <>
      <div class="row">
        <div class="grow">
          <div class="row">
            <h1>{cluster}</h1>
            {data && !state.error && <Badge state={healthOf(data, unreachable)} />}
          </div>
          <p class="muted">{data?.agent ? "Through its agent" : (data?.server ?? "\u00a0")}</p>
        </div>
        <div class="row">
          <Button needs="whole" onClick={() => go(linkToDialog({ open: "checks" }))}>
            Check connection
          </Button>
          <ClusterButtons name={cluster} cluster={data} />
        </div>
      </div>
      <nav class="tabs" aria-label="Views">
        {(Object.keys(TABS) as Tab[]).map((name) => (
          <a key={name} href={linkOf(name)} aria-current={name === tab ? "page" : undefined}>
            {TABS[name]}
            {Boolean(troubles[name]) && <span class="flag" role="img" aria-label={`${troubles[name]} in trouble`} />}
          </a>
        ))}
      </nav>
      <ErrorNotice error={unreachable ?? data?.status.renewalError ?? null} />
      {data?.status.storage.full && (
        <Notice tone="warn">This cluster's storage is full. Narrow or delete a watch, or keep less history.</Notice>
      )}
      <Loaded query={state}>
        {(loaded) => (
          <>
            <View state={loaded} />
            {Dialog && <Dialog state={loaded} />}
          </>
        )}
      </Loaded>
    </>
  );
}
