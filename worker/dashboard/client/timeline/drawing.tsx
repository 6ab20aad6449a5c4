/** Chooses the rows to draw, and says what they leave out. */
import type { VNode } from "preact";
import type { Watch } from "../../../../src/api/index.ts";
import { describeScope } from "../../../../src/display/events.ts";
import { count, plural } from "../../../../src/display/words.ts";
import { setOf } from "../../../../src/kube/sets.ts";
import { clock } from "../format.ts";
import { useParams } from "../shell/route.ts";
import { GapNotice } from "../ui/gaps.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty } from "../ui/states.tsx";
import { Chart } from "./chart.tsx";
import { MOST_EVENTS, MOST_OBJECTS, type Timeline } from "./load.ts";
import { clearest, familiesOf, type Row, spansOf } from "./record.ts";
import { stretchOf, within } from "./unseen.ts";

const MOST_ROWS = 400;

interface Props {
  timeline: Timeline;
  /** All of the cluster's, and those that are drawn. */
  watches: Watch[];
  drawn: Watch[];
  spanMs: number;
}

export function Drawing({ timeline, watches, drawn, spanMs }: Props): VNode {
  const { search = "", namespace } = useParams();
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
  // The chart leaves out the time before all history, which an empty one must still own up to.
  const asked = { from: shown.length > 0 ? from : to - spanMs, to };
  const gaps = timeline.gaps.filter((gap) => within([stretchOf(gap)], asked).length > 0);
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
      <GapNotice gaps={gaps} namespace={namespace} />
      {shown.length > 0 ? (
        <Chart families={shown} window={{ from, to, gaps, beginOf }} />
      ) : (
        <Empty title={gaps.length > 0 ? "Nothing on record, and not all was seen" : "Nothing in this time"}>
          The history has no such object. Check the namespace, or choose another time.{" "}
          {drawn.flatMap((watch) => describeScope(watch) ?? []).join(" ")}
        </Empty>
      )}
      {begins.size > 0 && (
        <p class="note">
          History begins {[...begins].map(([name, time]) => `at ${clock(time)} for ${name}`).join(", ")}.
        </p>
      )}
    </>
  );
}
