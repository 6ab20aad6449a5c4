import type { VNode } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";
import { setOf } from "../../../../src/kube/sets.ts";
import { splitKey } from "../../../../src/kube/types.ts";
import { Access } from "../api/access.ts";
import { clusterPath } from "../api/request.ts";
import type { ObjectEvent, Watch } from "../api/types.ts";
import { clock, count, localTime, plural } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { readPage } from "../hooks/use-pages.tsx";
import { useLoad } from "../hooks/use-query.ts";
import { go, linkWith, useParams } from "../shell/route.ts";
import { Filters } from "../ui/filters.tsx";
import { FieldErrors, SelectField, TextField } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty, Loaded, Missing, NeedsWatch, StaleNotice } from "../ui/states.tsx";
import { topWatches, watchNames } from "../watches/sets.ts";
import { Chart } from "./chart.tsx";
import { loadTimeline, MOST_EVENTS, MOST_OBJECTS, type Timeline } from "./load.ts";
import { familiesOf, type Row, spansOf } from "./record.ts";

const MOST_ROWS = 400;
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

/** These change all the time, and would crowd out the rest. */
const isNoise = ({ status }: Watch): boolean => ["Event", "Lease"].includes(status.resource?.kind ?? "");

export function TimelineView({ state: { cluster, watches } }: { state: ClusterState }): VNode {
  const { watch, namespace, minutes = DEFAULT_MINUTES, until, search } = useParams();
  const spanMs = Math.min(Math.max(Number(minutes) || Number(DEFAULT_MINUTES), 1), 525_600) * 60_000;
  const chosen = watch
    ? watches.filter(({ name }) => name === watch)
    : topWatches(watches).filter((each) => !isNoise(each));
  const drawn = chosen.filter(({ status }) => status.synced).map(({ name }) => name);
  const known = useNamespaces(cluster, watches);
  const wanted = { cluster, drawn, namespace, until, spanMs };
  const key = drawn.length > 0 && known ? JSON.stringify(wanted) : undefined;
  const query = useLoad<Timeline>(
    key,
    (signal, last) => loadTimeline({ ...wanted, watches }, signal, last),
    until ? 0 : undefined,
  );
  if (watches.length === 0 && !watch) return <NeedsWatch cluster={cluster} />;
  return (
    <>
      <FieldErrors value={query.error?.errors ?? []}>
        <Filters onSame={query.reload}>
          <TextField label="Namespace" name="namespace" placeholder="All" initial={namespace} suggestions={known} />
          <SelectField
            label="Watch"
            name="watch"
            options={[["", "All watches"], ...watchNames(watches)]}
            initial={watch}
          />
          <TextField label="Name contains" name="search" placeholder="web" initial={search} />
          <SelectField label="Time span" name="minutes" options={SPANS} initial={minutes} />
          <TextField label="Ending at" name="until" type="datetime-local" initial={localTime(until)} />
          <button type="submit">Show</button>
        </Filters>
      </FieldErrors>
      {!until && <StaleNotice watches={chosen} />}
      {watch && chosen.length === 0 ? (
        <Missing noun="watch" name={watch} />
      ) : drawn.length === 0 ? (
        <Empty title="Nothing to draw yet">
          No watch has completed its first list. Events and Leases are drawn only if you choose their watch.
        </Empty>
      ) : (
        !query.error?.errors.length && (
          <Loaded query={query}>{(timeline) => <Drawing timeline={timeline} spanMs={spanMs} search={search} />}</Loaded>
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
    const { items } = await readPage<ObjectEvent>(clusterPath(cluster, "events"), { watch, order: "desc" }, 50, signal);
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

function Drawing({
  timeline,
  spanMs,
  search = "",
}: {
  timeline: Timeline;
  spanMs: number;
  search: string | undefined;
}): VNode {
  const { tracks, begins, cutAt = 0, hasMoreObjects } = timeline;
  const all = [...tracks.values()];
  // The server's clock may be ahead of this one.
  const to = all.reduce((latest, { marks }) => Math.max(latest, marks.at(-1)?.time ?? 0), timeline.to);
  const beginOf = (watch: string): number => begins.get(watch) ?? begins.get(setOf(watch)) ?? 0;
  const earliest = all.reduce((first, { watch }) => Math.min(first, beginOf(watch)), to - 1000);
  const from = Math.max(to - spanMs, cutAt, earliest);
  const matches = ({ name }: Row): boolean => name.toLowerCase().includes(search.toLowerCase());
  const families = familiesOf(all.filter((track) => spansOf(track, from, to).length > 0)).filter((rows) =>
    rows.some(matches),
  );
  const changes = (rows: Row[]): number => Number(rows.some(({ track }) => track?.marks.length));
  const shown: Row[][] = [];
  let room = MOST_ROWS;
  for (const rows of families.toSorted((a, b) => changes(b) - changes(a))) {
    if (room > 0) shown.push(rows.slice(0, room));
    room -= rows.length;
  }
  if (shown.length === 0)
    return (
      <Empty title="Nothing in this time">
        No watch had such an object. Check the namespace, or choose another time.
      </Empty>
    );
  return (
    <>
      {cutAt > to - spanMs && (
        <Notice tone="muted">
          This shows the last {count(MOST_EVENTS)} changes, since {clock(cutAt)}. For earlier ones, choose one watch or
          an earlier end.
        </Notice>
      )}
      {hasMoreObjects && (
        <Notice tone="muted">
          Of the objects that did not change, only the first {count(MOST_OBJECTS)} of each watch are read.
        </Notice>
      )}
      {room < 0 && (
        <Notice tone="muted">{plural(-room, "more row")} would follow. Narrow it by namespace, watch or name.</Notice>
      )}
      <Chart families={shown} window={{ from, to, beginOf }} />
      {begins.size > 0 && (
        <p class="note">
          History begins {[...begins].map(([name, time]) => `at ${clock(time)} for ${name}`).join(", ")}.
        </p>
      )}
    </>
  );
}
