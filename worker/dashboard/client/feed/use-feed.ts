import { useEffect, useState } from "preact/hooks";
import { describeChanges } from "../../../../src/display/changes.ts";
import { statusOf } from "../../../../src/display/columns/index.ts";
import { verbOf, watchOf } from "../../../../src/display/events.ts";
import { insertByTime, placeOf } from "../../../../src/display/late.ts";
import type { ObjectEvent } from "../api/types.ts";
import type { Params } from "../shell/route.ts";
import { type Connection, follow } from "./follow.ts";

export const MOST_ENTRIES = 200;
const DRAW_MS = 150;
const SEQUENCE_DIGITS = 16;

/** What the feed keeps of an event. Its size does not depend on the object's. */
export type Entry = ReturnType<typeof toEntry>;

function toEntry(event: ObjectEvent) {
  const { sequence, type, source, subject, time, data } = event;
  const { cause, happenedAfter, happenedAt } = data;
  // A slice of a string keeps the whole of it in memory. A clone does not.
  return structuredClone({
    sequence,
    ...placeOf(event),
    verb: verbOf(event),
    watch: watchOf(source),
    kind: data.object.kind ?? "",
    subject,
    occurrence: { type, time, data: { cause, happenedAfter, happenedAt } },
    manager: data.manager,
    status: statusOf(data.object),
    ...describeChanges(data.oldObject ?? data.object, data.object),
  });
}

/** The entries with the log's next event, where it happened. An object that a wider watch took in has not changed. */
export function withEvent(entries: Entry[], event: ObjectEvent): Entry[] {
  if (event.data.cause === "existing") return entries;
  const kept = entries.slice(1 - MOST_ENTRIES);
  insertByTime(kept, toEntry(event));
  return kept;
}

export interface Feed {
  /** Oldest first. */
  entries: Entry[];
  /** Every event so far, with those that have been let go. */
  received: number;
  connection: Connection;
  /** How far the log has been read. */
  position?: string | undefined;
  hasExpired: boolean;
}

const START: Feed = { entries: [], received: 0, connection: { state: "connecting" }, hasExpired: false };

/** The latest events of a cluster. A burst is drawn once, not once for each event. */
export function useFeed(cluster: string | undefined, selection: Params): Feed {
  const [shown, setShown] = useState(START);
  useEffect(() => {
    const stop = new AbortController();
    let feed = START;
    let timer: number | undefined;
    const change = (changes: Partial<Feed>): void => {
      feed = { ...feed, ...changes };
      timer ??= window.setTimeout(() => {
        timer = undefined;
        setShown(feed);
      }, DRAW_MS);
    };
    setShown(START);
    if (!cluster) return;
    void follow({
      cluster,
      selection,
      signal: stop.signal,
      onEvent(event) {
        const entries = withEvent(feed.entries, event);
        if (entries !== feed.entries) change({ entries, received: feed.received + 1 });
      },
      onConnection: (connection, position) => change({ connection, position: position?.slice(0, SEQUENCE_DIGITS) }),
      onExpired: () => change({ entries: [], hasExpired: true }),
    });
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [cluster, JSON.stringify(selection)]);
  return shown;
}
