import { useEffect, useState } from "preact/hooks";
import { followEvents, type ObjectEvent } from "../../../../src/api/index.ts";
import { byWhom } from "../../../../src/display/causes.ts";
import { describeChanges } from "../../../../src/display/changes.ts";
import { statusOf } from "../../../../src/display/columns/index.ts";
import { verbOf, watchOf } from "../../../../src/display/events.ts";
import { insertByTime, placeOf } from "../../../../src/display/late.ts";
import { messageOf } from "../../../../src/kube/errors.ts";
import { parseExact } from "../../../../src/kube/json.ts";
import { api } from "../api/api.ts";
import type { Params } from "../shell/route.ts";

export const MOST_ENTRIES = 200;
const DRAW_MS = 150;
const SEQUENCE_DIGITS = 16;
/** How many events back the feed starts, so that it does not open empty. A position wins over it. */
const LOOK_BACK = 100;

type Connection = { state: "connecting" | "live" } | { state: "reconnecting"; why: string };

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
    by: byWhom(data),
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
    void followEvents(api, {
      cluster,
      query: { last: LOOK_BACK, ...selection, include: "oldObject" },
      signal: stop.signal,
      onEvent(json) {
        const entries = withEvent(feed.entries, parseExact(json) as ObjectEvent);
        if (entries !== feed.entries) change({ entries, received: feed.received + 1 });
      },
      onPosition: (id) => change({ connection: { state: "live" }, position: id.slice(0, SEQUENCE_DIGITS) }),
      onBreak: (error) => change({ connection: { state: "reconnecting", why: messageOf(error) } }),
      onExpired: () => void change({ entries: [], hasExpired: true }),
    });
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [cluster, JSON.stringify(selection)]);
  return shown;
}
