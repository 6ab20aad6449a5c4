import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Difference, verbOfDifference } from "../../../../src/answers/diff.ts";
import { describeKinds } from "../../../../src/answers/survey.ts";
import { clusterPath, type Diff } from "../../../../src/api/index.ts";
import { plural } from "../../../../src/display/words.ts";
import { clock, endOfSecond, sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { usePages } from "../hooks/use-pages.tsx";
import { Known } from "../objects/known.tsx";
import { linkWith, useParams, usePast } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { FieldChanges } from "../ui/diff.tsx";
import { Filters, TextFilter } from "../ui/filters.tsx";
import { GapNotice } from "../ui/gaps.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty, LoadedList, NeedsWatch } from "../ui/states.tsx";

const HOUR_MS = 3_600_000;
const MOST_FIELDS = 30;

/** The net difference between two moments. Without `from`, it is that of the hour before the later one. */
export function CompareView({ state: { cluster, watches } }: { state: ClusterState }): VNode {
  const [opened] = useState(Date.now);
  const to = usePast();
  const { namespace, from = new Date((Date.parse(to ?? "") || opened) - HOUR_MS).toISOString() } = useParams();
  const params = { namespace, from: endOfSecond(from), to };
  const pages = usePages<Difference>(watches.length > 0 ? clusterPath(cluster, "diff") : undefined, {
    params,
    name: "page",
    pollMs: 0,
  });
  if (watches.length === 0) return <NeedsWatch cluster={cluster} />;
  const { errors = [], oldest } = pages.error ?? {};
  const diff = pages.data?.page as Diff | undefined;
  const isWhole = diff?.gaps.length === 0 && diff.incomplete.length === 0;
  return (
    <>
      <Filters errors={errors} also={{ page: undefined }} onSame={pages.reload}>
        <TextFilter label="Namespace" name="namespace" placeholder="All" />
        <TextFilter label="From" name="from" type="datetime-local" hint="By default, an hour before." />
        <TextFilter label="To" name="to" type="datetime-local" hint="By default, now." />
        <button type="submit">Compare</button>
      </Filters>
      {oldest && (
        <Notice tone="warn">
          The record does not reach back to {clock(from)}.{" "}
          <a href={linkWith({ from: oldest })}>Compare from {clock(oldest)}</a>, where it begins.
        </Notice>
      )}
      {diff && <Scope diff={diff} />}
      <GapNotice gaps={diff?.gaps} namespace={namespace} />
      {errors.length === 0 && !oldest && (
        <LoadedList
          query={pages}
          empty={
            <Empty title={isWhole ? "Nothing differs" : "No difference is recorded"}>
              A change that was taken back does not count.
            </Empty>
          }
        >
          {(items) => (
            <ul class="card rows" aria-label="Differences">
              {items.map((item) => (
                <li key={JSON.stringify(item.object)} class="stack tight">
                  <div class="row">
                    <Known watches={watches} object={item.object} pane="history" />
                    <Badge state={verbOfDifference(item)} />
                  </div>
                  <FieldChanges {...item} most={MOST_FIELDS} />
                </li>
              ))}
            </ul>
          )}
        </LoadedList>
      )}
      {pages.pager}
    </>
  );
}

function Scope({ diff: { from, to, resources, made, incomplete } }: { diff: Diff }): VNode {
  return (
    <>
      <p class="muted">
        From {clock(from.time)} to {clock(to.time)}, in the record of {describeKinds(resources)}. Status is left out
        {made > 0 && `, and so ${made === 1 ? "is" : "are"} ${plural(made, "object")} that controllers make`}.
      </p>
      {incomplete.length > 0 && (
        <Notice tone="warn">
          {incomplete.map(({ detail }) => (
            <p key={detail}>{sentence(detail)}</p>
          ))}
        </Notice>
      )}
    </>
  );
}
