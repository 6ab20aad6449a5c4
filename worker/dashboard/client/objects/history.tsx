import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import {
  clusterPath,
  IN_FULL,
  type ObjectEvent,
  readSlice,
  type Slice,
  type Watch,
} from "../../../../src/api/index.ts";
import { byWhom } from "../../../../src/display/causes.ts";
import { describeChanges, wordChange } from "../../../../src/display/changes.ts";
import { statusOf } from "../../../../src/display/columns/index.ts";
import { atOrBetween, foundAt, typeOf, verbOf, whenOf } from "../../../../src/display/events.ts";
import { plural } from "../../../../src/display/words.ts";
import { type KubeObject, splitKey, uidOf, versionOf } from "../../../../src/kube/types.ts";
import { api } from "../api/api.ts";
import { clock } from "../format.ts";
import { usePages } from "../hooks/use-pages.tsx";
import { useLoad } from "../hooks/use-query.ts";
import { useReveal } from "../hooks/use-reveal.ts";
import { linkWith, type Params, useParams, usePast } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Diff } from "../ui/diff.tsx";
import { GapNotice } from "../ui/gaps.tsx";
import { Empty, Loaded, LoadedList } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Json } from "./json.tsx";

const MOST_CHANGES = 1000;
const LONGEST_IN_ROW = 60;
/** In the address's `versus`, this before a sequence names the version that the event replaced. */
const BEFORE = "before-";

export interface Named {
  cluster: string;
  watches: Watch[];
  watch: string;
  subject: string;
  /** What the watch looks at, unless that is all of its kind. */
  scope: string | undefined;
}

interface Comparison {
  event: ObjectEvent;
  /** The two versions, older first. An addition or a deletion that is compared with nothing has only one. */
  old: KubeObject | undefined;
  object: KubeObject;
  /** The later of the two is the object's deletion. */
  hasEnded: boolean;
}

/** An object's events, and the difference between any two of its versions. By default, that of its last change by the time in view. */
export function History({ cluster, watch, subject, scope }: Named): VNode {
  const params = useParams();
  const path = clusterPath(cluster, "events");
  const selection = { watch, subject, order: "desc", ...IN_FULL };
  const pages = usePages<ObjectEvent>(path, { params: selection });
  const until = usePast();
  const readLatest = (signal: AbortSignal) =>
    readSlice<ObjectEvent>(api, path, { ...selection, until, limit: 1 }, signal);
  // Once it is found it stays, so that neither a new event nor another page replaces what is being read.
  const latest = useLoad<Slice<ObjectEvent>>(`${watch} ${subject} ${until}`, async (signal, last) =>
    last?.items[0] ? last : readLatest(signal),
  );
  const { versus, event: chosen = latest.data?.items[0]?.sequence } = params;

  async function eventAt(sequence: string, signal: AbortSignal): Promise<ObjectEvent> {
    const { items } = await api.page<ObjectEvent>(path, { ...selection, until: sequence, limit: 1 }, signal);
    if (items[0]?.sequence !== sequence) throw new Error("That change is not in this object's history.");
    return items[0];
  }

  async function compare(signal: AbortSignal): Promise<Comparison> {
    const [event, other] = await Promise.all([
      eventAt(chosen ?? "", signal),
      versus && eventAt(versus.replace(BEFORE, ""), signal),
    ]);
    const { object, oldObject } = event.data;
    const hasEnded = typeOf((other && other.sequence > event.sequence ? other : event).type) === "deleted";
    if (!other) return { event, old: oldObject, object, hasEnded };
    const version = (versus?.startsWith(BEFORE) && other.data.oldObject) || other.data.object;
    return other.sequence <= event.sequence
      ? { event, old: version, object, hasEnded }
      : { event, old: object, object: version, hasEnded };
  }

  const comparison = useLoad(chosen && `${watch} ${subject} ${versus} ${chosen}`, compare, 0);
  const first = pages.data?.next ? undefined : pages.data?.items.at(-1);
  const { items = [], gaps = [] } = pages.data ?? {};
  const verbFor = (event: ObjectEvent): string => {
    const previous = items.find(({ sequence }) => sequence < event.sequence);
    return verbOf(event, previous && verbOf(previous));
  };
  const none = (
    <Empty title="No change on record">
      {gaps.length > 0 ? "It may have changed while it was not seen." : "The watch saw none within its history."}{" "}
      {scope}
    </Empty>
  );
  return (
    <>
      {chosen && (
        <Loaded query={comparison}>
          {(loaded) => <Difference {...loaded} verb={versus ? undefined : verbFor(loaded.event)} />}
        </Loaded>
      )}
      <GapNotice gaps={gaps} namespace={splitKey(subject).namespace} />
      <LoadedList query={pages} empty={none}>
        {(events) => (
          <Table<ObjectEvent>
            label="Versions"
            items={events}
            isCurrent={({ sequence }) => sequence === chosen || sequence === versus}
            columns={{
              Time: (event) => (
                <a class="whole" href={linkWith({ event: event.sequence, versus: undefined })}>
                  {whenOf(event, clock)}
                </a>
              ),
              Event: (event) => <Badge state={verbFor(event)} />,
              Status: ({ data }) => <span class="whole">{statusOf(data.object)}</span>,
              Changed: (event) => <Summary event={event} />,
              Version: ({ data, sequence }) => (
                <span class="whole">
                  {versionOf(data.object)}{" "}
                  {sequence !== chosen && sequence !== versus && (
                    <a href={linkWith({ event: chosen, versus: sequence })}>Compare</a>
                  )}
                </span>
              ),
            }}
          />
        )}
      </LoadedList>
      {first?.data.oldObject && (
        <a href={linkWith({ event: chosen, versus: BEFORE + first.sequence })}>
          Compare with the earliest known version, {versionOf(first.data.oldObject)}
        </a>
      )}
      {pages.pager}
    </>
  );
}

