import type { VNode } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";
import { clusterPath, type ObjectEvent, readSlice, type Watch } from "../../../../src/api/index.ts";
import { splitKey } from "../../../../src/kube/types.ts";
import { Access } from "../api/access.ts";
import { api } from "../api/api.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { useLoad } from "../hooks/use-query.ts";
import { go, linkWith, useParams, usePast } from "../shell/route.ts";
import { Filters, TextFilter, WatchFilter } from "../ui/filters.tsx";
import { SelectField } from "../ui/form.tsx";
import { Empty, Loaded, Missing, NeedsWatch, StaleNotice } from "../ui/states.tsx";
import { topWatches } from "../watches/sets.ts";
import { Drawing } from "./drawing.tsx";
import { isNoise, loadTimeline, type Timeline } from "./load.ts";

const DEFAULT_MINUTES = "60";
const SPANS: [string, string][] = [
  ["5", "5 minutes"],
  ["15", "15 minutes"],
  ["60", "1 hour"],
  ["360", "6 hours"],
  ["1440", "1 day"],
  ["10080", "7 days"],
  ["43200", "30 days"],
];

export function TimelineView({ state: { cluster, watches } }: { state: ClusterState }): VNode {
  const { watch, namespace, minutes = DEFAULT_MINUTES } = useParams();
  const until = usePast();
  const spanMs = Math.min(Math.max(Number(minutes) || Number(DEFAULT_MINUTES), 1), 525_600) * 60_000;
  const chosen = watch
    ? watches.filter(({ name }) => name === watch)
    : topWatches(watches).filter((each) => !isNoise(each));
  const synced = chosen.filter(({ status }) => status.synced).map(({ name }) => name);
  const known = useNamespaces(cluster, watches);
  const wanted = { cluster, namespace, until, spanMs };
  const key = synced.length > 0 && known ? JSON.stringify([wanted, synced, chosen.length]) : undefined;
  const query = useLoad<Timeline>(
    key,
    (signal, last) => loadTimeline({ ...wanted, watches, drawn: chosen }, signal, last),
    until ? 0 : undefined,
  );
  if (watches.length === 0 && !watch) return <NeedsWatch cluster={cluster} />;
  return (
    <>
      <Filters errors={query.error?.errors} onSame={query.reload}>
        <TextFilter label="Namespace" name="namespace" placeholder="All" suggestions={known} />
        <WatchFilter watches={watches} />
        <TextFilter label="Name contains" name="search" placeholder="web" />
        <SelectField label="Time span" name="minutes" options={SPANS} initial={minutes} />
        <TextFilter label="Ending at" name="until" type="datetime-local" />
        <button type="submit">Show</button>
      </Filters>
      {!until && <StaleNotice watches={chosen} />}
      {watch && chosen.length === 0 ? (
        <Missing noun="watch" name={watch} />
      ) : namespace && chosen.length > 0 && chosen.every(({ status }) => status.resource?.namespaced === false) ? (
        <Empty title="These objects are in no namespace">
          <a href={linkWith({ namespace: undefined })}>Show them all</a>
        </Empty>
      ) : synced.length === 0 ? (
        <Empty title="Nothing to draw yet">
          No watch has completed its first list. Events and Leases are drawn only if you choose their watch.
        </Empty>
      ) : (
        !query.error?.errors.length && (
          <Loaded query={query}>
            {(timeline) => (
              <Drawing cluster={cluster} timeline={timeline} watches={watches} drawn={chosen} spanMs={spanMs} />
            )}
          </Loaded>
        )
      )}
    </>
  );
}

/** The namespaces worth offering, the one that changed last first. A timeline that was opened with no choice starts there. */
function useNamespaces(cluster: string, watches: Watch[]): string[] | undefined {
  const { namespaces: allowed } = useContext(Access);
  const isBare = Object.keys(useParams()).length === 0;
  const load = async (signal: AbortSignal): Promise<string[]> => {
    const watch = topWatches(watches)
      .flatMap((each) => (isNoise(each) ? [] : each.name))
      .join();
    const query = { watch, order: "desc", limit: 50 };
    const { items } = await readSlice<ObjectEvent>(api, clusterPath(cluster, "events"), query, signal);
    const recent = items.map(({ subject }) => splitKey(subject).namespace);
    return [...new Set([...recent, ...(allowed ?? watches.flatMap(({ namespaces = [] }) => namespaces))])].filter(
      Boolean,
    );
  };
  const { data, error } = useLoad(cluster, load, 0);
  useLayoutEffect(() => {
    if (isBare && data?.[0]) go(linkWith({ namespace: data[0] }), { replace: true });
  }, [isBare, data]);
  return error ? [] : isBare && data?.[0] ? undefined : data;
}
