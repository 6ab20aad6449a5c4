import type { VNode } from "preact";
import { foundAt, typeOf, whenOf } from "../../../../src/display/events.ts";
import { plural } from "../../../../src/display/words.ts";
import { clock } from "../format.ts";
import { linkToChange } from "../objects/links.ts";
import { go, linkToDialog } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { Diff } from "../ui/diff.tsx";
import type { Entry } from "./use-feed.ts";

const UNFOLDED = 4;

interface Props {
  entry: Entry;
  webhook: string | undefined;
  /** Another watch has events of the same kind, which would look like repeats. */
  namesWatch: boolean;
}

export function FeedRow({ entry, webhook, namesWatch }: Props): VNode {
  const { sequence, watch, verb, kind, subject, occurrence, by, status, changes, omitted } = entry;
  const { cause } = occurrence.data;
  const time = occurrence.data.happenedAt ?? occurrence.time;
  const folded = changes.slice(UNFOLDED);
  const facts = [
    kind,
    typeOf(occurrence.type) !== "deleted" && status,
    by,
    namesWatch && `watch: ${watch}`,
    cause !== "watch" && cause !== "scope" && `cause: ${cause}`,
    foundAt(occurrence, clock),
  ];
  return (
    <li class="event">
      <time class="muted" dateTime={time} title={time}>
        {whenOf(occurrence, clock)}
      </time>
      <Badge state={verb} />
      <p>
        <a class="link" href={linkToChange(watch, subject, sequence)}>
          {subject}
        </a>{" "}
        <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
      </p>
      {webhook && (
        <Button
          class="quiet"
          label={`Delivery of ${subject}`}
          onClick={() => go(linkToDialog({ open: "delivery", of: webhook, subject, event: sequence }))}
        >
          Delivery
        </Button>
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
