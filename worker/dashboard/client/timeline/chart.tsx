import { Fragment, type VNode } from "preact";
import { type Gap, VERBS } from "../../../../src/display/events.ts";
import { plural } from "../../../../src/display/words.ts";
import { splitKey } from "../../../../src/kube/types.ts";
import type { Stretch } from "../../../base/stretches.ts";
import { clock } from "../format.ts";
import { linkToChange, linkToObject } from "../objects/links.ts";
import { linkTo } from "../shell/route.ts";
import { tinted } from "../ui/badge.tsx";
import type { AlertedRow, Firing } from "./firings.ts";
import { endOf, type Mark, marksOf, mostTelling, type Span, spansOf, type Track } from "./record.ts";
import { toneOf } from "./state.ts";
import { absencesOf, gapsOf, outside, within } from "./unseen.ts";

/** Changes that are closer than this part of the width share a mark. */
const MARKS_PER_WIDTH = 100;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const LEGEND = {
  good: "Running or ready",
  warn: "Not ready yet",
  bad: "Failing, or stuck",
  info: "Done, or other",
  muted: "No status",
};

export interface Window extends Stretch {
  cluster: string;
  causesOnly: boolean;
  gaps: Gap[];
  /** When what is known of a watch begins. */
  beginOf(watch: string): number;
}

export function Chart({ families, window }: { families: AlertedRow[][]; window: Window }): VNode {
  const { from, to } = window;
  return (
    <>
      <ul class="row legend note" aria-label="Legend">
        {Object.entries(LEGEND).map(([tone, text]) => (
          <li style={tinted(tone)}>{text}</li>
        ))}
        <li class="unseen-key">Not seen</li>
        <li class="decided-key">Decided change</li>
        <li class="firing-key">Alert</li>
        <li class="held-key">Silenced or inhibited</li>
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

function Lane({ row: { track, kind, name, depth, firings }, window }: { row: AlertedRow; window: Window }): VNode {
  return (
    <li class="lane" aria-label={`${kind} ${name}`}>
      <p style={{ "--depth": depth }}>
        <span class="note">{kind}</span> {track ? <a href={linkToTrack(track)}>{name}</a> : name}
      </p>
      {track ? <Bars track={track} window={window} /> : <p class="note">Not in these watches, or gone</p>}
      {[...Map.groupBy(firings, ({ alert }) => alert)].map(([alert, own]) => (
        <Fragment key={alert}>
          <p style={{ "--depth": depth + 1 }}>
            <span class="note">Alert</span> {alert}
          </p>
          <div class="bars">
            {own.map((firing) => (
              <FiringBar firing={firing} window={window} />
            ))}
          </div>
        </Fragment>
      ))}
    </li>
  );
}

const partIn = ({ from, to }: Stretch, time: number): number => Math.max(0, Math.min(1, (time - from) / (to - from)));
const percent = (value: number): string => `${(100 * value).toFixed(3)}%`;

function placeIn(window: Stretch, { from, to }: Stretch): { left: string; width: string } {
  return { left: percent(partIn(window, from)), width: percent(partIn(window, to) - partIn(window, from)) };
}

function FiringBar({ firing, window }: { firing: Firing; window: Window }): VNode {
  const { alert, instance, state, from, to, next = state } = firing;
  const isOpen = to === Infinity;
  const text = isOpen && next !== state ? `${state}, now ${next}` : state;
  const label = `${alert}: ${text}, from ${from ? clock(from) : "earlier"}${isOpen ? "" : `, ${next} at ${clock(to)}`}`;
  return (
    <a
      class={(isOpen ? next : state) === "firing" ? "bar firing" : "bar held"}
      href={linkTo(window.cluster, "now", { alert, instance })}
      style={placeIn(window, firing)}
      title={label}
      aria-label={label}
    >
      <span>{text}</span>
    </a>
  );
}

/** The change that began a bar. Where that is out of view, the object as it was during the bar. */
function linkToSpan(cluster: string, { watch, subject }: Track, { mark, from, to }: Span): string {
  if (mark) return linkToChange(watch, subject, mark.sequence);
  const { namespace } = splitKey(subject);
  const at = new Date((from + to) / 2).toISOString();
  return linkTo(cluster, "objects", { watch, namespace, at, open: "object", of: watch, subject });
}

function Bars({ track, window }: { track: Track; window: Window }): VNode {
  const { watch, subject } = track;
  const { from, to, gaps, beginOf, cluster, causesOnly } = window;
  const unseen = within([{ from, to: beginOf(watch) }, ...gapsOf(watch, gaps), ...absencesOf(track)], window);
  const spans = spansOf(track, from, to).flatMap((span) => outside(span, unseen));
  // A change whose time is only narrowed down is drawn in the middle of it.
  const partOf = ({ time, latest }: Mark): number => (partIn(window, time) + partIn(window, latest)) / 2;
  const groups = Map.groupBy(
    marksOf(track).filter(({ latest, isDecided }) => latest >= from && (isDecided || !causesOnly)),
    (mark) => Math.floor(partOf(mark) * MARKS_PER_WIDTH),
  );
  return (
    <div class="bars">
      {unseen.map((stretch) => {
        const label = `Not seen, ${clock(stretch.from)} to ${clock(stretch.to)}`;
        return <span class="unseen" role="img" style={placeIn(window, stretch)} title={label} aria-label={label} />;
      })}
      {spans.map((span) => {
        const label = `${span.status || "Exists"}, ${clock(span.from)} to ${clock(span.to)}`;
        return (
          <a
            class="bar"
            href={linkToSpan(cluster, track, span)}
            style={{ ...tinted(toneOf(span.status, span.to - span.from)), ...placeIn(window, span) }}
            title={label}
            aria-label={label}
          >
            <span>{span.status}</span>
          </a>
        );
      })}
      {[...groups.values()].map((group) => {
        const mark = mostTelling(group);
        const { verb, when, sequence, status, isDecided } = mark;
        const label = `${verb} ${when}${status && `: ${status}`}${group.length > 1 ? `, and ${plural(group.length - 1, "other change")}` : ""}`;
        return (
          <a
            class={`mark ${isDecided ? "decided" : ""} ${group.at(-1)?.verb === VERBS.deleted ? "deleted" : ""}`}
            href={linkToChange(watch, subject, sequence)}
            style={{ left: percent(partOf(mark)) }}
            title={label}
            aria-label={label}
            tabIndex={isDecided ? 0 : -1}
          >
            <span hidden>{label}</span>
          </a>
        );
      })}
    </div>
  );
}
