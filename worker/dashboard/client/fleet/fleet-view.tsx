import type { VNode } from "preact";
import type { Cluster, Page } from "../../../../src/api/index.ts";
import { isLoopback } from "../../../../src/kube/addresses.ts";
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

/** No pod can reach a loopback address, so there the way without an agent is first. */
function NoCluster(): VNode {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  const ways = [
    {
      text: "Run this where kubectl reaches the cluster. It installs a small agent that dials out to Watchpost, so the cluster needs no open port. Its pod must be able to reach this address.",
      command: `export WATCHPOST_URL=${url}\nexport WATCHPOST_TOKEN=your-token\nwatchpost connect prod --agent`,
    },
    {
      text: "Where Watchpost runs on the machine that has your kubeconfig, start it with a context's name.",
      command: "watchpost serve --context dev --preset recommended",
    },
  ];
  return (
    <div class="empty">
      <h2>No cluster yet</h2>
      <p>
        One command records a whole cluster, and alerts on its common faults. Add <code>--slack URL</code> to send the
        alerts to a channel.
      </p>
      {(isLoopback(url) ? ways.toReversed() : ways).map(({ text, command }) => (
        <>
          <p>{text}</p>
          <pre>{command}</pre>
          <div>
            <CopyButton text={command} what="command" />
          </div>
        </>
      ))}
    </div>
  );
}
