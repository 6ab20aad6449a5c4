import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural, sum } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { Button } from "../ui/button.tsx";
import { Empty } from "../ui/states.tsx";
import { AddWatch } from "./add-watch.tsx";
import { WatchRow } from "./watch-row.tsx";

export function WatchesView({ state }: { state: ClusterState }): VNode {
  const { cluster, watches } = state;
  const [adding, setAdding] = useState(false);
  const objects = sum(watches.map(({ status }) => status.objects));
  return (
    <>
      <div class="row">
        <p class="grow muted">
          {plural(watches.length, "watch", "watches")} · {plural(objects, "object")}
        </p>
        <Button kind="primary" onClick={() => setAdding(true)}>
          Add watch
        </Button>
      </div>
      {watches.length === 0 ? (
        <Empty title="No watch yet">
          <p>A watch follows one kind of resource, such as pods. Add one to browse its objects and see them change.</p>
        </Empty>
      ) : (
        <div class="card rows">
          {watches.map((watch) => (
            <WatchRow key={watch.name} state={state} watch={watch} />
          ))}
        </div>
      )}
      {adding && <AddWatch cluster={cluster} onClose={() => setAdding(false)} />}
    </>
  );
}
