import type { VNode } from "preact";
import { clusterPath, request } from "../api/request.ts";
import type { Watch } from "../api/types.ts";
import { age, plural } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { linkTo } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Chips } from "../ui/chips.tsx";
import { ConfirmButton } from "../ui/confirm-button.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { RateChart } from "../ui/rate-chart.tsx";

export function WatchRow({ state: { cluster, activity }, watch }: { state: ClusterState; watch: Watch }): VNode {
  const { name, status } = watch;
  return (
    <article class="stack" aria-label={name}>
      <div class="watch">
        <div class="stack tight">
          <div class="row">
            <h2>{name}</h2>
            <Badge state={status.phase} />
          </div>
          <Chips
            items={[
              status.resource?.kind ?? watch.resource,
              watch.namespaces && `in ${watch.namespaces.join(", ")}`,
              watch.labelSelector,
              watch.fieldSelector,
              watch.metadataOnly && "metadata only",
            ]}
          />
        </div>
        <div>
          {status.synced ? (
            <a href={linkTo(cluster, "objects", { watch: name })}>{plural(status.objects, "object")}</a>
          ) : (
            "Not listed yet"
          )}
          <p class="muted small">
            {status.lastContactAt ? `Contact ${age(status.lastContactAt)} ago` : "No contact yet"}
          </p>
        </div>
        <RateChart perMinute={activity.find((entry) => entry.watch === name)?.perMinute ?? []} />
        <ConfirmButton
          verb="Delete"
          target={`watch ${name}`}
          work={() => request("DELETE", clusterPath(cluster, "watches", name))}
        >
          Its cached objects and its history go, and no event is sent. Nothing changes in the cluster.
        </ConfirmButton>
      </div>
      <ErrorNotice error={status.lastError} past={status.phase === "live"} />
    </article>
  );
}
