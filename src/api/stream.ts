/** Reads the event stream with `fetch`, since `EventSource` cannot send an Authorization header. */
import { createParser } from "eventsource-parser";
import type { Gap } from "../display/events.ts";
import { sleep, systemClock } from "../kube/clock.ts";
import { Deadline } from "../kube/deadline.ts";
import { MAX_OBJECT_BYTES } from "../kube/framing.ts";
import type { Api } from "./client.ts";
import { ApiError, hasCode } from "./error.ts";
import { clusterPath, type Query } from "./paths.ts";

/** Three missed heartbeats. */
const SILENCE_MS = 50_000;
const LONGEST_PAUSE_MS = 10_000;

export interface Subscription {
  cluster: string;
  /** The position to start after. With none, the query says where. */
  after?: string | undefined;
  query: Query;
  signal?: AbortSignal;
  /** Gets what the watches have not seen since the position. */
  onOpen?(gaps: Gap[]): void;
  /** Gets each event as a JSON text. The stream waits for it. */
  onEvent(json: string): void | Promise<void>;
  /** A heartbeat has a position too, so this also shows that a quiet stream is live. */
  onPosition?(position: string): void;
  /** Unless this throws, the stream is opened again. `failures` counts those before it in the same outage. */
  onBreak(error: unknown, failures: number): void;
  /** The log no longer holds the position. Unless this throws, the stream starts anew, at the time that it gives if any. */
  onExpired(): string | undefined;
}

/** Follows a cluster's events until the signal aborts. After a break it resumes, so none is missed unnoticed. */
export async function followEvents(api: Api, subscription: Subscription): Promise<void> {
  const { query, signal, onPosition, onBreak, onExpired } = subscription;
  let position = subscription.after;
  /** Where to go on once the position is lost. */
  let since: string | undefined;
  let failures = 0;
  const advance = (id: string): void => {
    position = id;
    failures = 0;
    onPosition?.(id);
  };
  while (!signal?.aborted) {
    const start = since && !position ? { ...query, since } : query;
    const attempt = { ...subscription, after: position, query: start, onPosition: advance };
    const error = await readStream(api, attempt).catch((cause: unknown) => cause);
    if (signal?.aborted) return;
    if (hasCode(error, "Expired") && position) {
      since = onExpired();
      position = undefined;
    } else if (hasCode(error, "Expired") && since && error.oldest && error.oldest > since) {
      since = error.oldest;
    } else {
      onBreak(error, failures);
      await sleep(systemClock, Math.min(250 * 2 ** failures++, LONGEST_PAUSE_MS), signal);
    }
  }
}

/** One connection, which can only end in an error. */
async function readStream(api: Api, subscription: Subscription): Promise<never> {
  const { cluster, after, query, signal, onOpen, onEvent, onPosition } = subscription;
  const silence = new Deadline(systemClock, SILENCE_MS, signal);
  const calls: (() => void | Promise<void>)[] = [];
  const parser = createParser({
    onId: (id) => void calls.push(() => onPosition?.(id)),
    onEvent: ({ data }) => void calls.push(() => onEvent(data)),
    // An event holds the object, the old object and the patch.
    maxBufferSize: 3 * MAX_OBJECT_BYTES,
  });
  try {
    const headers = { accept: "text/event-stream", ...(after && { "last-event-id": after }) };
    const request = { query, headers, signal: silence.signal, onGaps: onOpen };
    const { body } = await api.send("GET", clusterPath(cluster, "events"), request);
    // Safari cannot iterate over a stream.
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (;;) {
      const chunk = await reader?.read().catch(() => undefined);
      if (!chunk || chunk.done) throw new ApiError("NoAnswer", chunk ? "The stream ended." : "The stream broke off.");
      parser.feed(chunk.value);
      for (const call of calls.splice(0)) await call();
      silence.extend();
    }
  } finally {
    silence.close();
  }
}
