import type { VNode } from "preact";
import { clock, plural } from "../format.ts";
import { linkToChange, linkToObject } from "../objects/links.ts";
import { tinted } from "../ui/badge.tsx";
import { endOf, type Mark, type Row, spansOf, type Track, toneOf } from "./record.ts";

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

export interface Window {
  from: number;
  to: number;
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

function Bars({ track, window: { from, to, beginOf } }: { track: Track; window: Window }): VNode {
  const { watch, subject, marks } = track;
  const part = (time: number): number => Math.min(1, (time - from) / (to - from));
  const percent = (value: number): string => `${(100 * value).toFixed(3)}%`;
  const groups = Map.groupBy(
    marks.filter(({ time }) => time >= from),
    ({ time }) => Math.floor(part(time) * MARKS_PER_WIDTH),
  );
  return (
    <div class="bars">
      {spansOf(track, Math.max(from, beginOf(watch)), to).map((span) => {
        const label = `${span.status || "Exists"}, ${clock(span.from)} to ${clock(span.to)}`;
        const place = { left: percent(part(span.from)), width: percent(part(span.to) - part(span.from)) };
        return (
          <a
            class="bar"
            href={linkToChange(watch, subject, span.mark?.sequence)}
            style={{ ...tinted(toneOf(span.status)), ...place }}
            title={label}
            aria-label={label}
          >
            <span>{span.status}</span>
          </a>
        );
      })}
      {[...groups.values()].map((group) => {
        const { type, time, sequence, status } = group.at(-1) as Mark;
        const label = `${type} at ${clock(time)}${status && `: ${status}`}${group.length > 1 ? `, after ${plural(group.length - 1, "other change")}` : ""}`;
        return (
          <a
            class={`mark ${type}`}
            href={linkToChange(watch, subject, sequence)}
            style={{ left: percent(part(time)) }}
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
