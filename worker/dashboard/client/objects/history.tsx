import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { clusterPath, IN_FULL, type ObjectEvent, readSlice } from "../../../../src/api/index.ts";
import { describeChanges } from "../../../../src/display/changes.ts";
import { statusOf } from "../../../../src/display/columns/index.ts";
import { atOrBetween, foundAt, verbOf, whenOf } from "../../../../src/display/events.ts";
import { plural } from "../../../../src/display/words.ts";
import { type KubeObject, splitKey, versionOf } from "../../../../src/kube/types.ts";
import { api } from "../api/api.ts";
import { clock } from "../format.ts";
import { usePages } from "../hooks/use-pages.tsx";
import { useLoad } from "../hooks/use-query.ts";
import { useReveal } from "../hooks/use-reveal.ts";
import { linkWith, useParams, usePast } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Diff } from "../ui/diff.tsx";
import { GapNotice } from "../ui/gaps.tsx";
import { Empty, Loaded, LoadedList } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Json } from "./json.tsx";

const MOST_CHANGES = 1000;
/** In the address's `from`, this before a sequence names the version that the event replaced. */
const BEFORE = "before-";

export interface Named {
  cluster: string;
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
}

/** An object's events, and the difference between any two of its versions. By default, that of its last change by the time in view. */
export function History({ cluster, watch, subject, scope }: Named): VNode {
  const params = useParams();
  const path = clusterPath(cluster, "events");
  const selection = { watch, subject, order: "desc", ...IN_FULL };
  const pages = usePages<ObjectEvent>(path, { params: selection });
  const until = usePast();
  const earlier = useLoad(
    until && `${watch} ${subject} ${until}`,
    (signal) => readSlice<ObjectEvent>(api, path, { ...selection, until, limit: 1 }, signal),
    0,
  );
  const { from, event: chosen = (until ? earlier : pages).data?.items[0]?.sequence } = params;

  async function eventAt(sequence: string, signal: AbortSignal): Promise<ObjectEvent> {
    const { items } = await api.page<ObjectEvent>(path, { ...selection, until: sequence, limit: 1 }, signal);
    if (items[0]?.sequence !== sequence) throw new Error("That change is not in this object's history.");
    return items[0];
  }

  async function compare(signal: AbortSignal): Promise<Comparison> {
    const [event, other] = await Promise.all([
      eventAt(chosen ?? "", signal),
      from && eventAt(from.replace(BEFORE, ""), signal),
    ]);
    const { object, oldObject } = event.data;
    if (!other) return { event, old: oldObject, object };
    const version = (from?.startsWith(BEFORE) && other.data.oldObject) || other.data.object;
    return other.sequence <= event.sequence ? { event, old: version, object } : { event, old: object, object: version };
  }

  const comparison = useLoad(chosen && `${watch} ${subject} ${from} ${chosen}`, compare, 0);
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
          {(loaded) => <Difference {...loaded} verb={from ? undefined : verbFor(loaded.event)} />}
        </Loaded>
      )}
      <GapNotice gaps={gaps} namespace={splitKey(subject).namespace} />
      <LoadedList query={pages} empty={none}>
        {(events) => (
          <Table<ObjectEvent>
            label="Versions"
            items={events}
            isCurrent={({ sequence }) => sequence === chosen || sequence === from}
            columns={{
              Time: (event) => (
                <a class="whole" href={linkWith({ event: event.sequence, from: undefined })}>
                  {whenOf(event, clock)}
                </a>
              ),
              Event: (event) => <Badge state={verbFor(event)} />,
              Status: ({ data }) => <span class="whole">{statusOf(data.object)}</span>,
              Changed: (event) => <Summary event={event} />,
              Version: ({ data, sequence }) => (
                <span class="whole">
                  {versionOf(data.object)}{" "}
                  {sequence !== chosen && sequence !== from && (
                    <a href={linkWith({ event: chosen, from: sequence })}>Compare</a>
                  )}
                </span>
              ),
            }}
          />
        )}
      </LoadedList>
      {first?.data.oldObject && (
        <a href={linkWith({ event: chosen, from: BEFORE + first.sequence })}>
          Compare with the earliest known version, {versionOf(first.data.oldObject)}
        </a>
      )}
      {pages.pager}
    </>
  );
}

function Summary({ event: { id, data } }: { event: ObjectEvent }): VNode {
  const { changes, omitted } = useMemo(() => describeChanges(data.oldObject ?? data.object, data.object, 1), [id]);
  const parts = [changes[0]?.path, omitted > 0 && `and ${omitted} more`, data.manager && `by ${data.manager}`];
  return <p class="note changed">{parts.filter(Boolean).join(" ")}</p>;
}

/** The `verb` is that of the event, unless two versions are compared. */
function Difference({ event, old, object, verb }: Comparison & { verb: string | undefined }): VNode {
  const { changes, omitted } = useMemo(() => describeChanges(old ?? object, object, MOST_CHANGES), [old, object]);
  const by = event.data.manager ? ` by ${event.data.manager}` : "";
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
      {old && (changes.length > 0 ? <Diff changes={changes} /> : <p class="muted">Only bookkeeping fields differ.</p>)}
      {omitted > 0 && <p class="note">{plural(omitted, "more change")} not shown.</p>}
      <details>
        <summary>The whole of version {versionOf(object)}</summary>
        <div class="stack tight">
          <Json object={object} />
        </div>
      </details>
    </section>
  );
}