function Summary({ event: { id, data } }: { event: ObjectEvent }): VNode {
  const { changes, omitted } = useMemo(() => describeChanges(data.oldObject ?? data.object, data.object, 1), [id]);
  const parts = [
    changes[0] && wordChange(changes[0], LONGEST_IN_ROW),
    omitted > 0 && `and ${omitted} more`,
    byWhom(data),
  ];
  return <p class="note changed">{parts.filter(Boolean).join(" ")}</p>;
}

/** The `verb` is that of the event, unless two versions are compared. */
function Difference({ event, old, object, hasEnded, verb }: Comparison & { verb: string | undefined }): VNode {
  const { changes, omitted } = useMemo(() => describeChanges(old ?? object, object, MOST_CHANGES), [old, object]);
  const by = ` ${byWhom(event.data)}`.trimEnd();
  const fate = hasEnded
    ? "It was then deleted, or left the watch."
    : uidOf(old) !== uidOf(object) && "It was deleted and made again in between.";
  const linkToManifest = (moment: Params): string =>
    linkWith({ open: "manifest", event: undefined, versus: undefined, dialogPage: undefined, ...moment });
  const found = foundAt(event, clock);
  return (
    <section
      ref={useReveal<HTMLElement>(useParams().event ?? false, "start")}
      class="stack tight difference"
      aria-label="Difference"
    >
      <p>
        <strong>
          {old ? `From version ${versionOf(old)} to ${versionOf(object)}` : `Version ${versionOf(object)}`}
        </strong>{" "}
        {verb && (
          <span class="muted">
            {verb} {atOrBetween(event, clock)}
            {by}
            {found && `, ${found}`}
          </span>
        )}
      </p>
      {old && changes.length > 0 && <Diff changes={changes} />}
      {old && (fate || changes.length === 0) && <p class="muted">{fate || "Only bookkeeping fields differ."}</p>}
      {omitted > 0 && <p class="note">{plural(omitted, "more change")} not shown.</p>}
      <p class="row">
        {typeOf(event.type) !== "added" && (
          <a href={linkToManifest({ before: event.sequence })}>Manifest before this change</a>
        )}
        {typeOf(event.type) !== "deleted" && (
          <a href={linkToManifest({ event: event.sequence })}>Manifest after this change</a>
        )}
      </p>
      <details>
        <summary>The whole of version {versionOf(object)}</summary>
        <div class="stack tight">
          <Json object={object} />
        </div>
      </details>
    </section>
  );
}
