import type { VNode } from "preact";
import type { Cluster, Page } from "../../../../src/api/index.ts";
import { useQuery } from "../hooks/use-query.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { LoadedList } from "../ui/states.tsx";
import { ClusterCard } from "./cluster-card.tsx";
import { AddOrEditCluster } from "./cluster-form.tsx";
import { healthOf, rankOf, useUnreachable } from "./health.ts";

export function FleetView(): VNode {
  const clusters = useQuery<Page<Cluster>>("/v1/clusters");
  const unreachable = useUnreachable(clusters.data?.items ?? []);
  const rank = (cluster: Cluster): number => rankOf(healthOf(cluster, unreachable.get(cluster.name)));
  return (
    <>
      <div class="row">
        <h1 class="grow">Clusters</h1>
        <AddOrEditCluster />
      </div>
      <LoadedList query={clusters} empty={<NoCluster />}>
        {(items) => (
          <div class="cards">
            {items
              .toSorted((a, b) => rank(a) - rank(b))
              .map((cluster) => (
                <ClusterCard key={cluster.name} cluster={cluster} unreachable={unreachable.get(cluster.name)} />
              ))}
          </div>
        )}
      </LoadedList>
    </>
  );
}

function NoCluster(): VNode {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  const connect = `export WATCHPOST_URL=${url}\nexport WATCHPOST_TOKEN=your-token\nwatchpost connect prod --agent`;
  return (
    <div class="empty">
      <h2>No cluster yet</h2>
      <p>
        One command records a whole cluster and alerts on its common faults. Run it where kubectl reaches the cluster.
        It installs a small agent that dials out to this address, so the cluster needs no open port.
      </p>
      <pre>{connect}</pre>
      <div>
        <CopyButton text={connect} what="commands" />
      </div>
      <p>
        Add <code>--slack URL</code> to send the alerts to a channel. If Watchpost runs on the machine that has your
        kubeconfig, no agent is needed. Start it like this instead:
      </p>
      <pre>watchpost serve --context dev --preset recommended</pre>
    </div>
  );
}
