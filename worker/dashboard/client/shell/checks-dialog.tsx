import type { VNode } from "preact";
import { clusterPath } from "../api/request.ts";
import type { Check, List } from "../api/types.ts";
import { sentence } from "../format.ts";
import { useQuery } from "../hooks/use-query.ts";
import { Badge } from "../ui/badge.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";

export function ChecksDialog({ cluster, onClose }: { cluster: string; onClose(): void }): VNode {
  const checks = useQuery<List<Check>>(clusterPath(cluster, "checks"));
  return (
    <Dialog title={`Connection to ${cluster}`} wide onClose={onClose}>
      <Loaded query={checks}>
        {({ items }) => (
          <Table
            label="Checks"
            items={items}
            columns={{
              Check: ({ name }) => <span class="whole">{sentence(name)}</span>,
              Result: ({ ok }) => <Badge state={ok ? "passed" : "failed"} />,
              Detail: ({ message }) => sentence(message),
            }}
          />
        )}
      </Loaded>
    </Dialog>
  );
}
