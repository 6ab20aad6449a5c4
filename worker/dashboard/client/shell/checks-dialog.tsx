import type { VNode } from "preact";
import { type Check, clusterPath, type Page } from "../../../../src/api/index.ts";
import { capital, sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { SLOW_POLL_MS, useQuery } from "../hooks/use-query.ts";
import { Badge } from "../ui/badge.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { closeDialog } from "./route.ts";

export function ChecksDialog({ state: { cluster } }: { state: ClusterState }): VNode {
  const checks = useQuery<Page<Check>>(clusterPath(cluster, "checks"), SLOW_POLL_MS);
  return (
    <Dialog title={`Connection to ${cluster}`} wide onClose={closeDialog}>
      <Loaded query={checks}>
        {({ items }) => (
          <Table
            label="Checks"
            items={items}
            columns={{
              Check: ({ name }) => <span class="whole">{capital(name)}</span>,
              Result: ({ ok }) => <Badge state={ok ? "passed" : "failed"} />,
              Detail: ({ message }) => sentence(message),
            }}
          />
        )}
      </Loaded>
    </Dialog>
  );
}
