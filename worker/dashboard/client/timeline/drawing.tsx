/** Chooses the rows to draw, and says what they leave out. */
import type { VNode } from "preact";
import { setOf } from "../../../../src/kube/sets.ts";
import type { Watch } from "../api/types.ts";
import { clock, count, plural } from "../format.ts";
import { useParams } from "../shell/route.ts";
import { Notice } from "../ui/notice.tsx";
import { Empty } from "../ui/states.tsx";
import { Chart } from "./chart.tsx";
import { MOST_EVENTS, MOST_OBJECTS, type Timeline } from "./load.ts";
import { clearest, familiesOf, isSelective, type Row, spansOf } from "./record.ts";

const MOST_ROWS = 400;

export function Drawing({
  timeline,
  watches,
  spanMs,
}: {
  timeline: Timeline;
  watches: Watch[];
  spanMs: number;
}): VNode {
  const { search = "" } = useParams();
  const { tracks, begins, cutAt = 0, hasMoreObjects } = timeline;
  const beginOf = (watch: string): number => begins.get(watch) ?? begins.get(setOf(watch)) ?? 0;
  const all = clearest(tracks, watches, beginOf);
  // The server's clock may be ahead of this one.
  const to = all.reduce((latest, { marks }) => Math.max(latest, marks.at(-1)?.time ?? 0), timeline.to);
  const earliest = all.reduce((first, { watch }) => Math.min(first, beginOf(watch)), to - 1000);
  const from = Math.max(to - spanMs, cutAt, earliest);
  const matches = ({ name, track }: Row): boolean =>
    (track?.subject ?? name).toLowerCase().includes(search.toLowerCase());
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
  const used = new Set(shown.flat().map(({ track }) => track?.watch));
  const selective = watches.filter((watch) => used.has(watch.name) && isSelective(watch)).map(({ name }) => name);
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
      {shown.length > 0 ? (
        <Chart families={shown} window={{ from, to, beginOf }} />
      ) : (
        <Empty title="Nothing in this time">
          The history has no such object. Check the namespace, or choose another time.
        </Empty>
      )}
      {selective.length > 0 && (
        <p class="note">An object that leaves the selector of {selective.join(" or ")} ends as if it were deleted.</p>
      )}
      {begins.size > 0 && (
        <p class="note">
          History begins {[...begins].map(([name, time]) => `at ${clock(time)} for ${name}`).join(", ")}.
        </p>
      )}
    </>
  );
}
