import type { VNode } from "preact";
import { type Gap, VERBS } from "../../../../src/display/events.ts";
import { plural } from "../../../../src/display/words.ts";
import type { Stretch } from "../../../base/stretches.ts";
import { clock } from "../format.ts";
import { linkToChange, linkToObject } from "../objects/links.ts";
import { tinted } from "../ui/badge.tsx";
import { endOf, type Mark, marksOf, type Row, spansOf, type Track, toneOf } from "./record.ts";
import { absencesOf, gapsOf, outside, within } from "./unseen.ts";

/** Changes that are closer than this part of the width share a mark. */
const MARKS_PER_WIDTH = 100;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const LEGEND = {
  good: "Running or ready",
  warn: "On its way",
  bad: "Failing",
  info: "Done, or other",
  muted: "No status",
};

export interface Window extends Stretch {
  gaps: Gap[];
  /** When what is known of a watch begins. */
  beginOf(watch: string): number;
}

export function Chart({ families, window }: { families: Row[][]; window: Window }): VNode {
  const { from, to } = window;
  return (
    <>
      <ul class="row legend note" aria-label="Legend">
        {Object.entries(LEGEND).map(([tone, text]) => (
          <li style={tinted(tone)}>{text}</li>
        ))}
        <li class="unseen-key">Not seen</li>
      </ul>
      <div class="card timeline">
        <div class="lane axis note" aria-hidden="true">
          <span />
          <div>
            {TICKS.map((part) => (
              <span>{clock(from + part * (to - from))}</span>
            ))}
          </div>
        </div>
        {families.map((rows) => (
          <ul key={rows[0]?.id} aria-label={`${rows[0]?.kind} ${rows[0]?.name}`}>
            {rows.map((row) => (
              <Lane key={row.id} row={row} window={window} />
            ))}
          </ul>
        ))}
      </div>
    </>
  );
}

/** The name of a deleted object may be another's by now. */
function linkToTrack(track: Track): string {
  const { watch, subject } = track;
  const end = endOf(track);
  return end ? linkToChange(watch, subject, end.sequence) : linkToObject(watch, subject);
}

function Lane({ row: { track, kind, name, depth }, window }: { row: Row; window: Window }): VNode {
  return (
    <li class="lane" aria-label={`${kind} ${name}`}>
      <p style={{ "--depth": depth }}>
        <span class="note">{kind}</span> {track ? <a href={linkToTrack(track)}>{name}</a> : name}
      </p>
      {track ? <Bars track={track} window={window} /> : <p class="note">Not watched, or gone</p>}
    </li>
  );
}

function Bars({ track, window }: { track: Track; window: Window }): VNode {
  const { watch, subject } = track;
  const { from, to, gaps, beginOf } = window;
  const part = (time: number): number => Math.max(0, Math.min(1, (time - from) / (to - from)));
  const percent = (value: number): string => `${(100 * value).toFixed(3)}%`;
  const placeOf = (stretch: Stretch) => ({
    left: percent(part(stretch.from)),
    width: percent(part(stretch.to) - part(stretch.from)),
  });
  const unseen = within([{ from, to: beginOf(watch) }, ...gapsOf(watch, gaps), ...absencesOf(track)], window);
  const spans = spansOf(track, from, to).flatMap((span) => outside(span, unseen));
  // A change whose time is only narrowed down is drawn in the middle of it.
  const partOf = ({ time, latest }: Mark): number => (part(time) + part(latest)) / 2;
  const groups = Map.groupBy(
    marksOf(track).filter(({ latest }) => latest >= from),
    (mark) => Math.floor(partOf(mark) * MARKS_PER_WIDTH),
  );
  return (
    <div class="bars">
      {unseen.map((stretch) => {
        const label = `Not seen, ${clock(stretch.from)} to ${clock(stretch.to)}`;
        return <span class="unseen" role="img" style={placeOf(stretch)} title={label} aria-label={label} />;
      })}
      {spans.map((span) => {
        const label = `${span.status || "Exists"}, ${clock(span.from)} to ${clock(span.to)}`;
        return (
          <a
            class="bar"
            href={linkToChange(watch, subject, span.mark?.sequence)}
            style={{ ...tinted(toneOf(span.status)), ...placeOf(span) }}
            title={label}
            aria-label={label}
          >
            <span>{span.status}</span>
          </a>
        );
      })}
      {[...groups.values()].map((group) => {
        const mark = group.at(-1) as Mark;
        const { verb, when, sequence, status } = mark;
        const label = `${verb} ${when}${status && `: ${status}`}${group.length > 1 ? `, after ${plural(group.length - 1, "other change")}` : ""}`;
        return (
          <a
            class={verb === VERBS.deleted ? "mark deleted" : "mark"}
            href={linkToChange(watch, subject, sequence)}
            style={{ left: percent(partOf(mark)) }}
            title={label}
            tabIndex={-1}
          >
            <span hidden>{label}</span>
          </a>
        );
      })}
    </div>
  );
}
