import type { VNode } from "preact";
import { clusterPath, type EmptyNamespace, type Watch } from "../../../../src/api/index.ts";
import { plural } from "../../../../src/display/words.ts";
import { isAmong } from "../../../../src/kube/sets.ts";
import { PRESETS } from "../../../../src/preset/index.ts";
import { useObjection } from "../api/access.ts";
import { api } from "../api/api.ts";
import { age, sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { SLOW_POLL_MS, useLoad } from "../hooks/use-query.ts";
import { linkTo, linkWith, useParams } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Chips } from "../ui/chips.tsx";
import { DeleteButton } from "../ui/form-dialog.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { RateChart } from "../ui/rate-chart.tsx";
import { Table } from "../ui/table.tsx";
import { objectsIn } from "./count.ts";
import { MissingWatches, NeededBy } from "./dependants.tsx";
import { NoWatch } from "./no-watch.tsx";
import { topWatches, watchesOf } from "./sets.ts";
import { AddOrEditWatch } from "./watch-form.tsx";

export function WatchesView({ state }: { state: ClusterState }): VNode {
  const { cluster } = state;
  const watches = topWatches(state.watches);
  const empty = useEmptyNamespaces(cluster, watches);
  const { objects, mayBeMore } = objectsIn(state.watches);
  return (
    <>
      <div class="row">
        <p class="grow muted">
          {plural(watches.length, "watch", "watches")} · {plural(objects, "object")}
          {mayBeMore && " or more"}
        </p>
        <AddOrEditWatch cluster={cluster} />
      </div>
      <MissingWatches state={state} />
      {watches.length === 0 ? (
        <NoWatch cluster={cluster} />
      ) : (
        <div class="card rows">
          {watches.map((watch) => (
            <WatchRow key={watch.name} state={state} watch={watch} empty={empty} />
          ))}
        </div>
      )}
    </>
  );
}

function useEmptyNamespaces(cluster: string, watches: Watch[]): EmptyNamespace[] {
  const named = watches.flatMap(({ namespaces = [], status }) =>
    status.synced ? namespaces.map((name) => `${name} ${status.objects > 0}`) : [],
  );
  const key = useObjection("whole") ? undefined : named.join();
  return useLoad(key, (signal) => api.list(cluster, "empty-namespaces", signal), SLOW_POLL_MS).data ?? [];
}

function WatchRow({ state, watch, empty }: { state: ClusterState; watch: Watch; empty: EmptyNamespace[] }): VNode {
  const { cluster, activity } = state;
  const { name, status } = watch;
  const isUnfolded = useParams().members === name;
  const named = (exists: boolean | null): string =>
    empty
      .flatMap((each) => (each.exists === exists && watch.namespaces?.includes(each.name) ? `“${each.name}”` : []))
      .join(" or ");
  // The preset leaves out groups that most clusters lack.
  const unmatched = status.unmatched?.filter((each) => !PRESETS.recommended.watches.all.exclude.includes(each)) ?? [];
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
              watch.namespaceSelector &&
                `in ${plural(status.namespaces ?? 0, "namespace")} with ${watch.namespaceSelector}`,
              watch.labelSelector,
              watch.fieldSelector,
              watch.metadataOnly && "metadata only",
            ]}
          />
          {status.members && (
            <a href={linkWith({ members: isUnfolded ? undefined : name })} aria-expanded={isUnfolded}>
              {plural(status.members.length, "kind")}, {status.skipped?.length} skipped
            </a>
          )}
        </div>
        <div>
          <ObjectsLink cluster={cluster} watch={watch} />
          <p class="note">{status.lastContactAt ? `Contact ${age(status.lastContactAt)} ago` : "No contact yet"}</p>
        </div>
        <RateChart activity={activity.filter((entry) => isAmong([name], entry.watch))} />
        <div class="row buttons">
          <AddOrEditWatch cluster={cluster} watch={watch} />
          <DeleteButton target={`watch ${name}`} path={clusterPath(cluster, "watches", name)} mayDrop>
            <p>Its cached objects and its history go, and no event is sent. Nothing changes in the cluster.</p>
            <NeededBy state={state} watch={name} />
          </DeleteButton>
        </div>
      </div>
      <ErrorNotice error={status.lastError} past={status.phase === "live"} />
      {named(false) && (
        <Notice tone="warn">The cluster has no namespace named {named(false)}. Check the spelling.</Notice>
      )}
      {status.phase === "live" && named(null) && (
        <Notice tone="muted">
          Nothing is in {named(null)}. Check the spelling: Watchpost may not ask whether a namespace has that name.
        </Notice>
      )}
      {unmatched.length > 0 && (
        <Notice tone="warn">It has no kind named “{unmatched.join("” or “")}” to leave out. Check the spelling.</Notice>
      )}
      {isUnfolded && <Members state={state} set={watch} />}
    </article>
  );
}

function ObjectsLink({ cluster, watch: { name, status } }: { cluster: string; watch: Watch }): VNode {
  if (!status.synced) return <span>Not listed yet</span>;
  return <a href={linkTo(cluster, "objects", { watch: name })}>{plural(status.objects, "object")}</a>;
}

function Members({ state: { cluster, watches }, set }: { state: ClusterState; set: Watch }): VNode {
  const { skipped = [] } = set.status;
  const isWell = ({ status }: Watch): number => Number(status.phase === "live");
  return (
    <>
      <Table<Watch>
        label={`Members of ${set.name}`}
        items={watchesOf(watches, set.name).toSorted((a, b) => isWell(a) - isWell(b))}
        columns={{
          Member: ({ name }) => name,
          Phase: ({ status }) => <Badge state={status.phase} />,
          Objects: (member) => <ObjectsLink cluster={cluster} watch={member} />,
          "Last error": ({ status }) => status.lastError && sentence(status.lastError.message),
        }}
      />
      {skipped.length > 0 && (
        <Table
          label={`Skipped by ${set.name}`}
          items={skipped}
          columns={{ Skipped: ({ resource }) => resource, Why: ({ message }) => sentence(message) }}
        />
      )}
    </>
  );
}
