import type { VNode } from "preact";
import type { Cluster, Page } from "../../../../src/api/index.ts";
import { useQuery } from "../hooks/use-query.ts";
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
  return (
    <div class="empty">
      <h2>No cluster yet</h2>
      <p>
        Add one with its address and a token, or from a terminal where kubectl reaches it, which also makes the token.
      </p>
      <pre>{`export WATCHPOST_URL=${url}\nexport WATCHPOST_TOKEN=your-token\nwatchpost connect prod --resources pods,deployments`}</pre>
      <p>When you host Watchpost yourself, start it with a kubeconfig instead.</p>
      <pre>watchpost serve --kubeconfig ~/.kube/config</pre>
    </div>
  );
}
