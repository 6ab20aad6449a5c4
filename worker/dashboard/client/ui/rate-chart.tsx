import type { VNode } from "preact";
import type { Activity } from "../../../../src/api/index.ts";
import { count, plural } from "../../../../src/display/words.ts";
import { sum } from "../format.ts";

const HEIGHT = 40;

/** A bar for each minute, oldest first. It adds up the watches, and with none only holds its place. */
export function RateChart({ activity }: { activity: Activity[] }): VNode {
  const perMinute = (activity[0]?.perMinute ?? []).map((_, minute) =>
    sum(activity.map((each) => each.perMinute[minute] ?? 0)),
  );
  const peak = Math.max(0, ...perMinute);
  const summary = perMinute.length > 0 ? `${plural(sum(perMinute), "event")} in the last hour` : "Event rate not known";
  return (
    <figure class="chart">
      <svg viewBox={`0 0 ${perMinute.length} ${HEIGHT}`} preserveAspectRatio="none" role="img" aria-label={summary}>
        {perMinute.map((events, index) => {
          const height = events === 0 ? 1.5 : 3 + (events / peak) * (HEIGHT - 3);
          const ago = perMinute.length - 1 - index;
          return (
            <rect class={events ? "" : "none"} x={index} y={HEIGHT - height} width={0.7} height={height}>
              <title>{`${plural(events, "event")}, ${ago ? `${ago} min ago` : "this minute"}`}</title>
            </rect>
          );
        })}
      </svg>
      <figcaption class="note">
        <span>{summary}</span>
        {peak > 0 && <span>peak {count(peak)}/min</span>}
      </figcaption>
    </figure>
  );
}
