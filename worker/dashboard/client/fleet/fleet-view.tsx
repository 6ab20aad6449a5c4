import type { VNode } from "preact";
import type { Cluster, List } from "../api/types.ts";
import { useQuery } from "../hooks/use-query.ts";
import { LoadedList } from "../ui/states.tsx";
import { ClusterCard } from "./cluster-card.tsx";

const inTrouble = ({ status }: Cluster): number => Number(status.phase === "retrying" || status.phase === "unknown");
const troubleFirst = (a: Cluster, b: Cluster): number => inTrouble(b) - inTrouble(a);

export function FleetView(): VNode {
  const clusters = useQuery<List<Cluster>>("v1/clusters", { poll: true });
  return (
    <>
      <h1>Clusters</h1>
      <LoadedList query={clusters} empty={<NoCluster />}>
        {(items) => (
          <div class="cards">
            {items.toSorted(troubleFirst).map((cluster) => (
              <ClusterCard key={cluster.name} cluster={cluster} />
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
      <p>Register one from a terminal where kubectl reaches it. It shows here within seconds.</p>
      <pre>{`export WATCHPOST_URL=${url}\nexport WATCHPOST_TOKEN=your-token\nwatchpost connect prod --resources pods,deployments`}</pre>
      <p>When you host Watchpost yourself, start it with a kubeconfig instead.</p>
      <pre>watchpost serve --kubeconfig ~/.kube/config</pre>
    </div>
  );
}
