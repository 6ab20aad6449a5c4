import type { VNode } from "preact";
import type { Change } from "../../../../src/display/changes.ts";
import { plural } from "../format.ts";
import { Badge } from "../ui/badge.tsx";
import type { Entry } from "./use-feed.ts";

const UNFOLDED = 4;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export function FeedRow({ entry, onExplain }: { entry: Entry; onExplain?(entry: Entry): void }): VNode {
  const { type, kind, subject, time, cause, manager, status, changes, omitted } = entry;
  const folded = changes.slice(UNFOLDED);
  const facts = [
    kind,
    type !== "deleted" && status,
    manager && `by ${manager}`,
    cause !== "watch" && `cause: ${cause}`,
  ];
  return (
    <li class="event">
      <time class="muted" dateTime={time} title={time}>
        {CLOCK.format(new Date(time))}
      </time>
      <Badge state={type} />
      <p>
        <strong>{subject}</strong> <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
      </p>
      {onExplain && (
        <button type="button" class="quiet" aria-label={`Delivery of ${subject}`} onClick={() => onExplain(entry)}>
          Delivery
        </button>
      )}
      {changes.length > 0 && (
        <div class="changes">
          <Diff changes={changes.slice(0, UNFOLDED)} />
          {folded.length > 0 && (
            <details>
              <summary>{plural(folded.length + omitted, "more change")}</summary>
              <Diff changes={folded} />
              {omitted > 0 && <p class="note">{plural(omitted, "change")} not shown.</p>}
            </details>
          )}
        </div>
      )}
    </li>
  );
}

function Diff({ changes }: { changes: Change[] }): VNode {
  return (
    <dl class="diff">
      {changes.map(({ path, before, after }) => (
        <div key={path} class="row">
          <dt class="muted">{path}</dt>
          <dd class="row">
            {before !== undefined && <del>{before}</del>}
            {after !== undefined && <ins>{after}</ins>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
