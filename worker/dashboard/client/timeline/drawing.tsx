/** Chooses the rows to draw, and says what they leave out. */
import type { VNode } from "preact";
import type { Watch } from "../../../../src/api/index.ts";
import { describeScope } from "../../../../src/display/events.ts";
import { count, plural } from "../../../../src/display/words.ts";
import { setOf } from "../../../../src/kube/sets.ts";
import { clock } from "../format.ts";
import { go, linkTo, linkWith, useParams } from "../shell/route.ts";
import { GapNotice } from "../ui/gaps.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty } from "../ui/states.tsx";
import { Chart } from "./chart.tsx";
import { type AlertedRow, firingsOf, withFirings } from "./firings.ts";
import { MOST_EVENTS, MOST_INSTANCES, MOST_OBJECTS, type Timeline } from "./load.ts";
import { clearest, familiesOf, type Row, spansOf } from "./record.ts";
import { stretchOf, within } from "./unseen.ts";

const MOST_ROWS = 400;

interface Props {
  cluster: string;
  timeline: Timeline;
  /** All of the cluster's, and those that are drawn. */
  watches: Watch[];
  drawn: Watch[];
  spanMs: number;
}

export function Drawing({ cluster, timeline, watches, drawn, spanMs }: Props): VNode {
  const { search = "", namespace, causes } = useParams();
  const causesOnly = causes === "true";
  const { tracks, steps, instances, begins, cutAt = 0, hasMoreObjects, hasMoreInstances } = timeline;
  const beginOf = (watch: string): number => begins.get(watch) ?? begins.get(setOf(watch)) ?? 0;
  const all = clearest(tracks, watches, beginOf);
  // The server's clock may be ahead of this one.
  const to = all.reduce((latest, { marks }) => Math.max(latest, marks.at(-1)?.time ?? 0), timeline.to);
  const earliest = all.reduce((first, { watch }) => Math.min(first, beginOf(watch)), to - 1000);
  const from = Math.max(to - spanMs, cutAt, earliest);
  const matches = ({ name, track }: Row): boolean =>
    (track?.subject ?? name).toLowerCase().includes(search.toLowerCase());
  const isKept = ({ track, firings }: AlertedRow): boolean =>
    !causesOnly || firings.length > 0 || !!track?.marks.some(({ isDecided, latest }) => isDecided && latest >= from);
  const existing = familiesOf(all.filter((track) => spansOf(track, from, to).length > 0));
  const families = withFirings(existing, firingsOf([...steps.values()], instances, { from, to }))
    .filter((rows) => rows.some(matches) && rows.some(isKept))
    .map((rows) => rows.filter(isKept));
  const interest = (rows: AlertedRow[]): number =>
    rows.some(({ firings }) => firings.length) ? 2 : Number(rows.some(({ track }) => track?.marks.length));
  const shown: AlertedRow[][] = [];
  let room = MOST_ROWS;
  for (const rows of families.toSorted((a, b) => interest(b) - interest(a))) {
    if (room > 0) shown.push(rows.slice(0, room));
    room -= rows.length;
  }
  // The chart leaves out the time before all history, which an empty one must still own up to.
  const asked = { from: shown.length > 0 ? from : to - spanMs, to };
  const gaps = timeline.gaps.filter((gap) => within([stretchOf(gap)], asked).length > 0);
  const ends = { from: new Date(from).toISOString(), to: new Date(to).toISOString() };
  const toggle = (): void => go(linkWith({ causes: causesOnly ? undefined : "true" }));
  return (
    <>
      <div class="row timeline-options">
        <label class="checkbox">
          <input type="checkbox" checked={causesOnly} onChange={toggle} />
          Causes only
        </label>
        <a href={linkTo(cluster, "compare", { namespace, ...ends })}>Compare the start with the end</a>
      </div>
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
      {hasMoreInstances && (
        <Notice tone="muted">Of the alerts that fired earlier, only the first {count(MOST_INSTANCES)} are read.</Notice>
      )}
      {room < 0 && (
        <Notice tone="muted">{plural(-room, "more row")} would follow. Narrow it by namespace, watch or name.</Notice>
      )}
      <GapNotice gaps={gaps} namespace={namespace} />
      {shown.length > 0 ? (
        <Chart families={shown} window={{ cluster, from, to, gaps, beginOf, causesOnly }} />
      ) : (
        <Empty title={gaps.length > 0 ? "Nothing on record, and not all was seen" : "Nothing in this time"}>
          {causesOnly ? "No decided change or alert is on record." : "The history has no such object."} Check the
          namespace, or choose another time. {drawn.flatMap((watch) => describeScope(watch) ?? []).join(" ")}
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
