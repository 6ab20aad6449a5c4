import type { VNode } from "preact";
import type { Cluster, List } from "../api/types.ts";
import { useQuery } from "../hooks/use-query.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { ClusterCard } from "./cluster-card.tsx";

const inTrouble = ({ status }: Cluster): number => Number(status.phase === "retrying" || status.phase === "unknown");

export function FleetView(): VNode {
  const clusters = useQuery<List<Cluster>>("v1/clusters", { poll: true });
  return (
    <>
      <h1>Clusters</h1>
      <Loaded query={clusters}>
        {({ items }) =>
          items.length === 0 ? (
            <NoCluster />
          ) : (
            <div class="cards">
              {items
                .toSorted((a, b) => inTrouble(b) - inTrouble(a))
                .map((cluster) => (
                  <ClusterCard key={cluster.name} cluster={cluster} />
                ))}
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function NoCluster(): VNode {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  return (
    <Empty title="No cluster yet">
      <p>Register one from a terminal where kubectl reaches it. It shows here within seconds.</p>
      <pre>{`export WATCHPOST_URL=${url}\nexport WATCHPOST_TOKEN=your-token\nwatchpost connect prod --resources pods,deployments`}</pre>
      <p>When you host Watchpost yourself, start it with a kubeconfig instead.</p>
      <pre>watchpost serve --kubeconfig ~/.kube/config</pre>
    </Empty>
  );
}
