import { useEffect, useState } from "preact/hooks";
import { describeChanges } from "../../../../src/display/changes.ts";
import { statusOf } from "../../../../src/display/columns/index.ts";
import type { ObjectEvent } from "../api/types.ts";
import { lastPart } from "../format.ts";
import { type Connection, follow } from "./follow.ts";

export const MOST_ENTRIES = 200;
const DRAW_MS = 150;

/** What the feed keeps of an event. Its size does not depend on the object's. */
export type Entry = ReturnType<typeof toEntry>;

function toEntry({ id, type, source, subject, time, data }: ObjectEvent) {
  // A slice of a string keeps the whole of it in memory. A clone does not.
  return structuredClone({
    id,
    type: lastPart(type),
    watch: lastPart(source),
    kind: data.object.kind ?? "",
    subject,
    time,
    cause: data.cause,
    manager: data.manager,
    status: statusOf(data.object),
    ...describeChanges(data.oldObject ?? data.object, data.object),
  });
}

export interface Feed {
  /** Newest first. */
  entries: Entry[];
  /** Every event so far, with those that have been let go. */
  received: number;
  connection: Connection;
  gap: boolean;
}

const START: Feed = { entries: [], received: 0, connection: { state: "connecting" }, gap: false };

/** The latest events of a cluster. A burst is drawn once, not once for each event. */
export function useFeed(cluster: string, watch: string): Feed {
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
    void follow({
      cluster,
      watch,
      signal: stop.signal,
      onEvent: (event) =>
        change({ entries: [toEntry(event), ...feed.entries].slice(0, MOST_ENTRIES), received: feed.received + 1 }),
      onConnection: (connection) => change({ connection }),
      onGap: () => change({ entries: [], gap: true }),
    });
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [cluster, watch]);
  return shown;
}
