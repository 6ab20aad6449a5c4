/** Reads the event stream with `fetch`, since `EventSource` cannot send an Authorization header. */
import { createParser, type ParserCallbacks } from "eventsource-parser";
import { sleep, systemClock } from "../../../../src/kube/clock.ts";
import { Deadline } from "../../../../src/kube/deadline.ts";
import { MAX_OBJECT_BYTES } from "../../../../src/kube/framing.ts";
import { parseExact } from "../../../../src/kube/json.ts";
import { ApiError, clusterPath, queryString, send } from "../api/request.ts";
import type { ObjectEvent } from "../api/types.ts";
import type { Params } from "../shell/route.ts";

/** How many events back the feed starts, so that it does not open empty. */
const LOOK_BACK = "100";
/** The server writes at least every 15 seconds. */
const SILENCE_MS = 45_000;
const LONGEST_DELAY_MS = 15_000;

export type Connection = { state: "connecting" | "live" } | { state: "reconnecting"; why: string };

export interface Follower {
  cluster: string;
  selection: Params;
  signal: AbortSignal;
  onEvent(event: ObjectEvent): void;
  onConnection(connection: Connection, position: string | undefined): void;
  /** The position has left the history, and the feed starts over. */
  onExpired(): void;
}

/** Follows a cluster's events until the signal aborts. After a break it resumes from the last one. */
export async function follow(follower: Follower): Promise<void> {
  const { cluster, selection, signal, onEvent, onConnection, onExpired } = follower;
  const path = clusterPath(cluster, "events") + queryString({ last: LOOK_BACK, ...selection, include: "oldObject" });
  let position: string | undefined;
  let failures = 0;
  while (!signal.aborted) {
    let why = "The stream ended.";
    try {
      await readStream(path, position, signal, {
        // A heartbeat has an id too, so a quiet stream counts as live.
        onId(id) {
          position = id;
          failures = 0;
          onConnection({ state: "live" }, position);
        },
        onEvent: ({ data }) => onEvent(parseExact(data) as ObjectEvent),
      });
    } catch (error) {
      why = error instanceof ApiError ? error.message : "The stream broke off.";
      if (error instanceof ApiError && error.status === 410) {
        position = undefined;
        onExpired();
      }
    }
    if (signal.aborted) return;
    onConnection({ state: "reconnecting", why }, position);
    await sleep(systemClock, Math.min(1000 * 2 ** failures++, LONGEST_DELAY_MS), signal);
  }
}

/** A position wins over the path's `last`. */
async function readStream(
  path: string,
  position: string | undefined,
  signal: AbortSignal,
  callbacks: ParserCallbacks,
): Promise<void> {
  const headers = { accept: "text/event-stream", ...(position && { "last-event-id": position }) };
  const silence = new Deadline(systemClock, SILENCE_MS, signal);
  // An event holds the object, the old object and the patch.
  const parser = createParser({ ...callbacks, maxBufferSize: 3 * MAX_OBJECT_BYTES });
  try {
    const { body } = await send("GET", path, { headers, signal: silence.signal });
    const write = (text: string): void => {
      silence.extend();
      parser.feed(text);
    };
    await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
  } finally {
    silence.close();
  }
}
