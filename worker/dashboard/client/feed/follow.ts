import { createParser, type ParserCallbacks } from "eventsource-parser";
import { sleep, systemClock } from "../../../../src/kube/clock.ts";
import { Deadline } from "../../../../src/kube/deadline.ts";
import { MAX_OBJECT_BYTES } from "../../../../src/kube/framing.ts";
import { parseExact } from "../../../../src/kube/json.ts";
import { ApiError, clusterPath, queryString, request, send } from "../api/request.ts";
import type { ObjectEvent } from "../api/types.ts";

/** Reads the event stream with `fetch`, since `EventSource` cannot send an Authorization header. */

/** How far back in the log the feed starts, so that it does not open empty. */
const LOOK_BACK = 100;
/** The server writes at least every 15 seconds. */
const SILENCE_MS = 45_000;
const LONGEST_DELAY_MS = 15_000;

export type Connection = { state: "connecting" | "live" } | { state: "reconnecting"; why: string };

export interface Follower {
  cluster: string;
  /** Empty for all. */
  watch: string;
  signal: AbortSignal;
  onEvent(event: ObjectEvent): void;
  onConnection(connection: Connection): void;
  /** The position has left the history, and the feed starts over. */
  onGap(): void;
}

/** Follows a cluster's events until the signal aborts. After a break it resumes from the last one. */
export async function follow(follower: Follower): Promise<void> {
  const { cluster, watch, signal, onEvent, onConnection, onGap } = follower;
  let after: string | undefined;
  let failures = 0;
  while (!signal.aborted) {
    let why = "The stream ended.";
    try {
      after ??= await recentPosition(cluster, signal);
      const path = clusterPath(cluster, "events") + queryString({ after, watch, include: "patch,oldObject" });
      await readStream(path, signal, {
        // A heartbeat has an id too, so a quiet stream counts as live.
        onId() {
          failures = 0;
          onConnection({ state: "live" });
        },
        onEvent({ data }) {
          const event = parseExact(data) as ObjectEvent;
          after = event.sequence;
          onEvent(event);
        },
      });
    } catch (error) {
      why = error instanceof ApiError ? error.message : "The stream broke off.";
      if (error instanceof ApiError && error.status === 410) {
        after = undefined;
        onGap();
      }
    }
    if (signal.aborted) return;
    onConnection({ state: "reconnecting", why });
    await sleep(systemClock, Math.min(1000 * 2 ** failures++, LONGEST_DELAY_MS), signal);
  }
}

async function recentPosition(cluster: string, signal: AbortSignal): Promise<string> {
  const [{ status }, { oldest }] = await Promise.all([
    request<{ status: { sequence: string } }>("GET", clusterPath(cluster), { signal }),
    request<{ oldest: string }>("GET", `${clusterPath(cluster, "events")}?limit=1`, { signal }),
  ]);
  return String(Math.max(Number(oldest), Number(status.sequence) - LOOK_BACK));
}

async function readStream(path: string, signal: AbortSignal, callbacks: ParserCallbacks): Promise<void> {
  const silence = new Deadline(systemClock, SILENCE_MS, signal);
  // An event holds the object, the old object and the patch.
  const parser = createParser({ ...callbacks, maxBufferSize: 3 * MAX_OBJECT_BYTES });
  try {
    const { body } = await send("GET", path, { accept: "text/event-stream", signal: silence.signal });
    const write = (text: string): void => {
      silence.extend();
      parser.feed(text);
    };
    await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
  } finally {
    silence.close();
  }
}
