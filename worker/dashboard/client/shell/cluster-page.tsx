import type { VNode } from "preact";
import { clusterPath } from "../api/request.ts";
import type { Cluster } from "../api/types.ts";
import { FeedView } from "../feed/feed-view.tsx";
import { healthOf, isFailing } from "../fleet/health.ts";
import { type ClusterState, useClusterState } from "../hooks/use-cluster-state.ts";
import { useQuery } from "../hooks/use-query.ts";
import { ObjectsView } from "../objects/objects-view.tsx";
import { Badge } from "../ui/badge.tsx";
import { DialogButton } from "../ui/dialog.tsx";
import { Notice } from "../ui/notice.tsx";
import { Loaded } from "../ui/states.tsx";
import { WatchesView } from "../watches/watches-view.tsx";
import { WebhooksView } from "../webhooks/webhooks-view.tsx";
import { ChecksDialog } from "./checks-dialog.tsx";
import { linkTo, type Params, TABS, type Tab } from "./route.ts";

const VIEWS: Record<Tab, (props: { state: ClusterState; params: Params }) => VNode> = {
  watches: WatchesView,
  objects: ObjectsView,
  feed: FeedView,
  webhooks: WebhooksView,
};

export function ClusterPage({ cluster, tab, params }: { cluster: string; tab: Tab; params: Params }): VNode {
  const { data } = useQuery<Cluster>(clusterPath(cluster), { poll: true });
  const state = useClusterState(cluster);
  const failing: Partial<Record<Tab, number | undefined>> = {
    watches: state.data?.watches.filter(({ status }) => status.phase === "retrying").length,
    webhooks: state.data?.webhooks.filter(isFailing).length,
  };
  const View = VIEWS[tab];
  return (
    <>
      <div class="row">
        <div class="grow">
          <div class="row">
            <h1>{cluster}</h1>
            {data && !state.error && <Badge state={healthOf(data, state.data?.webhooks)} />}
          </div>
          <p class="muted">{data?.server ?? "\u00a0"}</p>
        </div>
        <DialogButton text="Check connection">
          {(close) => <ChecksDialog cluster={cluster} onClose={close} />}
        </DialogButton>
      </div>
      <nav class="tabs" aria-label="Views">
        {(Object.keys(TABS) as Tab[]).map((name) => (
          <a key={name} href={linkTo(cluster, name)} aria-current={name === tab ? "page" : undefined}>
            {TABS[name]}
            {Boolean(failing[name]) && <span class="flag" role="img" aria-label={`${failing[name]} failing`} />}
          </a>
        ))}
      </nav>
      {data?.status.phase !== "unknown" && data?.status.storage.full && (
        <Notice tone="warn">This cluster's storage is full. Narrow or delete a watch, or lower historyBytes.</Notice>
      )}
      <Loaded query={state}>{(loaded) => <View state={loaded} params={params} />}</Loaded>
    </>
  );
}
